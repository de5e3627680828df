"""In a verbose log, the requests that began and never ended.

A log may stop anywhere. So a request counts only if the log goes on for long after it: by the clock, and by
what that model usually takes.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice
from typing import NamedTuple

from triton_casebook.explain.near import Values

_LEAST_SECONDS = 2
_TIMES_THE_LONGEST = 5
_TIMED = 200  # a model's first calls show what it usually takes
_MOST_OPEN = 1000

_CALL = re.compile(
    r'python_be\.cc:\d+\] "?(?:model (\S+), instance (\S+), executing'
    r"|TRITONBACKEND_ModelInstance(?:Execute: model instance name (\S+) released|Initialize: (\S+) \())"
)
_REFUSED = re.compile("FAILED_ENQUEUE")
_SEQUENCE = re.compile(r'CORRID (\S{1,200}) (?:into new backlog: ([^\s"]+)|reusing batcher)')
_TIME = re.compile(
    r"\b[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d(?:\.\d{1,6})?) |-(\d\d)-(\d\d)T(\d\d:\d\d:\d\d)Z [IWEF] "
)
_ENSEMBLE = re.compile(r'ensemble model for ([^\s"\\]+)')
_LINES_OF_A_START = 100_000
_PREPARED = re.compile(r"prepared: [^\n]{0,300}?, model: ([^\s,]+),")
# Only an ensemble starts to run and then prepares another request, with no backend's line between.
_STARTS_A_STEP = re.compile(r"(?:.*\n){2}.*PENDING to EXECUTING.*\n.*INITIALIZED to INITIALIZED")
_AFTER_A_STEP = re.compile(
    r"(?:ensemble_scheduler\.cc|PENDING to EXECUTING).*\n.*INITIALIZED to INITIALIZED.*\n.*\Z"
)
_FEW_LINES, _MANY_LINES = 4000, 1 << 16  # characters


class Unfinished(NamedTuple):
    """``code`` is the entry that says what it means."""

    code: str
    line: int
    text: str
    values: Values


@dataclass(slots=True)
class _Start:
    model: str
    text: str
    place: int
    """In its block."""
    line: int = 0
    """Worked out only for those that outlast their block."""


class Requests:
    def __init__(self) -> None:
        self._calls: dict[str, deque[_Start]] = defaultdict(lambda: deque(maxlen=_MOST_OPEN))
        self._waiting: dict[str, _Start] = {}
        self._refused: dict[str, Unfinished] = {}
        self._before_a_restart: list[Unfinished] = []
        self._ensembles: set[str] = set()
        self._longest: dict[str, float] = {}
        self._timed: Counter[str] = Counter()
        self._last_call = self._last_time = self._earlier = ""

    def read(self, block: str, first_line: int) -> None:
        for found in self._calls_that_matter(block):
            self._call(found, first_line)
        if first_line < _LINES_OF_A_START:
            self._ensembles.update(_ENSEMBLE.findall(block))
        if "Q" in block:  # a search for one character is much the fastest
            for found in _REFUSED.finditer(block):
                self._refusal(block, found.start(), first_line)
        if " into new backlog" in block or self._waiting:
            for found in _SEQUENCE.finditer(block):
                if not found[2]:
                    self._waiting.pop(found[1], None)
                elif len(self._waiting) < _MOST_OPEN:
                    self._waiting[found[1]] = _Start(found[2], _line_up_to(found), found.start())
        _number(chain(self._waiting.values(), *self._calls.values()), block, first_line)
        self._earlier = (self._earlier + block[-_MANY_LINES:])[-_MANY_LINES:]
        self._last_time = _last_time(block) or self._last_time

    def never_ended(self) -> list[Unfinished]:
        end = _time(self._last_time)
        stuck = [each for instance in self._calls for each in self._overdue(instance, end)]
        waiting = [
            Unfinished("sequence-backlog", each.line, each.text, {"model": each.model})
            for each in self._waiting.values()
            if _seconds(_time(each.text), end) >= _LEAST_SECONDS
        ]
        return [*self._before_a_restart, *stuck, *waiting, *self._refused.values()]

    def still_running(self) -> list[str]:
        """The models that are in mid-request where the log stops."""
        return sorted({call.model for calls in self._calls.values() for call in calls})

    def _calls_that_matter(self, block: str) -> list[re.Match[str]]:
        """Once a model is timed, a call whose very next line of this kind is its end tells nothing new."""
        calls: list[re.Match[str]] = []
        for found in _CALL.finditer(block):
            if calls and found[3] and found[3] == calls[-1][2] and self._timed[calls[-1][1]] >= _TIMED:
                calls.pop()
            else:
                calls.append(found)
        return calls

    def _call(self, found: re.Match[str], first_line: int) -> None:
        """The Python backend logs when an instance starts its ``execute``, and when that has returned."""
        model, started, returned, loaded = found.groups()
        if loaded:
            _number(self._calls.get(loaded, ()), found.string, first_line)
            self._before_a_restart += self._overdue(loaded, _time(self._last_call))
            self._calls.pop(loaded, None)
            return
        self._last_call = text = _line_up_to(found)
        if started:
            self._calls[started].append(_Start(model, text, found.start()))
        elif calls := self._calls.get(returned):
            call = calls.popleft()
            self._timed[call.model] += 1
            if self._timed[call.model] <= _TIMED:
                took = _seconds(_time(call.text), _time(text))
                self._longest[call.model] = max(took, self._longest.get(call.model, 0))

    def _overdue(self, instance: str, end: datetime | None) -> Iterator[Unfinished]:
        for call in islice(self._calls.get(instance, ()), 1):
            waited, longest = _seconds(_time(call.text), end), self._longest.get(call.model)
            if waited >= max(_LEAST_SECONDS, _TIMES_THE_LONGEST * (longest or 0)):
                usual = "" if longest is None else f", although its first calls took at most {longest:.2g} s"
                values = {"model": call.model, "seconds": f"{waited:,.0f}", "usual": usual}
                yield Unfinished("never-returned", call.line, call.text, values)

    def _refusal(self, block: str, place: int, first_line: int) -> None:
        """A queue refused a request. If that was a step's, the ensemble's client may hear nothing of it."""
        near = (self._earlier[-_FEW_LINES:] + block[max(0, place - _FEW_LINES) : place])[-_FEW_LINES:]
        step = next(reversed(list(_PREPARED.finditer(near))), None)
        if not step or step[1] in self._refused or not _AFTER_A_STEP.search(near, 0, step.start()):
            return
        far = (self._earlier + block[:place])[-_MANY_LINES:]
        ensembles = [
            each[1]
            for each in _PREPARED.finditer(far)
            if each[1] in self._ensembles or _STARTS_A_STEP.match(far, each.end())
        ]
        text = block[block.rfind("\n", 0, place) + 1 : place] + "FAILED_ENQUEUE"
        values = {"model": step[1], "other": ensembles[-1] if ensembles else "", "cured": f"'{step[1]}'"}
        self._refused[step[1]] = Unfinished(
            "step-refused", first_line + block.count("\n", 0, place), text, values
        )


def _number(starts: Iterable[_Start], block: str, first_line: int) -> None:
    for each in starts:
        each.line = each.line or first_line + block.count("\n", 0, each.place)


def _line_up_to(found: re.Match[str]) -> str:
    return found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.end()]


def _last_time(block: str) -> str:
    for size in (_FEW_LINES // 10, _FEW_LINES, _MANY_LINES):
        if times := list(_TIME.finditer(block, max(0, len(block) - size))):
            return times[-1][0]
    return ""


def _time(text: str) -> datetime | None:
    found = _TIME.search(text)
    if not found:
        return None
    month, day, time = filter(None, found.groups())
    try:
        return datetime.fromisoformat(f"2000-{month}-{day}T{time}")  # the log has no year; this is a leap one
    except ValueError:
        return None


def _seconds(start: datetime | None, end: datetime | None) -> float:
    return (end - start).total_seconds() if start and end else 0
