"""Squash each raw value into the range from -1 to 1."""

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        return [pb_utils.InferenceResponse([self.normalise(request)]) for request in requests]

    def normalise(self, request: object) -> object:
        raw = pb_utils.get_input_tensor_by_name(request, "RAW").as_numpy()
        return pb_utils.Tensor("FEATURES", np.tanh(raw))
