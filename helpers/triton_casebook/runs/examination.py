"""An examination: the reader's server, searched for any fault. Live or reopened, it says the same."""

from dataclasses import dataclass, field, replace
from typing import Any

from triton_casebook.runs.record import (
    INCONCLUSIVE,
    NOT_REPRODUCED,
    REPRODUCED,
    Record,
    findings_table,
    findings_text,
    tally,
)
from triton_casebook.runs.trial import Trial
from triton_casebook.view.cards import Card, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude

_ASKS_FOR_MORE = ("subsets", "messages")


def is_broken(trial: Trial) -> bool:
    """A model that rejects an enlarged input, or one subset of its outputs, can still be examined."""
    return bool(trial.failure or (trial.problem and trial.unit not in _ASKS_FOR_MORE))


@dataclass(repr=False, eq=False)
class Examination(Record):
    """Its ``questions`` are those of its findings, and whatever could not be seen or sent."""

    kind = "probe"
    counters: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each model's counters, as they were before any load."""

    @property
    def title(self) -> str:
        models = sum(name.startswith("configs/") for name in self.files)
        subject = self.subject or f"{models:,} model{'' if models == 1 else 's'}"
        return f"{subject} on Triton {self.server['version']}" if self.server["version"] else subject

    @property
    def conclusion(self) -> Conclusion:
        # A finding says more of a fault than its trial's count does.
        asked, is_stated = [*self.questions], any(each.answer == "fault" for each in self.questions)
        for trial in (each for each in self.trials if each.ran):
            if trial.question.answer == "failed" and not is_broken(trial):
                asked.append(replace(trial.question, answer="not-seen"))
            elif not (trial.faults and is_stated):
                asked.append(trial.question)
        if not any(trial.ran for trial in self.trials):
            asked.insert(0, _ONLY_READ)
        return conclude(self.title, asked, "no fault in configs, counters or load")

    @property
    def verdict(self) -> str:
        if any(trial.faults for trial in self.trials):
            return REPRODUCED
        return NOT_REPRODUCED if self.conclusion.tone == "good" else INCONCLUSIVE

    @property
    def reason(self) -> str:
        return self.conclusion.headline

    def table(self) -> Table:
        return Table(["Trial", "Result"], [[trial.name, trial.finding] for trial in self.trials])

    def lines(self) -> list[str]:
        """All that is said besides the headline and the findings."""
        headline = self.conclusion.headline
        said = [trial.question.says for trial in self.trials if trial.ran]
        if not any(trial.ran for trial in self.trials) and _ONLY_READ.says not in headline:
            said.append(f"Not seen: {_ONLY_READ.says}")
        return [*(each for each in said if each not in headline), *self.gaps(), *self.notes]

    def card(self) -> Card:
        conclusion = self.conclusion
        serious = [finding for finding in self.findings if finding["severity"] != "info"]
        minor = [finding for finding in self.findings if finding["severity"] == "info"]
        details = [(tally(minor), findings_table(minor))] if minor else []
        table = findings_table(serious) if serious else None
        return Card(conclusion.headline, conclusion.tone, self.lines(), table, details)

    def __repr__(self) -> str:
        """All of the card, for a terminal, where nothing folds."""
        head = Card(self.conclusion.headline, self.conclusion.tone, self.lines())
        return f"{head!r}\n{findings_text(self.findings)}".rstrip()


_ONLY_READ = Question(
    "the answers",
    "not-seen",
    "no request was sent. Counters show neither wrong answers, nor errors that a Python model returns, nor "
    "a hang with nothing queued behind it",
)
