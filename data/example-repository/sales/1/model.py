"""A toy estimate of sales."""

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        return [pb_utils.InferenceResponse([self.sales(request)]) for request in requests]

    def sales(self, request: object) -> object:
        features = pb_utils.get_input_tensor_by_name(request, "FEATURES").as_numpy()
        return pb_utils.Tensor("SALES", features.max(axis=1, keepdims=True))
