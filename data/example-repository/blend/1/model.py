"""Weigh the two estimates."""

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        return [pb_utils.InferenceResponse([self.blend(request)]) for request in requests]

    def blend(self, request: object) -> object:
        clicks = pb_utils.get_input_tensor_by_name(request, "CLICKS").as_numpy()
        sales = pb_utils.get_input_tensor_by_name(request, "SALES").as_numpy()
        return pb_utils.Tensor("SCORE", 0.25 * clicks + 0.75 * sales)
