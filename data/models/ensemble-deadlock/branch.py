"""A scoring model, used as both A and B. It adds up the features.

If a column is named tick_us, the answer waits for the next multiple of that many microseconds on the
machine's clock. A and B then finish together. That changes timing and nothing else.
"""

import json
import time

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device


def wait_for_tick(microseconds: int) -> None:
    period = 1000 * min(microseconds, 100_000)
    tick = (time.monotonic_ns() // period + 1) * period
    while time.monotonic_ns() < tick:  # a sleep ends too vaguely, and halves the failure rate
        pass


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.device = Device(args)
        config = json.loads(args["model_config"])
        self.scores, self.version = (output["name"] for output in config["output"])
        self.weight = float(config["parameters"]["weight"]["string_value"])

    def execute(self, requests: list) -> list:
        responses, tick = [], 0
        for request in requests:
            names = pb_utils.get_input_tensor_by_name(request, "COLUMN_NAMES").as_numpy()[0]
            values = pb_utils.get_input_tensor_by_name(request, "FEATURES").as_numpy().astype(np.float32)
            is_tick = names == b"tick_us"
            tick = int(values[0, is_tick].sum())
            total = values[:, ~is_tick].sum(axis=1, keepdims=True)
            # The scores go on in host memory: on 2.33 the join has read one from the GPU as zero.
            weighted = self.device.numpy(self.device.affine(self.scores, total, scale=self.weight))
            scores = pb_utils.Tensor(self.scores, weighted.copy())
            version = pb_utils.Tensor(self.version, np.full(total.shape, b"1", dtype=object))
            responses.append(pb_utils.InferenceResponse([scores, version]))
        if tick > 0:
            wait_for_tick(tick)
        return responses
