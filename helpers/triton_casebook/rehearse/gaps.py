"""What a rehearsal leaves unseen: findings that have no trial, and models that ``check`` could not judge."""

from dataclasses import dataclass
from functools import cached_property

from triton_casebook.checking.checker import CheckResult
from triton_casebook.checking.registry import rules_in
from triton_casebook.checking.streams import stream_takers
from triton_casebook.checking.topics import NOT_JUDGED, RUNNING
from triton_casebook.configs.findings import Finding, listed
from triton_casebook.rehearse.hazards import Survey
from triton_casebook.rehearse.releases import ORDER, Releases, can_show
from triton_casebook.view.conclusion import Question

ABOUT_ABSENT_FILES = {"no-version", "missing-model", "missing-model-file", "missing-file", "json-config"}
# Stand-ins do without these on purpose, so right answers still say that the scheduling is sound.
_BESIDE_THE_POINT = {*ABOUT_ABSENT_FILES, "unsafe-name", "unbatchable-dims", "shm-pools"}
_NEED_OTHER_TRAFFIC = {"sequence-idle", "sequence-slots", "unbounded-stream"}
_SHOWN_BY_ANY_ANSWER = {"repeated-map-key", "two-writers", "repeated-tensor"}
_ONLY_IF_CALLED_DIRECTLY = {"output-subset", "message-size"}
_OPEN_EVEN_AS_A_NOTE = {"bls-cycle"}  # a hang in the reader's code, which no stand-in runs
_ONE_LOAD_FOR_ALL = {ORDER, "unbatched-step", "rank-between-steps"}


@dataclass(frozen=True)
class Gaps:
    """``checked`` is about the reader's own files, and ``tried`` are the findings that have a trial."""

    checked: CheckResult
    survey: Survey
    releases: Releases
    tried: list[Finding]

    @cached_property
    def _untried(self) -> list[Finding]:
        places = {(each.code, each.model, each.steps) for each in self.tried}
        codes = _SHOWN_BY_ANY_ANSWER | {each.code for each in self.tried} & _ONE_LOAD_FOR_ALL
        found = {
            (each.code, each.model, each.steps): each
            for each in (*self.checked.findings, *self.survey.provokable)
        }
        return [
            each
            for place, each in found.items()
            if not (place in places or each.code in codes) or not can_show(self.survey.release, each)
        ]

    def _is_unreachable(self, finding: Finding) -> bool:
        is_top = finding.model == self.survey.stand_ins.name
        return finding.code in _ONLY_IF_CALLED_DIRECTLY and (not is_top or bool(self.survey.outputs))

    @property
    def _serious(self) -> list[Finding]:
        return [
            each for each in self._untried if each.severity != "info" or each.code in _OPEN_EVEN_AS_A_NOTE
        ]

    @property
    def left_open(self) -> list[Finding]:
        """The errors and warnings that right answers from stand-ins do not settle."""
        serious = [each for each in self._serious if not self._is_unreachable(each)]
        return [each for each in serious if each.code not in _BESIDE_THE_POINT]

    def doubt(self) -> str | None:
        """Why right answers are no verdict."""
        if not self.left_open:
            return None
        codes = listed(dict.fromkeys(finding.code for finding in self.left_open))
        return f"every answer was right, but these stand-ins cannot show what check reports as {codes}"

    def notes(self) -> list[str]:
        unmet = dict.fromkeys(f"{f.code} in '{f.model}'" for f in self._serious if self._is_unreachable(f))
        return [f"Not rehearsed: {each}. Requests like these do not meet it." for each in unmet]

    def questions(self) -> list[Question]:
        """One for each kind of finding, however many places have it."""
        by_code: dict[str, list[Finding]] = {}
        for finding in self._untried:
            if self._may_be_a_fault(finding) and not self._is_unreachable(finding):
                by_code.setdefault(finding.code, []).append(finding)
        questions = list(map(self._not_seen, by_code.values()))
        if unjudged := list(dict.fromkeys(model.name for model in self.checked.unjudged)):
            says = f"{listed(unjudged)} could not be judged in full"
            questions.append(Question("the configs", "not-seen", says))
        has_takers = any(any(stream_takers(each)) for each in self.survey.checked.ensembles)
        is_said = ORDER in by_code or any(each.code == ORDER for each in self.tried)
        if has_takers and not is_said and (why := self.releases.why_no_proof(ORDER)):
            says = f"the order of the streams of '{self.survey.stand_ins.name}' is not proved: {why}"
            questions.append(Question("the order of streams", "not-seen", says))
        return questions

    def _may_be_a_fault(self, finding: Finding) -> bool:
        topic = rules_in()[finding.code].topic
        is_in_doubt = topic == RUNNING and finding in self.checked.doubts
        is_open = finding.severity != "info" or is_in_doubt or finding.code in _NEED_OTHER_TRAFFIC
        return is_open and topic != NOT_JUDGED

    def _not_seen(self, findings: list[Finding]) -> Question:
        first = findings[0]
        about = f"{first.code} in {listed(dict.fromkeys(each.model for each in findings))}"
        why = first.message
        if first.code in _NEED_OTHER_TRAFFIC:
            why = "Whether you meet it depends on your traffic and speed."
        elif not can_show(self.survey.release, first):
            why = f"Triton {self.releases.name} does not have that fault. {why}"
        return Question(about, "not-seen", f"{about} was not rehearsed. {why}")
