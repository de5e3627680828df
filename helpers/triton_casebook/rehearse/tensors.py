"""Fill in what templates and auto-complete leave open, from the wiring: tensors, types, dims, batching."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tritonclient.grpc.model_config_pb2 import TYPE_BF16, TYPE_FP16, TYPE_FP32, ModelConfig

from triton_casebook.configs.findings import joined, listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import is_placeholder
from triton_casebook.configs.syntax import Block, Scalar
from triton_casebook.configs.tensors import protocol_type
from triton_casebook.rehearse.originals import Originals

Configs = Mapping[str, ModelConfig]
Notes = Mapping[str, list[str]]
_USUAL_BATCH = 8


class Port(NamedTuple):
    """One model's declaration of a tensor. ``is_inside`` marks an ensemble's own, as its steps see it."""

    model: str
    tensor: Any
    is_inside: bool = False

    @property
    def dims(self) -> list[int]:
        reshaped = self.is_inside and self.tensor.HasField("reshape")
        return list(self.tensor.reshape.shape if reshaped else self.tensor.dims)


def declared(config: ModelConfig, side: str, name: str) -> Any:
    return next((tensor for tensor in getattr(config, side) if tensor.name == name), None)


def mapped(config: ModelConfig) -> Iterator[tuple[str, str, str, str]]:
    """Each map entry of an ensemble: the step's model, the side, the model's key, the ensemble's tensor."""
    for step in config.ensemble_scheduling.step:
        for side in ("input", "output"):
            for key, tensor in sorted(getattr(step, f"{side}_map").items()):
                yield step.model_name, side, key, tensor


def wires(configs: Configs) -> list[list[Port]]:
    """For each tensor of each ensemble, everything that declares it."""
    found: dict[tuple[str, str], list[Port]] = defaultdict(list)
    for name, config in configs.items():
        for tensor in (*config.input, *config.output) if config.ensemble_scheduling.step else ():
            found[name, tensor.name].append(Port(name, tensor, is_inside=True))
        for model, side, key, wire in mapped(config):
            if model in configs and (tensor := declared(configs[model], side, key)):
                found[name, wire].append(Port(model, tensor))
    return list(found.values())


def complete(configs: Configs, originals: Originals, notes: Notes) -> None:
    """Change ``configs`` in place, and note under each model what was assumed."""
    for name, model in originals.models.items():
        if name in configs and model.source and model.source.open_paths:
            _read_templated_tensors(configs[name], model, notes[name])
    _declare_mapped_tensors(configs, originals)
    _choose_batch_sizes(configs, originals, notes)
    fixed_as_written = {
        name
        for name, model in originals.models.items()
        if model.is_ensemble and originals.errors("invalid-tensor", name)
    }
    open_tensors = [
        (name, tensor)
        for name, config in configs.items()
        for tensor in (*config.input, *config.output)
        if not (tensor.data_type and tensor.dims) and name not in fixed_as_written
    ]
    _infer(configs, open_tensors)
    for name, config in configs.items():
        inferred = [_describe(tensor) for owner, tensor in open_tensors if owner == name]
        if inferred:
            notes[name].append(f"Its config leaves tensors open. Taken to be: {joined(inferred, 8)}.")
        halves = [tensor for tensor in (*config.input, *config.output) if tensor.data_type == TYPE_BF16]
        for tensor in halves:
            tensor.data_type = TYPE_FP16
        if halves:
            notes[name].append(f"FP16 replaces BF16, which numpy lacks, in {listed(t.name for t in halves)}.")


def _describe(tensor: Any) -> str:
    return f"'{tensor.name}' {protocol_type(tensor.data_type)} {list(tensor.dims)}"


def _read_templated_tensors(config: ModelConfig, model: ParsedModel, notes: list[str]) -> None:
    """``dims: [-1, #size]`` still gives the rank. A lone placeholder may stand for several sizes."""
    assert model.source
    widened = []
    for side in ("input", "output"):
        for index, tensor in enumerate(getattr(config, side)):
            block = model.source.find((side, index))
            written = block.items("dims") if isinstance(block, Block) else []
            sizes = [item.text for item in written if isinstance(item, Scalar)]
            if not tensor.dims and len(sizes) > 1:
                tensor.dims.extend(int(size) if size.isdecimal() else -1 for size in sizes)
                widened.append(tensor.name)
            if not (model.knows(side, index, "dims") and model.knows(side, index, "reshape")):
                tensor.ClearField("reshape")
            if side == "input" and not model.knows(side, index, "optional"):
                tensor.optional = True
    if widened:
        notes.append(f"A size that a template leaves open is variable, in {listed(widened)}.")


