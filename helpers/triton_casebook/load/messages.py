"""Build a request from numpy arrays, and read a response back into them."""

from collections.abc import Iterable, Mapping

import numpy as np
from tritonclient.grpc import InferResult
from tritonclient.grpc.service_pb2 import ModelInferRequest, ModelInferResponse
from tritonclient.utils import np_to_triton_dtype, serialize_byte_tensor


def infer_request(
    model: str, inputs: Mapping[str, np.ndarray], outputs: Iterable[str] = ()
) -> ModelInferRequest:
    """``model`` is the server's name for it. With no ``outputs``, Triton returns them all."""
    request = ModelInferRequest(model_name=model, outputs=[{"name": name} for name in outputs])
    for name, values in inputs.items():
        datatype = np_to_triton_dtype(values.dtype)
        request.inputs.add(name=name, datatype=datatype, shape=values.shape)
        is_text = datatype == "BYTES" and values.size
        request.raw_input_contents.append(
            serialize_byte_tensor(values).item() if is_text else values.tobytes()
        )
    return request


def read_outputs(response: bytes | ModelInferResponse) -> dict[str, np.ndarray]:
    message = ModelInferResponse.FromString(response) if isinstance(response, bytes) else response
    result = InferResult(message)
    return {output.name: result.as_numpy(output.name) for output in message.outputs}
