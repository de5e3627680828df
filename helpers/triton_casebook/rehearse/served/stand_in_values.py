"""What a stand-in answers. The client works out the same numbers, and so knows every right answer.

A tensor is filled with one whole number. An output's number is a hash of the model, its version, the output's
name, every input's name and number, the response's number and the request's place in its sequence.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

# How many whole numbers, from 0, a type holds exactly.
_CAPACITY = {"bool": 2, "int8": 2**7, "uint8": 2**8, "int16": 2**15, "uint16": 2**16, "float16": 2**11}
_CAPACITY_OF_THE_REST = 2**24


def number_for(dtype: str, *parts: Any) -> int:
    digest = hashlib.sha256(ascii(parts).encode()).digest()
    return int.from_bytes(digest[:8], "big") % _CAPACITY.get(dtype, _CAPACITY_OF_THE_REST)


def output_number(
    model: str, version: int, output: str, dtype: str, inputs: dict[str, int], response: int, position: int
) -> int:
    return number_for(dtype, model, version, output, sorted(inputs.items()), response, position)


def responses_of(spec: dict[str, Any], send: Sequence[int]) -> int:
    """``send`` is empty, or a length and the stand-ins whose streams have it. The others send one."""
    if not (send and spec["decoupled"]):
        return int(spec["responses"])
    return send[0] if spec["number"] in send[1:] else 1


def filled(shape: list[int], dtype: str, number: int) -> np.ndarray:
    return np.full(shape, str(number).encode() if dtype == "object" else number, dtype)


def number_in(tensor: np.ndarray) -> int:
    """-1 for a tensor that no stand-in filled, such as the padding of a sequence batch."""
    try:
        return int(tensor.flat[0])
    except (IndexError, ValueError, OverflowError):
        return -1
