"""``analyse_trace``: what Triton's own trace files say of each request."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from triton_casebook.configs.findings import counted, joined, listed
from triton_casebook.errors import CasebookError
from triton_casebook.load.trace import HOW_TO_TRACE, Traces, read_spans
from triton_casebook.ordering.traces.paths import fits
from triton_casebook.ordering.traces.requests import (
    STATES,
    Call,
    Request,
    requests_of,
)
from triton_casebook.ordering.traces.result import TraceResult
from triton_casebook.view.options import option

if TYPE_CHECKING:
    from triton_casebook.configs.model import ParsedModel


def analyse_trace(
    *files: str | os.PathLike[str],
    repo: str | os.PathLike[str] | None = None,
    model: str | None = None,
    request_id: str | None = None,
) -> TraceResult:
    """Read trace files, folders or patterns. ``trace.json`` brings ``trace.json.0`` and the rest with it.

    ``repo`` holds the traced ensembles' configs. ``model`` and ``request_id`` keep only such requests.
    """
    repo, model, request_id = repo or None, model or None, request_id or None
    traces = read_spans(files)
    requests = [request for spans in traces.servers for request in requests_of(spans)]
    if not requests and traces.cut_short:
        raise CasebookError(
            f"{traces.cut_short[0].name} is cut short within its first request. Copy it again."
        )
    if not requests:
        raise CasebookError(
            f"The trace has no timestamps. Start Triton with {HOW_TO_TRACE}, and send requests."
        )
    requests = _narrowed(requests, model, request_id)
    requests.sort(key=lambda request: (STATES.index(request.state), -request.milliseconds))

    callers: dict[str, list[Call]] = defaultdict(list)
    for request in requests:
        for _, call in request.root.walk():
            if call.steps and call.compute is None:  # a caller that computes is no ensemble, but uses BLS
                callers[call.model].append(call)
    ensembles, notes = _match_configs(callers, repo)
    if len(traces.servers) > 1:
        notes.append(f"The files come from {len(traces.servers)} runs of a server, which use the same ids.")
    return TraceResult(requests, ensembles, len(traces.files), _gaps(traces), notes)


def _narrowed(requests: list[Request], model: str | None, request_id: str | None) -> list[Request]:
    if model is not None:
        models = [{call.model for _, call in request.root.walk()} for request in requests]
        requests = [request for request, used in zip(requests, models, strict=True) if model in used]
        if not requests:
            raise CasebookError(
                f"The trace has no model {model!r}. It has {listed(sorted(set().union(*models)))}."
            )
    if request_id is not None:
        requests = [request for request in requests if request.root.span.request_id == request_id]
        if not requests:
            raise CasebookError(
                f"The trace has no request with the id {request_id!r}. Old releases write none."
            )
    return requests


def _models(repo: str | os.PathLike[str] | None) -> "Sequence[ParsedModel]":
    if repo is None:
        return []
    from triton_casebook.configs.repository import read_models  # slower than a small trace

    return read_models(repo)


def _match_configs(
    callers: dict[str, list[Call]], repo: str | os.PathLike[str] | None
) -> "tuple[dict[str, ParsedModel], list[str]]":
    ensembles: dict[str, ParsedModel] = {}
    for model in _models(repo):
        calls = callers.get(model.name)
        if model.is_ensemble and calls and all(fits(call, model.flow) for call in calls):
            ensembles.setdefault(model.name, model)
    notes = []
    if unmatched := [name for name in callers if name not in ensembles]:
        remedy = "The repository has no config with the traced steps."
        if repo is None:
            remedy = (
                f"Give the model repository with {option('repo')} to follow the wiring and draw the graph."
            )
        notes.append(f"The path through {listed(unmatched)} is inferred from times alone. {remedy}")
    for name, model in ensembles.items():
        needed = {step.model for step in model.flow.steps}
        if partial := sum({step.model for step in call.steps} != needed for call in callers[name]):
            notes.append(
                f"'{name}' ran only some of its steps in {counted(partial, 'request')}. A step failed or "
                "sent nothing, or only some outputs were asked for."
            )
        if len(needed) < len(model.flow.steps):
            notes.append(f"'{name}' uses a model in several steps. They are matched in order of starting.")
    return ensembles, notes


def _gaps(traces: Traces) -> list[str]:
    gaps = []
    if traces.cut_short:
        names = joined([file.name for file in traces.cut_short], 3)
        gaps.append(f"Cut short, so the request that was being written is left out: {names}.")
    # Triton numbers its traces one by one.
    if absent := sum(max(spans) - min(spans) + 1 - len(spans) for spans in traces.servers if spans):
        gaps.append(
            f"{counted(absent, 'trace id')} between the first and the last never got written. Such a request "
            "still hangs, was refused at once, or is in a file that was not given."
        )
    return gaps
