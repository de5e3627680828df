"""Several results in their order, with one conclusion. ``show`` imports this, so it loads no drawing."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from triton_casebook.collection.stored import open_run
from triton_casebook.configs.findings import joined
from triton_casebook.errors import CasebookError
from triton_casebook.runs.record import Record
from triton_casebook.runs.trial import Trial
from triton_casebook.view.cards import MARKS, Card, ShownAsCard, Table
from triton_casebook.view.conclusion import ANSWERS, Conclusion, Question, conclude

_TITLES = {
    "Explanation": "the error",
    "CheckResult": "the configs",
    "FixResult": "the corrected copy",
    "Reduction": "the reduced report",
    "Stacks": "the stacks",
    "Disorder": "the order of responses",
    "TraceResult": "the trace",
    "Failure": "a step that failed",
}
_AND_MORE = re.compile(r" \(and [\d,]+ more\)$")
_FAULTS_TO_EXPECT = 3  # with this many due, seeing none by chance happens once in twenty times


@dataclass(frozen=True, repr=False)
class Failure(ShownAsCard):
    """Stands for the result of a step that was asked for and gave none."""

    reason: str

    @property
    def conclusion(self) -> Conclusion:
        return conclude("", [Question("this step", "failed", f"This step failed. {self.reason}")])

    def card(self) -> Card:
        return Card(self.conclusion.headline, self.conclusion.tone)

    def to_json(self) -> dict[str, Any]:
        return {"conclusion": self.conclusion.to_json()}


@dataclass(frozen=True, eq=False)
class Part:
    number: int
    title: str
    result: Any

    @property
    def kind(self) -> str:
        """The name of its class, which can be asked with nothing imported."""
        return type(self.result).__name__

    @property
    def run(self) -> Record | None:
        return self.result if isinstance(self.result, Record) else None

    @cached_property
    def conclusion(self) -> Conclusion:
        found: Conclusion = self.result.conclusion
        return found

    def questions(self) -> list[Question]:
        """Worst first, and that one says the headline. A result that asked nothing has cleared nothing."""
        first, *rest = self.conclusion.questions or [Question("a fault", "not-seen")]
        asked = [replace(first, says=_AND_MORE.sub("", self.conclusion.headline)), *rest]
        return [replace(each, about=f"{self.number}. {self.title}: {each.about}") for each in asked]

    def repeats(self, earlier: "Part") -> bool:
        """Whether both ran the same thing on the same subject. A rehearsal repeats no probe."""
        one, other = self.run, earlier.run
        return bool(one and other and (one.case, one.subject) == (other.case, other.subject))


class Pair(NamedTuple):
    """A trial that showed a fault, and the last later run's trial of that name."""

    part: Part
    before: Trial
    later: Part | None
    after: Trial | None

    @property
    def is_ruled_out(self) -> bool:
        """A rare fault is not ruled out by a shorter load."""
        if self.after is None or self.after.status != "no fault seen":
            return False
        return self.after.total >= min(self.before.total, _FAULTS_TO_EXPECT / self.before.rate)


