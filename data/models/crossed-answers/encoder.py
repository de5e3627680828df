"""A toy sentence encoder: a fixed random vector for each word. Id 0 is the padding."""

import zlib

import numpy as np
import triton_python_backend_utils as pb_utils

TABLE = np.random.RandomState(0).normal(size=(4096, 16)).astype(np.float32)


def tokenise(text):
    return [1 + zlib.crc32(word) % (len(TABLE) - 1) for word in text.split()] or [1]


def padded(rows):
    longest = max(map(len, rows))
    return np.array([row + [0] * (longest - len(row)) for row in rows])


def encode(rows):
    """The mean of each row's word vectors."""
    ids = padded(rows)
    mask = (ids > 0)[..., None].astype(np.float32)
    return (TABLE[ids] * mask).sum(axis=1) / mask.sum(axis=1)


def texts_of(request):
    return list(pb_utils.get_input_tensor_by_name(request, "TEXT").as_numpy().flat)


def respond(requests, vectors):
    """Give each request as many rows as it had, in order."""
    ends = np.cumsum([len(texts_of(request)) for request in requests])
    parts = np.split(np.asarray(vectors, np.float32), ends[:-1])
    return [pb_utils.InferenceResponse([pb_utils.Tensor("VECTOR", part.copy())]) for part in parts]
