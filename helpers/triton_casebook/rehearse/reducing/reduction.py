"""``reduce``: find a fault, shrink it by live trials, write the report, and verify it."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from triton_casebook.configs.findings import counted, listed
from triton_casebook.errors import CasebookError
from triton_casebook.rehearse.preparation import STAND_INS_USED, Prepared, assumptions, prepare
from triton_casebook.rehearse.reducing.bug_report import Verification, claimed, verify, write_folder
from triton_casebook.rehearse.reducing.search import CRASH, Search, Witness
from triton_casebook.rehearse.rehearsal import run_rehearsal
from triton_casebook.rehearse.releases import Releases
from triton_casebook.rehearse.stand_ins import StandIns
from triton_casebook.servers import choose_installation
from triton_casebook.versions import Version, parse_version
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude
from triton_casebook.view.progress import ProgressBar

_NESTED = "nested-output-subset"
_UNFINISHED = (
    "This is the smallest so far of a reduction that did not finish. The folder itself was not verified."
)


@dataclass(repr=False)
class Reduction(ShownAsCard):
    """``verdict`` is ``reproduced`` once the folder at ``out`` has shown the fault on a fresh server."""

    model: str
    steps_before: int
    steps_after: int
    tensors_before: int
    tensors_after: int
    verdict: str = "not-reproduced"
    reason: str = ""
    fault: str | None = None
    error: str | None = None
    out: Path | None = None
    is_minimal: bool = False
    """No single edit that ``check`` expects to keep the fault did so on a live server."""
    live_trials: int = 0
    verified: list[Verification] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unseen: list[Question] = field(default_factory=list)
    """Where there is no fault to reduce, what stand-ins could not have shown."""

    @property
    def conclusion(self) -> Conclusion:
        if self.verdict == "reproduced":
            sizes = f"from {counted(self.steps_before, 'step')} to {self.steps_after}"
            says = f"{self.fault} in {self.model}: reduced {sizes}"
            return conclude("", [Question(str(self.fault), "fault", says, is_expected=True)])
        if self.verdict == "inconclusive":
            failed = Question("the reduction", "failed", "inconclusive")
            return conclude(f"reduction of {self.model}", [failed, *self.unseen])
        # No report was made, which is what this command's status tells.
        return replace(conclude(self.model, self.unseen, "no fault to reduce"), exit_status=1)

    def to_json(self) -> dict[str, Any]:
        return {
            **{key: value for key, value in vars(self).items() if key != "unseen"},
            "out": str(self.out) if self.out else None,
            "verified": [{"version": str(each.release), "result": each.result} for each in self.verified],
            "conclusion": self.conclusion.to_json(),
        }

    def card(self) -> Card:
        lines = [self.reason, *([f"Seen: {self.error}"] if self.error else []), *self.notes]
        lines += [
            f"Not seen: {each.says}" for each in self.unseen if each.says not in self.conclusion.headline
        ]
        rows = [[each.name, each.result] for each in self.verified]
        table = Table(["Triton", "The folder"], rows) if len(rows) > 1 else None
        return Card(self.conclusion.headline, self.conclusion.tone, lines, table)


def reduce(
    path: str | os.PathLike[str],
    model: str | None = None,
    *,
    out: str | os.PathLike[str],
    triton: str | None = None,
    fault: str | None = None,
    values: Mapping[str, object] | None = None,
    keep_names: bool = False,
    seconds: float = 120,
    also: Sequence[str] = (),
) -> Reduction:
    """Write the smallest repository that shows the same fault to the new folder ``out``, with a report.

    ``fault`` is a code of ``check``, or ``crash``. The search stops after ``seconds``, and ``out`` always
    holds the best so far. The folder is verified on a fresh server, and on each release in ``also``.
    """
    if not seconds > 0:
        raise CasebookError(f"The time limit must be a positive number of seconds, not {seconds}.")
    deadline = time.monotonic() + seconds
    folder = Path(out).expanduser()
    others = {choose_installation(each).release: parse_version(each) for each in also}
    with claimed(folder, Path(path).expanduser()):
        return _reduce(prepare(path, model, triton, values), folder, fault, keep_names, deadline, others)


def _reduce(
    prepared: Prepared,
    folder: Path,
    fault: str | None,
    keep_names: bool,
    deadline: float,
    others: Mapping[Version, Version],
) -> Reduction:
    """``others`` are more releases to verify on, each with the reader's spelling of it."""
    stand_ins = prepared.stand_ins
    steps, tensors = stand_ins.steps, _tensors(stand_ins)
    result = Reduction(stand_ins.name, steps, steps, tensors, tensors, notes=[STAND_INS_USED])
    codes = _codes(prepared, fault)
    for code in codes:
        releases = prepared.releases
        if releases.wanted is None:  # only the join race needs an old one
            releases = Releases.choose(None, prepared.survey.found(code), was_named=False)
        search = Search(code, releases, keep_names, must_crash=fault == CRASH)
        witness = search.first(stand_ins)
        result.live_trials += len(search.trials)
        if witness:
            search.must_crash = witness.has_crashed and code == _NESTED and fault != _NESTED
            result.fault, result.out = CRASH if search.must_crash else code, folder
            result.notes += [*releases.notes([code]), *assumptions(stand_ins)]
            if rest := [each for each in codes if each != code]:
                result.notes.append(f"`check` also reports {listed(rest)}. Choose one with `--fault`.")
            witness = _shrink(search, witness, deadline, result)
            result.verified = _verified(result, witness, {releases.started: releases.wanted, **others})
            _conclude(result, witness)
            return result
        if search.trials and search.trials[-1].status == "inconclusive":
            result.verdict, result.reason = "inconclusive", f"{code}: {search.trials[-1].finding}"
    return _without_fault(result, prepared, was_tried=bool(result.live_trials))


