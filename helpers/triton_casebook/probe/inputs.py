"""Inputs for a model that we know only by its config: generated, or from a ``perf_analyzer`` JSON file."""

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.probe.input_file import InputData, Inputs, dtype_of, read_inputs


def samples(config: ModelConfig, input_data: InputData | None = None) -> list[Inputs]:
    """One set of inputs for each request to send in rotation, with a batch of one where the model batches."""
    return as_rows(config, read_inputs(config, input_data) if input_data else [_generated(config)])


def as_rows(config: ModelConfig, found: list[Inputs]) -> list[Inputs]:
    if not config.max_batch_size:
        return found
    unbatched = {tensor.name for tensor in config.input if tensor.is_shape_tensor}
    return [
        {name: values if name in unbatched else values[np.newaxis] for name, values in each.items()}
        for each in found
    ]


def _generated(config: ModelConfig) -> Inputs:
    """Ones, and a length of one for each variable dimension. Optional inputs are left out."""
    inputs = {}
    for tensor in config.input:
        if not tensor.optional:
            shape = [size if size >= 0 else 1 for size in tensor.dims]
            dtype = dtype_of(tensor)
            inputs[tensor.name] = np.full(shape, b"1" if dtype.kind == "O" else 1, dtype)
    return inputs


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
        per_step = sum(_tensor_bytes(sample[name]) / sample[name].shape[axis] for name, axis in axes.items())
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
        item_bytes = max(1, total_bytes(sample))
        batch = min(max(1, n_bytes // item_bytes), config.max_batch_size)
        return {name: values.repeat(batch, 0) for name, values in sample.items()}
    return None


def largest_input(config: ModelConfig, sample: Inputs) -> int | None:
    """The bytes of a full batch. ``None`` if a variable size or an optional input leaves it open."""
    is_open = any(-1 in each.dims or each.optional or dtype_of(each).kind == "O" for each in config.input)
    return None if is_open else total_bytes(sample) * max(1, config.max_batch_size)


def total_bytes(sample: Inputs) -> int:
    return sum(map(_tensor_bytes, sample.values()))


def _tensor_bytes(values: np.ndarray) -> int:
    return sum(4 + len(item) for item in values.flat) if values.dtype.kind == "O" else values.nbytes
