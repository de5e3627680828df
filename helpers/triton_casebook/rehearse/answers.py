"""Requests for stand-ins, and the responses that each must get."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.configs.findings import joined
from triton_casebook.configs.flow import Flow
from triton_casebook.load import infer_request
from triton_casebook.rehearse.served.stand_in_values import (
    filled,
    number_for,
    number_in,
    output_number,
    responses_of,
)
from triton_casebook.rehearse.shapes import dtype_name, request_dims
from triton_casebook.rehearse.stand_ins import StandIns

Numbers = dict[str, int]
"""One request or response: the number that fills each tensor."""


@dataclass(frozen=True)
class Question:
    """One kind of request. No ``outputs`` means all of them."""

    outputs: tuple[str, ...] = ()
    omitted: tuple[str, ...] = ()
    batch: int = 1
    send: tuple[int, ...] = ()
    """For other than the usual streams: a length, and the stand-ins that send so many. The rest send one."""

    def __str__(self) -> str:
        parts = [f"only {', '.join(self.outputs)}"] if self.outputs else []
        parts += [f"without {joined(list(self.omitted), 4)}"] if self.omitted else []
        parts += [f"a batch of {self.batch}"] if self.batch > 1 else []
        parts += [f"a stream of {self.send[0]:,}"] if self.send else []
        return "; ".join(parts) or "all outputs"


def input_shapes(stand_ins: StandIns, question: Question) -> dict[str, tuple[str, list[int]]]:
    """The numpy type and the shape of each input to send."""
    shapes = {}
    for tensor in (each for each in stand_ins.top.input if each.name not in question.omitted):
        dims = request_dims(stand_ins.configs, stand_ins.name, tensor)
        if stand_ins.top.max_batch_size:
            dims = [question.batch, *dims]
        elif question.batch > 1 and tensor.dims[0] == -1:  # its steps take that for the batch
            dims = [question.batch, *dims[1:]]
        shapes[tensor.name] = (dtype_name(tensor), dims)
    return shapes


def largest_tensor_bytes(stand_ins: StandIns) -> int:
    tensors = [*input_shapes(stand_ins, Question()).values()]
    tensors += [output for spec in stand_ins.specs.values() for output in spec["outputs"].values()]
    return max((abs(math.prod(shape)) * np.dtype(dtype).itemsize for dtype, shape in tensors), default=0)


def build(
    stand_ins: StandIns, model: str, question: Question, seed: int, position: int = 0, length: int = 1
) -> tuple[ModelInferRequest, list[Numbers]]:
    """A request to ``model``, unlike that of any other ``seed``, and its right responses in their order.

    Where steps have sequences, it is at ``position`` in a sequence of ``length`` requests.
    """
    shapes = input_shapes(stand_ins, question)
    numbers = {name: number_for(dtype, name, seed, position) for name, (dtype, _) in shapes.items()}
    inputs = {name: filled(shape, dtype, numbers[name]) for name, (dtype, shape) in shapes.items()}
    request = infer_request(model, inputs, question.outputs)
    if stand_ins.has_sequences:
        request.parameters["sequence_id"].int64_param = seed + 1
        request.parameters["sequence_start"].bool_param = position == 0
        request.parameters["sequence_end"].bool_param = position == length - 1
    responses = _responses(stand_ins, stand_ins.name, -1, numbers, position, question.send)
    return request, [{name: each[name] for name in question.outputs or each} for each in responses]


def _responses(
    stand_ins: StandIns, name: str, version: int, inputs: Numbers, position: int, send: tuple[int, ...]
) -> list[Numbers]:
    if name not in stand_ins.specs:
        return _through_ensemble(stand_ins, stand_ins.configs[name], inputs, position, send)
    spec = stand_ins.specs[name]
    version = version if version > 0 else stand_ins.latest(name)
    position = position if spec["counts_positions"] else 0
    return [
        {
            output: output_number(name, version, output, dtype, inputs, count, position)
            for output, (dtype, _) in spec["outputs"].items()
        }
        for count in range(responses_of(spec, send))
    ]


def _through_ensemble(
    stand_ins: StandIns, config: ModelConfig, inputs: Numbers, position: int, send: tuple[int, ...]
) -> list[Numbers]:
    """Each tensor is a list with a number for each response. Tensors that meet come from one stream."""
    flow = Flow.of(config)
    streams = {name: [number] for name, number in inputs.items()}
    for index in flow.order:
        step, version = flow.steps[index], config.ensemble_scheduling.step[index].model_version
        reads = {key: streams[tensor] for key, tensor in step.reads.items() if tensor in streams}
        responses = [
            response
            for request in _side_by_side(reads) or [{}]
            for response in _responses(stand_ins, step.model, version, request, position, send)
        ]
        streams |= {tensor: [each[key] for each in responses] for key, tensor in step.writes.items()}
    return _side_by_side({name: streams[name] for name in flow.outputs})


def _side_by_side(streams: dict[str, list[int]]) -> list[Numbers]:
    return [dict(zip(streams, row, strict=True)) for row in zip(*streams.values(), strict=False)]


def numbers_in(outputs: dict[str, Any]) -> Numbers:
    """-1 for a tensor that is not filled with one number."""
    return {
        name: number_in(tensor) if tensor.size and (tensor == tensor.flat[0]).all() else -1
        for name, tensor in outputs.items()
    }
