"""``rehearse``: provoke each hazard of the reader's model on stand-ins, fix it, and load it again."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from triton_casebook.configs.findings import Finding
from triton_casebook.engine.case import Plan
from triton_casebook.engine.session import Session
from triton_casebook.engine.substitutes import safe_name
from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub
from triton_casebook.rehearse import plans
from triton_casebook.rehearse.fixed_copy import FixedCopy, fix_stand_ins
from triton_casebook.rehearse.hazards import Hazard
from triton_casebook.rehearse.judging import HANG
from triton_casebook.rehearse.loads import PAUSE_SECONDS
from triton_casebook.rehearse.originals import Originals, read_originals
from triton_casebook.rehearse.preparation import Prepared, prepare_from
from triton_casebook.rehearse.releases import readers_release
from triton_casebook.rehearse.result import CASE, Rehearsal, has_diff, stored_files
from triton_casebook.rehearse.stand_ins import AsWritten
from triton_casebook.runs import Run
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.trial import ROLES
from triton_casebook.servers import Models
from triton_casebook.view.conclusion import Question

# A finding that ``fix`` cures under the code of another.
_CURED_AS = {"nested-output-subset": "output-subset"}


class _Scene(NamedTuple):
    """A trial, and the models that it needs."""

    plan: Plan
    models: Models


def rehearse(
    path: str | os.PathLike[str],
    model: str | None = None,
    *,
    triton: str | None = None,
    values: Mapping[str, object] | None = None,
    outputs: Sequence[str] | None = None,
    limit: int | None = None,
) -> Rehearsal:
    """Run ``model`` on a real Triton with a stand-in for every step, and store the run.

    Only configs are read: no weights are needed, and none of your code runs. ``values`` fill a template's
    placeholders. ``triton``, ``outputs`` and ``limit`` are as for ``check``.
    """
    originals = read_originals(path, model, readers_release(triton), values, outputs, limit)
    try:
        return run_rehearsal(prepare_from(originals, was_named=triton is not None))
    except OSError as error:
        return _only_findings(originals, error)


def _only_findings(originals: Originals, error: OSError) -> Rehearsal:
    """With no room even for the stand-ins' files, what ``check`` found still holds."""
    says = f"no stand-in could be written: {error.strerror}. Make room, or set TMPDIR to another folder."
    run = Rehearsal(CASE, provenance(), subject=originals.top.name, findings=originals.findings_json())
    run.questions.append(Question("the trials", "failed", says))
    return run


def run_rehearsal(prepared: Prepared) -> Rehearsal:
    listed = [*_without_version_folders(prepared), *_scenes(prepared)]
    pause = PAUSE_SECONDS * any(each.is_race for each in prepared.hazards)  # for all, so one server will do
    scenes = [
        _Scene(dataclasses.replace(each.plan, pause=pause), each.models)
        for each in listed
        if isinstance(each, _Scene)
    ]
    case = prepared.stand_ins.case(CASE, [scene.plan for scene in scenes])
    with Session(case, triton=str(prepared.releases.started), device="cpu") as session:
        run = session.result
        run.subject, run.findings = prepared.stand_ins.name, prepared.findings_json()
        run.notes = prepared.notes()
        run.questions += [
            *(each for each in listed if isinstance(each, Question)),
            *prepared.gaps.questions(),
        ]
        run.files |= stored_files(prepared)
        try:
            _play(session, scenes)
        except CasebookError as error:
            run.questions.append(Question("the trials", "failed", scrub(str(error))))
        run.notes += _how_it_went(run, prepared)
        run.trials.sort(key=lambda trial: ROLES.index(trial.role))
    return Rehearsal(**vars(run))


def _play(session: Session, scenes: list[_Scene]) -> None:
    for number, (plan, models) in enumerate(scenes, 1):
        session.models = models
        trial = session.run(plan.name)
        if trial.has_fault(HANG):  # the next trial gets a new one
            session.server(pause=plan.pause).stop()
        elif trial.problem:
            for later, _ in scenes[number:]:
                says = f"{later.name} was not tried, since the trial before it broke"
                session.result.questions.append(Question(later.name, "not-seen", says))
            return


