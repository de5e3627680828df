"""Send questions to stand-ins, and record every answer beside the right one."""

import json
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.load import Calls, Script, Streams, read_outputs
from triton_casebook.load.recorder import Row
from triton_casebook.rehearse.answers import Question, build, numbers_in
from triton_casebook.rehearse.stand_ins import StandIns
from triton_casebook.runs import Evidence
from triton_casebook.runs.trial import OK, UNFINISHED
from triton_casebook.servers import Triton

_CALL_SECONDS, _SILENCE_SECONDS = 20.0, 3.0
PAUSE_SECONDS = 0.003
"""Shorter than a case's: every step of a long ensemble pays it, and these branches are steered as well."""
_STAGGER_SECONDS = 0.007  # in which a stand-in ends one request, pause included, and takes the next


@dataclass(frozen=True)
class Load:
    """``total`` requests that go round the ``questions``. An error that matches ``signature`` is the fault.

    So is a wrong, missing or misplaced response.
    """

    questions: Sequence[Question] = (Question(),)
    total: int = 20
    signature: str = DEADLOCK_ERROR
    in_flight: int = 1
    seconds: float = 15
    enough_faults: int | None = None
    sequence_length: int = 1
    together: Sequence[tuple[int, int]] = ()
    """Pairs of stand-ins, by number, that take turns in being held until the same instant."""
    held: tuple[int, ...] = ()
    """Stand-ins that finish nothing for ``held_seconds``, so that requests pile up before them."""
    held_seconds: float = 0
    uneven: bool = False
    """Some responses take a few milliseconds longer than others."""
    racers: tuple[int, ...] = ()
    """Stand-ins whose join race is another trial's to show. A request that meets it is set aside. Where the
    pause would make that every request, they are kept from finishing together."""
    may_shuffle: bool = False
    """Likewise for the order of a stream."""
    may_be_silent: bool = False
    """Old releases leave a pruned stream open for ever. That counts if a whole request is then answered."""
    may_hang: bool = False
    """A request that the server leaves unanswered is the fault."""
    refusal: str = ""
    """An error that is the right answer to too many requests. Such a request is set aside."""
    limit: int | None = None
    """The client's limit on gRPC messages, in bytes."""


def send(server: Triton, stand_ins: StandIns, model: str, load: Load) -> Evidence:
    """A row for each request, with the numbers that it ``got`` and those ``expected``, as JSON.

    ``model`` is the server's name for the ensemble, or for its fixed copy.
    """
    with _Sender(server, stand_ins, model, load) as sender:
        sender.send_all()
    history = sender.history()
    facts = {}
    if load.may_be_silent and (history["outcome"] == UNFINISHED).any():
        with _Sender(server, stand_ins, model, Load(total=1, may_be_silent=True)) as whole:
            whole.send_all()
        facts["answers_in_full"] = bool((whole.history()["outcome"] == OK).all())
    return Evidence(history, facts=facts)


class _Sender:
    def __init__(self, server: Triton, stand_ins: StandIns, model: str, load: Load) -> None:
        self._stand_ins, self._model, self._load = stand_ins, model, load
        limits = [(f"grpc.max_{way}_message_length", load.limit) for way in ("send", "receive")]
        kind = Streams if stand_ins.is_streamed else Calls
        self._recorder = kind(server, load.total, read=_read, options=limits if load.limit else None)
        self._past = "|".join(
            filter(None, [load.signature, load.refusal, DEADLOCK_ERROR * bool(load.racers)])
        )
        self._apart = load.racers if server.is_paused else ()
        self._latencies: list[float] = []
        self._failures = 0

    def __enter__(self) -> "_Sender":
        self._recorder.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._recorder.__exit__(*error)

    def send_all(self) -> None:
        load = self._load
        waiting, sent = range(-(-load.total // load.sequence_length)), 0
        while waiting and (sent < len(load.questions) or self._recorder.now() <= load.seconds):
            is_timed = bool(load.together) and sent % 50 < 3
            seeds = waiting[: 1 if is_timed else load.in_flight]
            for position in range(load.sequence_length):
                if not self._exchange(seeds, position, is_timed):
                    return
            if load.enough_faults and self._failures >= load.enough_faults:
                return
            waiting, sent = waiting[len(seeds) :], sent + len(seeds)

    def _exchange(self, seeds: range, position: int, is_timed: bool) -> bool:
        """Send a request for each seed at once, and wait. Return whether to go on."""
        load, recorder = self._load, self._recorder
        requests = [self._request(seed, position) for seed in seeds]
        for place, (seed, (request, _)) in enumerate(zip(seeds, requests, strict=True)):
            request.id = self._steering(seed, place, is_timed)
        seconds = (
            _SILENCE_SECONDS + load.held_seconds if load.may_be_silent or load.may_hang else _CALL_SECONDS
        )
        began = recorder.now()
        if isinstance(recorder, Calls):
            calls = [recorder.send(request, seconds, **labels) for request, labels in requests]
            recorder.wait(calls)
            self._failures += sum(call.outcome != OK for call in calls)
            goes_on = all(call.lets_go_on(self._past) for call in calls)
        else:
            # A stream each, which the server closes: old releases mark a request's end in no other way.
            scripts = [_alone(request, labels) for request, labels in requests]
            goes_on = recorder.play(scripts, patience=seconds, past=self._past)
            self._failures = recorder.errors
        if is_timed:
            self._latencies.append(recorder.now() - began)
        return goes_on

    def _question(self, seed: int) -> Question:
        return self._load.questions[seed % len(self._load.questions)]

    def _request(self, seed: int, position: int) -> tuple[ModelInferRequest, Row]:
        question, length = self._question(seed), self._load.sequence_length
        request, expected = build(self._stand_ins, self._model, question, seed, position, length)
        return request, {"asked": str(question), "expected": json.dumps(expected)}

    def _steering(self, seed: int, place: int, is_timed: bool) -> str:
        """The id of the request at this ``place`` among those sent at once. See ``served/model.py``."""
        load = self._load
        words = {"send": self._question(seed).send, "apart": self._apart}
        if load.together and not is_timed:
            # The racers must be ready by then, and the whole of an unsteered request takes longer than that.
            lead = statistics.median(self._latencies[-3:]) + place * _STAGGER_SECONDS
            words["together"] = (_instant(lead), *load.together[seed % len(load.together)])
        if load.held:
            words["held"] = (_instant(load.held_seconds), *load.held)
        said = ["-".join(map(str, [word, *numbers])) for word, numbers in words.items() if numbers]
        return " ".join([*said, "uneven"] if load.uneven else said)

    def history(self) -> pd.DataFrame:
        if isinstance(self._recorder, Calls):
            history = self._recorder.history()
            numbers = history.pop("numbers") if "numbers" in history else pd.Series("", history.index)
        else:
            responses, history = self._recorder.history(), self._recorder.requests()
            answered = responses.reindex(columns=["stream", "numbers"]).dropna()
            numbers = history.pop("stream").map(answered.groupby("stream")["numbers"].agg(", ".join))
        got = "[" + numbers.astype(object).fillna("").astype(str) + "]"
        return history.assign(request=history.index, got=got)


def _instant(seconds_from_now: float) -> int:
    return time.monotonic_ns() + int(seconds_from_now * 1e9)


def _alone(request: ModelInferRequest, labels: Row) -> Script:
    responses = len(json.loads(labels["expected"]))
    return Script(lambda _: request.SerializeToString(), [responses], labels=lambda _: labels)


def _read(response: Any) -> Row:
    return {"numbers": json.dumps(numbers_in(read_outputs(response)))}
