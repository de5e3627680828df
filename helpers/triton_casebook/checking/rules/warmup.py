"""Warm-up samples, which Triton runs as requests while it loads a model."""

from collections.abc import Iterator
from typing import Any

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import CONFIG
from triton_casebook.configs.findings import likely_spelling, listed
from triton_casebook.configs.model import Declaration, ParsedModel
from triton_casebook.configs.source import FieldPath, is_placeholder
from triton_casebook.configs.tensors import dims_agree, type_name


@rule("invalid-warmup", "error", CONFIG)
def invalid_warmup(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A `model_warmup` sample is not a valid request, so the model does not load. It must give every required
    input, with its type, with fixed dims and no batch dimension, and with `zero_data`, `random_data` or
    `input_data_file`. Its `batch_size` cannot pass `max_batch_size`. Triton skips a sample with no
    `batch_size`, which is info.
    """
    for index, sample in enumerate(model.warmup_samples):
        at, name = ("model_warmup", index), f"Warm-up sample {index + 1}"
        if not model.knows(*at):
            continue
        if not sample.batch_size:
            yield Problem(
                at, f"{name} has no batch_size, so Triton skips it.", "Write batch_size: 1.", "info"
            )
            continue
        most = max(model.config.max_batch_size, 1)
        if sample.batch_size > most and model.batches is not None:
            message = f"{name} has a batch of {sample.batch_size}, but the model takes at most {most}."
            yield Problem((*at, "batch_size"), message, f"Write batch_size: {most}.")
        for key in sorted(sample.inputs):
            if fault := _input_fault(sample.inputs[key], model.declared("input").get(key)):
                yield Problem(at, f"{name} gives '{key}' {fault[0]}.", fault[1], tensors=(key,))
        if not any(map(is_placeholder, [*sample.inputs, *model.declared("input")])):
            yield from _missing_inputs(model, at, name, set(sample.inputs))


def _input_fault(given: Any, declared: Declaration | None) -> tuple[str, str] | None:
    dims = list(given.dims)
    if -1 in dims or (declared and min(dims, default=0) < 0):
        return "a variable dimension", "Give every dimension a size."
    if given.WhichOneof("input_data_type") is None:
        return "no data", "Add zero_data: true, random_data: true or an input_data_file."
    if declared and declared.data_type and given.data_type != declared.data_type:
        ours, theirs = type_name(given.data_type), type_name(declared.data_type)
        return f"as {ours}, but the input is {theirs}", f"Write data_type: {theirs}."
    if declared and declared.dims and not dims_agree(dims, declared.dims):
        fix = "Make the dims agree. Leave the batch dimension out."
        return f"the dims {dims}, but the input has {list(declared.dims)}", fix
    return None


def _missing_inputs(model: ParsedModel, at: FieldPath, name: str, given: set[str]) -> Iterator[Problem]:
    required = [
        tensor.name
        for index, tensor in enumerate(model.config.input)
        if not tensor.optional and model.knows("input", index)
    ]
    declared = model.declared("input").keys()
    missing = [key for key in dict.fromkeys(required) if key not in given]
    too_few = len(given & declared) < len(required)  # Triton only counts them
    if missing:
        others = sorted(given - declared)
        meant = likely_spelling(missing[0], others, 0) if others else None
        fix = (
            f"Add it. If '{meant}' was meant for it, rename that."
            if meant
            else "Add it to the sample's inputs."
        )
        message = f"{name} gives nothing to the required input {listed(missing)}."
        yield Problem(at, message, fix, "error" if too_few else "warning", tensors=tuple(missing))
    elif too_few:
        message = f"{name} cannot give enough inputs, because one is declared twice."
        yield Problem(at, message, "Declare each input once.")
