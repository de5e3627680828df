"""Put the responses of a ``tritonclient`` gRPC stream back in order. See docs/resequencer.md."""

import heapq
import logging
import math
import operator
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from tritonclient.utils import InferenceServerException

from triton_casebook.errors import CasebookError
from triton_casebook.ordering.counters import read_counter

_log = logging.getLogger(__name__)
_REMEMBERED_GAPS = 64  # for each stream, to tell a straggler from a duplicate

Kind = Literal["gap", "duplicate", "straggler", "unreadable", "refused"]


class SequenceError(InferenceServerException):
    """What a ``Resequencer`` passes as ``error`` when it cannot keep the order.

    ``numbers`` is the range concerned. ``result`` is the response that has no place, or None for a gap.
    """

    def __init__(
        self, kind: Kind, text: str, stream: Hashable = None, numbers: range = range(0), result: Any = None
    ) -> None:
        where = "" if stream is None else f" in stream {stream!r}"
        super().__init__(f"{kind}{where}: {text}")
        self.kind, self.stream, self.numbers, self.result = kind, stream, numbers, result


@dataclass(slots=True)
class _Stream:
    due: int  # the number to deliver next
    certain_from: int  # a number from here on that is behind and in no remembered gap was delivered
    ahead: list[int] = field(default_factory=list)  # a heap of the numbers held
    highest: int = 0  # the largest of them
    gaps: list[range] = field(default_factory=list)


