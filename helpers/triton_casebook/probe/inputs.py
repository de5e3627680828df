"""Inputs for a model that we know only by its config: generated, or from a ``perf_analyzer`` JSON file."""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc.model_config_pb2 import DataType, ModelConfig, ModelInput
from tritonclient.utils import triton_to_np_dtype

from triton_casebook.errors import CasebookError

Inputs = dict[str, np.ndarray]
_MOST_SAMPLES = 1000


def samples(config: ModelConfig, input_data: str | Path | None = None) -> list[Inputs]:
    """One set of inputs for each request to send in rotation, with a batch of one where the model batches."""
    found = _read(config, Path(input_data)) if input_data else [_generated(config)]
    if config.max_batch_size:
        return [{name: values[np.newaxis] for name, values in each.items()} for each in found]
    return found


def _dtype(tensor: ModelInput) -> np.dtype:
    name = DataType.Name(tensor.data_type).removeprefix("TYPE_").replace("STRING", "BYTES")
    if (kind := triton_to_np_dtype(name)) is None:
        raise CasebookError(f"The input {tensor.name!r} has the type {name}, for which no data can be made.")
    return np.dtype(kind)


def _generated(config: ModelConfig) -> Inputs:
    """Ones, and a length of one for each variable dimension. Optional inputs are left out."""
    inputs = {}
    for tensor in config.input:
        if not tensor.optional:
            shape, dtype = [size if size >= 0 else 1 for size in tensor.dims], _dtype(tensor)
            inputs[tensor.name] = np.full(shape, b"1" if dtype.kind == "O" else 1, dtype)
    return inputs


def _read(config: ModelConfig, path: Path) -> list[Inputs]:
    form = 'It should look like {"data": [{"INPUT": {"content": [1, 2], "shape": [2]}}]}.'
    try:
        steps = json.loads(path.read_bytes())["data"]
        flat = [step for each in steps for step in (each if isinstance(each, list) else [each])]
    except OSError as error:
        raise CasebookError(f"Cannot read the input file {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise CasebookError(f"{path} is not a perf_analyzer input file ({error}). {form}") from None
    if not flat or not all(isinstance(step, dict) for step in flat):
        raise CasebookError(f"{path} holds no inputs. {form}")
    return [_step(config, step, f"{path}, entry {n}") for n, step in enumerate(flat[:_MOST_SAMPLES], 1)]


def _step(config: ModelConfig, step: dict[str, Any], place: str) -> Inputs:
    tensors = {tensor.name: tensor for tensor in config.input}
    required = {name for name, tensor in tensors.items() if not tensor.optional}
    if not required <= set(step) <= set(tensors):
        raise CasebookError(f"{place} has {sorted(step)}, but the model's inputs are {sorted(tensors)}.")
    inputs = {}
    for name, given in step.items():
        try:
            inputs[name] = _tensor(tensors[name], given)
        except (ValueError, TypeError, OverflowError) as error:
            raise CasebookError(
                f"{place}: {name!r} does not fit its type and dims {list(tensors[name].dims)} ({error}). "
                'Correct its "content", or give a "shape".'
            ) from None
    return inputs


def _tensor(tensor: ModelInput, given: Any) -> np.ndarray:
    dtype = _dtype(tensor)
    shape = given.get("shape", tensor.dims) if isinstance(given, dict) else tensor.dims
    content = given.get("content", given) if isinstance(given, dict) else given
    items = np.ravel(np.array(content, object))
    if dtype.kind == "O":
        values = np.array([_bytes(item) for item in items], object)
    elif len(items) and isinstance(items[0], dict):
        values = np.frombuffer(b"".join(map(_bytes, items)), dtype)
    else:
        values = np.array(items.tolist(), dtype)
        if None in items.tolist() or (dtype.kind in "iu" and (values != items).any()):
            raise ValueError(f"a value is not {dtype.name}")
    return values.reshape(list(shape))


def _bytes(item: Any) -> bytes:
    if isinstance(item, dict) and set(item) == {"b64"}:
        return base64.b64decode(item["b64"], validate=True)
    if not isinstance(item, str):
        raise ValueError('a value is neither a string nor {"b64": ...}')
    return item.encode()


def grown(config: ModelConfig, sample: Inputs, n_bytes: int) -> Inputs | None:
    """``sample`` enlarged to about ``n_bytes``: along a variable dimension, else a string, else the batch.

    ``None`` if the model takes one size only. Inputs that vary along with the first grow with it.
    """
    batched = int(config.max_batch_size > 0)
    axes = {
        t.name: list(t.dims).index(-1) + batched for t in config.input if -1 in t.dims and t.name in sample
    }
    axes = {name: axis for name, axis in axes.items() if sample[name].size}
    if axes:
        per_step = sum(_weight(sample[name]) / sample[name].shape[axis] for name, axis in axes.items())
        steps = np.arange(max(1, int(n_bytes / per_step)))
        return sample | {
            name: sample[name].take(steps % sample[name].shape[axis], axis) for name, axis in axes.items()
        }
    for name, values in sample.items():
        if values.dtype.kind == "O" and values.size:
            longer = values.copy()
            longer.flat[0] = values.flat[0].ljust(n_bytes)
            return sample | {name: longer}
    if config.max_batch_size > 1:
        batch = min(max(1, n_bytes // max(1, sum(map(_weight, sample.values())))), config.max_batch_size)
        return {name: values.repeat(batch, 0) for name, values in sample.items()}
    return None


def _weight(values: np.ndarray) -> int:
    return sum(4 + len(item) for item in values.flat) if values.dtype.kind == "O" else values.nbytes
