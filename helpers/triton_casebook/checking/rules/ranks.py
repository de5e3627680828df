"""Tensors that pass between steps with another number of dimensions than their reader takes."""

from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.backends import RUNNERS
from triton_casebook.configs.findings import counted
from triton_casebook.configs.model import MapEntry, ParsedModel
from triton_casebook.configs.python_model.readings import readings
from triton_casebook.configs.tensors import dims_agree

_KEEP_TO_THEIR_DIMS = {runner.backend for runner in RUNNERS}  # FIL, for one, drops a last dimension of 1


@rule("rank-between-steps", "warning", RUNNING, scope="flow")
def rank_between_steps(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A step gets a tensor with another number of dimensions than it takes, which Triton does not see at
    load. The request fails with "unexpected shape for input".

    - A step that batches feeds one that does not, and both have the same `dims`. Triton drops the batch
      dimension if it is 1, so a batch of one passes, and any larger one fails.
    - A Python step's code makes the tensor with other dimensions than its config says, most often without the
      batch dimension.
    """
    made = {entry.tensor: entry for entry in model.entries if entry.side == "output" and not entry.dropped}
    for entry in model.entries:
        source = made.get(entry.tensor) if entry.side == "input" and not entry.dropped else None
        if source is None:
            continue
        writer, reader = model.step_model(source.step), model.step_model(entry.step)
        if not (writer and reader and _is_settled(writer) and _is_settled(reader)):
            continue
        written, taken = writer.declared("output").get(source.key), reader.declared("input").get(entry.key)
        if not (written and written.dims and taken and taken.dims) or None in (
            writer.batches,
            reader.batches,
        ):
            continue
        start = (
            f"Step {model.flow.label(entry.step)} reads '{entry.tensor}' as {list(taken.full_shapes()[0])}"
        )
        if writer.batches == reader.batches:
            if made_so := _made_otherwise(writer, source.key, len(taken.full_shapes()[0])):
                message = (
                    f"{start}, but the code of '{writer.name}' makes it with {made_so}. The request fails."
                )
                fix = "Reshape it there. With max_batch_size above 0, it needs the batch dimension too."
                yield Problem(entry, message, fix)
        elif dims_agree(written.dims, taken.dims) and _may_write_a_batch(model, source):
            yield Problem(
                entry,
                f"{start}, but '{writer.name}' batches, and writes it as {[-1, *written.dims]}. A batch of 1 "
                "passes; a larger one fails with 'unexpected shape for input'.",
                f"Give '{reader.name}' a max_batch_size, or a leading -1 in its dims. It must then take a "
                "batch.",
            )


def _is_settled(step: ParsedModel) -> bool:
    """Auto-complete may turn batching on where it has tensors to add, even against max_batch_size: 0."""
    return not step.ambiguous and step.lists_every("input") and step.lists_every("output")


def _may_write_a_batch(model: ParsedModel, source: MapEntry) -> bool:
    """Whether a client can make this step's batch exceed 1. `unbatched-step` has the ensembles that batch."""
    step = model.step_model(source.step)
    if step is None or model.batches or step.config.max_batch_size < 2:
        return False
    rank = len(step.declared("output")[source.key].full_shapes()[0])
    if step.runner.backend not in _KEEP_TO_THEIR_DIMS or _made_otherwise(step, source.key, rank):
        return False
    for key, tensor in model.flow.steps[source.step].reads.items():
        given, taken = model.declared("input", True).get(tensor), step.declared("input").get(key)
        if given and given.dims and taken and taken.dims:
            return len(given.dims) == len(taken.dims) + 1 and given.dims[0] != 1
    return False


def _made_otherwise(writer: ParsedModel, output: str, rank: int) -> str:
    """With how many dimensions, and where, if the code makes this output with others than ``rank``."""
    is_named = writer.code and output.encode() in writer.code.data
    if not is_named or any(each.HasField("reshape") for each in writer.config.output):
        return ""
    for reading in readings(writer):
        for event in reading.trace.outputs:
            made = event.value.items[0].rank
            if event.value.of == output and made is not None and made != rank:
                return f"{counted(made, 'dimension')} ({reading.at(event)})"
    return ""
