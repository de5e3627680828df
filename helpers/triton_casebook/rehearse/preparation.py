"""Everything that is decided before a server starts: stand-ins, hazards, the release, and what to say."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from triton_casebook.configs.findings import Finding, listed
from triton_casebook.errors import CasebookError
from triton_casebook.rehearse.answers import largest_tensor_bytes
from triton_casebook.rehearse.fixed_copy import check_stand_ins
from triton_casebook.rehearse.gaps import ABOUT_ABSENT_FILES, Gaps
from triton_casebook.rehearse.hazards import Hazard, Survey, refusals_in
from triton_casebook.rehearse.originals import Originals, read_originals
from triton_casebook.rehearse.releases import Releases, readers_release
from triton_casebook.rehearse.stand_ins import StandIns, stand_in_for
from triton_casebook.versions import Version

STAND_INS_USED = (
    "Stand-ins were used: a generated Python model replaced each step, and none of your code ran. "
    "They show what Triton's scheduling does with your configs. They cannot show your models' values, speed "
    "or memory, their files, or faults in their code."
)
_MOST_MODELS, _MOST_TENSOR_BYTES = 64, 256 * 2**20
_MOST_NOTES = 5


@dataclass(frozen=True)
class Prepared:
    originals: Originals
    survey: Survey
    """Of the stand-ins as the release that is started gets them."""
    releases: Releases

    @property
    def stand_ins(self) -> StandIns:
        return self.survey.stand_ins

    @property
    def refusals(self) -> list[Finding]:
        """Why Triton will not load the stand-ins, in the words of the reader's own files where possible."""
        if not self.survey.refusals:
            return []
        return _in_configs(refusals_in(self.originals.checked)) or self.survey.refusals

    @cached_property
    def hazards(self) -> list[Hazard]:
        return [] if self.survey.refusals else self.survey.hazards()

    @property
    def missing_version_folders(self) -> list[Finding]:
        bare = [
            name for name, model in self.originals.models.items() if model.is_ensemble and not model.versions
        ]
        return [finding for name in bare for finding in self.originals.errors("no-version", name)]

    @cached_property
    def gaps(self) -> Gaps:
        tried = [*self.refusals, *self.survey.refusals, *(hazard.finding for hazard in self.hazards)]
        return Gaps(self.originals.checked, self.survey, self.releases, tried + self.missing_version_folders)

    def findings_json(self) -> list[dict[str, Any]]:
        """What ``check`` says of the reader's files, and what it says only once their gaps are filled."""
        found = self.originals.findings_json()
        known = {(each["code"], each["model"]) for each in found}
        new = [f for f in self.refusals or self.survey.provokable if (f.code, f.model) not in known]
        return found + [{**finding.to_json(), "file": None, "line": None, "column": None} for finding in new]

    def notes(self) -> list[str]:
        notes = [STAND_INS_USED, *self.releases.notes([hazard.code for hazard in self.hazards])]
        notes += [f"Triton will not load it. {each.message}" for each in self.refusals[:_MOST_NOTES]]
        return notes + self.gaps.notes()[:_MOST_NOTES] + assumptions(self.stand_ins)


def assumptions(stand_ins: StandIns) -> list[str]:
    by_assumption: dict[str, list[str]] = {}
    for name, assumed in stand_ins.assumed.items():
        by_assumption.setdefault(" ".join(assumed), []).append(name)
    notes = [f"Assumed for {listed(names)}: {assumed}" for assumed, names in by_assumption.items()]
    if any("template" in assumed for assumed in by_assumption):
        notes.append("Give a template's real values with --set NAME=VALUE, or values= in Python.")
    return notes


def prepare(
    path: str | os.PathLike[str],
    model: str | None,
    triton: str | Version | None = None,
    values: Mapping[str, object] | None = None,
    outputs: Sequence[str] | None = None,
    limit: int | None = None,
) -> Prepared:
    originals = read_originals(path, model, readers_release(triton), values, outputs, limit)
    return prepare_from(originals, was_named=triton is not None)


def prepare_from(originals: Originals, was_named: bool) -> Prepared:
    survey = survey_of(originals)
    hazards = [] if survey.refusals else [hazard.finding for hazard in survey.hazards()]
    releases = Releases.choose(originals.checked.triton, hazards, was_named)
    return Prepared(originals, survey.on(releases.started), releases)


def survey_of(originals: Originals) -> Survey:
    """The stand-ins, and their hazards in the reader's release."""
    if len(originals.models) > _MOST_MODELS:
        raise CasebookError(
            f"'{originals.top.name}' uses {len(originals.models)} models, and at most {_MOST_MODELS} can be "
            "rehearsed, since each is a process. Rehearse one of its inner ensembles."
        )
    stand_ins, outputs, limit = stand_in_for(originals), originals.outputs, originals.limit
    checked = check_stand_ins(stand_ins, originals.checked.triton, outputs, limit)
    survey = Survey(stand_ins, checked, outputs, limit)
    _require_readers_own(survey.refusals, originals, stand_ins)
    if not survey.refusals:
        _require_callable(stand_ins)
    return survey


def _in_configs(findings: list[Finding]) -> list[Finding]:
    """Leaves out what is only about files that stand-ins do without."""
    return [each for each in findings if each.code == "missing-model" or each.code not in ABOUT_ABSENT_FILES]


def _require_readers_own(refusals: list[Finding], originals: Originals, stand_ins: StandIns) -> None:
    """A refusal that only our guesses bring about is not the reader's fault."""
    theirs = {(finding.code, finding.model) for finding in originals.checked.findings}
    has_mistakes = bool(_in_configs(refusals_in(originals.checked)))
    if refusals and not has_mistakes and not any((each.code, each.model) in theirs for each in refusals):
        assumed = " ".join(f"'{name}': {' '.join(lines)}" for name, lines in stand_ins.assumed.items())
        raise CasebookError(
            f"The configs leave too much open for stand-ins that Triton would load. {refusals[0].message} "
            f"State it in the config, or fill in the template with --set NAME=VALUE. Assumed: {assumed[:600]}"
        )


def _require_callable(stand_ins: StandIns) -> None:
    if not (stand_ins.top.input and stand_ins.top.output):
        raise CasebookError(
            f"'{stand_ins.name}' leaves its tensors to auto-complete, and no wiring shows what they are. "
            "Declare them in its config, or rehearse an ensemble that uses it."
        )
    if (size := largest_tensor_bytes(stand_ins)) > _MOST_TENSOR_BYTES:
        raise CasebookError(
            f"A tensor of '{stand_ins.name}' has {size:,} bytes, and stand-ins make at most "
            f"{_MOST_TENSOR_BYTES:,}. Rehearse a copy of the configs with smaller dims."
        )
