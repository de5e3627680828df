"""The reported model: a base64 JPEG in, an FP32 image tensor from -1 to 1 out.

With a ``hop_limit`` parameter, each batch goes through the reconstructed gRPC hop in old_hop.py.
"""

import base64
import io
import json

import numpy as np
import triton_python_backend_utils as pb_utils
from casebook_device import Device
from PIL import Image


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        config = json.loads(args["model_config"])
        self.shape = [int(dim) for dim in config["output"][0]["dims"]]
        self.device = Device(args)
        self.hop = None
        if "hop_limit" in config["parameters"]:
            from old_hop import Hop

            limit = config["parameters"]["hop_limit"]["string_value"]
            self.hop = Hop(lambda images: self.device.numpy(self.to_tensor(images)), limit)

    def execute(self, requests: list) -> list:
        batch = [pb_utils.get_input_tensor_by_name(request, "input").as_numpy() for request in requests]
        return self.hop.execute(batch) if self.hop else [self.respond(images) for images in batch]

    def respond(self, images: np.ndarray) -> object:
        try:
            return pb_utils.InferenceResponse([self.to_tensor(images)])
        except ValueError as error:
            return pb_utils.InferenceResponse([], pb_utils.TritonError(str(error)))

    def to_tensor(self, images: np.ndarray) -> object:
        pixels = np.stack([self.decode(image) for image in images.flat])
        return self.device.affine("output", np.ascontiguousarray(pixels, np.float32), 2 / 255, -1)

    def decode(self, text: bytes) -> np.ndarray:
        _, height, width = self.shape
        try:
            image = Image.open(io.BytesIO(base64.b64decode(text)), formats=["JPEG"]).convert("RGB")
        except (OSError, ValueError, Image.DecompressionBombError):
            raise ValueError("the input is not a base64 JPEG") from None
        return np.asarray(image.resize((width, height), Image.BILINEAR)).transpose(2, 0, 1)

    def finalize(self) -> None:
        if self.hop:
            self.hop.close()
