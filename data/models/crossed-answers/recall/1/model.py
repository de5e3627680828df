import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args):
        self.tails = {}

    def execute(self, requests):
        return [self.answer(request) for request in requests]

    def answer(self, request):
        """Each piece of a text is given the last word of the piece before it."""
        words = pb_utils.get_input_tensor_by_name(request, "TEXT").as_numpy().item().split()
        key = request.request_id()
        joined = b" ".join(self.tails.get(key, []) + words)
        if key:  # with no id, a request belongs to no other
            self.tails[key] = words[-1:]
        return pb_utils.InferenceResponse([pb_utils.Tensor("JOINED", np.array([joined], object))])
