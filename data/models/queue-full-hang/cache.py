"""Looks a KEY up under a lock. A negative one is stale, and refreshing it takes the lock again."""

import threading

import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.lock, self.entries = threading.Lock(), {}

    def refresh(self) -> None:
        with self.lock:
            self.entries.clear()

    def look_up(self, key):
        with self.lock:
            if key.item() < 0:
                self.refresh()
            return self.entries.get(key.item(), key)

    def execute(self, requests: list) -> list:
        keys = [pb_utils.get_input_tensor_by_name(request, "KEY").as_numpy() for request in requests]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("VALUE", self.look_up(key))]) for key in keys]
