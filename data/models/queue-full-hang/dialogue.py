"""Returns its KEY. The code is sound: its config gives it one slot for sequences."""

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        keys = [pb_utils.get_input_tensor_by_name(request, "KEY").as_numpy() for request in requests]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("VALUE", key)]) for key in keys]
