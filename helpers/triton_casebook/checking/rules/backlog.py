"""Requests that pile up between an ensemble's steps, and the limits that then hang it or fail it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tritonclient.grpc.model_config_pb2 import TYPE_STRING

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem, Repair
from triton_casebook.checking.registry import rule
from triton_casebook.checking.streams import Taker, is_decoupled, queue_policies, stream_takers, used_twice
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs import edits
from triton_casebook.configs.findings import listed
from triton_casebook.configs.model import STEPS, ParsedModel
from triton_casebook.configs.nesting import plain_models
from triton_casebook.configs.tensors import static_spec
from triton_casebook.versions import KNOWN_FAULTS, Condition, advice

_LIMIT = (*STEPS[:2], "max_inflight_requests")
_QUEUE_SIZES = (
    ("dynamic_batching", "default_queue_policy", "max_queue_size"),
    ("dynamic_batching", "priority_queue_policy", "value", "max_queue_size"),
)
_LARGE_RESPONSE = 64 * 1024  # a backlog of smaller ones needs tens of thousands to be felt


def _conditions(ensemble: ParsedModel) -> list[Condition]:
    return ["model-in-two-steps"] if used_twice(ensemble) else []


@rule("unbounded-stream", "info", RUNNING, scope="flow")
def unbounded_stream(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A decoupled step feeds another step, and nothing holds it back. If it is the faster, its responses pile
    up in the server's memory, and a client that gives up does not stop them. From Triton 2.63, set
    `max_inflight_requests` in `ensemble_scheduling`, unless two steps use one model. Otherwise pace the
    producer, or let it call the other model itself and wait for each answer. See notebook 13.

    It is reported for tensors of 64 KiB or more and for numbers of variable size. A config cannot show which
    step is the faster.
    """
    if model.config.ensemble_scheduling.max_inflight_requests or not model.knows(*_LIMIT):
        return
    flow = model.flow
    for index, step in enumerate(flow.steps):
        producer = model.step_model(index)
        if not (producer and is_decoupled(producer)):
            continue
        large = {tensor.name for tensor in producer.config.output if _may_be_large(tensor)}
        fed = [tensor for key, tensor in step.writes.items() if key in large and tensor in flow.readers]
        if fed:
            reader = flow.readers[fed[0]][0]
            yield Problem(
                (*STEPS, reader),
                f"Decoupled step {flow.label(index)} streams {listed(fed)} into step {flow.label(reader)} "
                "with no bound. If it is the faster, the server's memory grows until the stream ends.",
                advice("stream-backlog", context.triton, given=_conditions(model)),
                tensors=tuple(fed),
                steps=(index, reader),
            )


def _may_be_large(tensor: Any) -> bool:
    spec = static_spec(tensor)
    return (
        spec.item_bytes >= _LARGE_RESPONSE if spec else tensor.data_type != TYPE_STRING and -1 in tensor.dims
    )


def _drop_limit(model: ParsedModel, context: Context, repair: Repair) -> None:
    if model.source:
        repair.cure(model, "no-inflight-limit", partial(edits.without, path=_LIMIT))


