"""Build a request from numpy arrays, read a response back into them, and digest its values."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Mapping

import numpy as np
import xxhash
from tritonclient.grpc import InferResult
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse
from tritonclient.utils import np_to_triton_dtype, serialize_byte_tensor

# The key is never stored, so a stored digest cannot be matched against guesses at the reader's values.
_KEY = secrets.token_bytes(16)


def infer_request(
    model: str, inputs: Mapping[str, np.ndarray], outputs: Iterable[str] = ()
) -> ModelInferRequest:
    """``model`` is the server's name for it. With no ``outputs``, Triton returns them all."""
    request = ModelInferRequest(model_name=model, outputs=[{"name": name} for name in outputs])
    for name, values in inputs.items():
        request.inputs.add(name=name, datatype=np_to_triton_dtype(values.dtype), shape=values.shape)
        request.raw_input_contents.append(as_bytes(values))
    return request


def in_sequence(request: ModelInferRequest, identity: int | str, start: bool, end: bool) -> ModelInferRequest:
    """A copy that belongs to the sequence ``identity``."""
    parameters = {
        "sequence_id": {"string_param" if isinstance(identity, str) else "int64_param": identity},
        "sequence_start": {"bool_param": start},
        "sequence_end": {"bool_param": end},
    }
    flagged = ModelInferRequest(parameters=parameters)
    flagged.MergeFrom(request)
    return flagged


def as_bytes(values: np.ndarray) -> bytes:
    """A tensor as it travels."""
    is_text = values.dtype.kind in "OS" and values.size
    return bytes(serialize_byte_tensor(values).item() if is_text else values.tobytes())


def read_outputs(response: bytes | ModelInferResponse) -> dict[str, np.ndarray]:
    message = ModelInferResponse.FromString(response) if isinstance(response, bytes) else response
    result = InferResult(message)
    return {output.name: result.as_numpy(output.name) for output in message.outputs}


def returned(response: ModelInferResponse) -> str:
    """The type and shape of each output, as JSON: ``{"Y": ["FP32", [1, 4]]}``."""
    return json.dumps({each.name: [each.datatype, list(each.shape)] for each in response.outputs})


def digest(response: ModelInferResponse) -> str:
    """Equal for equal names and values, within one process."""
    names = [each.name for each in response.outputs]
    return _digest(zip(names, response.raw_output_contents, strict=False))


def digest_of(outputs: Mapping[str, np.ndarray]) -> str:
    """The digest that a response with these outputs has."""
    return _digest((name, as_bytes(values)) for name, values in outputs.items())


def joined_digest(digests: Iterable[str]) -> str:
    """Of several responses, in their order."""
    return _keyed(" ".join(digests).encode())


def _digest(tensors: Iterable[tuple[str, bytes]]) -> str:
    return _keyed(b"".join(sorted(name.encode() + xxhash.xxh3_128_digest(raw) for name, raw in tensors)))


def _keyed(content: bytes) -> str:
    return hashlib.blake2b(content, key=_KEY, digest_size=6).hexdigest()
