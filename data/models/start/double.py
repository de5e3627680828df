"""Y = 2 X."""

import triton_python_backend_utils as pb_utils
from casebook_device import Device


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.device = Device(args)

    def execute(self, requests: list) -> list:
        inputs = [pb_utils.get_input_tensor_by_name(request, "X") for request in requests]
        return [pb_utils.InferenceResponse([self.device.affine("Y", x, scale=2)]) for x in inputs]
