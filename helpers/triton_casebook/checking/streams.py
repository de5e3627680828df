"""Which tensors of an ensemble are streams, and which models receive one."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelQueuePolicy

from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.nesting import plain_models
from triton_casebook.versions import Condition


class Taker(NamedTuple):
    """``model`` does the work of ``step``, on the stream that the step ``source`` begins."""

    source: int
    step: int
    model: ParsedModel


def is_decoupled(model: ParsedModel | None) -> bool:
    """Triton works this out for an ensemble, whatever the ensemble's config says."""
    members = plain_models(model) if model else []
    return any(member.config.model_transaction_policy.decoupled for member in members)


def _may_be_decoupled(model: ParsedModel | None) -> bool:
    members = plain_models(model) if model else []
    return any(
        member.config.model_transaction_policy.decoupled or not member.knows("model_transaction_policy")
        for member in members
    )


def stream_sources(model: ParsedModel, with_templates: bool = False) -> dict[str, int | None]:
    """For each tensor, the nearest decoupled step that it comes from. Empty if no step is decoupled."""
    streams_from = _may_be_decoupled if with_templates else is_decoupled
    decoupled = {index for index in range(len(model.flow.steps)) if streams_from(model.step_model(index))}
    sources: dict[str, int | None] = {}
    for index in model.flow.order if decoupled else ():
        step = model.flow.steps[index]
        inherited = next((sources[t] for t in step.reads.values() if sources.get(t) is not None), None)
        sources |= dict.fromkeys(step.writes.values(), index if index in decoupled else inherited)
    return sources


def stream_takers(model: ParsedModel) -> Iterator[Taker]:
    """The models that get a stream, at any depth."""
    sources = stream_sources(model, with_templates=True)
    for index, step in enumerate(model.flow.steps if sources else ()):
        source = next((sources[t] for t in step.reads.values() if sources.get(t) is not None), None)
        if source is not None and (target := model.step_model(index)):
            yield from (Taker(source, index, member) for member in plain_models(target))


def queue_policies(config: ModelConfig) -> list[ModelQueuePolicy]:
    batcher = config.dynamic_batching
    return [batcher.default_queue_policy, *batcher.priority_queue_policy.values()]


def ordering_conflict(config: ModelConfig) -> str | None:
    """The setting that rules out ``preserve_ordering``, if there is one."""
    if config.dynamic_batching.priority_levels > 1:
        return "several priority levels"
    policies = queue_policies(config)
    if any(p.default_timeout_microseconds and p.timeout_action == ModelQueuePolicy.DELAY for p in policies):
        return "a queue policy that delays on time-out"
    return None


def conditions(model: ParsedModel) -> list[Condition]:
    """What is true of a step's model, of all that decides which cure keeps its order."""
    config, backend = model.config, model.runner.backend
    # ONNX Runtime completes nothing in a config that lists both inputs and outputs.
    completes = backend in ("tensorrt", "tensorflow") or (
        backend == "onnxruntime" and not (config.input and config.output)
    )
    met: dict[Condition, bool] = {
        "decoupled": config.model_transaction_policy.decoupled,
        "single": model.instances == (1, True),
        "unorderable": ordering_conflict(config) is not None,
        "batched-by-default": completes and config.max_batch_size > 1 and model.file is not None,
    }
    return [condition for condition, is_met in met.items() if is_met]


def used_twice(ensemble: ParsedModel) -> tuple[ParsedModel, int, int] | None:
    """A model that works for a step and for a later one that waits for it, with those two steps."""
    flow = ensemble.flow
    targets = map(ensemble.step_model, range(len(flow.steps)))
    members = [plain_models(target) if target else [] for target in targets]
    uses = Counter(member for some in members for member in some)
    earlier: dict[int, dict[ParsedModel, int]] = {}
    for index in flow.order:
        found = {member: step for parent in flow.parents[index] for member, step in earlier[parent].items()}
        for member in members[index]:
            if member in found:
                return member, found[member], index
        earlier[index] = found | {member: index for member in members[index] if uses[member] > 1}
    return None
