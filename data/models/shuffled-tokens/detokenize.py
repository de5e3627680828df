"""Turns one token into text. A sleep stands in for work that takes longer for some tokens than for others."""

import time

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device

SECONDS_A_LETTER = 0.001


class TritonPythonModel:
    def initialize(self, args):
        self.device = Device(args)
        self.instance = args["model_instance_name"]

    def execute(self, requests):
        return [self.detokenize(request) for request in requests]

    def detokenize(self, request):
        (letters,) = self.device.numpy(pb_utils.get_input_tensor_by_name(request, "TOKEN"))
        time.sleep(SECONDS_A_LETTER * len(letters))
        position = self.device.affine("NUMBER", pb_utils.get_input_tensor_by_name(request, "POSITION"))
        word = "".join(map(chr, letters))
        return pb_utils.InferenceResponse([text("TEXT", word), position, text("INSTANCE", self.instance)])


def text(name, value):
    return pb_utils.Tensor(name, np.array([[value.encode()]], object))
