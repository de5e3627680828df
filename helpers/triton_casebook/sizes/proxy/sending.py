"""Send one tensor to the model ``average`` as JSON, as binary data over HTTP, or over gRPC."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.errors import NotRunnable
from triton_casebook.load import Calls, digest_of, infer_request
from triton_casebook.load.recorder import Row
from triton_casebook.load.unary import Call
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.rest import Connections, model_path

JSON, BINARY, GRPC = WAYS = ("HTTP, JSON", "HTTP, binary", "gRPC")
_CALL_SECONDS = 30


def tensor(values: int) -> np.ndarray:
    return np.random.default_rng(0).random(values, np.float32)


def expected_digest(values: np.ndarray) -> str:
    return digest_of({"MEAN": np.array([values.mean(dtype=np.float64)], np.float32)})


def http_port(server: Triton) -> Endpoint:
    """Raises ``NotRunnable`` where it is not known."""
    return replace(server.http, is_http=True)


def ways_to(server: Triton) -> tuple[str, ...]:
    """Of an attached server, only the gRPC port may be known."""
    try:
        http_port(server)
    except NotRunnable:
        return (GRPC,)
    return WAYS


class Sender(Calls):
    """Its rows have the ``way``, the ``request_bytes`` and the ``expected`` digest."""

    def average(
        self,
        way: str,
        values: np.ndarray,
        *,
        work: float = 0,
        padded_to: int = 0,
        content_type: str = "",
        **labels: Any,
    ) -> Call:
        """The model works for ``work`` seconds. Blanks bring a message that is a little short to its size."""
        began = self.now()
        inputs = {"X": values, "SECONDS": np.array([work], np.float32)}
        labels = {**labels, "way": way}
        if way == GRPC:
            request = _padded(infer_request(self._server.model("average"), inputs), padded_to)
            labels |= {"request_bytes": request.ByteSize(), "encoding_s": self.now() - began}
            return self.ask(request, _CALL_SECONDS, **labels, expected=expected_digest(values))
        body, headers = _body(inputs, way == BINARY, padded_to)
        headers |= {"Content-Type": content_type} if content_type else {}
        labels |= {"request_bytes": len(body), "encoding_s": self.now() - began}
        labels["expected"] = expected_digest(values)
        return self.make(lambda: self._post(body, headers), _CALL_SECONDS, **labels)

    def _post(self, body: bytes, headers: dict[str, str]) -> Row:
        connections = Connections(http_port(self._server))
        path = f"{model_path(self._server.model('average'))}/infer"
        try:
            with connections.open(path, _CALL_SECONDS, body, headers) as response:
                outputs = response.json()["outputs"]
        finally:
            connections.close()
        return {"digest": digest_of({each["name"]: np.array(each["data"], np.float32) for each in outputs})}


def _padded(request: ModelInferRequest, n_bytes: int) -> ModelInferRequest:
    if n_bytes:
        request.id = " " * (n_bytes - request.ByteSize())
        request.id = request.id[: n_bytes - request.ByteSize()]  # less the field's own tag and length
    return request


def _body(inputs: dict[str, np.ndarray], is_binary: bool, n_bytes: int) -> tuple[bytes, dict[str, str]]:
    described = [
        {"name": name, "datatype": "FP32", "shape": values.shape}
        | ({"parameters": {"binary_data_size": values.nbytes}} if is_binary else {"data": values.tolist()})
        for name, values in inputs.items()
    ]
    raw = b"".join(values.tobytes() for values in inputs.values()) if is_binary else b""
    text = json.dumps({"inputs": described}, separators=(",", ":")).encode().ljust(n_bytes - len(raw))
    if is_binary:
        length = {"Inference-Header-Content-Length": str(len(text))}
        return text + raw, {"Content-Type": "application/octet-stream", **length}
    return text, {"Content-Type": "application/json"}
