"""Count a flood of one line without reading each again. Only its numbers may differ, such as its time."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_NUMBERS = re.compile(r"([0-9a-f](?:[0-9a-f]{7}[0-9a-f-]*|(?<=[0-9])[0-9:.]*))")
_READINGS = 10
"""A line is read so many times before it is only counted, and a number varies once it had so many values."""
_MOST_LINES = 5000


class Counted(NamedTuple):
    """What a line adds to: ``add`` takes the line's number and the size that it states, if any."""

    add: Callable[[int, int | None], None]
    size: int | None = None


@dataclass
class _Reading:
    """What some lines of one wording gave. ``seen`` has the values of each of their numbers."""

    adds: Sequence[tuple[Callable[[int, int | None], None], int | None]]
    """Each with the place of its size among the numbers."""
    seen: list[set[str]] = field(default_factory=list)
    times: int = 0

    few: list[int] = field(default_factory=list)
    """The places of the numbers that had too few values to be taken for varying."""

    def covers(self, numbers: list[str]) -> bool:
        return self.times >= _READINGS and all(numbers[place] in self.seen[place] for place in self.few)


class Repeats:
    def __init__(self) -> None:
        self._readings: dict[Hashable, dict[Hashable, _Reading]] = {}
        self._kept = 0

    def learn(self, line: str, counted: Sequence[Counted]) -> None:
        parts = _NUMBERS.split(line)
        words, numbers = tuple(parts[::2]), parts[1::2]
        wholes = list(map(_whole, numbers))
        if any(each.size is not None and each.size not in wholes for each in counted):
            return
        adds = tuple((add, None if size is None else wholes.index(size)) for add, size in counted)
        if adds not in self._readings.get(words, ()):
            if self._kept == _MOST_LINES:
                return
            self._kept += 1
            self._readings.setdefault(words, {})[adds] = _Reading(adds, [set() for _ in numbers])
        reading = self._readings[words][adds]
        reading.times += 1
        for number, seen in zip(numbers, reading.seen, strict=True):
            if len(seen) < _READINGS:
                seen.add(number)
        reading.few = [place for place, seen in enumerate(reading.seen) if len(seen) < _READINGS]

    def sifted(self, block: str, first_line: int) -> tuple[str, int]:
        """The block with the lines that are known counted and left empty, and how many they are."""
        lines, taken = block.split("\n"), 0
        for place, line in enumerate(lines):
            parts = _NUMBERS.split(line)
            numbers = parts[1::2]
            known = [
                each for each in self._readings.get(tuple(parts[::2]), {}).values() if each.covers(numbers)
            ]
            if len(known) == 1:  # with more, the lines around it decide
                for add, size in known[0].adds:
                    add(first_line + place, None if size is None else _whole(numbers[size]))
                lines[place] = ""
                taken += 1
        return "\n".join(lines), taken


def _whole(number: str) -> int | None:
    digits = number.rstrip(":.")
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None
