"""Decoupled steps: streams that Triton refuses to join, or that a later step shuffles."""

from collections.abc import Iterator
from functools import partial

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem, Repair
from triton_casebook.checking.registry import rule
from triton_casebook.checking.streams import conditions, is_decoupled, stream_sources, stream_takers
from triton_casebook.checking.topics import RUNNING, WIRING
from triton_casebook.configs import edits
from triton_casebook.configs.findings import joined
from triton_casebook.configs.model import STEPS, ParsedModel
from triton_casebook.versions import CURES, KNOWN_FAULTS, advice, cures_for

_PRESERVE = ("dynamic_batching", 0, "preserve_ordering")
_PRESERVE_OLDEST = ("sequence_batching", 0, "oldest", 0, "preserve_ordering")
_ORDER_CURES: dict[str, tuple[edits.Editor, ...]] = {
    "preserve-ordering": (edits.preserve_ordering,),
    "one-instance": (edits.one_instance,),
    "one-instance-no-batcher": (edits.one_instance, partial(edits.without, path=["dynamic_batching"])),
    "one-ordered-instance": (edits.one_instance, edits.preserve_ordering),
}


@rule("decoupled-join", "error", WIRING, scope="flow")
def decoupled_join(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A step, or the ensemble's response, takes tensors from different decoupled steps, or a streamed tensor
    together with one that is sent once. Pass everything through the one decoupled model.
    """
    flow, sources = model.flow, stream_sources(model)
    if not sources:
        return
    for index, tensors in [*enumerate(step.reads.values() for step in flow.steps), (None, flow.outputs)]:
        origins = {sources.get(tensor): tensor for tensor in tensors}
        if len(origins) > 1:
            parts = [
                f"'{tensor}' ({'sent once' if origin is None else f'streamed by {flow.label(origin)}'})"
                for origin, tensor in origins.items()
            ]
            who = "The ensemble's response" if index is None else f"Step {flow.label(index)}"
            yield Problem(
                ("output",) if index is None else (*STEPS, index),
                f"{who} joins {joined(parts)}. Tensors that meet must come from the same decoupled step.",
                "Pass the other tensors through the decoupled model, so that each response carries them all.",
                tensors=tuple(origins.values()),
                steps=tuple(step for step in (index, *origins) if step is not None),
            )


def _shuffle(member: ParsedModel, context: Context) -> tuple[str, str] | None:
    """The known fault by which a model shuffles the stream that it gets, and any doubt about it."""
    config, (count, exact), given = member.config, member.instances, conditions(member)
    if config.HasField("sequence_batching"):
        return None
    is_ordered = config.dynamic_batching.preserve_ordering
    has_batcher = config.HasField("dynamic_batching") or "batched-by-default" in given
    is_pooled = has_batcher and not is_ordered and "decoupled" not in given
    no_release = "" if context.triton else "no release was given"
    if count == 1 and is_pooled and context.may_have("pooled-callbacks") and (exact or context.triton):
        return "pooled-callbacks", no_release
    if count == 1 and exact:
        return None
    doubt = "" if count > 1 else "the count depends on a template or on the number of GPUs"
    if not is_ordered:
        return "shuffled-tokens", doubt
    return ("ordering-ignored", doubt or no_release) if context.may_have("ordering-ignored") else None


def _keep_order(model: ParsedModel, context: Context, repair: Repair) -> None:
    for _, _, member in stream_takers(model):
        fault, doubt = _shuffle(member, context) or ("", "it keeps the order")
        if doubt or not member.source or not (member.knows(*_PRESERVE) and member.knows("instance_group")):
            continue
        given, has_batcher = conditions(member), member.config.HasField("dynamic_batching")
        cures = [key for key in cures_for(fault, context.triton, given) if key in _ORDER_CURES]
        if has_batcher and "one-ordered-instance" in cures:  # then the batcher need not go
            cures = [key for key in cures if key != "one-instance-no-batcher"]
        if not cures:
            continue
        remark = ""
        if cures[0] == "preserve-ordering" and member.batches is not False and not has_batcher:
            remark = "This turns the dynamic batcher on: the model may now get several requests at once."
        elif cures[0] == "one-instance" and "decoupled" in given:
            remark = "If it answers from threads of its own, they must keep the order too."
        if context.triton is None:
            remark += " No release was given, and this holds in all."
        repair.cure(member, cures[0], *_ORDER_CURES[cures[0]], remark=remark.strip())


@rule("shuffled-responses", "warning", RUNNING, cure=_keep_order, scope="flow")
def shuffled_responses(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A decoupled step streams into a model that lets the responses of one request overtake each other.
    Several instances do that. From Triton 2.59, so does `dynamic_batching` without `preserve_ordering`, even
    with one instance. From 2.61 to 2.71, `preserve_ordering` does not keep the order of several instances.
    The finding gives the cure for your release, and `fix` writes it. See notebook 06.

    It is info where the number of GPUs, a template, or a release that you did not give decides.
    """
    flow = model.flow
    for source, index, member in stream_takers(model):
        if not (found := _shuffle(member, context)):
            continue
        (fault, doubt), count = found, member.instances[0]
        instances = f"has {count} instances" if count > 1 else "may have several instances"
        releases = f"On Triton {KNOWN_FAULTS[fault].span.words(context.triton)}"
        cause = {
            "shuffled-tokens": f"{instances} and no preserve_ordering. The",
            "pooled-callbacks": f"has a dynamic batcher and no preserve_ordering. {releases}, the",
            "ordering-ignored": f"{instances}. {releases}, preserve_ordering does not help: the",
        }[fault]
        if not (is_decoupled(model.step_model(source)) and member.knows(*_PRESERVE)):
            doubt = doubt or "a template decides"
        yield Problem(
            (*STEPS, index),
            f"Decoupled step {flow.label(source)} streams into '{member.name}', which {cause} responses of "
            "one request can overtake each other there.",
            advice(fault, context.triton, model=f"'{member.name}'", given=conditions(member)),
            doubt=doubt,
            versions=KNOWN_FAULTS[fault].affected,
            tensors=tuple(flow.steps[index].reads.values()),
            steps=(source, index),
            subject=member.name,
        )


def _drop_ordering(model: ParsedModel, context: Context, repair: Repair) -> None:
    if context.triton is None:
        repair.give_up(model, "Some releases need this setting, and others hang. Name yours with --triton.")
    elif model.source:
        removals = [partial(edits.without, path=path) for path in (_PRESERVE, _PRESERVE_OLDEST)]
        repair.cure(model, "no-preserve-ordering", *removals)


@rule("ordered-decoupled-hang", "error", RUNNING, cure=_drop_ordering)
def ordered_decoupled_hang(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A decoupled model has `preserve_ordering`. From Triton 2.61 it sends one response, and then none to any
    client, while it still reports ready. Remove the setting. The one under `sequence_batching` does the same.
    Without `--triton` it is a warning. It is info from 2.72, which is said to undo the cause, and which was
    not run. See notebook 06.
    """
    config, fault, release = model.config, KNOWN_FAULTS["ordered-decoupled-hang"], context.triton
    in_batcher = config.dynamic_batching.preserve_ordering
    is_ordered = in_batcher or config.sequence_batching.oldest.preserve_ordering
    if not (is_ordered and config.model_transaction_policy.decoupled):
        return
    if release and CURES["preserve-ordering"].status(release, ["decoupled"]) != "harms":
        return
    yield Problem(
        _PRESERVE if in_batcher else _PRESERVE_OLDEST,
        f"The model is decoupled and has preserve_ordering. On Triton {fault.span.words(release)}, it sends "
        "one response, and then hangs for every client.",
        advice("ordered-decoupled-hang", release, model=f"'{model.name}'"),
        "error" if release else "warning",
        doubt="" if context.may_have("ordered-decoupled-hang") else "no release that mends it was run",
        versions=fault.affected,
    )
