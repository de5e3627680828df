import threading
import time

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            text = pb_utils.get_input_tensor_by_name(request, "TEXT").as_numpy().item()
            threading.Thread(target=self.generate, args=(request.get_response_sender(), text)).start()

    def generate(self, sender, text):
        self.words = text.split() or [b""]
        for step in range(4):
            time.sleep(0.005)  # the work for one token
            word = np.array([self.words[step % len(self.words)]], object)
            sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("WORD", word)]))
        sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
