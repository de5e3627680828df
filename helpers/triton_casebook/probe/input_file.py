"""Read ``perf_analyzer``'s ``--input-data`` JSON into the tensors that it would send."""

import base64
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInput

from triton_casebook.configs.tensors import numpy_type, protocol_type
from triton_casebook.errors import CasebookError

Inputs = dict[str, np.ndarray]
InputData = str | Path | Mapping[str, Any]
"""The file, or what it would hold."""
_MOST_SAMPLES, _LARGEST_FILE = 1000, 256 * 2**20
_FORM = 'It should look like {"data": [{"INPUT": {"content": [1, 2], "shape": [2]}}]}.'


def dtype_of(tensor: ModelInput) -> np.dtype:
    if (kind := numpy_type(tensor.data_type)) is None:
        name = protocol_type(tensor.data_type)
        raise CasebookError(f"The input {tensor.name!r} has the type {name}, for which no data can be made.")
    return np.dtype(kind)


def read_inputs(config: ModelConfig, source: InputData) -> list[Inputs]:
    """The first thousand entries, without a batch dimension."""
    name = "input_data" if isinstance(source, Mapping) else str(source)
    try:
        streams = (source if isinstance(source, Mapping) else json.loads(_content(source)))["data"]
        entries = [entry for each in streams for entry in (each if isinstance(each, list) else [each])]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = 'it has no "data"' if isinstance(error, KeyError) else error
        raise CasebookError(f"{name} is not a perf_analyzer input file ({cause}). {_FORM}") from None
    if not entries or not all(isinstance(entry, dict) for entry in entries):
        raise CasebookError(f"{name} holds no inputs. {_FORM}")
    return [_entry(config, each, f"{name}, entry {n}") for n, each in enumerate(entries[:_MOST_SAMPLES], 1)]


def _content(path: str | Path) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise CasebookError(
            f"Cannot read the input file {path}: {error.strerror}. Give a JSON file."
        ) from None
    if len(content) > _LARGEST_FILE:
        raise CasebookError(f"{path} is larger than {_LARGEST_FILE >> 20} MiB. Keep its first entries.")
    return content


def _entry(config: ModelConfig, entry: dict[str, Any], place: str) -> Inputs:
    tensors = {tensor.name: tensor for tensor in config.input}
    required = {name for name, tensor in tensors.items() if not tensor.optional}
    names = [name for name in entry if name != "model" or name in tensors]  # perf_analyzer allows that key
    if not required <= set(names) <= set(tensors):
        raise CasebookError(f"{place} has {sorted(names)}, but the model's inputs are {sorted(tensors)}.")
    inputs = {}
    for name in names:
        try:
            inputs[name] = _tensor(tensors[name], entry[name])
        except (ValueError, TypeError, OverflowError) as error:
            raise CasebookError(
                f"{place}: {name!r} does not fit its type and dims {list(tensors[name].dims)} ({error}). "
                'Correct its "content", or give a "shape" without the batch dimension.'
            ) from None
    return inputs


def _tensor(tensor: ModelInput, given: Any) -> np.ndarray:
    shape, content = list(tensor.dims), given
    if isinstance(given, dict):
        shape = given.get("shape", shape)
        content = given if "b64" in given else given.get("content")
    if not isinstance(shape, list) or any(type(size) is not int for size in shape):
        raise ValueError('its "shape" is not a list of integers')
    if content is None:
        raise ValueError('it has neither "content" nor "b64"')
    dtype = dtype_of(tensor)
    if isinstance(content, dict):
        values = _deserialised(_decoded(content), dtype, shape)
    else:
        values = _listed(np.ravel(np.array(content, object)).tolist(), dtype)
    values = values.reshape(shape)
    pairs = zip(tensor.dims, values.shape, strict=False)
    if values.ndim != len(tensor.dims) or any(wanted not in (-1, size) for wanted, size in pairs):
        raise ValueError(f"its shape is {list(values.shape)}")
    return values


def _deserialised(raw: bytes, dtype: np.dtype, shape: list[int]) -> np.ndarray:
    """``b64`` holds a whole tensor as it travels, in which each string follows its length."""
    if dtype.kind != "O":
        return np.frombuffer(raw, dtype)
    strings, start = [], 0
    while start + 4 <= len(raw):
        end = start + 4 + int.from_bytes(raw[start : start + 4], "little")
        strings.append(raw[start + 4 : end])
        start = end
    if start == len(raw):
        return np.array(strings, object)
    if abs(math.prod(shape)) == 1:  # such as an image file, encoded as it is
        return np.array([raw], object)
    raise ValueError("in b64, each string must follow its length as 4 little-endian bytes")


def _listed(items: list[Any], dtype: np.dtype) -> np.ndarray:
    if dtype.kind == "O":
        return np.array(
            [each.encode() if isinstance(each, str) else _decoded(each) for each in items], object
        )
    if items and isinstance(items[0], dict):
        return np.frombuffer(b"".join(map(_decoded, items)), dtype)
    for item in items:
        if not _fits(item, dtype):
            raise ValueError(f"{json.dumps(item)[:40]} does not fit in {dtype.name}")
    return np.array(items, dtype)


def _fits(item: Any, dtype: np.dtype) -> bool:
    if dtype.kind == "b":
        return item in (True, False)
    if isinstance(item, bool) or not isinstance(item, int | float):
        return False
    if dtype.kind in "iu":
        return item % 1 == 0 and np.iinfo(dtype).min <= item <= np.iinfo(dtype).max
    with np.errstate(over="ignore"):  # 70000 would travel as FP16's infinity
        return math.isinf(item) or not np.isinf(np.array(float(item)).astype(dtype))


def _decoded(item: Any) -> bytes:
    if not (isinstance(item, dict) and isinstance(item.get("b64"), str)):
        raise ValueError('a value is neither a string nor {"b64": ...}')
    return base64.b64decode("".join(item["b64"].split()), validate=True)
