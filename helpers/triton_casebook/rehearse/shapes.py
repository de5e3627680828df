"""Concrete shapes: a size for every variable dimension, such that whatever reads the tensor accepts it."""

from collections.abc import Iterator, Sequence
from typing import Any

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.tensors import numpy_type
from triton_casebook.rehearse.tensors import Configs, declared, mapped

_DEEPEST = 32  # an ensemble may contain itself


def dtype_name(tensor: Any) -> str:
    """The numpy name: ``float32``, or ``object`` for strings."""
    return str((numpy_type(tensor.data_type) or float).__name__.rstrip("_"))


def request_dims(configs: Configs, model: str, tensor: Any) -> list[int]:
    """What a client sends for one input, without the batch dimension."""
    return [abs(size) for size in _accepted(configs, configs[model], tensor, 0)]


def response_dims(configs: Configs, model: str, tensor: Any) -> list[int]:
    """What a stand-in writes for one output. -1 remains where its uses need different sizes."""
    sizes = list(tensor.dims)
    demands = list(_demands_on_output(configs, model, tensor.name, 0))
    for axis in range(-len(sizes), 0):
        if sizes[axis] < 0:
            wanted = {dims[axis] for dims in demands if len(dims) >= -axis and dims[axis] > 0}
            sizes[axis] = -1 if len(wanted) > 1 else max(wanted, default=1)
    return _carry(sizes, tensor.dims, tensor.reshape.shape) if tensor.HasField("reshape") else sizes


def _inside(tensor: Any) -> Sequence[int]:
    return tensor.reshape.shape if tensor.HasField("reshape") else tensor.dims


def _carry(sizes: Sequence[int], before: Sequence[int], after: Sequence[int]) -> list[int]:
    """Take ``sizes`` across a reshape, which keeps the variable dimensions in their order."""
    variable = iter([size for size, written in zip(sizes, before, strict=True) if written < 0])
    return [size if size > 0 else next(variable, -1) for size in after]


def _narrowed(dims: Sequence[int], demands: Iterator[list[int]]) -> list[int]:
    """Shapes are compared from the right, since only a batch dimension can make their ranks differ."""
    sizes = list(dims)
    for demand in demands:
        for axis in range(-min(len(sizes), len(demand)), 0):
            if sizes[axis] < 0:
                sizes[axis] = demand[axis]
    return sizes


def _accepted(configs: Configs, config: ModelConfig, tensor: Any, depth: int) -> list[int]:
    """An input's dims, narrowed by the steps that read it."""
    sizes = _narrowed(_inside(tensor), _demands_on_wire(configs, config, tensor.name, depth + 1))
    return _carry(sizes, _inside(tensor), tensor.dims)


def _demands_on_wire(configs: Configs, ensemble: ModelConfig, wire: str, depth: int) -> Iterator[list[int]]:
    for model, side, key, name in mapped(ensemble) if depth < _DEEPEST else ():
        is_reader = side == "input" and name == wire and model in configs
        if is_reader and (tensor := declared(configs[model], "input", key)):
            yield _accepted(configs, configs[model], tensor, depth)


def _demands_on_output(configs: Configs, model: str, output: str, depth: int) -> Iterator[list[int]]:
    for name, ensemble in configs.items() if depth < _DEEPEST else ():
        for step in ensemble.ensemble_scheduling.step:
            if step.model_name == model and output in step.output_map:
                wire = step.output_map[output]
                yield from _demands_on_wire(configs, ensemble, wire, depth)
                if exposed := declared(ensemble, "output", wire):
                    sizes = _narrowed(exposed.dims, _demands_on_output(configs, name, wire, depth + 1))
                    yield _carry(sizes, exposed.dims, _inside(exposed))
