"""A run: one fault provoked on purpose, with its controls and fixes."""

from collections import Counter
from dataclasses import dataclass, replace

from triton_casebook.runs.provenance import describe
from triton_casebook.runs.record import (
    INCONCLUSIVE,
    NOT_REPRODUCED,
    REPRODUCED,
    Record,
    findings_table,
    findings_text,
    tally,
)
from triton_casebook.runs.trial import NO_DEVICE, Trial
from triton_casebook.view.cards import Card, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude
from triton_casebook.view.text import plain_text

PARTS = {"control": "control", "fault": "before", "fix": "after"}
"""How a role is shown. "fault" beside a trial that passed would read as its result."""


@dataclass(repr=False, eq=False)
class Run(Record):
    kind = "case"

    def _ran(self, role: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.ran and trial.role == role]

    def _unhealthy_controls(self) -> list[Trial]:
        """A case's control that shows the fault spoils the experiment. The reader's shows their fault."""
        return [trial for trial in self._ran("control") if trial.faults and trial.expected is not None]

    def _showing(self) -> list[Trial]:
        """The trials that reproduce the fault. A case's wrong answer is some other fault."""
        own = [trial for trial in self._ran("control") if trial.expected is None]
        return [
            trial
            for trial in (*self._ran("fault"), *own)
            if trial.faults > (0 if trial.expected is None else trial.wrong_answers)
        ]

    def _asked(self) -> list[Question]:
        """What was not meant to happen comes first."""
        asked = [*self.questions]
        for trial in self.trials:
            question = trial.question
            if trial in self._unhealthy_controls():
                question = Question(trial.name, "failed", f"the control is not healthy. {question.says}")
            elif trial.role == "fix" and trial.faults:
                question = replace(question, says=f"this fix did not hold. {question.says}")
            elif trial.role == "fault" and trial.status == INCONCLUSIVE and not self._showing():
                question = replace(question, answer="failed")
            if trial.ran or trial.role == "fault":
                asked.append(question)
        if not self._ran("fault"):
            asked.append(Question("the fault", "failed", "no trial that could show the fault has run"))
        return sorted(asked, key=lambda each: each.is_expected)

    @property
    def verdict(self) -> str:
        if self._showing() and not self._unhealthy_controls():
            return REPRODUCED
        is_open = any(question.answer == "failed" for question in self._asked())
        return INCONCLUSIVE if is_open or any(t.faults for t in self._ran("fault")) else NOT_REPRODUCED

    @property
    def reason(self) -> str:
        if self.verdict == INCONCLUSIVE:
            failed = [each for each in self._asked() if each.answer == "failed"]
            return (failed or [trial.question for trial in self._ran("fault") if trial.faults])[0].says
        return (self._showing() or self._ran("fault")[::-1])[0].question.says

    @property
    def conclusion(self) -> Conclusion:
        name = f"{self.case} of {self.subject}" if self.subject else self.case
        asked = self._asked()
        if self._unhealthy_controls():  # what the other trials show then proves nothing
            asked = [each for each in asked if not each.is_expected]
        return conclude(f"{name}, {self.verdict}", asked, self.reason)

    def table(self) -> Table:
        """Before and after: every trial's result."""
        rows = [[t.name, PARTS[t.role], t.server_label, t.finding] for t in self.trials]
        return Table(["Trial", "Part", "Server", "Result"], rows)

    def card(self) -> Card:
        conclusion = self.conclusion
        device = self.server.get("device", NO_DEVICE)
        where = "no model ran" if device == NO_DEVICE else f"models on {device}"
        lines = [*self.gaps(), *self.notes]
        lines += [
            f"On this release, as is known, this is no cure: {t.name}" for t in self._known_not_to_cure()
        ]
        lines.append(f"Made {describe(self.provenance)}; {where}")
        details: list[tuple[str, str | Table]] = []
        if self.findings:
            details.append((tally(self.findings), findings_table(self.findings)))
        details += [(f"First fault of: {t.name}", t.example) for t in self.trials if t.example]
        return Card(conclusion.headline, conclusion.tone, lines, self.table(), details)

    def _known_not_to_cure(self) -> list[Trial]:
        return [trial for trial in self._ran("fix") if trial.faults and trial.expected]

    def __repr__(self) -> str:
        serious = [finding for finding in self.findings if finding["severity"] != "info"]
        notes = Counter(finding["code"] for finding in self.findings if finding["severity"] == "info")
        kinds = ", ".join(f"{count:,} {code}" for code, count in notes.most_common())
        folded = plain_text(f"Notes: {kinds}. `check --notes` lists them.") if notes else ""
        return "\n".join(filter(None, [repr(self.card()), findings_text(serious), folded]))
