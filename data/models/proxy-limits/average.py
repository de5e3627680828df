"""Returns the MEAN of X, after SECONDS of work if the request names some."""

import time

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        return [self.answer(request) for request in requests]

    def answer(self, request):
        seconds = pb_utils.get_input_tensor_by_name(request, "SECONDS")
        if seconds is not None:
            time.sleep(min(max(seconds.as_numpy().item(), 0), 10))
        mean = pb_utils.get_input_tensor_by_name(request, "X").as_numpy().mean(dtype=np.float64)
        return pb_utils.InferenceResponse([pb_utils.Tensor("MEAN", np.array([mean], np.float32))])
