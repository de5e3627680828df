"""Loads on gRPC streams: one for any model, and one for the case's ``counter`` model."""

import functools
import secrets
from typing import Any

import numpy as np
import pandas as pd
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.errors import CasebookError
from triton_casebook.load import Script, Streams, infer_request
from triton_casebook.load.generate import require_generate
from triton_casebook.load.recorder import Read, require_between
from triton_casebook.load.streams import has_final_flag, in_rotation, serialiser
from triton_casebook.ordering.analysis import analyse_order
from triton_casebook.ordering.counters import read_counter
from triton_casebook.ordering.history import judge_stream, numbered
from triton_casebook.ordering.resequencer import Resequencer
from triton_casebook.runs import Evidence
from triton_casebook.servers import Triton

_ENOUGH_FAULTS = 20
_SLOW_MS = 5
_FIXES = (None, "resequencer", "one sender")


def stream_load(
    server: Triton,
    model: str,
    request: ModelInferRequest,
    *,
    requests: int = 1000,
    streams: int = 1,
    in_flight: int = 64,
    counter: str | None = None,
    seconds: float = 30,
    patience: float = 15,
) -> Evidence:
    """Pipeline copies of ``request`` to any model. In ``.history``, a late response is a ``fault``.

    Each of ``streams`` sends ``requests``, and stops early after ``seconds`` or at an error. Order is judged
    by the integer output ``counter``: within a stream, or within a request if its values recur in others.
    Without one, the first response to each request is judged by request id, and the history leaves out the
    others, which the fact ``not_judged`` counts. The fact ``judged_by`` says which.
    """
    recorded = record_streams(
        server, model, request, requests, streams, in_flight, counter, seconds, patience
    )
    return judge_stream(recorded, "")


def record_streams(
    server: Triton,
    model: str,
    request: ModelInferRequest,
    requests: int,
    streams: int,
    in_flight: int,
    counter: str | None,
    seconds: float,
    patience: float,
) -> Evidence:
    """``stream_load``, not yet judged."""
    require_between(requests=(requests, 100_000), streams=(streams, 64), in_flight=(in_flight, 1024))
    config = server.config(model)
    outputs = [output.name for output in request.outputs or config.output]
    if counter is not None and counter not in outputs:
        raise CasebookError(
            f"{counter!r} is not an output of this request. Name one of: {', '.join(outputs)}."
        )
    template = ModelInferRequest()
    template.CopyFrom(request)
    template.model_name = server.model(model)
    if server.endpoint.is_http:
        require_generate(server, template)
    # An ensemble is decoupled if any step is, whether or not its own config says so.
    decoupled = any(each.model_transaction_policy.decoupled for each in server.configs(model))
    script = in_rotation(server, [template], requests, in_flight, decoupled)
    with Streams(server, requests * streams, read=_number_in(counter) if counter else None) as recorder:
        recorder.play([script] * streams, seconds=seconds, patience=patience)
    facts = {"counter": counter, "decoupled": decoupled, "open_ended": script.open_ended}
    return Evidence(recorder.history(), "responses", {**facts, "over_http": server.endpoint.is_http})


def _number_in(output: str) -> Read:
    return lambda response: {"number": read_counter(response, output)}


def counter_load(
    server: Triton,
    *,
    clients: int = 4,
    requests: int = 300,
    replies: int = 1,
    threads: int = 8,
    skip_every: int | None = 3,
    slow_every: int | None = 10,
    in_flight: int = 128,
    fix: str | None = None,
    rounds: int = 1,
) -> Evidence:
    """Each client pipelines ``requests`` to the ``counter`` model, whose ``threads`` workers answer them.

    A request gets ``replies`` responses, but every ``skip_every``-th gets none. To widen the threads' race,
    every ``slow_every``-th takes 5 ms between numbering and sending. ``fix`` is ``"resequencer"`` or
    ``"one sender"``. The load is repeated up to ``rounds`` times, until the fault is beyond doubt.
    """
    require_between(clients=(clients, 64), requests=(requests, 100_000), replies=(replies, 100_000))
    require_between(threads=(threads, 16), in_flight=(in_flight, 1024), rounds=(rounds, 100))
    if fix not in _FIXES:
        raise CasebookError(f"There is no fix {fix!r}. Choose one of: {', '.join(map(repr, _FIXES))}.")
    wanted = [0 if skip_every and (index + 1) % skip_every == 0 else replies for index in range(requests)]
    work = [_SLOW_MS if slow_every and (index + 1) % slow_every == 0 else 0 for index in range(requests)]
    finals, shared = has_final_flag(server), fix == "one sender"
    expected = _expected_messages(wanted, finals, shared)
    # With one sender, a request brings a response and a final flag.
    window = in_flight * (2 if shared and finals else 1)
    in_order = functools.partial(
        Resequencer, number="NUMBER", max_buffered=sum(wanted) + requests, max_wait=30
    )

    def script() -> Script:
        series = secrets.randbits(62)  # so that users of one server do not share a counter
        send = {
            (count, ms): serialiser(
                counter_request(server, series, count, threads, requests * shared, ms), finals
            )
            for count, ms in set(zip(wanted, work, strict=True))
        }
        options: dict[str, Any] = {"through": in_order} if fix == "resequencer" else {}
        return Script(lambda index: send[wanted[index], work[index]](index), expected, window, **options)

    with Streams(server, rounds * clients * requests, read=_number_in("NUMBER")) as recorder:
        for _ in range(rounds):
            has_ended = recorder.play([script() for _ in range(clients)], seconds=30 - recorder.now())
            history = numbered(recorder.history())
            if not has_ended or recorder.now() > 30 or analyse_order(history).late >= _ENOUGH_FAULTS:
                break
    facts = {"clients": clients, "threads": threads, "in_flight": in_flight, **throughput(history)}
    return Evidence(
        history, "responses", {**facts, "threads_may_race": min(threads, requests) > 1 and not fix}
    )


def _expected_messages(replies: list[int], finals: bool, one_sender: bool) -> list[int]:
    """A request's responses, and one more message where its final flag comes alone."""
    if not finals:
        return replies
    if not one_sender:
        return [count or 1 for count in replies]
    expected = [count + 1 for count in replies]
    expected[0] -= 1  # the first request's final flag comes after everything else
    expected[-1] += 1
    return expected


def counter_request(
    server: Triton, series: int, replies: int, threads: int, sharing: int, work_ms: int = 0
) -> ModelInferRequest:
    small = {"REPLIES": replies, "THREADS": threads, "ONE_SENDER": sharing, "WORK_MS": work_ms}
    inputs = {name: np.array([value], np.int32) for name, value in small.items()}
    return infer_request(server.model("counter"), {"SERIES": np.array([series], np.int64), **inputs})


def throughput(history: pd.DataFrame) -> dict[str, float]:
    seconds = history["done_s"].max() - history["sent_s"].min()
    return {
        "responses_per_second": round(float(history["number"].count() / seconds), 1) if seconds > 0 else 0.0
    }
