"""What every stored result holds: its trials, findings and files, and where and when they were made."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from triton_casebook.errors import CasebookError
from triton_casebook.runs.trial import Trial
from triton_casebook.view.cards import ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question
from triton_casebook.view.text import plain_text

REPRODUCED, NOT_REPRODUCED, INCONCLUSIVE = "reproduced", "not-reproduced", "inconclusive"
_SEVERITY_WORDS = {"error": "error", "warning": "warning", "info": "note"}


@dataclass(repr=False, eq=False)
class Record(ShownAsCard):
    """A ``Run`` or an ``Examination``."""

    kind: ClassVar[str]
    case: str
    provenance: dict[str, Any]
    trials: list[Trial] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """Configs and server logs, by their path in the run's folder."""
    timings: dict[str, float] = field(default_factory=dict)
    folder: Path | None = None
    subject: str = ""
    """The reader's own model or server, for a run that is not a case's."""
    findings: list[dict[str, Any]] = field(default_factory=list)
    """What was found about the subject, each as ``Finding.to_json`` gives it."""
    notes: list[str] = field(default_factory=list)
    """What must be said wherever the run is shown, such as that stand-ins were used."""
    questions: list[Question] = field(default_factory=list)
    """What was asked besides the trials, such as whether a hang could have shown."""

    def __getitem__(self, name: str) -> Trial:
        for trial in self.trials:
            if trial.name == name:
                return trial
        raise CasebookError(f"No trial {name!r}. This run has: {', '.join(t.name for t in self.trials)}.")

    @property
    def server(self) -> dict[str, Any]:
        """The server under test: that of the first fault trial."""
        under_test = [trial for trial in self.trials if trial.ran and trial.role == "fault"]
        candidates = (trial.server for trial in (*under_test, *self.trials) if trial.server)
        return next(candidates, self.provenance.get("server", {"name": None, "version": None}))

    @property
    def verdict(self) -> str:
        """``reproduced``, ``not-reproduced`` or ``inconclusive``."""
        raise NotImplementedError

    @property
    def reason(self) -> str:
        raise NotImplementedError

    @property
    def conclusion(self) -> Conclusion:
        raise NotImplementedError

    def table(self) -> Table:
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case,
            "server": self.server,
            "verdict": self.verdict,
            "reason": self.reason,
            "conclusion": self.conclusion.to_json(),
            "subject": self.subject,
            "findings": self.findings,
            "notes": self.notes,
            "not_seen": self.conclusion.not_seen,
            "trials": [trial.to_json() for trial in self.trials if trial.ran],
            "not_run": [
                {"name": t.name, "role": t.role, "reason": t.not_run} for t in self.trials if not t.ran
            ],
            "provenance": self.provenance,
            "run_dir": str(self.folder) if self.folder else None,
        }

    def gaps(self) -> list[str]:
        """A line for each question, other than a trial's, that stayed open. Nothing is said twice."""
        starts, said = {"failed": "Not done", "not-seen": "Not seen"}, [self.conclusion.headline, *self.notes]
        return [
            f"{starts[each.answer]}: {each.says}"
            for each in self.questions
            if each.answer in starts and not any(each.says in text for text in said)
        ]


def tally(findings: list[dict[str, Any]]) -> str:
    counts = Counter(finding["severity"] for finding in findings)
    return ", ".join(
        f"{counts[severity]:,} {word}{'' if counts[severity] == 1 else 's'}"
        for severity, word in _SEVERITY_WORDS.items()
        if counts[severity]
    )


def findings_table(findings: list[dict[str, Any]]) -> Table:
    rows = [
        [f"{_SEVERITY_WORDS[each['severity']]} {each['code']}", each["model"], each["message"], each["fix"]]
        for each in findings
    ]
    return Table(["Finding", "Model", "What", "Fix"], rows)


def findings_text(findings: list[dict[str, Any]]) -> str:
    lines = []
    for finding in findings:
        lines.append("{model}: {severity} [{code}] {message}".format_map(finding))
        lines.append(f"    fix: {finding['fix']}")
    return "\n".join(map(plain_text, lines))
