import threading

import triton_python_backend_utils as pb


class TritonPythonModel:
    def initialize(self, args):
        self.lock = threading.Lock()

    def refresh(self):
        with self.lock:
            pass

    def execute(self, requests):
        out = []
        for r in requests:
            k = pb.get_input_tensor_by_name(r, "KEY").as_numpy()
            with self.lock:
                if k[0] == b"stale":
                    self.refresh()
            out.append(pb.InferenceResponse([pb.Tensor("VALUE", k)]))
        return out
