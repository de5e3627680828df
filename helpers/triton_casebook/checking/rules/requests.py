"""Ensembles that load and then fail: under load, for a request that leaves an input out, or for a batch."""

from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.joins import races
from triton_casebook.checking.problem import Problem, Repair
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.findings import joined, listed
from triton_casebook.configs.model import STEPS, ParsedModel
from triton_casebook.versions import KNOWN_FAULTS, advice


def _rewire(model: ParsedModel, context: Context, repair: Repair) -> None:
    repair.rewire(model)


@rule("join-race", "warning", RUNNING, cure=_rewire, scope="flow")
def join_race(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """Before Triton 2.36, some requests fail with "unexpected deadlock". Two branches finish together, and
    each starts the step that joins them. This needs **every** input of the join to outlive its first start:
    each is an ensemble output, or is read by a step that has not started yet. Two steps on one instance of
    one model cannot finish together, and are not reported. Upgrade, or run `fix`. See notebook 02.
    """
    flow, fault = model.flow, KNOWN_FAULTS["join-race"]
    for join, racers in races(model) if context.may_have("join-race") else ():
        tensors = tuple(dict.fromkeys(flow.steps[join].reads.values()))
        holder = "are also outputs" if set(tensors) <= set(flow.outputs) else "are still wanted elsewhere"
        yield Problem(
            (*STEPS, join),
            f"On Triton {fault.span.words(context.triton)}, step {flow.label(join)} is scheduled twice "
            f"when steps {joined([flow.label(racer) for racer in racers])} finish together, because its "
            f"inputs {listed(tensors)} {holder}. The second run uses them up, and some requests fail with "
            "'unexpected deadlock'.",
            advice("join-race", context.triton),
            versions=fault.affected,
            tensors=tensors,
            steps=(join, *racers),
        )


@rule("optional-feeds-required", "warning", RUNNING, scope="wiring")
def optional_feeds_required(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """An optional input of the ensemble goes to a required input of a step. A request without it fails with
    "expected 2 inputs but got 1". Triton 2.51 only counts the inputs, so if the step has optional ones too,
    the model may get the incomplete request. Make both optional, or both required.
    """
    optional = {tensor.name for tensor in model.config.input if tensor.optional}
    for entry in model.entries if optional else ():
        target = model.step_model(entry.step)
        if not target or entry.side != "input" or entry.tensor not in optional or entry.dropped:
            continue
        for index, tensor in enumerate(target.config.input):
            if tensor.name == entry.key and not tensor.optional and target.knows("input", index, "optional"):
                yield Problem(
                    entry,
                    f"The input '{entry.tensor}' is optional, but step {model.flow.label(entry.step)} "
                    f"requires it as '{entry.key}'. A request that leaves it out fails, or reaches "
                    "that model incomplete.",
                    f"Make '{entry.key}' optional in '{target.name}', or '{entry.tensor}' required here.",
                )


@rule("unbatched-step", "warning", RUNNING, scope="wiring")
def unbatched_step(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The ensemble batches, and gives a batched tensor to a step that does not batch and has no dimension for
    it. That loads, and works for a batch of one, whose dimension Triton strips. A larger batch fails with
    "unexpected shape for input". Let the step batch, or give its dims a leading `-1`.
    """
    targets = [model.step_model(index) for index in range(len(model.flow.steps))]
    if model.config.max_batch_size < 2 or not any(target and target.batches is False for target in targets):
        return
    batched = dict(model.declared("input", reshaped=True))
    for step, writer in zip(model.flow.steps, targets, strict=True):
        if writer and writer.batches:
            written = writer.declared("output")
            batched |= {tensor: written[key] for key, tensor in step.writes.items() if key in written}
    for entry in model.entries:
        target = targets[entry.step]
        if entry.side == "input" and not entry.dropped and target and target.batches is False:
            sent, taken = batched.get(entry.tensor), target.declared("input").get(entry.key)
            if sent and taken and sent.dims and taken.dims and len(sent.dims) == len(taken.dims):
                yield Problem(
                    entry,
                    f"'{entry.tensor}' has a batch dimension, but step {model.flow.label(entry.step)} does "
                    f"not batch and takes it as {list(taken.dims)}. A batch of more than one fails.",
                    f"Let '{target.name}' batch, or give its dims a leading -1.",
                )