def _verified(
    result: Reduction, witness: Witness, releases: Mapping[Version, Version | None]
) -> list[Verification]:
    """A race that the folder alone does not show here is held open, and the report then says how."""
    assert result.out
    (first, typed), *rest = releases.items()
    verified = verify(result.out, witness, first, typed)
    if verified.status == 0 and witness.trial.facts.get("pauses"):
        verified = verify(result.out, witness, first, typed, pause=True)
    return [verified, *(verify(result.out, witness, *each, pause=verified.was_paused) for each in rest)]


def _codes(prepared: Prepared, fault: str | None) -> list[str]:
    """The faults that may show, best first: a crash before an error, and a certain error before a race."""
    survey = prepared.survey
    codes = [finding.code for finding in survey.refusals] or [hazard.code for hazard in survey.hazards()]
    codes = sorted(dict.fromkeys(codes), key=lambda code: (code != _NESTED, code == "join-race"))
    if fault is None:
        return codes
    wanted = _NESTED if fault == CRASH else fault
    if wanted not in codes:
        offered = f"It has {listed(codes)}." if codes else "It has none that stand-ins can show."
        name, release = prepared.stand_ins.name, prepared.releases.name
        raise CasebookError(f"'{name}' has no {fault!r} to show on Triton {release}. {offered}")
    return [wanted]


def _shrink(search: Search, best: Witness, deadline: float, result: Reduction) -> Witness:
    def keep(witness: Witness) -> None:
        result.steps_after, result.tensors_after = witness.stand_ins.steps, _tensors(witness.stand_ins)
        assert result.out and result.fault
        write_folder(result.out, witness, result.fault, _UNFINISHED, _origin(result))

    try:
        keep(best)
        with ProgressBar("Reducing", "steps") as bar:
            for best in search.smaller(best, deadline):  # noqa: B020
                keep(best)
                bar.update(result.steps_before - result.steps_after, result.steps_before)
    except KeyboardInterrupt:
        keep(best)  # it may have come in the middle of a write
        raise
    result.live_trials += len(search.trials) - 1
    undecided = sum(trial.status == "inconclusive" for trial in search.trials)
    result.is_minimal = time.monotonic() < deadline and not undecided
    if not result.is_minimal:
        why = f"{counted(undecided, 'trial')} gave no answer" if undecided else "the time ran out"
        result.notes.append(f"A smaller one may exist: {why}.")
    return best


def _conclude(result: Reduction, witness: Witness) -> None:
    first = result.verified[0]
    where = f"a fresh Triton {first.name}{', with the pause' if first.was_paused else ''}"
    if first.status == 1:
        result.verdict, result.error = "reproduced", first.printed if witness.hazard else first.log
        result.reason = f"This folder showed the fault on {where}."
    else:
        result.verdict, result.error = "inconclusive", witness.trial.example
        result.reason = (
            f"These configs showed the fault during the search, but not as this folder on {where}."
        )
    assert result.out and result.fault
    write_folder(result.out, witness, result.fault, result.reason, _origin(result), result.verified)
    if first.status != 1:  # a server's words stay out of the report's prose
        result.reason += f" Its client said: {' '.join(first.printed.split())}"


def _without_fault(result: Reduction, prepared: Prepared, was_tried: bool) -> Reduction:
    if was_tried:
        result.reason = result.reason or "The live server did not show that fault."
        return result
    if prepared.missing_version_folders:
        finding = prepared.missing_version_folders[0]
        raise CasebookError(f"There is nothing to cut down. {finding.message} {finding.fix}")
    run = run_rehearsal(prepared)
    result.live_trials, result.reason, result.notes = len(run.trials), run.reason, run.notes
    result.unseen = [each for each in run.questions if each.answer == "not-seen"]
    if run.verdict == "reproduced":
        result.reason += ". `check` has no finding for that, so nothing guides a reduction."
    result.verdict = run.verdict if run.verdict == "not-reproduced" else "inconclusive"
    return result


def _origin(result: Reduction) -> str:
    return (
        f"`triton-casebook reduce` cut this down from {counted(result.steps_before, 'step')} and "
        f"{counted(result.tensors_before, 'tensor')} to {result.steps_after} and {result.tensors_after}. "
        "The models are generated stand-ins."
    )


def _tensors(stand_ins: StandIns) -> int:
    """How many tensors the ensembles wire."""
    return sum(
        len(
            {
                wire
                for step in config.ensemble_scheduling.step
                for wire in (*step.input_map.values(), *step.output_map.values())
            }
        )
        for config in stand_ins.configs.values()
    )
