"""``ModelInfer`` over Triton's HTTP port, behind as much of a gRPC channel as the unary recorder uses."""

import json
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse

from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.rest import Connections, chunks, model_path

_JSON_LENGTH = "Inference-Header-Content-Length"
_LARGEST_RESPONSE = 2**31 - 1


class HttpChannel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._connections = Connections(endpoint)

    def unary_unary(self, method: str) -> "HttpChannel":
        return self

    def future(self, payload: bytes, seconds: float, metadata: Any) -> "_Call":
        """Send a serialised ``ModelInferRequest``. The result is a serialised ``ModelInferResponse``."""
        call = _Call()

        def send() -> None:
            try:
                call.set_result(self._infer(ModelInferRequest.FromString(payload), seconds))
            except Exception as error:
                call.set_exception(error)

        threading.Thread(target=send, daemon=True).start()  # a pool's threads would hold up an interrupt
        return call

    def _infer(self, request: ModelInferRequest, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        header = _header(request)
        body = b"".join([header, *request.raw_input_contents])
        headers = {_JSON_LENGTH: str(len(header)), "Content-Type": "application/octet-stream"}
        path = f"{model_path(request.model_name, request.model_version)}/infer"
        with self._connections.open(path, seconds, body, headers) as response:
            content = b"".join(chunks(response, deadline, _LARGEST_RESPONSE))
            return _response(content, int(response.headers.get(_JSON_LENGTH, len(content))))

    def close(self) -> None:
        self._connections.close()


class _Call(Future[bytes]):
    def add_callback(self, callback: Callable[[], None]) -> bool:
        """As gRPC's: false if the call has finished already."""
        if self.done():
            return False
        self.add_done_callback(lambda _: callback())
        return True


def body_bytes(request: ModelInferRequest) -> int:
    """The size of the HTTP body that carries ``request``."""
    return len(_header(request)) + sum(map(len, request.raw_input_contents))


def _header(request: ModelInferRequest) -> bytes:
    inputs = [
        {
            "name": tensor.name,
            "datatype": tensor.datatype,
            "shape": list(tensor.shape),
            "parameters": {"binary_data_size": len(raw)},
        }
        for tensor, raw in zip(request.inputs, request.raw_input_contents, strict=True)
    ]
    parameters = {
        name: getattr(value, value.WhichOneof("parameter_choice"))
        for name, value in request.parameters.items()
    }
    header = {"inputs": inputs, "parameters": {**parameters, "binary_data_output": True}}
    if request.outputs:
        binary = {"binary_data": True}
        header["outputs"] = [{"name": output.name, "parameters": binary} for output in request.outputs]
    return json.dumps(header, separators=(",", ":")).encode()


def _response(content: bytes, json_length: int) -> bytes:
    response, start = ModelInferResponse(), json_length
    for output in json.loads(content[:json_length]).get("outputs", []):
        end = start + output.get("parameters", {}).get("binary_data_size", 0)
        response.outputs.add(name=output["name"], datatype=output["datatype"], shape=output["shape"])
        response.raw_output_contents.append(content[start:end])
        start = end
    return bytes(response.SerializeToString())
