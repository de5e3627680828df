"""The recorder of streams: gRPC's, or HTTP's ``generate_stream``."""

import contextlib
import itertools
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tritonclient.grpc import InferResult
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelStreamInferResponse

from triton_casebook.errors import CasebookError
from triton_casebook.load.generate import RELAYED, GenerateChannel
from triton_casebook.load.messages import joined_digest
from triton_casebook.load.recorder import (
    ANSWERED,
    CLOSED,
    FAILED,
    NO_ANSWER,
    Recorder,
    Row,
    close_soon,
    failure,
    may_go_on,
    table,
)
from triton_casebook.servers import Triton
from triton_casebook.versions import RELEASE_CHANGES

_METHOD = "/inference.GRPCInferenceService/ModelStreamInfer"
_MOST_ROWS = 500_000  # over all streams
_STALL_SECONDS, _CLOSING_SECONDS, _TICK_SECONDS = 0.5, 0.2, 0.02
_FIRST_COLUMNS = ("stream", "request", "sent_s", "done_s")


@dataclass(frozen=True)
class Script:
    """What one stream sends, and how to tell that it is done."""

    request: Callable[[int], bytes]
    """The serialised request with this index, which is also its id."""
    expected: Sequence[int]
    """For each request, how many messages it brings that count."""
    in_flight: int = 1
    """A request is sent while fewer messages than this are awaited."""
    counts: Callable[[Any], bool] = lambda response: True
    """Whether a message is one of those ``expected``."""
    open_ended: bool = False
    """Nothing marks a request's end, so the stream is done only when the server closes it."""
    leaves: bool = False
    """The client cancels as soon as the expected messages have come."""
    labels: Callable[[int], Row] = lambda index: {}
    """The workload's columns for the request with this index."""
    through: Callable[[Callable[..., None]], Any] = contextlib.nullcontext
    """Wraps the recording callback in a context manager, as ``Resequencer`` does."""


def has_final_flag(server: Triton) -> bool:
    """Whether the server can mark each request's last response, with an empty one if need be."""
    return RELEASE_CHANGES["empty-final-response"].holds_in(server.release)


def serialiser(template: ModelInferRequest, empty_finals: bool = False) -> Callable[[int | None], bytes]:
    """Serialise once. Protobuf merges concatenated messages, so each request only adds its id, if any."""
    body = template.SerializeToString()
    if empty_finals:
        wish = {"triton_enable_empty_final_response": {"bool_param": True}}
        body += ModelInferRequest(parameters=wish).SerializeToString()
    return lambda index: bytes(
        body + ModelInferRequest(id="" if index is None else str(index)).SerializeToString()
    )


def in_rotation(
    server: Triton, requests: Sequence[ModelInferRequest], total: int, in_flight: int, decoupled: bool
) -> Script:
    """Send ``total`` of ``requests`` to a model that may give any number of responses to each."""
    finals = decoupled and has_final_flag(server)
    senders = [serialiser(each, finals) for each in requests]

    def is_last(response: Any) -> bool:
        return not finals or response.parameters["triton_final_response"].bool_param

    def request(index: int) -> bytes:
        return senders[index % len(senders)](index)

    return Script(request, [1] * total, in_flight, is_last, open_ended=decoupled and not finals)


