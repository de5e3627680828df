"""Notebook 08: large tensors on the wire, and off it. It is no reported fault, so ``reproduce`` lacks it."""

from functools import partial
from pathlib import Path

from triton_casebook.bundled import DATA
from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import read_run
from triton_casebook.runs.provenance import describe
from triton_casebook.runs.record import Record
from triton_casebook.runs.store import MANIFEST
from triton_casebook.servers import Models
from triton_casebook.sizes.transports import (
    CUDA_SHM,
    GRPC,
    HTTP,
    SYSTEM_SHM,
    judge_transport,
    past_the_limit,
    time_transport,
)
from triton_casebook.versions import KNOWN_FAULTS, advice

_NEEDS_FLAG = f"On {KNOWN_FAULTS['client-shm-refused'].affected}: {advice('client-shm-refused')}"


def stored_gpu_runs(folder: Path = DATA / "runs" / "gpu") -> list[Record]:
    """The runs under ``folder`` whose models were on a GPU. Each says in its notes that it is not live."""
    runs = [read_run(manifest) for manifest in sorted(folder.rglob(MANIFEST))]
    on_gpu = [run for run in runs if run.provenance["gpu"] and run.server.get("device", "CPU") != "CPU"]
    for run in on_gpu:
        run.notes.insert(0, f"A stored run, not a live one: made {describe(run.provenance)}.")
    return on_gpu


def _limited(name: str, role: str, transport: str, cost: str = "") -> Plan:
    return Plan(name, role, partial(past_the_limit, transport=transport), judge_transport, cost=cost)


CASE = Case(
    name="transports",
    notebook="08_gpu_and_shared_memory",
    models=lambda: Models.bundled("start").only("double"),
    plans=[
        *(
            Plan(each, "control", partial(time_transport, transport=each), judge_transport)
            for each in (GRPC, HTTP, SYSTEM_SHM, CUDA_SHM)
        ),
        _limited("tensor in the message", "fault", GRPC),
        _limited(
            "tensor in system memory",
            "fix",
            SYSTEM_SHM,
            f"Client and server must share a machine and /dev/shm. You manage the regions. {_NEEDS_FLAG}",
        ),
        _limited(
            "tensor in CUDA memory",
            "fix",
            CUDA_SHM,
            f"Client and server must share a GPU. It pays only if the tensor stays there. {_NEEDS_FLAG}",
        ),
    ],
)
