"""What ``analyse_order`` found, and the one verdict that follows from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from triton_casebook.configs.findings import counted
from triton_casebook.view.cards import Card, ShownAsCard
from triton_casebook.view.conclusion import Answer, Conclusion, Question, conclude
from triton_casebook.view.options import option


@dataclass(frozen=True, repr=False)
class Disorder(ShownAsCard):
    """The order of one history. The arrays have an entry for each numbered response, in arrival order."""

    rows: np.ndarray  # its position in the history
    series: np.ndarray  # a code for its series
    numbers: np.ndarray
    behind: np.ndarray  # the highest number seen before it, less its own; 0 unless it is late
    late: int
    worst: int  # the largest of `behind`
    notes: Sequence[str] = ()
    doubt: str | None = None  # why finding no late response would prove nothing
    unjudged: str | None = None  # what was read, but has no place in the order
    model: str = ""  # where a capture names one
    is_capture: bool = False  # lost and repeated numbers count, since no workload has looked for them
    first_series: str = ""  # in a capture, the series of the first late response

    @property
    def total(self) -> int:
        return len(self.numbers)

    @property
    def share(self) -> float:
        return self.late / self.total if self.total else 0.0

    @property
    def example(self) -> str | None:
        """The first late response, in words."""
        return self.describe(int(np.argmax(self.behind > 0))) if self.late else None

    def describe(self, index: int) -> str:
        number = int(self.numbers[index])
        return f"number {number} arrived after number {number + int(self.behind[index])}"

    def buffer_needed(self) -> int:
        """The most responses that a resequencer would hold at once for any one series."""
        by_series = np.argsort(self.series, kind="stable")
        arrival_of_each_number = np.lexsort((self.numbers[by_series], self.series[by_series]))
        # A response is released once it and all with lower numbers have arrived.
        released_at = np.maximum.accumulate(arrival_of_each_number)
        released = np.bincount(released_at, minlength=self.total).cumsum()
        arrived = np.arange(1, self.total + 1)
        return int((arrived - released).max(initial=0))

    @cached_property
    def _sorted(self) -> np.ndarray:
        """The places of arrival, by series and then by number."""
        return np.lexsort((self.numbers, self.series))

    @cached_property
    def _is_repeat(self) -> np.ndarray:
        is_same = (np.diff(self.series[self._sorted]) == 0) & (np.diff(self.numbers[self._sorted]) == 0)
        is_repeat = np.zeros(self.total, bool)
        is_repeat[self._sorted[1:]] = is_same
        return is_repeat

    @cached_property
    def _spans(self) -> np.ndarray:
        """For each series, how many whole numbers lie from its lowest to its highest."""
        _, starts, sizes = np.unique(self.series[self._sorted], return_index=True, return_counts=True)
        numbers = self.numbers[self._sorted]
        return numbers[starts + sizes - 1] - numbers[starts] + 1

    @property
    def repeated(self) -> int:
        """How many responses have a number that their series had already brought."""
        return int(self._is_repeat.sum())

    @cached_property
    def missing(self) -> int:
        """How many numbers were skipped. A lost first or last response leaves no hole."""
        skipped = sum(self._spans.tolist()) - (self.total - self.repeated)
        if skipped and len(np.unique(self.numbers)) == self.total:  # all series share one counter
            return min(skipped, int(self.numbers.max()) - int(self.numbers.min()) + 1 - self.total)
        return skipped

    @cached_property
    def conclusion(self) -> Conclusion:
        return conclude(self.model, self._questions(), f"All {self.total:,} responses arrived in order")

    def _questions(self) -> Iterator[Question]:
        none_late = "Also," if self.late else f"None of {self.total:,} responses was late, but"
        answer, says = self._lateness()
        yield Question("a late response", answer, says)
        if self.doubt:
            says = f"Inconclusive, with {self.late:,} of {self.total:,} late: {self.doubt}"
            yield Question("the whole stream", "failed", says)
        if self.unjudged:
            yield Question("every response", "not-seen", f"{none_late} {self.unjudged}")
        if self.is_capture and self.missing:
            says = f"{none_late} {counted(self.missing, 'number')} never came"
            yield Question("a lost response", "suspected", says)

    def _lateness(self) -> tuple[Answer, str]:
        if not self.total:
            return "failed", "No numbered response to judge" + (f": {self.doubt}" if self.doubt else "")
        if self.is_capture and self.repeated and not self.behind[~self._is_repeat].any():
            repeats = f"{self.repeated:,} of {self.total:,} numbers came again"
            return "failed", f"Inconclusive: {repeats}, as duplicates or from several series"
        if self.late:
            late = f"{self.late:,} of {self.total:,} responses ({self.share:.1%})"
            return "fault", f"{late} arrived after a later one"
        if self._spans.max() == 1 and not self.doubt:
            return "failed", "No series has two different numbers to be in order or out of it"
        return "not-seen" if self.doubt else "clear", "No response that was read was late"

    def card(self) -> Card:
        lines = []
        if self.conclusion.tone == "fault":
            where = f", in '{self.first_series[:80]}'" if self.first_series else ""
            lines += [f"First: {self.example}{where}.", f"The worst was {self.worst:,} behind."]
        lost = f"{counted(self.missing, 'number')} never came" if self.is_capture and self.missing else None
        also = filter(None, (self.doubt, self.unjudged, lost))
        lines += [f"Also, {each}." for each in also if each not in self.conclusion.headline]
        if self.is_capture and self.repeated:
            lines.append(
                f"Repeated numbers: {self.repeated:,}. If the counter restarts in each request, name the "
                f"request's field with {option('within')}."
            )
        return Card(self.conclusion.headline, self.conclusion.tone, [*lines, *self.notes])

    def to_json(self) -> dict[str, Any]:
        counts = ("total", "late", "share", "worst", "example", "repeated", "missing")
        return {
            "conclusion": self.conclusion.to_json(),
            **{name: getattr(self, name) for name in counts},
            "series": len(self._spans),
            "buffer_needed": self.buffer_needed(),
            "notes": list(self.notes),
        }
