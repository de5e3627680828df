"""A RECONSTRUCTION of the gRPC hop inside the Python backend of Triton 20.09.

That backend sent a whole batch to its Python process in one gRPC message over a Unix socket, and got the
whole batch back in one. Here too, with the same message layout and a real gRPC channel; but both ends live
in this process. Nothing here measures a message or makes up an error: gRPC does the refusing.
"""

import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

import grpc
import numpy as np
import triton_python_backend_utils as pb_utils
from google.protobuf import descriptor_pb2, message_factory, text_format

# The names and numbers are those of python_host.proto in Triton 2.3.0.
SCHEMA = """
name: "old_hop.proto" syntax: "proto3"
message_type { name: "Tensor"
  field { number: 1 name: "name" type: TYPE_STRING }
  field { number: 2 name: "dtype" type: TYPE_INT32 }
  field { number: 3 name: "dims" type: TYPE_INT64 label: LABEL_REPEATED }
  field { number: 4 name: "raw_data" type: TYPE_BYTES } }
message_type { name: "Error"
  field { number: 1 name: "message" type: TYPE_STRING } }
message_type { name: "InferenceRequest"
  field { number: 3 name: "inputs" type: TYPE_MESSAGE type_name: ".Tensor" label: LABEL_REPEATED } }
message_type { name: "InferenceResponse"
  field { number: 1 name: "error" type: TYPE_MESSAGE type_name: ".Error" }
  field { number: 2 name: "failed" type: TYPE_BOOL }
  field { number: 3 name: "outputs" type: TYPE_MESSAGE type_name: ".Tensor" label: LABEL_REPEATED } }
message_type { name: "ExecuteRequest" field {
  number: 1 name: "requests" type: TYPE_MESSAGE type_name: ".InferenceRequest" label: LABEL_REPEATED } }
message_type { name: "ExecuteResponse" field {
  number: 1 name: "responses" type: TYPE_MESSAGE type_name: ".InferenceResponse" label: LABEL_REPEATED } }
"""
MESSAGES = message_factory.GetMessages([text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorProto())])
Request, Response = MESSAGES["ExecuteRequest"], MESSAGES["ExecuteResponse"]
TYPE_FP32, TYPE_STRING = 11, 13
DEADLINE = 30


class Hop:
    """``model`` turns one request's strings into its FP32 output. ``limit`` is bytes, or "default"."""

    def __init__(self, model: Callable[[np.ndarray], np.ndarray], limit: str) -> None:
        self.model = model
        options = [] if limit == "default" else [("grpc.max_receive_message_length", int(limit))]
        # An abstract socket has no file: no path can be too long for it, and none is left behind.
        address = f"unix-abstract:triton-casebook-hop-{secrets.token_hex(16)}"
        handler = grpc.unary_unary_rpc_method_handler(
            self.serve, Request.FromString, Response.SerializeToString
        )
        service = grpc.method_handlers_generic_handler("PythonInterpreter", {"Execute": handler})
        self.server = grpc.server(ThreadPoolExecutor(1), [service], options=options)
        self.server.add_insecure_port(address)
        self.server.start()
        self.channel = grpc.insecure_channel(address, [*options, ("grpc.enable_http_proxy", 0)])
        self.call = self.channel.unary_unary(
            "/PythonInterpreter/Execute", Request.SerializeToString, Response.FromString
        )

    def execute(self, batch: list) -> list:
        """Triton's end: one call for the whole batch. If it fails, every request in the batch fails."""
        message = Request()
        for strings in batch:
            raw = pb_utils.serialize_byte_tensor(strings)
            message.requests.add().inputs.add(
                name="input", dtype=TYPE_STRING, dims=strings.shape, raw_data=raw
            )
        try:
            return [unpack(response) for response in self.call(message, timeout=DEADLINE).responses]
        except grpc.RpcError as error:
            return [failure(f"GRPC Execute Failed, message: {error.details()}") for _ in batch]

    def serve(self, message: object, _context: object) -> object:
        """The Python process's end."""
        answer = Response()
        for request in message.requests:
            response = answer.responses.add()
            try:
                array = self.model(pb_utils.deserialize_bytes_tensor(request.inputs[0].raw_data))
                response.outputs.add(
                    name="output", dtype=TYPE_FP32, dims=array.shape, raw_data=array.tobytes()
                )
            except ValueError as error:
                response.failed, response.error.message = True, str(error)
        return answer

    def close(self) -> None:
        self.channel.close()
        self.server.stop(0)


def unpack(response: object) -> object:
    if response.failed:
        return failure(response.error.message)
    tensor = response.outputs[0]
    array = np.frombuffer(tensor.raw_data, np.float32).reshape(tensor.dims)
    return pb_utils.InferenceResponse([pb_utils.Tensor(tensor.name, array)])


def failure(text: str) -> object:
    return pb_utils.InferenceResponse([], pb_utils.TritonError(text))
