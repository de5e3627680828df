"""triton-inference-server/server issue 2130, on a reconstruction of the old Python backend's gRPC hop."""

from functools import partial
from typing import Any

from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Evidence, Run
from triton_casebook.servers import Models
from triton_casebook.servers.perf import fetch_perf
from triton_casebook.sizes.charts import draw_batch_sizes, draw_concurrency
from triton_casebook.sizes.hops import draw_triton_hops
from triton_casebook.sizes.images import judge_images, run_perf_client, send_images
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_UNLIMITED = [("grpc.max_send_message_length", -1), ("grpc.max_receive_message_length", -1)]
_HELD = "8 at once, reconstructed hop"
_DRAWN = {_HELD: draw_triton_hops, "batch sweep": draw_batch_sizes, "concurrency sweep": draw_concurrency}


def _plan(name: str, role: str, model: str, workload: "partial[Evidence]", **more: Any) -> Plan:
    return Plan(name, role, partial(workload, model=model), judge_images, [model], **more)


def _notebook_only(name: str, model: str, workload: "partial[Evidence]") -> Plan:
    return _plan(name, "fault", model, workload, in_reproduce=False)


def _pictures(run: Run) -> list[Picture]:
    whole = [trial for trial in run.trials if trial.facts.get("batches") and not trial.problem]
    return [_DRAWN[trial.name](trial) for trial in whole if trial.name in _DRAWN]


_EIGHT = partial(send_images, concurrency=8)
_PERF_SWEEP = partial(run_perf_client, concurrency="1:60:2")
_PERF_EIGHT = partial(run_perf_client, concurrency="8")

# No plan names a known fault: the hop is in the model, so it refuses on every release. For the
# same reason the case has no row in the version picture.
CASE = Case(
    name="batch-size-limit",
    family="size",
    notebook="03_message_size_triton",
    title="Small requests fail as too large",
    symptom="GRPC Execute Failed, message: Received message larger than max (4817136 vs. 4194304)",
    cause="The old Python backend returned a whole batch through an internal gRPC channel limited to 4 MiB. "
    "Eight image tensors are 4,817,136 bytes. The client's limit plays no part.",
    fix=advice("backend-hop-limit"),
    affected=f"{KNOWN_FAULTS['backend-hop-limit'].affected}; shown on a reconstruction of its internal hop",
    decisive=_HELD,
    models=partial(Models.bundled, "batch-size-limit"),
    downloads={tool: partial(fetch_perf, tool) for tool in ("perf_client", "perf_analyzer")},
    pictures=_pictures,
    plans=[
        _plan("6 at once", "control", "image_held", partial(send_images, concurrency=6)),
        _plan(_HELD, "fault", "image_held", _EIGHT),
        _plan("client's limits removed", "fault", "image_held", partial(_EIGHT, options=_UNLIMITED)),
        _notebook_only("perf_client sweep, gRPC", "image_reported", _PERF_SWEEP),
        _notebook_only("perf_client sweep, HTTP", "image_reported", partial(_PERF_SWEEP, protocol="http")),
        _notebook_only("perf_client at 8, gRPC", "image_held", _PERF_EIGHT),
        _notebook_only("perf_client at 8, HTTP", "image_held", partial(_PERF_EIGHT, protocol="http")),
        _notebook_only("batch sweep", "image_held", partial(send_images, concurrency=range(1, 10), rounds=1)),
        _notebook_only(
            "concurrency sweep", "image_reported", partial(send_images, concurrency=range(1, 18, 2), rounds=4)
        ),
        _plan("max_batch_size 6", "fix", "image_capped", _EIGHT, cure="smaller-batch"),
        _plan(
            "hop's limit raised",
            "fix",
            "image_raised",
            _EIGHT,
            cost="An upgrade or a rebuilt backend. Batches are still copied, and stop at 2 GiB.",
        ),
        _plan(
            "shared-memory backend",
            "fix",
            "image_direct",
            _EIGHT,
            cost="An upgrade, and room in /dev/shm for a whole batch.",
        ),
    ],
)