def _declare_mapped_tensors(configs: Configs, originals: Originals) -> None:
    """Give a model the tensors that steps map, where its config does not claim to list them all."""
    entries = [(name, *entry) for name, config in configs.items() for entry in mapped(config)]
    steps = [step for config in configs.values() for step in config.ensemble_scheduling.step]
    for ensemble, name, side, key, wire in entries:
        config, original = configs.get(name), originals.models.get(name)
        if config is None or config.ensemble_scheduling.step or declared(config, side, key):
            continue
        mistakes = [
            *originals.errors("unknown-map-key", ensemble),
            *originals.errors("swapped-map", ensemble),
        ]
        if (original and original.lists_every(side)) or any(wire in each.tensors for each in mistakes):
            continue
        tensor = getattr(config, side).add(name=key)
        if side == "input":
            source = declared(configs[ensemble], "input", wire)
            always_given = all(key in step.input_map for step in steps if step.model_name == name)
            tensor.optional = bool(source and source.optional) or not always_given
    used = {(name, side, key) for _, name, side, key, _ in entries}
    for name in {step.model_name for step in steps} & configs.keys():
        for side in ("input", "output") if not configs[name].ensemble_scheduling.step else ():
            tensors = getattr(configs[name], side)
            for tensor in [t for t in tensors if (name, side, t.name) not in used]:
                if not tensor.name or is_placeholder(tensor.name):
                    tensors.remove(tensor)


def _choose_batch_sizes(configs: Configs, originals: Originals, notes: Notes) -> None:
    """An open size fits every stated one: no step may take less than an ensemble that uses it."""
    is_open = {
        name: name not in originals.models or originals.models[name].batches is None for name in configs
    }
    stated = {name: config.max_batch_size for name, config in configs.items() if not is_open[name]}
    of_ensembles = [size for name, size in stated.items() if configs[name].ensemble_scheduling.step]
    usual = max(of_ensembles, default=0) or min(filter(None, stated.values()), default=_USUAL_BATCH)
    for name, config in configs.items():
        if not is_open[name]:
            continue
        original = originals.models.get(name)
        is_template = bool(original and original.readable and not original.knows("max_batch_size"))
        preferred = [
            *config.dynamic_batching.preferred_batch_size,
            *config.sequence_batching.oldest.preferred_batch_size,
        ]
        batches = is_template or preferred or _seems_to_batch(name, configs, stated)
        config.max_batch_size = max([usual, *preferred]) if batches else 0
        why = "a template leaves open" if is_template else "the backend would decide"
        notes[name].append(f"Its max_batch_size is {config.max_batch_size}, which {why}.")


def _seems_to_batch(name: str, configs: Configs, stated: Mapping[str, int]) -> bool:
    """Yes if its dims leave out a dimension that a neighbour has. With no dims, as its neighbours do."""
    neighbours_batch = False
    for ports in wires(configs):
        for ours in (port for port in ports if port.model == name):
            for theirs in (port for port in ports if port.model in stated and port.tensor.dims):
                if ours.dims:
                    return len(ours.dims) < len(theirs.dims) + bool(stated[theirs.model])
                neighbours_batch |= bool(stated[theirs.model])
    return neighbours_batch or any(stated.values())


def _infer(configs: Configs, open_tensors: list[tuple[str, Any]]) -> None:
    """Spread what is known along the wires. Where nothing is, choose a default and spread that."""
    connected = wires(configs) if open_tensors else []
    _spread(configs, connected)
    for _, tensor in open_tensors:
        if not (tensor.data_type and tensor.dims):
            tensor.data_type = tensor.data_type or TYPE_FP32
            if not tensor.dims:
                tensor.dims.extend([-1] * (3 if getattr(tensor, "format", 0) else 1))
            _spread(configs, connected)


def _spread(configs: Configs, connected: list[list[Port]]) -> None:
    changed = True
    while changed:
        changed = False
        for ports in connected:
            typed = next((port for port in ports if port.tensor.data_type), None)
            shaped = next((port for port in ports if port.tensor.dims), None)
            for port in ports:
                if typed and not port.tensor.data_type:
                    port.tensor.data_type, changed = typed.tensor.data_type, True
                if shaped and not port.tensor.dims:
                    batches = [configs[each.model].max_batch_size > 0 for each in (shaped, port)]
                    port.tensor.dims.extend(_as_seen_by(shaped.dims, *batches) or [1])
                    changed = True


def _as_seen_by(dims: list[int], they_batch: bool, we_batch: bool) -> list[int]:
    if they_batch and not we_batch:
        return [-1, *dims]
    if we_batch and not they_batch and len(dims) > 1 and dims[0] == -1:
        return dims[1:]
    return dims
