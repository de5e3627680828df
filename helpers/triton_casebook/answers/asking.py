"""Send a turn of requests at once, as ordinary clients do: with no id. The values stay in memory."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from triton_casebook.load import Calls, Script, Streams, infer_request, read_outputs
from triton_casebook.load.generate import require_generate
from triton_casebook.load.messages import digest, in_sequence, returned
from triton_casebook.load.recorder import ANSWERED, Row
from triton_casebook.load.streams import in_rotation, serialiser
from triton_casebook.load.unary import Call
from triton_casebook.servers import Triton

Inputs = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Response:
    outputs: dict[str, np.ndarray]
    returned: str
    digest: str


@dataclass(frozen=True)
class Reply:
    """All that came of one request, or of one sequence."""

    responses: Sequence[Response]
    sent_s: float
    done_s: float
    status: str
    detail: str


class Asker:
    """Unary calls. Use it in a ``with`` block."""

    kind = "unary"
    recorder: Any = Calls

    def __init__(self, server: Triton, model: str, version: str = "") -> None:
        self._server, self._model, self._version = server, model, version
        self._kept: dict[tuple[str, str], Response] = {}
        self.kept_bytes = 0
        self._recorder = self.recorder(server, 0, read=self._keep, is_aside=True)
        self.now: Callable[[], float] = self._recorder.now

    def __enter__(self) -> Self:
        self._recorder.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._recorder.__exit__(*error)

    def _keep(self, response: ModelInferResponse) -> Row:
        """Equal responses are kept once."""
        key = returned(response), digest(response)
        if key not in self._kept:
            self._kept[key] = Response(read_outputs(response), *key)
            self.kept_bytes += response.ByteSize()
        return {"response": self._kept[key]}

    def _request(self, inputs: Inputs) -> ModelInferRequest:
        request = infer_request(self._model, inputs)
        request.model_version = self._version
        return request

    def ask(self, turn: Sequence[Inputs], seconds: float) -> list[Reply]:
        requests = list(map(self._request, turn))  # first, so that they leave close together
        calls = [self._recorder.send(request, seconds) for request in requests]
        self._recorder.wait(calls)
        return [_reply([call]) for call in calls]


def _reply(calls: Sequence[Call]) -> Reply:
    responses = [call.answer["response"] for call in calls if call.answer]
    return Reply(responses, calls[0].sent_s, calls[-1].done_s, calls[-1].status, calls[-1].detail)


class StreamAsker(Asker):
    """Each request has a stream of its own."""

    kind = "streams"
    recorder = Streams

    def ask(self, turn: Sequence[Inputs], seconds: float) -> list[Reply]:
        requests = list(map(self._request, turn))
        if self._server.endpoint.is_http:
            require_generate(self._server, requests[0])
        self._recorder.play(list(map(self._script, requests)), seconds=seconds, patience=seconds)
        return [
            Reply(
                [row["response"] for row in rows],
                *(end[key] for key in ("sent_s", "done_s", "status", "detail")),
            )
            for end, rows in self._recorder.latest(len(requests))
        ]

    def _script(self, request: ModelInferRequest) -> Script:
        script = in_rotation(self._server, [request], 1, 1, decoupled=True)
        payload = serialiser(request, empty_finals=not script.open_ended)(None)
        return Script(lambda _: payload, [1], counts=script.counts, open_ended=script.open_ended)


class SequenceAsker(Asker):
    """An input makes a sequence of three requests: itself, the very first input, and itself again."""

    kind = "sequences"

    def __init__(self, server: Triton, model: str, new_id: Callable[[], int | str]) -> None:
        super().__init__(server, model)
        self._new_id = new_id
        self._middle: ModelInferRequest | None = None

    def ask(self, turn: Sequence[Inputs], seconds: float) -> list[Reply]:
        requests = list(map(self._request, turn))
        middle = self._middle or requests[0]
        with ThreadPoolExecutor(len(turn)) as pool:
            replies = list(pool.map(lambda each: self._converse([each, middle, each], seconds), requests))
        self._middle = middle if replies[0].status == ANSWERED else self._middle
        return replies

    def _converse(self, requests: Sequence[ModelInferRequest], seconds: float) -> Reply:
        identity, last = self._new_id(), len(requests) - 1
        calls: list[Call] = []
        for place, request in enumerate(requests):
            calls.append(
                self._recorder.ask(in_sequence(request, identity, place == 0, place == last), seconds)
            )
            if calls[-1].status != ANSWERED:
                if place < last:  # it would hold its slot until it idled out
                    self._recorder.ask(in_sequence(request, identity, start=False, end=True), 1)
                break
        return _reply(calls)
