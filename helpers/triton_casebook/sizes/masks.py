"""Workloads for TorchServe's ``mask`` model, which returns as many bytes as it is asked for."""

import re
import time
from typing import Any, Literal

import grpc

from triton_casebook.configs.wire import GRPC_DEFAULT_LIMIT, PROTOBUF_LIMIT, field_bytes
from triton_casebook.errors import CasebookError
from triton_casebook.load import Calls
from triton_casebook.load.unary import Call
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import matching, with_faults
from triton_casebook.runs.trial import ERROR, OK, WRONG_ANSWER
from triton_casebook.servers.endpoint import ChannelOptions
from triton_casebook.servers.torchserve import TorchServe
from triton_casebook.sizes.messages import PredictionResponse, PredictionsRequest
from triton_casebook.sizes.search import LimitSearch, largest_passing

Limit = Literal["client receive", "server request", "server response"]
_METHOD = "/org.pytorch.serve.grpc.inference.InferenceAPIsService/Predictions"
_RECEIVE_LIMIT = "grpc.max_receive_message_length"
_SIGNATURE = "Received message larger than max"
_LOGGED_REFUSAL = re.compile(r"gRPC message exceeds maximum size \d+: \d+|Message size exceed limit: \d+")
_CALL_SECONDS = 90  # a call may have to wait while a new worker imports PyTorch
_MEGABYTE = 1_000_000
_SEARCHED = range(_MEGABYTE, 16 * _MEGABYTE + 1, _MEGABYTE)


def predict_mask(channel: grpc.Channel, pixels: int, padding: int = 0) -> bytes:
    """One ``Predictions`` call. ``padding`` bytes make the request larger. Raises ``grpc.RpcError``."""
    call = channel.unary_unary(_METHOD, PredictionsRequest.SerializeToString, PredictionResponse.FromString)
    return bytes(call(_request(pixels, padding), timeout=_CALL_SECONDS).prediction)


def request_masks(
    server: TorchServe, pixels: int, client_limit: int | None = None, total: int = 5
) -> Evidence:
    """Ask ``total`` times, in turn, for a mask. With no ``client_limit`` the channel keeps gRPC's default."""
    options = [] if client_limit is None else [(_RECEIVE_LIMIT, client_limit)]
    with Calls(server, total) as calls:
        for _ in range(total):
            if not _attempt(calls, server, options, pixels).lets_go_on(_SIGNATURE):
                break
    logged = dict(re.findall(r"^Maximum (Request|Response) Size: (\d+)", server.log(), re.MULTILINE))
    facts = {
        "request_bytes": _request(pixels, 0).ByteSize(),
        "prediction_bytes": pixels,
        "client_limit": GRPC_DEFAULT_LIMIT if client_limit is None else client_limit,
        "request_limit": int(logged["Request"]),
        "response_limit": int(logged["Response"]),
    }
    return Evidence(calls.history(), facts=facts)


def judge_masks(evidence: Evidence, log: str) -> Evidence:
    """The fault is a response that the client refuses, or a prediction over the server's own limit."""
    history = evidence.history
    wrong = (history["outcome"] == OK) & (history.get("received") != evidence.facts["prediction_bytes"])
    evidence = with_faults(evidence, wrong, WRONG_ANSWER, "the mask has another size than was asked for")
    as_printed = history["status"] + ": " + history["detail"]
    if evidence.facts["prediction_bytes"] > evidence.facts["response_limit"]:
        evidence = with_faults(evidence, matching(history, "Worker died"), "too-large-for-server", as_printed)
    return with_faults(evidence, matching(history, _SIGNATURE), "too-large", as_printed)


def find_limit(server: TorchServe, limit: Limit) -> LimitSearch:
    """Search 1 to 16 MB for one limit, with the other two out of the way as far as they can be.

    Sizes are what that limit weighs: a whole gRPC message, or for ``server response`` the bare prediction.
    """
    sizes_for = {
        "client receive": lambda n: (n - (field_bytes(n) - n), 0),
        "server request": lambda n: (1, n - (_request(1, n).ByteSize() - n)),
        "server response": lambda n: (n, 0),
    }
    if limit not in sizes_for:
        raise CasebookError(f"There is no limit {limit!r}. Choose from: {', '.join(sizes_for)}.")
    # Too large a prediction kills the worker, so where one is asked for the search climbs from below.
    guesses = () if limit == "server request" else _SEARCHED
    options = [] if limit == "client receive" else [(_RECEIVE_LIMIT, PROTOBUF_LIMIT)]

    def send(n_bytes: int) -> None:
        logged_before = len(server.log())
        call = _attempt(calls, server, options, *sizes_for[limit](n_bytes))
        if call.outcome != OK:
            text = f"{call.status}: {call.detail.splitlines()[0]}"
            is_the_servers = call.outcome == ERROR and _SIGNATURE not in text
            logged = _logged_refusal(server, logged_before) if is_the_servers else None
            raise CasebookError(f"{text}\nServer log: {logged}" if logged else text)

    with Calls(server, 0, is_aside=True) as calls:
        return largest_passing(send, _SEARCHED[-1], low=_SEARCHED[0], guesses=guesses)


def _request(pixels: int, padding: int) -> Any:
    entries = [{"key": "pixels", "value": b"%d" % pixels}]
    entries += [{"key": "padding", "value": bytes(padding)}] if padding else []
    return PredictionsRequest(model_name="mask", input=entries)


def _attempt(
    calls: Calls, server: TorchServe, options: ChannelOptions, pixels: int, padding: int = 0
) -> Call:
    """Each call has a connection of its own. When a client refuses a response that is still being written,
    TorchServe now and then drops the whole connection, which would fail the next call on it."""
    with server.channel(options) as channel:
        return calls.make(lambda: {"received": len(predict_mask(channel, pixels, padding))}, _CALL_SECONDS)


def _logged_refusal(server: TorchServe, start: int) -> str | None:
    """The server's own refusals name a size only in its log."""
    deadline = time.monotonic() + 5
    while not (logged := _LOGGED_REFUSAL.search(server.log(), start)) and time.monotonic() < deadline:
        time.sleep(0.005)
    return logged[0] if logged else None
