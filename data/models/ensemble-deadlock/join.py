"""Model C: adds the two scores. Where its config has the outputs for it, it also passes them on."""

import json

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.device = Device(args)
        self.passes_on = len(json.loads(args["model_config"])["output"]) > 2

    def execute(self, requests: list) -> list:
        return [pb_utils.InferenceResponse(self.join(request)) for request in requests]

    def join(self, request: object) -> list:
        a, b = (pb_utils.get_input_tensor_by_name(request, name) for name in ("LEFT", "RIGHT"))
        outputs = [
            self.device.affine("SCORES", a, plus=b),
            pb_utils.Tensor("MODEL_VERSION", np.full(a.shape(), b"1", dtype=object)),
        ]
        if self.passes_on:
            outputs += [self.device.affine("SCORES_A", a), self.device.affine("SCORES_B", b)]
        return outputs