class Resequencer:
    """A stream callback that calls ``callback(result=, error=)`` in the order of the responses' numbers.

    ``number`` names an integer output, or is a function of the result. Numbers count up by one from
    ``first`` within each ``stream(result)``. At most ``max_buffered`` responses are held in all, and none
    for longer than ``max_wait`` seconds. Every result reaches the callback exactly once: in order as
    ``result``, or else inside a ``SequenceError``. The callback never runs in two threads at once.
    """

    def __init__(
        self,
        callback: Callable[..., object],
        number: str | Callable[[Any], int | None],
        *,
        stream: Callable[[Any], Hashable] | None = None,
        first: int = 0,
        max_buffered: int = 4096,
        max_wait: float = 5.0,
        max_streams: int = 10_000,
    ) -> None:
        for name, function in (("callback", callback), ("stream", callback if stream is None else stream)):
            if not callable(function):
                raise CasebookError(f"{name} must be a function, not {function!r}.")
        if not (isinstance(number, str) or callable(number)):
            raise CasebookError(f"number must name an output or be a function of the result, not {number!r}.")
        if not isinstance(first, int):
            raise CasebookError(f"first must be an integer, not {first!r}.")
        limits = {"max_buffered": max_buffered, "max_wait": max_wait, "max_streams": max_streams}
        for name, limit in limits.items():
            if not (isinstance(limit, int | float) and 0 < limit < math.inf):
                raise CasebookError(f"{name} must be a finite number above 0, not {limit!r}.")
        self._callback, self._number, self._stream_of = callback, number, stream
        self._first, self._max_buffered = first, max_buffered
        self._max_wait, self._max_streams = max_wait, max_streams

        self._lock = threading.RLock()  # re-entrant, so that the callback may call end() and close()
        self._streams: dict[Hashable, _Stream] = {}
        # Oldest first: (stream, number) -> (deadline, the result and the unnumbered ones behind it).
        self._held: OrderedDict[tuple[Hashable, int], tuple[float, list[Any]]] = OrderedDict()
        self._buffered = 0
        self._outbox: deque[tuple[Any, Exception | None]] = deque()
        self._delivering = False
        self._watching = False
        self._closed = threading.Event()

    @property
    def buffered(self) -> int:
        """How many responses are held now."""
        return self._buffered

    def __call__(self, result: Any, error: Exception | None = None) -> None:
        with self._lock:
            if error is None:
                self._accept(result)
            else:
                self._outbox.append((result, error))
            self._deliver()

    def end(self, stream: Hashable = None, *, last: int | None = None) -> None:
        """Release what ``stream`` holds and forget it. With ``last``, a missing tail is reported as a gap."""
        with self._lock:
            self._end(stream, last)
            self._deliver()

    def close(self) -> None:
        """End every stream. A response that comes afterwards is reported as refused."""
        with self._lock:
            self._closed.set()
            for key in list(self._streams):
                self._end(key, None)
            self._deliver()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self, result: Any) -> None:
        try:
            if isinstance(self._number, str):
                number = read_counter(result.get_response(), self._number)
            elif (number := self._number(result)) is not None:
                number = operator.index(number)
            key = self._stream_of(result) if self._stream_of else None
            state = self._streams.get(key)
        except Exception as problem:  # raising would end tritonclient's reading thread, and hang the stream
            return self._report(SequenceError("unreadable", str(problem) or repr(problem), result=result))

        if number is None:
            # Such as an empty final response: it must not overtake the data that came before it.
            if state is None or not state.ahead:
                return self._outbox.append((result, None))
            self._held[key, state.highest][1].append(result)
            return self._count_held()
        if state is None:
            if self._closed.is_set() or len(self._streams) >= self._max_streams:
                why = "closed" if self._closed.is_set() else "at max_streams; call end() on finished streams"
                return self._turn_away("refused", f"came when the resequencer was {why}", key, number, result)
            state = self._streams[key] = _Stream(self._first, self._first)

        if number == state.due:
            self._outbox.append((result, None))
            state.due += 1
            return self._release(key, state) if state.ahead else None
        if number < state.due and (number < state.certain_from or any(number in gap for gap in state.gaps)):
            return self._turn_away("straggler", "came after its turn had passed", key, number, result)
        if number < state.due or (key, number) in self._held:
            return self._turn_away("duplicate", "came twice", key, number, result)
        state.highest = max(state.highest, number) if state.ahead else number
        heapq.heappush(state.ahead, number)
        self._held[key, number] = (time.monotonic() + self._max_wait, [result])
        return self._count_held()

    def _count_held(self) -> None:
        self._buffered += 1
        while self._buffered > self._max_buffered:
            self._skip_for_oldest(f"when the buffer of {self._max_buffered} was full")
        if not self._watching:
            self._watching = True
            threading.Thread(target=self._watch, name="resequencer", daemon=True).start()

    def _release(self, key: Hashable, state: _Stream) -> None:
        while state.ahead and state.ahead[0] == state.due:
            _, results = self._held.pop((key, heapq.heappop(state.ahead)))
            state.due += 1
            self._buffered -= len(results)
            for result in results:
                self._outbox.append((result, None))

    def _skip(self, key: Hashable, state: _Stream, when: str) -> None:
        """Stop waiting for the numbers before the lowest one held."""
        gap = range(state.due, state.ahead[0])
        self._report_gap(key, gap, when)
        state.gaps.append(gap)
        if len(state.gaps) > _REMEMBERED_GAPS:
            state.certain_from = state.gaps.pop(0).stop
        state.due = gap.stop
        self._release(key, state)

    def _end(self, key: Hashable, last: int | None) -> None:
        state = self._streams.pop(key, None) or _Stream(self._first, self._first)
        while state.ahead:
            self._skip(key, state, "when the stream ended")
        if last is not None and last >= state.due:
            self._report_gap(key, range(state.due, last + 1), "when the stream ended")

    def _watch(self) -> None:
        """Enforce ``max_wait`` while the stream is silent. The thread ends once nothing is held."""
        pause = self._max_wait
        while not self._closed.wait(min(pause, threading.TIMEOUT_MAX)):
            with self._lock:
                now = time.monotonic()
                while self._held and self._next_deadline() <= now:
                    self._skip_for_oldest(f"after {self._max_wait:g} s")
                self._deliver()
                if not self._held:
                    self._watching = False
                    return
                pause = self._next_deadline() - time.monotonic()

    def _next_deadline(self) -> float:
        return next(iter(self._held.values()))[0]

    def _skip_for_oldest(self, when: str) -> None:
        key, _ = next(iter(self._held))
        self._skip(key, self._streams[key], when)

    def _report_gap(self, key: Hashable, gap: range, when: str) -> None:
        which = f"number {gap.start}" if gap.stop == gap.start + 1 else f"numbers {gap.start} to {gap[-1]}"
        self._report(SequenceError("gap", f"{which} had not come {when}", key, gap))

    def _turn_away(self, kind: Kind, text: str, key: Hashable, number: int, result: Any) -> None:
        self._report(SequenceError(kind, f"number {number} {text}", key, range(number, number + 1), result))

    def _report(self, error: SequenceError) -> None:
        self._outbox.append((None, error))

    def _deliver(self) -> None:
        if self._delivering:  # called from inside the callback: the loop below is already running
            return
        self._delivering = True
        try:
            while self._outbox:
                result, error = self._outbox.popleft()
                try:
                    self._callback(result=result, error=error)
                except Exception:
                    _log.exception("The stream callback raised; later responses are still delivered")
        finally:
            self._delivering = False
