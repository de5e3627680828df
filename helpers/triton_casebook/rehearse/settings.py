"""A stand-in's config: all of the original that affects scheduling, on the Python backend and the CPU.

It is built from an allow-list. The only text of the reader's in it is the names of models and tensors.
"""

from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message
from tritonclient.grpc.model_config_pb2 import TYPE_STRING, TYPE_UINT64, ModelConfig, ModelInstanceGroup

from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import is_placeholder

_KEPT = {
    *("name", "max_batch_size", "input", "output", "version_policy", "batch_input", "batch_output"),
    *("dynamic_batching", "sequence_batching", "ensemble_scheduling", "model_transaction_policy"),
}
_NAMES = {"name", "model_name", "input_map", "output_map", "source_input", "target_name"}
_LONGEST_DELAY_US = 50_000
_MOST_INSTANCES, _MOST_PROCESSES = 8, 40


def is_ensemble(config: ModelConfig) -> bool:
    return config.HasField("ensemble_scheduling") or config.platform == "ensemble"


def instance_cap(models: list[ParsedModel]) -> int:
    """Each instance is a process. Two show whatever more would."""
    counts = [model.instances[0] for model in models if not is_ensemble(model.config)]
    caps = range(_MOST_INSTANCES, 2, -1)
    return next((cap for cap in caps if sum(min(count, cap) for count in counts) <= _MOST_PROCESSES), 2)


def ensemble_config(model: ParsedModel, notes: list[str]) -> ModelConfig:
    """Its wiring as written, mistakes included. A setting that no ensemble may have gets a value of ours."""
    original, config = model.config, _allowed(model, notes)
    if original.platform == "ensemble" or is_placeholder(original.platform) or not model.knows("platform"):
        config.platform = "ensemble"
    if original.backend and not is_placeholder(original.backend):
        config.backend = "python"
    if original.instance_group:
        config.instance_group.add(kind=ModelInstanceGroup.KIND_CPU)
    if original.HasField("optimization"):
        config.optimization.SetInParent()
    if original.sequence_batching.state:
        config.sequence_batching.ClearField("state")
    if original.model_warmup:
        config.model_warmup.add(name="warmup")
    for index, step in enumerate(config.ensemble_scheduling.step):
        if not model.knows("ensemble_scheduling", 0, "step", index, "model_version"):
            step.model_version = -1
            notes.append(f"Step '{step.model_name}' takes the latest version, which a template leaves open.")
    return config


def step_config(model: ParsedModel, most_instances: int, notes: list[str]) -> ModelConfig:
    config = _allowed(model, notes)
    config.backend = "python"
    for tensor in (*config.input, *config.output):
        tensor.is_shape_tensor = tensor.is_non_linear_format_io = False
    config.instance_group.add(
        kind=ModelInstanceGroup.KIND_CPU, count=_instances(model, most_instances, notes)
    )
    if model.readable and not model.knows("model_transaction_policy"):
        config.model_transaction_policy.decoupled = True
        notes.append("It is decoupled, which a template leaves open.")
    elif model.config.backend == "vllm" and not config.model_transaction_policy.decoupled:
        config.model_transaction_policy.decoupled = True
        notes.append("It is decoupled, as the vLLM backend makes every model.")
    if config.HasField("sequence_batching"):
        _sequences(config, notes)
    _batchers(model, config, notes)
    return config


def _allowed(model: ParsedModel, notes: list[str]) -> ModelConfig:
    if model.config.response_cache.enable:
        notes.append("Its response cache is off, so that every request reaches it.")
    kept = {field.name: value for field, value in model.config.ListFields() if field.name in _KEPT}
    config = ModelConfig(**kept)
    _drop_text(config)
    return config


def _drop_text(message: Any) -> None:
    """At any depth, and also in a field that a later schema adds."""
    for field, value in message.ListFields():
        if field.name in _NAMES:
            continue
        if field.type in (field.TYPE_STRING, field.TYPE_BYTES):
            message.ClearField(field.name)
        elif isinstance(value, Message):
            _drop_text(value)
        elif field.message_type:
            for part in value.values() if isinstance(value, Mapping) else value:
                _drop_text(part)


def _instances(model: ParsedModel, most: int, notes: list[str]) -> int:
    count = model.instances[0]
    on_gpu = [group for group in model.config.instance_group if group.kind == ModelInstanceGroup.KIND_GPU]
    if count > most:
        notes.append(f"It has {most} instances instead of {count}.")
    elif model.readable and not model.knows("instance_group"):
        notes.append(f"Its instance count is {count}, which a template leaves open.")
    elif any(not group.gpus for group in on_gpu):
        notes.append(f"Its instance count is {count}, as on a machine with one GPU.")
    return min(count, most)


def _sequences(config: ModelConfig, notes: list[str]) -> None:
    batcher = config.sequence_batching
    if batcher.state:
        batcher.ClearField("state")
        notes.append("It counts each sequence's requests itself, in place of the state tensors.")
    for control in (control for tensor in batcher.control_input for control in tensor.control):
        if control.data_type == TYPE_STRING:  # with a string there, Triton fails a Python model's requests
            control.data_type = TYPE_UINT64
            notes.append("Its sequence ids are numbers instead of strings.")
    if batcher.iterative_sequence:
        batcher.ClearField("iterative_sequence")
        notes.append("Its sequences are ordinary ones: it reschedules no request.")


def _batchers(model: ParsedModel, config: ModelConfig, notes: list[str]) -> None:
    for name in ("dynamic_batching", "sequence_batching"):
        if model.readable and not model.knows(name):
            notes.append(f"What a template leaves open in its {name} has Triton's default.")
    sequences = config.sequence_batching
    if sequences.HasField("oldest") and not model.knows("sequence_batching", 0, "oldest"):
        sequences.oldest.max_candidate_sequences = sequences.oldest.max_candidate_sequences or 8
    for batcher in (config.dynamic_batching, sequences.oldest, sequences.direct):
        if batcher.max_queue_delay_microseconds > _LONGEST_DELAY_US:
            batcher.max_queue_delay_microseconds = _LONGEST_DELAY_US
            notes.append(f"It waits at most {_LONGEST_DELAY_US // 1000} ms for a batch to fill.")
