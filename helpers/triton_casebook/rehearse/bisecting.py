"""``bisect`` of the reader's model, on stand-ins."""

import dataclasses
import os
from collections.abc import Mapping, Sequence

from triton_casebook.configs.model import ParsedModel
from triton_casebook.engine import bisection
from triton_casebook.errors import CasebookError
from triton_casebook.rehearse import plans
from triton_casebook.rehearse.loads import Load
from triton_casebook.rehearse.originals import read_originals
from triton_casebook.rehearse.preparation import STAND_INS_USED, assumptions, survey_of
from triton_casebook.servers.shell import unsafe_pieces
from triton_casebook.versions import NEWEST_WHEEL

_CODES = {
    "deadlock": (
        *("join-race", "nested-output-subset", "output-subset"),
        *("ordered-decoupled-hang", "inflight-limit-hang", "queue-full-hang", "step-queue-full"),
    ),
    "order": ("shuffled-responses",),
    "subsets": ("output-subset", "nested-output-subset"),
}


def needs_stand_ins(path: str | os.PathLike[str], model: str) -> bool:
    """Whether the pinned builds cannot serve it: another backend, a template, no code, or an unsafe name."""
    return not all(map(_can_be_served, read_originals(path, model).models.values()))


def _can_be_served(model: ParsedModel) -> bool:
    if not model.versions or (model.source and model.source.open_paths):
        return False
    if model.is_ensemble:
        return True
    if unsafe_pieces(model.name, model.config):
        return False
    has_code = model.folder is not None and any(model.folder.glob("*/*.py"))
    return has_code and (model.config.backend or model.config.platform) in ("python", "")


def bisect_stand_ins(
    path: str | os.PathLike[str],
    model: str,
    fault: str | None = None,
    *,
    versions: Sequence[str] = (),
    every: bool = False,
    values: Mapping[str, object] | None = None,
    requests: int | None = None,
) -> bisection.Bisection:
    """Send the load of one hazard to each release. With no hazard of that kind, ordinary requests."""
    if fault is not None and fault not in _CODES:
        raise CasebookError(f"Unknown fault {fault!r}. Choose {', '.join(_CODES)}.")
    if requests is not None and not 1 <= requests <= 100_000:
        raise CasebookError(f"requests must be from 1 to 100,000, not {requests}.")
    survey = survey_of(read_originals(path, model, values=values))
    stand_ins = survey.stand_ins
    if survey.refusals:
        raise CasebookError(f"No release will load it. {survey.refusals[0].message} {survey.refusals[0].fix}")
    if fault == "order" and not stand_ins.is_streamed:
        raise CasebookError(f"No step of '{model}' is decoupled, so its responses have no order to lose.")

    def counted(load: Load) -> Load:
        return dataclasses.replace(load, total=requests or load.total)

    codes = _CODES[fault] if fault else (*_CODES["order"], *_CODES["deadlock"])
    # Some release that is run may lack a hazard which hides the others.
    found = [*survey.hazards(), *survey.on(NEWEST_WHEEL).hazards()]
    hazard = next((hazard for code in codes for hazard in found if hazard.code == code), None)
    notes = [STAND_INS_USED, *assumptions(stand_ins)]
    if hazard:
        paused = hazard.paused_load and counted(hazard.paused_load)
        hazard = dataclasses.replace(hazard, load=counted(hazard.load), paused_load=paused)
        plan = plans.fault_plan(stand_ins, hazard)
        notes += [f"Timing is steered: {hazard.steering}."] if hazard.steering else []
    else:
        ordinary = survey.on(NEWEST_WHEEL).ordinary_load()
        if ordinary is None:
            raise CasebookError(f"No request to '{model}' can succeed. Try --fault subsets.")
        plan = plans.load_plan(stand_ins, "ordinary requests", "fault", counted(ordinary))
        notes.append("`check` finds no such hazard, so each release got ordinary requests.")
    if stand_ins.on(NEWEST_WHEEL).configs != stand_ins.configs:
        notes.append("A release that lacks max_inflight_requests ran without it.")
    case = stand_ins.case(stand_ins.name, [plan], fits=True)
    return bisection.bisect(case, versions=versions, every=every, notes=notes)
