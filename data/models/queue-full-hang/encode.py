"""Works on each PIECE for 0.15 s, which is far longer than it takes to cut one."""

import time

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> list:
        time.sleep(0.15)
        pieces = [pb_utils.get_input_tensor_by_name(request, "PIECE").as_numpy() for request in requests]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("DONE", piece)]) for piece in pieces]
