"""OUT = IN."""

import triton_python_backend_utils as pb_utils
from casebook_device import Device


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.device = Device(args)

    def execute(self, requests: list) -> list:
        inputs = [pb_utils.get_input_tensor_by_name(request, "IN") for request in requests]
        return [pb_utils.InferenceResponse([self.device.affine("OUT", each)]) for each in inputs]
