"""The search for the smallest repository with one fault. ``check`` proposes, and a live server decides."""

import dataclasses
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from triton_casebook.checking.checker import check_configs
from triton_casebook.engine.session import Session
from triton_casebook.errors import StartFailed
from triton_casebook.rehearse import plans
from triton_casebook.rehearse.answers import input_shapes
from triton_casebook.rehearse.fixed_copy import check_stand_ins
from triton_casebook.rehearse.hazards import Hazard, Survey
from triton_casebook.rehearse.reducing import edits
from triton_casebook.rehearse.reducing.renaming import renamed
from triton_casebook.rehearse.releases import Releases
from triton_casebook.rehearse.stand_ins import StandIns
from triton_casebook.runs import Trial

CRASH = "crash"
# Findings about folders, which configs in memory cannot have.
_ABOUT_FOLDERS = {"name-mismatch", "missing-model", "missing-version", "no-version"}
# Findings whose Triton error is the same once names are replaced and repeated keys are parsed away.
_SAME_AS = {"swapped-map": {"unwritten-tensor", "unused-tensor"}}


@dataclass(frozen=True)
class Witness:
    """Stand-ins on which a live server showed the fault. ``hazard`` is None if it would not load them."""

    stand_ins: StandIns
    hazard: Hazard | None
    trial: Trial

    @property
    def has_crashed(self) -> bool:
        return "crashed" in self.trial.facts


@dataclass
class Search:
    """``code`` is the finding to keep. With ``must_crash``, the server must also die of it."""

    code: str
    releases: Releases
    keeps_names: bool = False
    must_crash: bool = False
    trials: list[Trial] = field(default_factory=list)
    _refused: set[str] = field(default_factory=set)
    _allowed_errors: set[str] = field(default_factory=set)

    def first(self, stand_ins: StandIns) -> Witness | None:
        """Try the repository as it is."""
        self._allowed_errors = {finding.code for finding in self._survey(stand_ins).refusals}
        self._allowed_errors |= _SAME_AS.get(self.code, set())
        return self._try(stand_ins)

    def smaller(self, best: Witness, deadline: float) -> Iterator[Witness]:
        """Ever smaller witnesses, until no single edit leaves the fault or the time is up."""
        while found := self._leap(best.stand_ins, deadline) or self._step(best.stand_ins, deadline):
            best = found
            yield best

    def _leap(self, start: StandIns, deadline: float) -> Witness | None:
        """Follow ``check`` as far as it goes. If the server disagrees there, halve the way back."""
        path = [start]
        length = 0
        while length < len(path):
            length = len(path)
            for edit in list(edits.edits(dict(path[-1].configs))):
                if time.monotonic() < deadline and (candidate := self._proposed(path[-1], edit)):
                    path.append(candidate)
        position = len(path) - 1
        while position and time.monotonic() < deadline:
            if found := self._try(path[position]):
                return found
            position //= 2
        return None

    def _step(self, start: StandIns, deadline: float) -> Witness | None:
        for edit in edits.edits(dict(start.configs)):
            candidate = self._proposed(start, edit) if time.monotonic() < deadline else None
            if candidate and (found := self._try(candidate)):
                return found
        return None

    def _proposed(self, start: StandIns, edit: Callable[..., None]) -> StandIns | None:
        draft = edits.apply(dict(start.configs), edit)
        if draft is None:
            return None
        candidate = dataclasses.replace(start, configs=draft)
        return (
            candidate if self._key(candidate) not in self._refused and self._is_predicted(candidate) else None
        )

    def _is_predicted(self, stand_ins: StandIns) -> bool:
        survey = self._survey(stand_ins)
        errors = {finding.code for finding in survey.refusals}
        if self._allowed_errors:
            return bool(errors & {self.code, *_SAME_AS.get(self.code, ())}) and errors <= self._allowed_errors
        hazard = None if errors else self._hazard(survey)
        if hazard is None or not input_shapes(stand_ins, hazard.load.questions[0]):
            return False  # a request with no input at all would fail for a reason of its own
        return not self.must_crash or _may_crash(survey)

    def _survey(self, stand_ins: StandIns) -> Survey:
        if self.code in _ABOUT_FOLDERS:
            return Survey(stand_ins, check_stand_ins(stand_ins, self.releases.started))
        return Survey(stand_ins, check_configs(stand_ins.configs.values(), triton=self.releases.started))

    def _hazard(self, survey: Survey) -> Hazard | None:
        return next((hazard for hazard in survey.hazards() if hazard.code == self.code), None)

    def _key(self, stand_ins: StandIns) -> str:
        return str(renamed(stand_ins).configs)

    def _try(self, stand_ins: StandIns) -> Witness | None:
        stand_ins = stand_ins if self.keeps_names else renamed(stand_ins)
        survey = self._survey(stand_ins)
        hazard = None if survey.refusals else self._hazard(survey)
        if not (hazard or survey.refusals):
            return None
        if hazard:
            plan = plans.fault_plan(stand_ins, hazard, self.releases.wanted)
        else:
            plan = plans.refusal_plan("loading", survey.refusals, self.releases.wanted)
        with Session(
            stand_ins.case("reduction", [plan]), triton=str(self.releases.started), device="cpu"
        ) as session:
            try:
                trial = session.explore(plan.name)
            except StartFailed as error:
                trial = Trial(plan.name, "fault", failure=str(error))
        self.trials.append(trial)
        witness = Witness(stand_ins, hazard, trial)
        if trial.status == "fault seen" and (witness.has_crashed or not self.must_crash):
            return witness
        self._refused.add(self._key(stand_ins))
        return None


def _may_crash(survey: Survey) -> bool:
    """The crash needs a step that starts together with the failing inner ensemble, and is listed later."""
    for model in survey.checked.ensembles:
        parents = model.flow.parents
        for finding in survey.checked.findings_for(model):
            for step in finding.steps if finding.code == "nested-output-subset" else ():
                if any(later & parents[step] or not later | parents[step] for later in parents[step + 1 :]):
                    return True
    return False
