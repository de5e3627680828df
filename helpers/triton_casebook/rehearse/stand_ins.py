"""A model and its steps as a repository that any Triton with the Python backend can serve."""

import copy
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import resources
from typing import Any

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.model import ParsedModel
from triton_casebook.engine.case import Plan
from triton_casebook.engine.substitutes import Aliases, SubstituteCase, safe_name
from triton_casebook.rehearse import settings, tensors
from triton_casebook.rehearse.originals import Originals
from triton_casebook.rehearse.settings import is_ensemble
from triton_casebook.rehearse.shapes import dtype_name, response_dims
from triton_casebook.servers import Model, Models
from triton_casebook.servers.triton import config_text
from triton_casebook.versions import RELEASE_CHANGES, Version

_MOST_VERSIONS = 4


class AsWritten(Models):
    """Served whole, even if a step is missing: it is for Triton to refuse that."""

    def only(self, *names: str) -> Models:
        return self


@dataclass(frozen=True)
class StandIns:
    """``configs`` are complete, and go by folder name. The first is that of the model to call.

    All names here are the reader's. Only ``models`` gives what a server or a disk may get.
    """

    configs: Mapping[str, ModelConfig]
    versions: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The version folders of each model that has another than 1."""
    assumed: Mapping[str, list[str]] = field(default_factory=dict)
    replaced: Mapping[str, str] = field(default_factory=dict)
    """Each original's backend."""

    @property
    def name(self) -> str:
        return next(iter(self.configs))

    @property
    def top(self) -> ModelConfig:
        return self.configs[self.name]

    @cached_property
    def plain(self) -> dict[str, ModelConfig]:
        return {name: config for name, config in self.configs.items() if not is_ensemble(config)}

    @property
    def steps(self) -> int:
        return sum(len(config.ensemble_scheduling.step) for config in self.configs.values())

    @property
    def is_streamed(self) -> bool:
        return any(config.model_transaction_policy.decoupled for config in self.plain.values())

    @property
    def has_sequences(self) -> bool:
        return any(config.HasField("sequence_batching") for config in self.plain.values())

    def latest(self, name: str) -> int:
        policy, versions = self.configs[name].version_policy, self.versions.get(name, (1,))
        served = [each for each in versions if each in policy.specific.versions]
        return max(served or versions)

    @cached_property
    def specs(self) -> dict[str, dict[str, Any]]:
        """What ``served/model.py`` needs to know of each plain model."""
        uses = Counter(s.model_name for c in self.configs.values() for s in c.ensemble_scheduling.step)
        decoupled = [name for name, config in self.plain.items() if config.model_transaction_policy.decoupled]
        responses = 8 if sum(uses[name] for name in decoupled) < 2 else 3  # streams in a row multiply
        # A position is known only to a model that gets each request of a sequence exactly once.
        once = max(uses.values(), default=1) == 1 and not decoupled
        return {
            name: {
                "name": name,
                "number": number,
                "inputs": [tensor.name for tensor in config.input],
                "required": [tensor.name for tensor in config.input if not tensor.optional],
                "outputs": {
                    t.name: [dtype_name(t), response_dims(self.configs, name, t)] for t in config.output
                },
                "batches": config.max_batch_size > 0,
                "decoupled": name in decoupled,
                "responses": responses if name in decoupled else 1,
                "counts_positions": once and config.HasField("sequence_batching"),
            }
            for number, (name, config) in enumerate(self.plain.items())
        }

    @cached_property
    def aliases(self) -> Aliases:
        steps = [step.model_name for each in self.configs.values() for step in each.ensemble_scheduling.step]
        return Aliases([*self.configs, *(config.name for config in self.configs.values()), *steps])

    def on(self, release: Version) -> "StandIns":
        """Without the setting that this release would refuse."""
        if RELEASE_CHANGES["max-inflight-requests"].holds_in(release):
            return self
        configs, assumed = copy.deepcopy(dict(self.configs)), dict(self.assumed)
        for name, config in configs.items():
            if config.ensemble_scheduling.max_inflight_requests:
                config.ensemble_scheduling.max_inflight_requests = 0
                said = "Its max_inflight_requests is left out, since the release that ran lacks it."
                assumed[name] = [*assumed.get(name, ()), said]
        return replace(self, configs=configs, assumed=assumed)

    def case(self, name: str, plans: Sequence[Plan], fits: bool = False) -> SubstituteCase:
        """With ``fits``, each release gets only the settings that it has."""

        def models_on(release: Version) -> Models:
            return (self.on(release) if fits else self).models()

        return SubstituteCase(name, plans, decisive=plans[0].name, models_on=models_on, aliases=self.aliases)

    def models(self) -> Models:
        served = resources.files(__package__).joinpath("served")
        code = {file: served.joinpath(file).read_bytes() for file in ("model.py", "stand_in_values.py")}
        models = {}
        for name, config in self.configs.items():
            files: dict[str, bytes] = {}
            for version in self.versions.get(name, (1,)):
                contents = {".keep": b""}
                if name in self.specs:
                    spec = json.dumps({**self.specs[name], "version": version})
                    contents = {**code, "stand_in.json": spec.encode()}
                files |= {f"{version}/{file}": content for file, content in contents.items()}
            models[safe_name(name)] = Model(text_with(config, safe_name), files, is_complete=True)
        return AsWritten(models)

    def to_json(self) -> dict[str, dict[str, Any]]:
        return {
            name: {
                "replaces": self.replaced.get(name, ""),
                "instances": config.instance_group[0].count,
                "max_batch_size": config.max_batch_size,
                "decoupled": config.model_transaction_policy.decoupled,
                "sequences": config.HasField("sequence_batching"),
                "assumed": self.assumed.get(name, []),
            }
            for name, config in self.plain.items()
        }


