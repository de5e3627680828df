"""Stands in for a language model: it streams the prompt back in order, one word a response."""

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device

FINAL = pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL


class TritonPythonModel:
    def initialize(self, args):
        self.device = Device(args)

    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            prompt = pb_utils.get_input_tensor_by_name(request, "PROMPT").as_numpy().item()
            words = prompt.decode(errors="replace").split() or [" "]
            for position, word in enumerate(words):
                outputs = [
                    self.device.affine("TOKEN", np.array([[ord(letter) for letter in word]], np.int32)),
                    pb_utils.Tensor("POSITION", np.array([[position]], np.int32)),
                ]
                sender.send(
                    pb_utils.InferenceResponse(outputs), flags=FINAL if position == len(words) - 1 else 0
                )