@dataclass(frozen=True, repr=False)
class PostMortem(ShownAsCard):
    parts: Sequence[Part]

    @property
    def word(self) -> str:
        return "run" if all(part.run for part in self.parts) else "step"

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each fault once, from the first run that showed it."""
        pairs: list[Pair] = []
        for part in self.parts:
            for before in part.run.trials if part.run else ():
                is_known = any(part.repeats(each.part) and each.before.name == before.name for each in pairs)
                if before.faults and before.role != "fix" and not is_known:
                    pairs.append(Pair(part, before, *next(self._again(part, before), (None, None))))
        return pairs

    def _again(self, part: Part, trial: Trial) -> Iterator[tuple[Part, Trial]]:
        """The last first."""
        for later in reversed(self.parts[part.number :]):
            if later.repeats(part):
                trials = later.result.trials
                yield from ((later, each) for each in trials if each.name == trial.name and each.ran)

    @cached_property
    def conclusion(self) -> Conclusion:
        """A fault keeps its cross, also where a later run is clean. The headline says which."""
        if len(self.parts) == 1:
            return self.parts[0].conclusion
        questions = [question for part in self.parts for question in part.questions()]
        return conclude(self._where(), questions, f"No fault in any of {len(self.parts):,} {self.word}s")

    def _where(self) -> str:
        worst = min(self.parts, key=lambda part: ANSWERS.index(part.questions()[0].answer))
        faulty = [part for part in self.parts if part.conclusion.tone == "fault"]
        if not faulty:
            is_clear = worst.conclusion.tone == "good"
            return "" if is_clear else f"{self.word.capitalize()} {worst.number}, {worst.title}"
        numbers = joined([str(part.number) for part in faulty])
        seen = f"Faults in {self.word}s {numbers}" if faulty[1:] else f"A fault in {self.word} {numbers}"
        if self.parts[-1] in faulty:
            return f"{seen}, the last"
        latest = {
            part: [each for each in self.parts if each is part or each.repeats(part)][-1] for part in faulty
        }
        again = joined(
            [str(each.number) for each in self.parts if each in latest.values() and each not in faulty]
        )
        if not again:
            return f"{seen}, and no later {self.word} tried again"
        if all(later not in faulty and self._rules_out(later, part) for part, later in latest.items()):
            return f"{seen}, and none when {self.word} {again} tried again"
        return f"{seen}; {self.word} {again} saw none, but that is no proof"

    def _rules_out(self, later: Part, part: Part) -> bool:
        pairs = [pair for pair in self.pairs if pair.part.repeats(part)]
        if not pairs:  # the fault was a finding, so only a tick says that it could have shown
            return later.conclusion.tone == "good"
        is_whole = later.conclusion.exit_status == 0
        return is_whole and all(pair.later is later and pair.is_ruled_out for pair in pairs)

    def card(self) -> Card:
        if len(self.parts) == 1:
            return Card(self.conclusion.headline, self.conclusion.tone)
        rows = [
            [f"{part.number}. {part.title}", f"{MARKS[part.conclusion.tone]} {part.conclusion.headline}"]
            for part in self.parts
        ]
        undone = [  # a fault in the same run has taken the headline
            f"Not done in {self.word} {part.number}: {question.says}"
            for part in self.parts
            for question in part.conclusion.questions
            if question.answer == "failed" and part.conclusion.tone == "fault"
        ]
        table = Table([self.word.capitalize(), "Result"], rows)
        return Card(self.conclusion.headline, self.conclusion.tone, undone, table)

    def to_json(self) -> dict[str, Any]:
        return {
            "conclusion": self.conclusion.to_json(),
            "runs": [{"title": part.title, **part.result.to_json()} for part in self.parts],
        }

    def write_page(self, path: str | os.PathLike[str]) -> Path:
        """One self-contained HTML file: symptom, cause, before beside after, and each result in full."""
        from triton_casebook.collection.post_mortem_page import write_post_mortem

        return write_post_mortem(self, path)


def post_mortem(*results: Any) -> PostMortem:
    """Join results in their order: runs or their folders, and what ``explain``, ``check`` or any other gives.

    A dictionary gives its results titles. An exception, or ``None``, is a step that failed.
    """
    titled = [
        pair for each in results for pair in (each.items() if isinstance(each, Mapping) else [("", each)])
    ]
    if not titled:
        raise CasebookError("There is no result to put on a page. Give at least one.")
    opened = [(title, _opened(result)) for title, result in titled]
    return PostMortem([Part(n, title or _title(each), each) for n, (title, each) in enumerate(opened, 1)])


def _opened(result: Any) -> Any:
    if isinstance(result, str | os.PathLike):
        return open_run(os.fspath(result))
    if result is None:
        return Failure("It was asked for, and gave no result.")
    if isinstance(result, BaseException):
        return Failure(str(result) or type(result).__name__)
    result = getattr(result, "run", result)  # a probe's
    if not hasattr(result, "conclusion"):
        raise CasebookError(f"A {type(result).__name__} is no result. Give a run, or what a call returned.")
    return result


def _title(result: Any) -> str:
    if isinstance(result, Record):
        return f"{result.case} of {result.subject}" if result.subject else result.case
    return _TITLES.get(type(result).__name__, "a result")
