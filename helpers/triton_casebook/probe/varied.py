"""Distinct inputs for a model that we know only by its config.

An integer may be an index, a mask or a length, and one out of range can break a model on a GPU. So they are
zeros and ones, and a few that stand alone are one, unless their name says more.
"""

import math
import re
from dataclasses import dataclass

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInput

from triton_casebook.answers.workload import MOST_INPUTS
from triton_casebook.probe.input_file import Inputs, dtype_of

# In pairs, since only inputs of one shape can share a batch.
_LENGTHS = (3, 3, 12, 12, 6, 6, 2, 2, 9, 9, 16, 16)
_WORD_COUNTS = (3, 9, 5, 12, 2, 7, 4, 10)
_MOST_VALUES, _MOST_BYTES = 2**18, 2**26  # of one input that can be shorter; of all of them
_MOST_OPTIONAL, _LATE = 4, 6
_MASK = re.compile("mask", re.IGNORECASE)
_LENGTH = re.compile(r"len(gth)?s?(_|$)|max_?\w*tokens", re.IGNORECASE)
_INDEX = re.compile(r"(^|_)(ids?|idx|index)$", re.IGNORECASE)
_AMOUNT = re.compile(
    "(^|_)[nk]($|_)|size|shape|dim|count|num|max|min|top|step|width|height|beam|rate|frame", re.IGNORECASE
)
_WORDS = """
apple beach chair dance eagle field glass house ivory jelly knife lemon music night ocean piano queen river
stone tiger uncle voice water youth zebra bread cloud dream earth flame grape heart image juice koala light
money nurse olive plant quiet radio sugar table under video wheel young brown clean early fresh great happy
large never often proud quick round small thick white
"""


@dataclass(frozen=True)
class _Style:
    is_plain: bool = False
    """Nearest to the ones that the model has taken: numerals for strings, and a length of one."""
    has_zeros: bool = False
    """Whether the last few may have 0 for a single integer that is no amount, such as a flag."""
    widened: str = ""
    """The input whose integers go up to 9, or whose floats go from -4 to 4."""


def made_up(config: ModelConfig, is_on_cpu: bool, has_one_length: bool = False) -> list[list[Inputs]]:
    """Lists of inputs without a batch dimension. A later one is for a model that the earlier do not suit."""
    styles = [_Style(has_zeros=is_on_cpu), _Style(is_plain=True)]
    required = [each for each in config.input if not each.optional] or list(config.input)
    integers = [each for each in required if dtype_of(each).kind in "iu" and not _is_fixed(each)]
    floats = [each for each in required if dtype_of(each).kind == "f" and not _is_fixed(each)]
    # A single float beside other inputs is likely to be a setting, such as a temperature.
    if floats := [each for each in floats if _size(each, 2) > 1 or len(required) == 1]:
        styles.append(_Style(widened=max(floats, key=lambda each: _size(each, 16)).name))
    if is_on_cpu and integers and all(dtype_of(each).kind in "biu" for each in required):
        styles.append(_Style(widened=max(integers, key=lambda each: _size(each, 16)).name))
    largest = sum(_size(each, 2) * dtype_of(each).itemsize for each in required)
    count = max(2, min(MOST_INPUTS, _MOST_BYTES // max(1, largest)))
    return [[_inputs(config, style, number, has_one_length) for number in range(count)] for style in styles]


def _is_fixed(tensor: ModelInput) -> bool:
    return bool(tensor.is_shape_tensor or _MASK.search(tensor.name))


def _size(tensor: ModelInput, length: int) -> int:
    return math.prod(size if size >= 0 else length for size in tensor.dims)


def _inputs(config: ModelConfig, style: _Style, number: int, has_one_length: bool) -> Inputs:
    optional = [each for each in config.input if each.optional]
    # Last, since the model may refuse them. Of many, some are likely to be settings that must not be made up.
    is_late = number >= MOST_INPUTS - _LATE
    has_optional = is_late and len(optional) <= _MOST_OPTIONAL
    tensors = [each for each in config.input if has_optional or not each.optional] or optional[
        :_MOST_OPTIONAL
    ]
    length = 1 if style.is_plain else _LENGTHS[0 if has_one_length else number % len(_LENGTHS)]
    while length > 2 and max((_size(each, length) for each in tensors), default=0) > _MOST_VALUES:
        length //= 2
    random = np.random.default_rng(number)
    sequences = [each for each in tensors if _size(each, 2) > 1 and dtype_of(each).kind != "O"]
    shortest = min((size for each in sequences for size in each.dims if size > 1), default=8)
    filled = length if any(-1 in each.dims for each in sequences) else min(shortest, 2 + number % 7)
    has_other_kinds = any(dtype_of(each).kind in "fO" for each in tensors)

    inputs = {}
    for tensor in tensors:
        dtype, shape = dtype_of(tensor), [size if size >= 0 else length for size in tensor.dims]
        size = math.prod(shape)
        values = np.ones(size)
        if dtype.kind == "O":
            values = np.array([_text(random, style, number + place) for place in range(size)], object)
        elif _is_fixed(tensor):
            pass
        elif dtype.kind == "f" and tensor.name == style.widened:
            values = random.uniform(-2, 2, size) + random.uniform(-2, 2)
        elif dtype.kind not in "biu":
            values = random.uniform(0.05, 1, size) * random.uniform(0.2, 1)
        elif tensor.name == style.widened:
            values = random.integers(1, 3 + number // 3, size) if size > 1 else values + number % 9
        elif dtype.kind != "b" and _size(tensor, 2) == 1 and _LENGTH.search(tensor.name):
            values *= filled
        elif number and _size(tensor, 2) == 1 and _INDEX.search(tensor.name):
            values = random.integers(0, 2, 1)
        elif number and size > 1 and (_size(tensor, 16) > 4 or not has_other_kinds):
            values[1:] = random.random(size - 1) < random.uniform(0.2, 0.8)
        elif style.has_zeros and is_late and _size(tensor, 2) == 1 and not _AMOUNT.search(tensor.name):
            values *= number % 3 == 0
        inputs[tensor.name] = values.astype(dtype).reshape(shape)
    return inputs


def _text(random: np.random.Generator, style: _Style, number: int) -> bytes:
    if style.is_plain:
        return b"%d" % (1 + number % MOST_INPUTS)
    words = _WORDS.split()
    rest = random.choice(words, _WORD_COUNTS[number % len(_WORD_COUNTS)] - 1, replace=False)
    return " ".join([words[number * 5 % len(words)], *rest]).encode()
