"""The one Python model behind every step of the generated ensembles.

Each output depends on which tensor came in at which input, so that a wrong wire changes the values.
"""

import json
import time
import zlib

import numpy as np
import triton_python_backend_utils as pb_utils

RESPONSES = 6


class TritonPythonModel:
    def initialize(self, args):
        self.config = json.loads(args["model_config"])
        self.options = {key: float(value["string_value"]) for key, value in self.config["parameters"].items()}

    def answer(self, request, number=0):
        arrays = sorted((tensor.name(), tensor.as_numpy()) for tensor in request.inputs())
        if {each["name"] for each in self.config["input"] if not each["optional"]} - dict(arrays).keys():
            return pb_utils.InferenceResponse([], pb_utils.TritonError("a required input is missing"))
        shape = arrays[0][1].shape
        seed = zlib.crc32(repr([(name, array.ravel().tolist()) for name, array in arrays]).encode())
        if "tick" in self.options:  # parallel steps wake together, which widens the join race
            time.sleep(self.options["tick"] - time.time() % self.options["tick"])
        if "jitter" in self.options:  # instances take unequal times, which lets responses overtake
            time.sleep(self.options["jitter"] * (seed % 5))
        tensors = []
        for index, output in enumerate(self.config["output"]):
            values = (np.arange(np.prod(shape)) + seed + 7 * index + 1000 * number) % 100_003
            if output["data_type"] == "TYPE_STRING":
                values = np.array(
                    [b"\xff\x00" * (value % 3) + b"%d" % value for value in values], dtype=object
                )
            else:
                values = values.astype(pb_utils.triton_string_to_numpy(output["data_type"]))
            tensors.append(pb_utils.Tensor(output["name"], values.reshape(shape)))
        return pb_utils.InferenceResponse(tensors)

    def execute(self, requests):
        if not self.config.get("model_transaction_policy", {}).get("decoupled"):
            return [self.answer(request) for request in requests]
        for request in requests:
            sender = request.get_response_sender()
            for number in range(RESPONSES):
                sender.send(self.answer(request, number))
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
        return None
