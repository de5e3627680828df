"""y = factor * x. Each step has a factor of its own, so a value tells which steps it went through."""

import json

import triton_python_backend_utils as pb_utils
from casebook_device import Device


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.device = Device(args)
        self.factor = float(json.loads(args["model_config"])["parameters"]["factor"]["string_value"])

    def execute(self, requests: list) -> list:
        inputs = [pb_utils.get_input_tensor_by_name(request, "x") for request in requests]
        return [pb_utils.InferenceResponse([self.device.affine("y", x, scale=self.factor)]) for x in inputs]
