"""Triton's ``generate_stream`` over HTTP, behind as much of a gRPC channel as the stream recorder uses.

Each request has a connection of its own. JSON carries no shapes, so an output's shape is its length.
"""

import json
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sseclient
from tritonclient.grpc.model_config_pb2 import DataType, ModelConfig
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelStreamInferResponse
from tritonclient.utils import deserialize_bytes_tensor, triton_to_np_dtype

from triton_casebook.errors import NotRunnable
from triton_casebook.load.messages import as_bytes
from triton_casebook.servers import Triton
from triton_casebook.servers.rest import Connections, HttpError, chunks, model_path
from triton_casebook.versions import RELEASE_CHANGES

RELAYED, COMPRESSED = "relayed", "compressed"
"""A response's parameter, and so a column: what its headers show of a proxy. Triton sends none of those."""
_LONGEST_STREAM = 2**31
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}  # as browsers and requests do


def require_generate(server: Triton, request: ModelInferRequest) -> None:
    """Raise ``NotRunnable`` where this server's HTTP port cannot stream the answer to ``request``."""
    endpoints = RELEASE_CHANGES["generate-endpoints"]
    if not endpoints.holds_in(server.release):
        raise NotRunnable(f"HTTP has streams only from Triton {endpoints.first_in.short}. Give the gRPC port")
    _body(server.config(request.model_name), request)


class GenerateChannel:
    """It carries one stream, and is that stream's call too. ``silence`` bounds each read, in seconds."""

    def __init__(self, server: Triton, silence: float) -> None:
        self._server, self._silence = server, silence
        self._connections = Connections(server.endpoint)
        self._arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._is_cancelled = False

    def stream_stream(self, method: str, response_deserializer: Any) -> "GenerateChannel":
        return self

    def __call__(self, requests: Iterator[bytes], timeout: float, metadata: Any) -> "GenerateChannel":
        self._deadline = time.monotonic() + timeout
        threading.Thread(target=self._send_all, args=[requests], daemon=True).start()
        return self

    def __iter__(self) -> Iterator[ModelStreamInferResponse]:
        for item in iter(self._arrived.get, None):
            if isinstance(item, Exception):
                raise item
            yield item

    def cancel(self) -> None:
        self._is_cancelled = True
        self._arrived.put(None)

    def close(self) -> None:
        self._connections.close()

    def _send_all(self, requests: Iterator[bytes]) -> None:
        senders: list[threading.Thread] = []
        config = None
        try:
            for request in map(ModelInferRequest.FromString, requests):
                config = config or self._server.config(request.model_name)
                senders = [each for each in senders if each.is_alive()]
                senders.append(threading.Thread(target=self._send, args=[config, request], daemon=True))
                senders[-1].start()
        except Exception as error:  # raised here, it would be lost with the thread
            self._arrived.put(error)
        for sender in senders:
            sender.join()
        self._arrived.put(None)

    def _send(self, config: ModelConfig, request: ModelInferRequest) -> None:
        path = f"{model_path(config.name)}/generate_stream"
        about: dict[str, Any] = {"id": request.id}
        try:
            with self._connections.open(path, self._silence, _body(config, request), _HEADERS) as response:
                about["parameters"] = {RELAYED: {"string_param": _relayed(response.headers)}}
                for event in sseclient.SSEClient(chunks(response, self._deadline, _LONGEST_STREAM)).events():
                    message = _message(config, about, json.loads(event.data))
                    self._arrived.put(message)
                    if self._is_cancelled or message.error_message:
                        return
            final = {"triton_final_response": {"bool_param": True}}
            self._arrived.put(ModelStreamInferResponse(infer_response={**about, "parameters": final}))
        except Exception as error:
            is_refusal = isinstance(error, HttpError) and error.status  # of this request alone
            refusal = ModelStreamInferResponse(error_message=str(error), infer_response=about)
            self._arrived.put(refusal if is_refusal else error)


def _relayed(headers: Mapping[str, str]) -> str:
    if headers.get("Content-Encoding", "identity") != "identity":
        return COMPRESSED
    return "yes" if "Server" in headers or "Via" in headers else ""


def _body(config: ModelConfig, request: ModelInferRequest) -> bytes:
    """Each input is a flat list. Triton gives all of its length to the last variable dimension."""
    dims = {tensor.name: list(tensor.dims) for tensor in config.input}
    body = {}
    for tensor, raw in zip(request.inputs, request.raw_input_contents, strict=True):
        declared = dims[tensor.name]
        sizes = zip(tensor.shape[len(tensor.shape) - len(declared) :], declared, strict=True)
        variable = [size for size, wanted in sizes if wanted == -1]
        try:
            if any(size != 1 for size in variable[:-1]) or tensor.datatype in ("FP16", "BF16"):
                raise ValueError
            if tensor.datatype == "BYTES":
                body[tensor.name] = [item.decode() for item in deserialize_bytes_tensor(raw)]
            else:
                body[tensor.name] = np.frombuffer(raw, triton_to_np_dtype(tensor.datatype)).tolist()
        except ValueError:
            raise NotRunnable(
                f"the JSON of generate_stream cannot carry the shape, type or bytes of {tensor.name!r}. "
                "Give the gRPC port"
            ) from None
    return json.dumps(body).encode()


def _message(config: ModelConfig, about: dict[str, Any], event: dict[str, Any]) -> ModelStreamInferResponse:
    message = ModelStreamInferResponse(infer_response=about)
    outputs = [output for output in config.output if output.name in event]
    if "error" in event and not any(output.name == "error" for output in outputs):
        message.error_message = str(event["error"])
    for output in outputs:
        datatype = DataType.Name(output.data_type).removeprefix("TYPE_").replace("STRING", "BYTES")
        values = np.array(event[output.name], triton_to_np_dtype(datatype), ndmin=1)
        message.infer_response.outputs.add(name=output.name, datatype=datatype, shape=values.shape)
        message.infer_response.raw_output_contents.append(as_bytes(values))
    return message
