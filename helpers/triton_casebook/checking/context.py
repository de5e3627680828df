"""What the rules know beyond one model: the user's options, its neighbours, and analyses that they share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from triton_casebook.checking.loose_ends import LooseEnds
from triton_casebook.checking.pruning import failing_steps
from triton_casebook.checking.step_keys import StepKeys, step_keys
from triton_casebook.configs.environment import Environment, environment_path, read_environment
from triton_casebook.configs.findings import Severity
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.nesting import inner_first
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES, Version

T = TypeVar("T")


@dataclass(frozen=True)
class Neighbours:
    """What the models of one folder show together. A source checkout lacks weights and empty folders."""

    look_deployed: bool  # every model that has files of its own has a version folder
    without_versions: int
    holds_weights: bool
    step_names: frozenset[str]


def _neighbours(peers: list[ParsedModel], _: "Context") -> Neighbours:
    seen = [model for model in peers if model.file or not model.obstacle]
    plain = [model for model in seen if not model.is_ensemble]
    steps = [step.model for model in seen if model.is_ensemble for step in model.flow.steps]
    return Neighbours(
        bool(plain) and all(model.versions for model in plain),
        sum(not model.versions for model in seen),
        any(model.versions and model.config.backend != "python" for model in plain),
        frozenset(steps),
    )


@dataclass
class Context:
    """``outputs`` holds, for each ensemble that has them all, the outputs that the user requests."""

    models: Sequence[ParsedModel]
    triton: Version | None = None
    outputs: Mapping[ParsedModel, Sequence[str]] = field(default_factory=dict)
    limit: int | None = None
    deployed: bool = False
    strays: frozenset[ParsedModel] = frozenset()
    upgrade_from: Version | None = None
    is_compared: bool = False
    """Whether this is either side of an upgrade."""
    environments: dict[Path, Environment] = field(default_factory=dict)
    """Those that were read. Both sides of an upgrade share them."""
    _per_repository: dict[tuple[int, object], Any] = field(default_factory=dict)
    _loose_ends: dict[ParsedModel, LooseEnds] = field(default_factory=dict)
    _step_keys: dict[ParsedModel, list[StepKeys]] = field(default_factory=dict)

    def may_have(self, fault: str) -> bool:
        """Whether the user's release has this known fault. With no release given, it may."""
        return self.triton is None or KNOWN_FAULTS[fault].affects(self.triton)

    def has(self, change: str) -> bool | None:
        """Whether the user's release has this change. None if no release was given."""
        return None if self.triton is None else RELEASE_CHANGES[change].holds_in(self.triton)

    @property
    def stops_a_model(self) -> Severity:
        """For what keeps a model from loading in NVIDIA's container, if the files are served as they are."""
        return "error" if self.deployed else "warning"

    def environment(self, model: ParsedModel) -> Environment | None:
        """The model's own environment. Listing one takes a while, and tells little without a release."""
        path = environment_path(model) if self.triton else None
        if path is None:
            return None
        real = path.resolve()
        if real not in self.environments:
            self.environments[real] = read_environment(real)
        return self.environments[real]

    def once_per_repository(self, model: ParsedModel, work: Callable[[list[ParsedModel], "Context"], T]) -> T:
        """``work`` on the models of this one's repository, done only the first time."""
        key = (id(model.peers), work)
        if key not in self._per_repository:
            self._per_repository[key] = work(list(model.peers.values()), self)
        result: T = self._per_repository[key]
        return result

    def neighbours(self, model: ParsedModel) -> Neighbours:
        return self.once_per_repository(model, _neighbours)

    def loose_ends(self, ensemble: ParsedModel) -> LooseEnds:
        if ensemble not in self._loose_ends:
            self._loose_ends[ensemble] = LooseEnds(ensemble)
        return self._loose_ends[ensemble]

    def step_keys(self, ensemble: ParsedModel) -> list[StepKeys]:
        if ensemble not in self._step_keys:
            self._step_keys[ensemble] = list(step_keys(ensemble, self.loose_ends(ensemble).swapped))
        return self._step_keys[ensemble]

    @cached_property
    def names(self) -> set[str]:
        """The models of all the repositories checked, which one server may combine."""
        return {model.name for model in self.models}

    @cached_property
    def _nesting(self) -> tuple[list[ParsedModel], dict[ParsedModel, list[ParsedModel]]]:
        return inner_first(list(self.models))

    @property
    def rings(self) -> dict[ParsedModel, list[ParsedModel]]:
        """For an ensemble that contains itself, the way round."""
        return self._nesting[1]

    @cached_property
    def sound(self) -> dict[ParsedModel, set[int]]:
        """The ensembles whose wiring is sound, each with its steps that ask too little of an inner one."""
        sound: dict[ParsedModel, set[int]] = {}
        for ensemble in self._nesting[0]:
            if ensemble.flow.steps and self.loose_ends(ensemble).is_sound:
                sound[ensemble] = failing_steps(ensemble, sound)
        return sound
