"""A server with several faults at once, for the notebook on ``probe``."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tritonclient.grpc as grpcclient

from triton_casebook.load import Calls, infer_request
from triton_casebook.servers import Models, Triton, start_triton

_LONGEST_CALL = 120


class Addresses(NamedTuple):
    http: str
    metrics: str
    pid: int


@contextlib.contextmanager
def troubled_server() -> Iterator[Addresses]:
    """Real traffic leaves ``recursive`` and ``cache`` hung, ``lookup`` slow and ``video`` flooded."""
    models = Models.bundled("bls-deadlock").only("recursive", "lookup")
    models |= Models.bundled("stream-backlog").only("video")
    models |= Models.bundled("queue-full-hang").only("cache")
    with start_triton(models, metrics=True, device="cpu") as server, server.client() as client:
        _serve_well(server)
        _send(client, "recursive", _relay(calls=1, seconds=0))
        _send(client, "cache", _key(-1))
        for _ in range(24):
            _send(client, "lookup", _relay(calls=0, seconds=2))
        clip = {"FRAMES": 2000, "FRAME_BYTES": 1024, "PACE_MS": 16, "WORK_MS": 50, "CHECK_CANCEL": 0}
        client.start_stream(lambda result, error: None)
        client.async_stream_infer(
            "video", _inputs({name: np.array([n], np.int32) for name, n in clip.items()})
        )
        assert server.process
        try:
            yield Addresses(f"http://{server.http.address}", str(server.metrics_url), server.process.pid)
        finally:
            client.stop_stream(cancel_requests=True)


def _serve_well(server: Triton) -> None:
    """The hung models have a past, so that their counters look like any other's."""
    with Calls(server, 40) as calls:
        calls.drive(infer_request("cache", _key(1)), 20)
        calls.drive(infer_request("recursive", _relay(calls=0, seconds=0.01)), 20)


def _key(key: int) -> dict[str, np.ndarray]:
    return {"KEY": np.array([[key]], np.int32)}


def _relay(calls: int, seconds: float) -> dict[str, np.ndarray]:
    return {"CALLS": np.array([calls], np.int32), "SECONDS": np.array([seconds], np.float32)}


def _inputs(arrays: dict[str, np.ndarray]) -> list[Any]:
    request = infer_request("", arrays)
    return [
        grpcclient.InferInput(each.name, list(each.shape), each.datatype).set_data_from_numpy(
            arrays[each.name]
        )
        for each in request.inputs
    ]


def _send(client: Any, model: str, arrays: dict[str, np.ndarray]) -> None:
    """Send a request, and do not wait for it."""
    client.async_infer(model, _inputs(arrays), lambda result, error: None, client_timeout=_LONGEST_CALL)
