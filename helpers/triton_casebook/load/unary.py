"""The recorder of unary calls, over gRPC or HTTP."""

import functools
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xxhash
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from triton_casebook.load.http import HttpChannel
from triton_casebook.load.recorder import (
    ANSWERED,
    NO_ANSWER,
    Recorder,
    Row,
    close_soon,
    failure,
    may_go_on,
    outcome_of,
    require_between,
    table,
)

CALL_SECONDS = 10.0
_METHOD = "/inference.GRPCInferenceService/ModelInfer"
_MOST_REQUESTS, _MOST_IN_FLIGHT = 1_000_000, 1024
_MOST_REMEMBERED = 4096
_TICK_SECONDS = 0.1


@dataclass(slots=True, eq=False)
class Call:
    """One request. ``labels`` are the workload's columns, and may be added to."""

    labels: Row
    seconds: float
    sent_s: float
    done_s: float = math.nan
    status: str = NO_ANSWER
    detail: str = "no answer came"
    answer: Row | None = None
    """The columns of its response."""

    @property
    def is_done(self) -> bool:
        return not math.isnan(self.done_s)

    @property
    def outcome(self) -> str:
        return outcome_of(self.status)

    def lets_go_on(self, past: str = "") -> bool:
        """Whether it was answered, or failed with an error that matches ``past``."""
        return may_go_on(self.status, self.detail, past)


class Calls(Recorder):
    """Sends requests on one connection, and keeps a row for each. Leaving the block gives up the rest.

    A server that is known only by its HTTP port gets the same requests there. ``read`` must depend on
    nothing but the response.
    """

    def __init__(self, server: Any, total: int, **settings: Any) -> None:
        super().__init__(server, total, **settings)
        self._channel: Any = None
        self._calls: list[Call] = []
        self._answers: dict[int, Row] = {}
        self._changed = threading.Condition()
        self._is_over = False

    def __exit__(self, *error: Any) -> None:
        self._is_over = True
        try:
            super().__exit__(*error)
        finally:
            self.reconnect()

    def reconnect(self) -> None:
        """The next request goes on a new connection."""
        channel, self._channel = self._channel, None
        if channel:
            close_soon(channel)

    def _connect(self) -> None:
        with self._changed:
            if self._channel is None:
                endpoint = self._server.endpoint
                over_http = endpoint.is_http and self._options is None
                channel = HttpChannel(endpoint) if over_http else self._server.channel(self._options)
                self._method, self._metadata = channel.unary_unary(_METHOD), endpoint.metadata or None
                self._channel = channel

    def send(self, request: ModelInferRequest, seconds: float = CALL_SECONDS, /, **labels: Any) -> Call:
        """Send a request, and do not wait. It is given up after ``seconds``."""
        self._connect()
        payload = request.SerializeToString()
        call = self._begin(labels, seconds)
        if not self._start(call, payload, self._tell):
            self._tell(call)
        return call

    def wait(self, calls: Iterable[Call], seconds: float = math.inf) -> bool:
        """Whether they all ended within ``seconds``."""
        until = self.now() + seconds
        for call in calls:
            while not call.is_done:
                if self._is_over or self.now() >= until:
                    return False
                with self._changed:
                    self._changed.wait(0 if call.is_done else min(_TICK_SECONDS, until - self.now()))
                self.show_progress()
        return True

    def ask(self, request: ModelInferRequest, seconds: float = CALL_SECONDS, /, **labels: Any) -> Call:
        """Send a request, and wait for its end."""
        call = self.send(request, seconds, **labels)
        self.wait([call])
        return call

    def make(self, function: Callable[[], Row], seconds: float = CALL_SECONDS, **labels: Any) -> Call:
        """Record a call by another client. ``function`` gives up after ``seconds``, and returns columns."""
        call = self._begin(labels, seconds)
        self._end(call, function)
        self.show_progress()
        return call

    def drive(
        self,
        requests: ModelInferRequest | Sequence[ModelInferRequest],
        total: int,
        at_once: int = 1,
        /,
        *,
        seconds: float = 60,
        call_seconds: float = CALL_SECONDS,
        past: str = "",
        **labels: Any,
    ) -> bool:
        """Send ``total`` of ``requests`` in rotation, ``at_once`` at a time, for at most ``seconds``.

        It stops, and returns False, at the first failure that does not match the pattern ``past``.
        Each finished call sends the next from gRPC's own thread, so that no thread is woken in between.
        """
        require_between(requests=(total, _MOST_REQUESTS), concurrency=(at_once, _MOST_IN_FLIGHT))
        rotation = [requests] if isinstance(requests, ModelInferRequest) else requests
        payloads = [each.SerializeToString() for each in rotation]
        self._connect()
        first, until = len(self._calls), self.now() + seconds
        lock, idle, lanes, is_sound = threading.Lock(), threading.Event(), at_once, True

        def send_next(last: Call | None) -> None:
            nonlocal lanes, is_sound
            while True:
                if last and not last.lets_go_on(past):
                    is_sound = False
                with lock:
                    number = len(self._calls) - first
                    if number >= total or not is_sound or self._is_over or (number and self.now() > until):
                        lanes -= 1
                        if not lanes:
                            idle.set()
                        return
                    last = self._begin(labels, call_seconds)
                if self._start(last, payloads[number % len(payloads)], send_next):
                    return

        for _ in range(at_once):
            send_next(None)
        while not idle.wait(_TICK_SECONDS):
            self.show_progress()
        return is_sound

    def show_progress(self) -> None:
        """For a workload whose own threads make the calls."""
        self._show_progress(len(self._calls))

    def _begin(self, labels: Row, seconds: float) -> Call:
        call = Call(labels, seconds, self.now())
        self._calls.append(call)
        return call

    def _start(self, call: Call, payload: bytes, then: Callable[[Call], None]) -> bool:
        """False if the call has ended already, and so ``then`` will not be called."""
        try:
            future = self._method.future(payload, call.seconds, self._metadata)
        except ValueError:  # the channel has been closed
            call.done_s = self.now()
            return False
        if future.add_callback(functools.partial(self._finished, call, future, then)):
            return True
        self._finished(call, future, None)
        return False

    def _finished(self, call: Call, future: Any, then: Callable[[Call], None] | None) -> None:
        if not self._is_over:
            self._end(call, lambda: self._answer(future.result()))
        if then:
            then(call)

    def _end(self, call: Call, answer: Callable[[], Row]) -> None:
        try:
            call.answer, call.status, call.detail = answer(), ANSWERED, ""
        except Exception as error:  # raised in gRPC's thread, it would leave the load waiting for ever
            call.status, call.detail = failure(error, self.now() - call.sent_s, call.seconds)
        call.done_s = self.now()

    def _answer(self, response: bytes) -> Row:
        """Most loads repeat a few answers, and reading each again would slow them."""
        key = xxhash.xxh3_128_intdigest(response)
        columns = self._answers.get(key)
        if columns is None:
            columns = self._columns_of(ModelInferResponse.FromString(response))
            if len(self._answers) < _MOST_REMEMBERED:
                self._answers[key] = columns
        return columns

    def _tell(self, _: Call) -> None:
        with self._changed:
            self._changed.notify_all()

    def history(self) -> pd.DataFrame:
        """A row for each request, in the order of sending."""
        rows = (
            {
                "request": number,
                **call.labels,
                "sent_s": call.sent_s,
                "done_s": call.done_s,
                **(call.answer or {}),
                "status": call.status,
                "detail": call.detail,
            }
            for number, call in enumerate(list(self._calls))
        )
        return table(rows, "request", "sent_s", "done_s")
