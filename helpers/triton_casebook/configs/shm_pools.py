"""How much ``/dev/shm`` a repository's Python models need: arithmetic over configs, with no server."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.repository import read_models
from triton_casebook.configs.shm_growth import (
    DOCKER_SHM_BYTES,
    MIB,
    PoolFlags,
    largest_pool,
    mebibytes,
    pool_after,
)
from triton_casebook.configs.tensors import static_spec, type_name
from triton_casebook.configs.wire import TensorSpec
from triton_casebook.errors import CasebookError
from triton_casebook.versions import NEWEST_WHEEL, Version, beyond_what_ran, parse_version
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude

_MARGIN = 1.1


@dataclass(frozen=True)
class ModelPools:
    """The pools of one Python model. Byte counts are for all of its instances together."""

    model: str
    instances: int
    batch: int
    item_tensors: tuple[int, ...]
    """The bytes of one item of each tensor whose size is known, inputs first."""
    flags: PoolFlags
    unknown: tuple[str, ...] = ()
    """Why it may need more than this."""

    def tensors(self, batch: int) -> list[int]:
        return [batch * size for size in self.item_tensors]

    @property
    def at_load(self) -> int:
        return self.instances * self.flags.start

    @property
    def full_batch(self) -> int:
        """After each fresh instance has run one full batch."""
        return self.instances * pool_after(self.flags.start, self.tensors(self.batch), self.flags.growth)[0]

    @property
    def rising(self) -> int:
        """The most after any order of batches, with a pause between them."""
        return self.instances * largest_pool(self.tensors(self.batch), self.flags)

    @property
    def worst(self) -> int:
        """An estimate for load with no pause, where a batch arrives before the last one has been freed."""
        return self.instances * largest_pool(2 * self.tensors(self.batch), self.flags)


@dataclass(frozen=True, repr=False)
class ShmNeed(ShownAsCard):
    """What the Python models of one server need, held against a ``/dev/shm`` of ``shm_bytes``."""

    models: tuple[ModelPools, ...]
    shm_bytes: int = DOCKER_SHM_BYTES
    notes: tuple[str, ...] = ()

    @property
    def at_load(self) -> int:
        return sum(model.at_load for model in self.models)

    @property
    def full_batch(self) -> int:
        return sum(model.full_batch for model in self.models)

    @property
    def rising(self) -> int:
        return sum(model.rising for model in self.models)

    @property
    def worst(self) -> int:
        return sum(model.worst for model in self.models)

    @property
    def unknown(self) -> list[str]:
        return [f"{model.model}: {reason}" for model in self.models for reason in model.unknown]

    @property
    def recommended(self) -> int:
        """The worst case and a tenth more, in whole steps of 64 MiB. Only a floor if anything is unknown."""
        return max(1, math.ceil(_MARGIN * self.worst / DOCKER_SHM_BYTES)) * DOCKER_SHM_BYTES

    @property
    def docker(self) -> str:
        return f"--shm-size={self.recommended // MIB}m"

    @property
    def kubernetes(self) -> str:
        return (
            "volumes:\n  - name: shm\n"
            f"    emptyDir: {{medium: Memory, sizeLimit: {self.recommended // MIB}Mi}}\n"
            "containers:\n  - name: triton\n    volumeMounts:\n      - {name: shm, mountPath: /dev/shm}"
        )

    @property
    def questions(self) -> list[Question]:
        if not self.models:
            return []
        mount, about = f"a /dev/shm of {mebibytes(self.shm_bytes)}", "room in /dev/shm"

        def taken(stage: str) -> str:
            most = max(self.models, key=lambda pools: getattr(pools, stage))
            return f"{mebibytes(getattr(self, stage))}, most of it in '{most.model}'"

        if self.at_load > self.shm_bytes:
            room = Question(about, "fault", f"Loading takes {taken('at_load')}: more than {mount}")
        elif self.full_batch > self.shm_bytes:
            room = Question(about, "fault", f"Full batches take {taken('full_batch')}: more than {mount}")
        elif self.worst > self.at_load and _MARGIN * self.worst > self.shm_bytes:
            says = f"Batches of mixed sizes can take about {taken('worst')}: {mount} is not safe"
            room = Question(about, "suspected", says)
        else:
            room = Question(about, "clear")
        return [
            room,
            *(
                Question(
                    about, "not-seen", f"The config of '{each.model}' does not say whether {mount} is enough"
                )
                for each in self.models
                if each.unknown
            ),
        ]

    @property
    def conclusion(self) -> Conclusion:
        worst, mount = mebibytes(self.worst), mebibytes(self.shm_bytes)
        fits = f"The declared tensors take up to {worst} of a /dev/shm of {mount}"
        none = "No Python model was found, and only those have pools in /dev/shm"
        return conclude("", self.questions, otherwise=fits if self.models else none)

    def to_json(self) -> dict[str, Any]:
        sizes = ("at_load", "full_batch", "rising", "worst")
        return {
            "conclusion": self.conclusion.to_json(),
            **{key: getattr(self, key) for key in (*sizes, "recommended", "shm_bytes", "unknown")},
            "models": [
                {key: getattr(model, key) for key in ("model", "instances", "batch", *sizes)}
                for model in self.models
            ],
        }

    def card(self) -> Card:
        if not self.models:
            return Card(self.conclusion.headline, self.conclusion.tone)
        floor = "at least " if self.unknown else ""
        lines = [f"Give it {floor}{mebibytes(self.recommended)}. In Docker: {self.docker}"]
        lines += [*self.unknown, *self.notes]
        rows = [
            [
                each.model,
                each.instances,
                each.batch,
                *map(mebibytes, (each.at_load, each.full_batch, each.rising, each.worst)),
            ]
            for each in self.models
        ]
        stages = ["At start", "One full batch each", "Rising batches", "Under load (estimate)"]
        table = Table(["Model", "Instances", "Batch", *stages], rows)
        details = [("In a Kubernetes pod's spec", self.kubernetes)]
        return Card(self.conclusion.headline, self.conclusion.tone, lines, table, details)


def shm_needed(
    repository: str | os.PathLike[str] | Iterable[ParsedModel],
    *,
    triton: str | Version | None = None,
    flags: PoolFlags | None = None,
    shapes: Mapping[str, Sequence[int] | int] | None = None,
    shm_bytes: int = DOCKER_SHM_BYTES,
) -> ShmNeed:
    """The ``/dev/shm`` that one server needs for these models. Nothing is run.

    ``flags`` are that release's defaults unless given. ``shapes`` fills in what a config leaves open, by a
    tensor's name or ``model/tensor``: the largest shape of one item, or its size in bytes.
    """
    models = read_models(repository) if isinstance(repository, str | os.PathLike) else list(repository)
    served = [model for model in models if not (model.ignored or model.variant) and model.runs_in_python]
    flags, shapes = flags or PoolFlags.default(triton), shapes or {}
    known = {key for model in served for tensor in _tensors(model) for key in _keys(model, tensor)}
    if strays := sorted(set(shapes) - known):
        raise CasebookError(f"No Python model there has a tensor {strays[0]!r}. Check the names in shapes.")
    release = parse_version(triton or NEWEST_WHEEL)
    notes = [
        f"For Triton {release.name}, with pools that start at {mebibytes(flags.start)} and grow in steps of "
        f"{mebibytes(flags.growth)}. Regions that clients register come on top."
    ]
    notes += filter(None, [beyond_what_ran(triton)])
    return ShmNeed(tuple(_pools(model, flags, shapes) for model in served), shm_bytes, tuple(notes))


def _tensors(model: ParsedModel) -> list[Any]:
    return [*model.config.input, *model.config.output]


def _keys(model: ParsedModel, tensor: Any) -> tuple[str, str]:
    return f"{model.name}/{tensor.name}", tensor.name


def _pools(model: ParsedModel, flags: PoolFlags, shapes: Mapping[str, Sequence[int] | int]) -> ModelPools:
    sizes = {}
    for side in ("input", "output"):
        for index, tensor in enumerate(getattr(model.config, side)):
            given = next((shapes[key] for key in _keys(model, tensor) if key in shapes), None)
            sizes[side, tensor.name] = _item_bytes(tensor, model.knows(side, index, "dims"), given)
    unknown = []
    if open_names := [name for (_, name), size in sizes.items() if size is None]:
        unknown.append(f"the size of {', '.join(dict.fromkeys(open_names))} is not in the config")
    if not (model.lists_every("input") and model.lists_every("output")):
        unknown.append("it may have tensors that its config does not list")
    if not model.names_its_backend_outright:
        unknown.append("its backend is not in the config, and is taken to be Python's")
    if model.batches is None:
        unknown.append("its largest batch is not in the config")
    count, is_exact = model.instances
    if not is_exact:
        unknown.append("it may have more instances, such as one set for each GPU")
    if model.config.model_transaction_policy.decoupled:
        unknown.append("it is decoupled, so it can hold many requests and responses at once")
    if model.code and b"InferenceRequest(" in model.code.data:
        unknown.append("it calls other models, and those tensors lie in its pool too")
    item_tensors = tuple(size for size in sizes.values() if size is not None)
    batch = max(model.config.max_batch_size, 1)
    return ModelPools(model.name, count * _served_versions(model), batch, item_tensors, flags, tuple(unknown))


def _item_bytes(tensor: Any, has_known_dims: bool, given: Sequence[int] | int | None) -> int | None:
    if isinstance(given, int) and given >= 0:
        return given
    if given is not None and not (isinstance(given, list | tuple) and all(isinstance(n, int) for n in given)):
        raise CasebookError(f"The size of {tensor.name!r} cannot be {given!r}. Give a shape, or whole bytes.")
    if given is not None:
        return TensorSpec(tensor.name, type_name(tensor.data_type), given).item_bytes
    spec = static_spec(tensor) if has_known_dims else None
    return spec.item_bytes if spec else None


def _served_versions(model: ParsedModel) -> int:
    """Each version that is served has instances of its own. The folders may be missing from a checkout."""
    return max(len(model.served_versions), len(set(model.config.version_policy.specific.versions)), 1)
