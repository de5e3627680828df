"""Streams COUNT tokens, ten a second. Each says how long after the request's start it was MADE."""

import time

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> None:
        for request in requests:
            sender, began = request.get_response_sender(), time.monotonic()
            for _ in range(min(pb_utils.get_input_tensor_by_name(request, "COUNT").as_numpy().item(), 100)):
                time.sleep(0.1)
                made = np.array([time.monotonic() - began], np.float32)
                sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("MADE", made)]))
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
