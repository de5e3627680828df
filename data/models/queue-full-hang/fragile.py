"""Returns its KEY. A negative one ends its process, as an out-of-memory kill would."""

import os

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        keys = [pb_utils.get_input_tensor_by_name(request, "KEY").as_numpy() for request in requests]
        if any(key.item() < 0 for key in keys):
            os._exit(0)
        return [pb_utils.InferenceResponse([pb_utils.Tensor("VALUE", key)]) for key in keys]
