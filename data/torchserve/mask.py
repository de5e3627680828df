"""A TorchServe handler that returns a mask of as many one-byte pixels as the request's ``pixels`` asks for.

It stands for any model with a large prediction: only the size matters to the limits.
"""

import os
from pathlib import Path

import torch

MOST_PIXELS = 64_000_000


def handle(requests, context):
    if requests is None:  # TorchServe calls once with no request when it loads the model
        # PyTorch's OpenMP registers itself in a file, which would stay if this worker were killed.
        mask(1)
        Path(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}").unlink(missing_ok=True)
        return None
    return [mask(int(request["pixels"])) for request in requests]


def mask(pixels):
    if not 0 < pixels <= MOST_PIXELS:
        raise ValueError(f"pixels must be from 1 to {MOST_PIXELS}")
    classes = torch.arange(256).to(torch.uint8)
    return classes.repeat(pixels // 256 + 1)[:pixels].numpy().tobytes()
