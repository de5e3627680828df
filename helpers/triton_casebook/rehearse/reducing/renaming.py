"""Replace every name that the reader chose."""

import copy
import dataclasses
from collections import Counter, defaultdict

from triton_casebook.rehearse.settings import is_ensemble
from triton_casebook.rehearse.stand_ins import StandIns


class _Names:
    """Gives each name a numbered one of the kind under which it is first met."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, name: str, kind: str) -> str:
        if name and name not in self._given:
            self._counts[kind] += 1
            self._given[name] = "ensemble" if kind == "top" else f"{kind}_{self._counts[kind]}"
        return self._given.get(name, "")


def renamed(stand_ins: StandIns) -> StandIns:
    configs = copy.deepcopy(dict(stand_ins.configs))
    models = _Names()
    tensors: dict[tuple[str, str], _Names] = defaultdict(_Names)

    def tensor_name(model: str, side: str, name: str) -> str:
        """An ensemble has one set of names for both sides. A plain model has two."""
        if model in configs and is_ensemble(configs[model]):
            return tensors[model, ""].of(name, side.upper())
        return tensors[model, side].of(name, side)

    for name, config in configs.items():
        models.of(name, "top" if name == stand_ins.name else "inner" if is_ensemble(config) else "model")
        for side in ("input", "output"):
            for tensor in getattr(config, side):
                tensor.name = tensor_name(name, side, tensor.name)
    for name, config in configs.items():
        config.name = models.of(config.name, "model")
        for step in config.ensemble_scheduling.step:
            for side in ("input", "output"):
                mapping = getattr(step, f"{side}_map")
                entries = sorted(mapping.items())
                mapping.clear()
                for key, wire in entries:
                    mapping[tensor_name(step.model_name, side, key)] = tensor_name(name, "tensor", wire)
            step.model_name = models.of(step.model_name, "model")
        for entry in (*config.batch_input, *config.batch_output):
            side = "input" if entry in list(config.batch_input) else "output"
            entry.target_name[:] = [tensor_name(name, side, each) for each in entry.target_name]
            entry.source_input[:] = [tensor_name(name, "input", each) for each in entry.source_input]
        for control in config.sequence_batching.control_input:
            control.name = tensor_name(name, "input", control.name)
    return dataclasses.replace(
        stand_ins,
        configs={models.of(name, "model"): config for name, config in configs.items()},
        versions={
            models.of(name, "model"): each for name, each in stand_ins.versions.items() if name in configs
        },
        assumed={},
        replaced={},
    )