class Streams(Recorder):
    """Plays scripts, each on a connection of its own."""

    def __init__(self, server: Triton, total: int, **settings: Any) -> None:
        super().__init__(server, total, **settings)
        self._streams: list[_Stream] = []

    def play(
        self,
        scripts: Sequence[Script],
        *,
        seconds: float = 30,
        patience: float = 8,
        past: str = "",
        tick: Callable[[], object] = lambda: None,
        gives_up: Callable[[], bool] = lambda: False,
    ) -> bool:
        """Play them at once, and return whether every request that was sent came to its end.

        A stream sends no more after ``seconds``, or after an error that does not match the pattern ``past``.
        Silence for ``patience`` seconds leaves the requests in flight unfinished, and so does ``gives_up``.
        """
        limits = _Limits(self.now() + seconds, seconds + 2 * patience, _MOST_ROWS // len(scripts), past)
        with contextlib.ExitStack() as stack:
            for script in scripts:
                channel = self._channel(patience)
                stack.callback(close_soon, channel)
                stream = _Stream(self, len(self._streams), script, limits)
                stream.start(channel, self._server.metadata)
                stack.callback(stream.stop, "the load was interrupted")
                self._streams.append(stream)
            playing = self._streams[-len(scripts) :]
            self._wait(playing, patience, tick, gives_up)
        return all(stream.is_sound for stream in playing)

    @property
    def errors(self) -> int:
        """How many errors the streams have brought."""
        return sum(stream.errors for stream in self._streams)

    def _channel(self, patience: float) -> Any:
        if self._server.endpoint.is_http:
            return GenerateChannel(self._server, 2 * patience)
        return self._server.channel(self._options)

    def _wait(
        self,
        playing: Sequence["_Stream"],
        patience: float,
        tick: Callable[[], object],
        gives_up: Callable[[], bool],
    ) -> None:
        for stream in playing:
            while not stream.done.wait(_TICK_SECONDS):
                tick()
                self._show_progress(sum(each.sent for each in self._streams))
                if self.now() - max(each.last_heard for each in playing) > patience:
                    stream.stop(f"no answer for {patience:.3g} s")
                elif gives_up():
                    stream.stop("no answer came")
        self._show_progress(sum(each.sent for each in self._streams))
        # Up to 2.48 the server can lose track of a finished request and never close the stream. So the end is
        # found by counting responses, and the close gets only a moment.
        grace = self.now() + _CLOSING_SECONDS
        for stream in playing:
            stream.reader.join(0 if stream.script.leaves else max(0, grace - self.now()))

    def history(self) -> pd.DataFrame:
        """A row for each response and error as it arrived, then for each request that did not end."""
        rows = [row for stream in self._streams for row in (*stream.rows, *stream.unfinished())]
        history = table(sorted(rows, key=lambda row: row.get("done_s", math.inf)), *_FIRST_COLUMNS)
        return history.astype({"request": "Int64"})

    def requests(self) -> pd.DataFrame:
        """A row for each request. Its ``digest`` is that of all its responses, in their order."""
        rows = (row for stream in self._streams for row in stream.requests())
        return table(rows, *_FIRST_COLUMNS, "first_s", "responses", "longest_gap_s")

    def latest(self, count: int) -> list[tuple[Row, list[Row]]]:
        """For the last streams, each of one request: that request's row, and those of its responses."""
        return [
            (
                {"sent_s": math.nan} | next(stream.requests()),
                [row for row in stream.rows if row["status"] == ANSWERED],
            )
            for stream in self._streams[-count:]
        ]


@dataclass(frozen=True)
class _Limits:
    send_until: float
    seconds: float
    rows: int
    past: str


class _Stream:
    """gRPC's thread pulls the requests; a thread of our own reads the responses."""

    def __init__(self, recorder: Streams, index: int, script: Script, limits: _Limits) -> None:
        self._now, self._columns_of = recorder.now, recorder._columns_of
        self._index, self.script, self._limits = index, script, limits
        self.rows: list[Row] = []
        self._began = self.last_heard = self._now()
        self.done, self._cancelled = threading.Event(), threading.Event()
        self._sent_at: list[float] = []
        self._ended_at: dict[int | None, float] = {}
        self._received = [0] * len(script.expected)
        self._remaining, self._room = sum(script.expected), script.in_flight
        self._changed = threading.Condition()
        self._cut_short: tuple[str, str] | None = None
        self._relayed: Row = {}
        self._has_failed, self.errors = False, 0

    @property
    def sent(self) -> int:
        return len(self._sent_at)

    @property
    def is_sound(self) -> bool:
        return not (self._has_failed or self._cut_short)

    def start(self, channel: Any, metadata: Any) -> None:
        method = channel.stream_stream(_METHOD, response_deserializer=ModelStreamInferResponse.FromString)
        self._call = method(self._requests(), timeout=self._limits.seconds, metadata=metadata)
        self.reader = threading.Thread(target=self._listen, daemon=True)
        self.reader.start()

    def stop(self, why: str) -> None:
        self._finish((NO_ANSWER, why))
        self._call.cancel()
        self._cancelled.set()
        self.reader.join(5)

    def _finish(self, cut_short: tuple[str, str] | None = None) -> None:
        """``cut_short`` is the status and text for the requests that have not ended."""
        with self._changed:
            if not self.done.is_set():
                self._cut_short = cut_short
                self.done.set()
            self._changed.notify()

    def _requests(self) -> Iterator[bytes]:
        script = self.script
        for index, expected in enumerate(script.expected):
            with self._changed:
                stall = _STALL_SECONDS if script.open_ended else None
                if not self._changed.wait_for(lambda: self._room > 0 or self.done.is_set(), stall):
                    self._room = script.in_flight  # those in flight may have ended with no response
                self._room -= expected
            is_enough = self._now() > self._limits.send_until or len(self.rows) > self._limits.rows / 2
            if self.done.is_set() or self._has_failed or (index and is_enough):
                self._count(None, sum(script.expected[index:]))  # these will not come
                return
            self._sent_at.append(self._now())
            yield script.request(index)
        if script.leaves:
            self._cancelled.wait(self._limits.seconds)  # a client that leaves has not said that it is done

    def _listen(self) -> None:
        try:
            with self.script.through(self._record) as callback:
                for message in self._call:
                    self._receive(message, callback)
            self._finish(None if self.script.open_ended else (CLOSED, "the server closed the stream"))
        except Exception as error:  # raised here, it would leave the load waiting
            self._finish(failure(error, self._now() - self._began, self._limits.seconds))

    def _receive(self, message: Any, callback: Callable[..., None]) -> None:
        self.last_heard = self._now()
        script, response = self.script, message.infer_response
        request = self._request_of(response)
        if message.error_message:
            request = self._oldest_open() if request is None else request  # old releases give an error no id
            self._fail(request, message.error_message)
            self._count(request, 1 if request is None else max(0, self._missing(request)))
            return
        callback(result=InferResult(response), error=None)
        # With no end in sight, only a request's first response makes room for another request.
        is_surplus = script.open_ended and request is not None and self._received[request] > 0
        if script.counts(response) and not is_surplus:
            self._count(request, 1)
        if len(self.rows) > self._limits.rows:
            raise CasebookError(f"The stream passed its bound of {self._limits.rows:,} responses. Send less.")

    def _missing(self, request: int) -> int:
        """How many of a request's messages have yet to come. Below zero, it got another request's."""
        return self.script.expected[request] - self._received[request]

    def _oldest_open(self) -> int | None:
        return next((each for each in range(self.sent) if self._missing(each) > 0), None)

    def _count(self, request: int | None, amount: int) -> None:
        with self._changed:
            if request is not None:
                self._received[request] += amount
                self._ended_at[request] = self.last_heard
            self._room += amount
            self._remaining -= amount
            self._changed.notify()
            if self._remaining <= 0 and not self.script.open_ended:
                self._finish()

    def _request_of(self, response: Any) -> int | None:
        if len(self.script.expected) == 1:  # its id may be the workload's own
            return 0
        text = response.id
        return int(text) if text.isdecimal() and int(text) < self.sent else None

    def _record(self, result: InferResult | None, error: Exception | None) -> None:
        if result is None:
            self._fail(None, str(error))
        elif (response := result.get_response()).outputs:  # a bare final flag is not a response
            if RELAYED in response.parameters:
                self._relayed = {RELAYED: response.parameters[RELAYED].string_param}
            self._add(self._request_of(response), {**self._columns_of(response), "status": ANSWERED})

    def _fail(self, request: int | None, text: str) -> None:
        self._add(request, {"status": FAILED, "detail": text})
        self.errors += 1
        self._has_failed |= not may_go_on(FAILED, text, self._limits.past)

    def _add(self, request: int | None, columns: Row) -> None:
        self.rows.append({**self._about(request), "done_s": self._now(), **columns})

    def _about(self, request: int | None) -> Row:
        if request is None:
            return {"stream": self._index, "request": None}
        sent = {"stream": self._index, "request": request, "sent_s": self._sent_at[request]}
        return sent | self.script.labels(request)

    def unfinished(self) -> list[Row]:
        """A row for each request that was sent and still lacks a message, or else one for the stream."""
        cut_short = self._cut_short if self.done.is_set() else (NO_ANSWER, "still in flight")
        if cut_short is None:
            return []
        missing = [self._missing(each) for each in range(self.sent)]
        spare = -sum(each for each in missing if each < 0)  # messages that came under another request's id
        waiting: list[int | None] = []
        for request, amount in enumerate(missing):
            if amount > 0:
                spare -= amount
                if spare < 0:
                    waiting.append(request)
        status, detail = cut_short
        return [{**self._about(each), "status": status, "detail": detail} for each in waiting or [None]]

    def requests(self) -> Iterator[Row]:
        """What has no request of its own is put to the last one."""
        rows: dict[int, list[Row]] = defaultdict(list)
        for row in (*self.rows, *self.unfinished()):
            rows[max(self.sent - 1, 0) if row["request"] is None else row["request"]].append(row)
        for request in range(max(self.sent, len(rows))):
            answers = [row for row in rows[request] if row["status"] == ANSWERED]
            end = next((row for row in rows[request] if row["status"] != ANSWERED), {"status": ANSWERED})
            times = [row["done_s"] for row in answers]
            last_heard = max([*times, self._ended_at.get(request, -math.inf)])
            yield self._about(request if self.sent else None) | {
                "done_s": last_heard if last_heard > 0 and end["status"] != NO_ANSWER else math.nan,
                "first_s": min(times, default=math.nan),
                "responses": len(answers),
                **self._relayed,
                "longest_gap_s": max((b - a for a, b in itertools.pairwise(times)), default=math.nan),
                "returned": "\n".join(dict.fromkeys(row["returned"] for row in answers)),
                "digest": joined_digest(row["digest"] for row in answers),
                "status": end["status"],
                "detail": end.get("detail", ""),
            }
