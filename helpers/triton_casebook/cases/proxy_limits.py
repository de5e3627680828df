"""Limits that are not Triton's: a proxy's body size, time-out and compression. And server issue 5840."""

from collections.abc import Callable
from functools import partial
from typing import Any

from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Evidence, Run
from triton_casebook.runs.checkers import Checker, right_values
from triton_casebook.servers import Models
from triton_casebook.servers.nginx import fetch_nginx
from triton_casebook.sizes import proxy
from triton_casebook.view.figures import Picture

_AVERAGE, _TYPIST = ["average"], ["typist"]
_SLOW = partial(proxy.send_tensor, n_bytes=4, work=0.7)
# The default is 60 s. Nothing else changes when both it and the model's time are scaled down.
_IMPATIENT = partial(_SLOW, directives="proxy_read_timeout 300ms; grpc_read_timeout 300ms;")
_COMPRESSED = partial(proxy.stream_tokens, directives="gzip on; gzip_types text/event-stream;")
_SHIELD = "client_max_body_size 16m; proxy_set_header Content-Type application/json;"


def _fix(
    name: str, workload: Callable[..., Evidence], checker: Checker, models: list[str], **more: Any
) -> Plan:
    fix = proxy.FIXES[name]
    return Plan(
        name, "fix", partial(workload, directives=fix.directives), checker, models, cost=fix.cost, **more
    )


def _pictures(run: Run) -> list[Picture]:
    whole = [trial for trial in run.trials if trial.status.endswith("seen") and not trial.problem]
    streams = [trial for trial in whole if "tokens" in trial.facts]
    return [
        *(proxy.draw_path(trial) for trial in whole if "hop" in trial.history),
        *([proxy.draw_tokens(*streams)] if streams else []),
        *(proxy.draw_encodings(trial) for trial in whole if "values" in trial.facts),
    ]


CASE = Case(
    name="proxy-limits",
    family="size",
    matrix_label="Limits of the\nproxy in front",
    notebook="18_proxy_limits",
    title="It works on the server's own port, and fails behind the proxy",
    symptom="413 Request Entity Too Large, 504 Gateway Time-out, or tokens that all arrive at the end.",
    cause="nginx has limits of its own: 1 MiB for a request or a whole gRPC stream, and 60 s of silence. "
    "With gzip, it holds events back until its buffer is full.",
    fix="Raise client_max_body_size and the read time-outs, and do not compress text/event-stream.",
    affected="Every Triton release, behind nginx or ingress-nginx",
    downloads={"nginx": fetch_nginx},
    decisive="2 MB request",
    models=partial(Models.bundled, "proxy-limits"),
    pictures=_pictures,
    plans=[
        Plan("no proxy", "control", partial(proxy.send_tensor, directives=None), right_values, _AVERAGE),
        Plan("2 MB request", "fault", proxy.send_tensor, proxy.body_refused, _AVERAGE),
        Plan("each hop's limit", "fault", proxy.find_limits, proxy.refused_by_any_hop, _AVERAGE),
        _fix("larger body", proxy.send_tensor, proxy.body_refused, _AVERAGE),
        Plan("long stream", "fault", proxy.send_on_one_stream, proxy.body_refused, _AVERAGE),
        _fix("no body limit", proxy.send_on_one_stream, proxy.body_refused, _AVERAGE),
        Plan("slow answer", "fault", _IMPATIENT, proxy.cut_short, _AVERAGE),
        _fix("longer time-out", _SLOW, proxy.cut_short, _AVERAGE),
        Plan("compressed events", "fault", _COMPRESSED, proxy.held_back, _TYPIST),
        _fix("events not compressed", proxy.stream_tokens, proxy.held_back, _TYPIST),
        _fix("buffering off", proxy.stream_tokens, proxy.held_back, _TYPIST, in_reproduce=False),
        Plan(
            "three encodings", "control", proxy.compare_encodings, right_values, _AVERAGE, in_reproduce=False
        ),
        Plan(
            "JSON as a form",
            "fault",
            proxy.post_json,
            proxy.crashed,
            _AVERAGE,
            "form-json-crash",
            own_server=True,
        ),
        Plan(
            "JSON as JSON",
            "fix",
            partial(proxy.post_json, content_type="application/json"),
            proxy.crashed,
            _AVERAGE,
            cure="json-content-type",
            own_server=True,
        ),
        Plan(
            "nginx sets the type",
            "fix",
            partial(proxy.post_json, directives=_SHIELD),
            proxy.crashed,
            _AVERAGE,
            cost="Workaround. It shields the server from every client that cannot go around the proxy.",
            own_server=True,
            in_reproduce=False,
        ),
    ],
)