def text_with(config: ModelConfig, name_of: Callable[[str], str]) -> str:
    """The config's text, with other names for the model and for its steps."""
    config = copy.deepcopy(config)
    config.name = name_of(config.name)
    for step in config.ensemble_scheduling.step:
        step.model_name = name_of(step.model_name)
    return config_text(config)


def stand_in_for(originals: Originals) -> StandIns:
    """Nothing but configs is read. A mistake that ``check`` is sure of is kept, for Triton to meet."""
    notes: dict[str, list[str]] = defaultdict(list)
    models = {**originals.models, **_absent_steps(originals)}
    cap = settings.instance_cap(list(models.values()))
    configs = {}
    for name, model in models.items():
        if not model.readable:
            notes[name].append("No config of it could be read, so it is a plain model with one instance.")
        if model.ambiguous and model.file:
            notes[name].append(f"Of its several configs, {model.file.name} was used.")
        if is_ensemble(model.config):
            configs[name] = settings.ensemble_config(model, notes[name])
        else:
            configs[name] = settings.step_config(model, cap, notes[name])
        if not originals.errors("name-mismatch", name):
            configs[name].name = name
    tensors.complete(configs, originals, notes)
    versions = {name: _versions(model, configs) for name, model in models.items()}
    for name, model in models.items():
        if not model.versions and versions[name] != (1,):
            notes[name].append(
                f"It will have the version folders {list(versions[name])}, which are asked for."
            )
    replaced = {name: model.runner.backend or model.config.platform for name, model in models.items()}
    return StandIns(configs, versions, {name: lines for name, lines in notes.items() if lines}, replaced)


def _absent_steps(originals: Originals) -> dict[str, ParsedModel]:
    """Steps that may be served from elsewhere. One that a deployed repository lacks stays missing."""
    absent = {}
    for name, model in originals.models.items():
        missing = {index for finding in originals.errors("missing-model", name) for index in finding.steps}
        for index, step in enumerate(model.flow.steps):
            can_be_folder = step.model.strip(".") and not {"/", "\0"} & set(step.model)
            if step.model not in originals.models and index not in missing and can_be_folder:
                absent[step.model] = ParsedModel(step.model, ModelConfig(name=step.model), readable=False)
    return absent


def _versions(model: ParsedModel, configs: Mapping[str, ModelConfig]) -> tuple[int, ...]:
    """The folders that it has, or in a source checkout those that its policy and its users ask for."""
    steps = [step for config in configs.values() for step in config.ensemble_scheduling.step]
    asked = {step.model_version for step in steps if step.model_name == model.name and step.model_version > 0}
    asked |= set(model.config.version_policy.specific.versions)
    if not model.versions:
        return tuple(sorted(asked)) or (1,)
    return tuple(each for each in model.versions if each in asked or each in model.versions[-_MOST_VERSIONS:])
