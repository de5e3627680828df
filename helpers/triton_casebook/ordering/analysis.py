"""How far a history is from its right order. Pure numpy, so it works on stored runs and on your own data.

A response is *late* when it arrives after one with a higher number in the same series.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from triton_casebook.errors import CasebookError
from triton_casebook.view.cards import Card, ShownAsCard

_CHUNK = 1 << 16  # rows at a time, so that temporaries stay in the processor's cache


@dataclass(frozen=True, repr=False)
class Disorder(ShownAsCard):
    """The order of one history. The arrays have an entry for each numbered response, in arrival order."""

    rows: np.ndarray  # its position in the history
    series: np.ndarray  # a code for its series
    numbers: np.ndarray
    behind: np.ndarray  # the highest number seen before it, less its own; 0 unless it is late
    late: int
    worst: int  # the largest of `behind`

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
        most = 0
        for _, group in pd.Series(self.numbers).groupby(self.series):
            released_at = np.maximum.accumulate(np.argsort(group.to_numpy(), kind="stable"))
            released = np.bincount(released_at, minlength=len(group)).cumsum()
            most = max(most, int((np.arange(1, len(group) + 1) - released).max()))
        return most

    def card(self) -> Card:
        if not self.total:
            return Card("No numbered response to judge", "unsure")
        if not self.late:
            return Card(f"All {self.total:,} responses arrived in order", "good")
        return Card(
            f"{self.late:,} of {self.total:,} responses ({self.share:.1%}) arrived after a later one",
            "fault",
            [f"First: {self.example}.", f"The worst was {self.worst:,} behind."],
        )


def analyse_order(history: pd.DataFrame, number: str = "number", within: str | None = "series") -> Disorder:
    """Judge rows that are in arrival order. Column ``number`` should rise within each value of ``within``.

    Rows with no number, such as errors and unanswered requests, are passed over. Equal numbers are in order.
    """
    for column in (number, within):
        if column is not None and column not in history:
            names = ", ".join(map(str, history.columns)) or "none"
            raise CasebookError(f"The history has no column {column!r}. Its columns are: {names}.")
    values, rows = history[number], np.arange(len(history))
    labels = history[within] if within else pd.Series(np.zeros(len(history), np.int8))
    if values.hasnans:
        rows = np.flatnonzero(values.notna())
        values, labels = values.iloc[rows], labels.iloc[rows]
    numbers = _whole_numbers(values)
    series, count = _codes(labels)

    behind = np.empty(len(numbers), np.int64)
    highest = np.full(count, np.iinfo(np.int64).min)
    for start in range(0, len(numbers), _CHUNK):
        part = slice(start, start + _CHUNK)
        _lag(numbers[part], series[part], highest, out=behind[part])
    return Disorder(rows, series, numbers, behind, int(np.count_nonzero(behind)), int(behind.max(initial=0)))


def _whole_numbers(values: pd.Series) -> np.ndarray:
    if not len(values):
        return np.empty(0, np.int64)
    whole = values.dtype.kind in "iu" or (values.dtype.kind == "f" and (values % 1 == 0).all())
    if not whole or max(-int(values.min()), int(values.max())) >= 2**62:
        raise CasebookError(f"Column {values.name!r} must hold whole numbers below 2**62, such as a counter.")
    return values.to_numpy(np.int64)


def _codes(labels: pd.Series) -> tuple[np.ndarray, int]:
    """Series as small integers, and how many there may be. numpy sorts 8 and 16 bits in linear time."""
    if labels.dtype.kind in "iu" and len(labels) and not labels.hasnans:
        low, high = int(labels.min()), int(labels.max())
        if low >= 0 and high < 2**16:
            return labels.to_numpy().astype(np.min_scalar_type(high)), high + 1
    codes, names = pd.factorize(labels, use_na_sentinel=False)
    return codes.astype(np.min_scalar_type(len(names))), len(names)


def _lag(numbers: np.ndarray, series: np.ndarray, highest: np.ndarray, out: np.ndarray) -> None:
    """Write each number's distance below its series' running maximum, which ``highest`` carries onward."""
    order = np.argsort(series, kind="stable")
    series, numbers = series[order], numbers[order]
    ends = np.append(np.flatnonzero(series[1:] != series[:-1]), len(series) - 1)
    sizes, present = np.diff(ends, prepend=-1), series[ends]
    span = int(numbers.max()) - int(numbers.min()) + 1
    if span * len(ends) < 2**62:
        # Lift each series above the one before, so that one pass finds every running maximum.
        lift = np.repeat(np.arange(len(ends)) * span, sizes)
        running = np.maximum.accumulate(numbers + lift) - lift
    else:
        running = pd.Series(numbers).groupby(series).cummax().to_numpy()
    running = np.maximum(running, np.repeat(highest[present], sizes))
    highest[present] = running[ends]
    out[order] = running - numbers
