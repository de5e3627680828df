"""Names the device that it runs on, which Triton's own API does not tell."""

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.name = np.array([Device(args).name.encode()], dtype=object)

    def execute(self, requests: list) -> list:
        return [pb_utils.InferenceResponse([pb_utils.Tensor("NAME", self.name)]) for _ in requests]
