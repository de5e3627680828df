"""Cuts a document into COUNT pieces, and sends each as a response of its own."""

import time

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests: list) -> None:
        for request in requests:
            sender = request.get_response_sender()
            count = pb_utils.get_input_tensor_by_name(request, "COUNT").as_numpy().item()
            for number in range(min(count, 64)):
                piece = pb_utils.Tensor("PIECE", np.array([[number]], np.int32))
                sender.send(pb_utils.InferenceResponse([piece]))
                time.sleep(0.005)
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
