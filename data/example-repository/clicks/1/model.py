"""A toy estimate of clicks."""

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        return [pb_utils.InferenceResponse([self.clicks(request)]) for request in requests]

    def clicks(self, request: object) -> object:
        features = pb_utils.get_input_tensor_by_name(request, "FEATURES").as_numpy()
        return pb_utils.Tensor("CLICKS", features.mean(axis=1, keepdims=True))