@rule("inflight-limit-hang", "warning", RUNNING, cure=_drop_limit, scope="flow")
def inflight_limit_hang(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The ensemble has `max_inflight_requests`, and uses one model in two steps, one after the other. An
    instance that ends the first step waits for room in the second, which only an instance can make. Once all
    are waiting, the model answers nobody. That takes a stream, or from Triton 2.68 concurrent requests.
    Remove the limit, as `fix` does, or give each step a model of its own. See notebook 13.
    """
    has_limit = model.config.ensemble_scheduling.max_inflight_requests
    if has_limit and context.may_have("inflight-limit-hang") and (twice := used_twice(model)):
        member, first, second = twice
        yield Problem(
            _LIMIT,
            f"Steps {first} and {second} both use '{member.name}'. With max_inflight_requests, its instances "
            "can all wait for room in the later step. The ensemble then hangs, and so do direct calls.",
            advice("inflight-limit-hang", context.triton, model=f"'{member.name}'"),
            versions=KNOWN_FAULTS["inflight-limit-hang"].affected,
            steps=(second, first),
        )


def _queue_size(model: ParsedModel) -> int:
    """The least bound of its queues, or 0."""
    return min(filter(None, (policy.max_queue_size for policy in queue_policies(model.config))), default=0)


def _overflowing(ensemble: ParsedModel, context: Context) -> Iterator[Taker]:
    limit = ensemble.config.ensemble_scheduling.max_inflight_requests
    is_shared = context.has("shared-inflight-limit") is not False
    for taker in stream_takers(ensemble):
        if (size := _queue_size(taker.model)) and not (is_shared and 0 < limit <= size):
            yield taker


def _unbound_queues(model: ParsedModel, context: Context, repair: Repair) -> None:
    for _, _, member in _overflowing(model, context):
        if member.source:
            removals = [partial(edits.without, path=path) for path in _QUEUE_SIZES]
            repair.cure(member, "larger-queue", *removals)


@rule("step-queue-full", "warning", RUNNING, cure=_unbound_queues, scope="flow")
def step_queue_full(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A decoupled step streams into a model that has a `max_queue_size`. Each response becomes a request at
    once, so one long stream fills the queue, on an idle server too, and a retry does the same. From Triton
    2.66 the request fails with "Exceeds maximum queue size". From 2.36 to 2.65, it hangs. Raise the size, or
    remove it, as `fix` does. From 2.68, a `max_inflight_requests` that is no larger than the queue cures it
    too.
    """
    flow = model.flow
    effect = {
        (True, False): "hangs, with no error",
        (False, False): "fails with 'Exceeds maximum queue size'",
        (True, True): "fails with 'Exceeds maximum queue size', or from 2.36 to 2.65 hangs",
    }[context.may_have("queue-full-hang"), context.triton is None]
    for source, index, member in _overflowing(model, context):
        yield Problem(
            (*STEPS, index),
            f"Decoupled step {flow.label(source)} streams into '{member.name}', whose max_queue_size is "
            f"{_queue_size(member):,}. A request that gets further ahead than that {effect}. "
            "So does a retry.",
            advice("step-queue-full", context.triton, model=f"'{member.name}'", given=_conditions(model)),
            doubt="" if is_decoupled(model.step_model(source)) else "a template decides",
            tensors=tuple(flow.steps[index].reads.values()),
            steps=(index, source),
            subject=member.name,
        )


@rule("queue-full-hang", "warning", RUNNING, scope="flow")
def queue_full_hang(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """From Triton 2.36 to 2.65, a request hangs where it should fail: a step's `max_queue_size` is exceeded
    while another step is at work for that request. That takes a parallel branch or a stream. Remove the size,
    or upgrade. Without `--triton` it is info. A stream's overflow is reported as `step-queue-full`, and shows
    under this code only in what `--from` cures.
    """
    if not context.may_have("queue-full-hang"):
        return
    flow, fault = model.flow, KNOWN_FAULTS["queue-full-hang"]
    streamed = {taker.step for taker in _overflowing(model, context)}
    for index in range(len(flow.steps)):
        target = model.step_model(index)
        bounded = next(filter(_queue_size, plain_models(target) if target else ()), None)
        if bounded and (context.is_compared if index in streamed else _has_parallel_step(model, index)):
            yield Problem(
                (*STEPS, index),
                f"On Triton {fault.span.words(context.triton)}, a request gets no answer and no error when "
                f"the queue of '{bounded.name}' is full while another step is at work.",
                advice("queue-full-hang", context.triton, model=f"'{bounded.name}'", most=1),
                doubt="" if context.triton else "no release was given",
                versions=fault.affected,
                steps=(index,),
            )


def _has_parallel_step(ensemble: ParsedModel, index: int) -> bool:
    flow, later = ensemble.flow, {index}
    for step in flow.order:
        if flow.parents[step] & later:
            later.add(step)
    return len(later | flow.upstream([index])) < len(flow.steps)