def _how_it_went(run: Run, prepared: Prepared) -> list[str]:
    notes = []
    for trial in run.trials:
        if trial.facts.get("steering") and trial.role == "fault":
            notes.append(f"Timing is steered for {trial.name}: {trial.facts['steering']}.")
        if trial.facts.get("crashed"):
            notes.append(f"Triton crashed during {trial.name}: {trial.facts['crashed']}.")
    notes += dict.fromkeys(note for trial in run.trials for note in trial.notes)
    was_fixed = any(trial.facts.get("ensemble", run.subject) != run.subject for trial in run.trials)
    if was_fixed and (prepared.originals.was_filled_in or not has_diff(run)):
        notes.append(
            "`fix` was run on configs whose gaps were filled in. Fill in yours before you run it on them."
        )
    return notes


def _without_version_folders(prepared: Prepared) -> list[_Scene]:
    """Stand-ins always get a version folder. Where a deployed ensemble lacks one, show that first.

    If a config is refused too, the start fails either way, and so proves nothing about the folder.
    """
    findings = prepared.missing_version_folders
    if not findings or prepared.survey.refusals:
        return []
    models, names = prepared.stand_ins.models(), [safe_name(each.model) for each in findings]
    bare = {name: dataclasses.replace(models[name], files={}, folders=()) for name in names}
    refused = plans.refusal_plan("no version folder", findings, prepared.releases.wanted)
    fixed = dataclasses.replace(plans.refusal_plan("no version folder, fixed", []), cost="An empty folder.")
    return [_Scene(refused, AsWritten({**models, **bare})), _Scene(fixed, models)]


def _scenes(prepared: Prepared) -> list[_Scene | Question]:
    """A question takes the place of a fix that cannot be tried."""
    stand_ins, hazards, wanted = prepared.stand_ins, prepared.hazards, prepared.releases.wanted
    if refusals := prepared.refusals:
        name = f"loading with {refusals[0].code} in '{refusals[0].model}'"
        return [_Scene(plans.refusal_plan(name, refusals, wanted), stand_ins.models()), _by_hand(refusals[0])]
    fixed = fix_stand_ins(stand_ins, wanted) if hazards else None
    models = fixed.models if fixed else stand_ins.models()
    scenes: list[_Scene | Question] = []
    if load := prepared.survey.ordinary_load():
        role, doubt = ("control", None) if hazards else ("fault", prepared.gaps.doubt())
        scenes.append(_Scene(plans.load_plan(stand_ins, "ordinary requests", role, load, doubt), models))
    for hazard in hazards:
        assert fixed
        pair = [_Scene(plans.fault_plan(stand_ins, hazard, wanted), models), _fix(prepared, hazard, fixed)]
        scenes += pair[::-1] if hazard.may_end_the_server else pair  # which saves a second start
    if not scenes:
        raise CasebookError(
            f"No request to '{stand_ins.name}' can succeed. Run `triton-casebook check` on it."
        )
    return scenes


def _fix(prepared: Prepared, hazard: Hazard, fixed: FixedCopy) -> _Scene | Question:
    stand_ins = prepared.stand_ins
    if hazard.code == "message-size":
        unlimited = dataclasses.replace(hazard, load=dataclasses.replace(hazard.load, limit=None))
        cost = "No config changes. Raise the limit in the client and on every hop, or send smaller batches."
        return _Scene(plans.fix_plan(stand_ins, unlimited, safe_name(stand_ins.name), cost), fixed.models)
    left = [each for each in fixed.unfixed if (each.code, each.model) == (hazard.code, hazard.finding.model)]
    if left:
        return _by_hand(left[0])
    code = _CURED_AS.get(hazard.code, hazard.code)
    changes = [change for change in fixed.changes if change.code == code] or fixed.changes
    if why := prepared.releases.why_no_proof(hazard.code):
        cure = " ".join(dict.fromkeys(change.in_full for change in changes))
        says = f"the cure for {hazard.name} was not tried: {why} What `fix` writes for yours: {cure}"
        return Question(f"a cure for {hazard.code}", "not-seen", says)
    cost = " ".join(dict.fromkeys(change.description for change in changes))
    return _Scene(plans.fix_plan(stand_ins, hazard, fixed.name, cost), fixed.models)


def _by_hand(finding: Finding) -> Question:
    says = f"`fix` has no cure for {finding.code} in '{finding.model}'. {finding.fix}"
    return Question(f"a cure for {finding.code}", "not-seen", says)
