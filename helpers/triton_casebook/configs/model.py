"""One model as ``check`` sees it: what its config says, and how much of that is the whole truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup

from triton_casebook.configs.backends import Runner, complete_runner
from triton_casebook.configs.code import PythonCode, read_code
from triton_casebook.configs.flow import Flow
from triton_casebook.configs.folders import CONFIG_NAME, Listing, list_folder
from triton_casebook.configs.source import FieldPath, Source, is_placeholder
from triton_casebook.configs.syntax import Block, has_template_marks
from triton_casebook.privacy import shareable_config

__all__ = ["CONFIG_NAME", "STEPS", "Declaration", "MapEntry", "Obstacle", "ParsedModel"]

STEPS: FieldPath = ("ensemble_scheduling", 0, "step")

_PYTHON_BACKENDS = ("python", "vllm")  # vLLM's backend is a Python model
# These backends may add tensors to a list that the config has begun.
_COMPLETING_BACKENDS = ("tensorrt", "tensorflow", "dali", "vllm", "openvino")


class MapEntry(NamedTuple):
    """One ``input_map`` or ``output_map`` entry as written. Of those with one key, parsing keeps the last."""

    step: int
    side: str  # "input" or "output"
    key: str
    tensor: str
    block: Block | None
    dropped: bool = False


class Obstacle(NamedTuple):
    """Why a config was not read, or not all of it. ``offset`` is where in the text, if that is known."""

    kind: Literal["access", "size", "syntax", "json", "json-word"]
    reason: str
    offset: int | None = None


class Declaration(NamedTuple):
    """One model's word on a tensor. None, or 0 for the type, stands for what is not known."""

    owner: "ParsedModel | None"
    data_type: int = 0
    dims: tuple[int, ...] | None = None

    def full_shapes(self) -> list[tuple[int, ...]]:
        """The shapes that it may have, batch dimension included."""
        batches = self.owner and self.owner.batches
        batched, plain = (-1, *(self.dims or ())), self.dims or ()
        return [batched, plain] if batches is None else [batched if batches else plain]


@dataclass(eq=False, repr=False)
class ParsedModel:
    """``config`` holds the values that could be read. ``name`` is the one that steps refer to.

    ``file`` is None for a config from a live server, and for a folder that has no config.
    ``ignored`` says why Triton may never read this file; its findings are then only notes.
    ``variant`` is the ``--model-config-name`` that chooses this config from the model's ``configs/``.
    """

    name: str
    config: ModelConfig
    file: Path | None = None
    folder: Path | None = None
    source: Source | None = None
    readable: bool = True
    versions: tuple[int, ...] = ()
    ignored: str = ""
    ambiguous: bool = False  # one of several templates, and nothing says which is used
    peers: Mapping[str, "ParsedModel"] = field(default_factory=dict)
    variant: str = ""
    is_json: bool = False
    obstacle: Obstacle | None = None  # what stopped the reading
    listing: Listing | None = None  # of ``folder``
    _declared: dict[tuple[str, bool], dict[str, Declaration]] = field(default_factory=dict, init=False)

    def __repr__(self) -> str:
        return f"ParsedModel({self.name!r})"

    @cached_property
    def place(self) -> str | None:
        path = self.file or self.folder
        return str(path) if path else None

    @cached_property
    def is_ensemble(self) -> bool:
        return self.config.HasField("ensemble_scheduling")

    @cached_property
    def flow(self) -> Flow:
        return Flow.of(self.config)

    def step_model(self, index: int) -> "ParsedModel | None":
        """The model that a step runs, if its config is at hand."""
        found = self.peers.get(self.flow.steps[index].model)
        return found if found and found.readable else None

    def knows(self, *path: str | int) -> bool:
        """False where a placeholder stands at ``path``, around it or inside it."""
        return self.readable and not (self.source and self.source.leaves_open(path))

    @cached_property
    def served_versions(self) -> tuple[int, ...]:
        return self.select(self.versions)

    def select(self, versions: Sequence[int]) -> tuple[int, ...]:
        """Those of ``versions``, in rising order, that the version policy serves. An empty one serves all."""
        if not self.config.HasField("version_policy"):
            return tuple(versions[-1:])
        policy = self.config.version_policy
        if policy.HasField("specific"):
            return tuple(version for version in versions if version in policy.specific.versions)
        if policy.HasField("latest"):
            return tuple(versions[max(len(versions) - policy.latest.num_versions, 0) :])
        return tuple(versions)

    @cached_property
    def runner(self) -> Runner:
        """The backend, platform and model file, as Triton completes them."""
        return complete_runner(self.name, self.config, self._first_folder)

    @cached_property
    def names_its_backend_outright(self) -> bool:
        """False where a template decides the backend, the platform or the model's file."""
        fields = ("backend", "platform", "default_model_filename")
        if self.source is None or not (self.source.placeholders or self.source.open_paths):
            return True
        return all(self.knows(name) and not is_placeholder(getattr(self.config, name)) for name in fields)

    @property
    def runs_in_python(self) -> bool:
        if self.is_ensemble:
            return False
        if not self.names_its_backend_outright and self.folder and any(self.folder.glob("*/model.py")):
            return True
        return self.runner.backend in _PYTHON_BACKENDS or self.config.runtime.endswith(".py")

    @property
    def runs_on_tensorrt(self) -> bool | None:
        """None where neither the config nor the files say."""
        if self.is_ensemble:
            return False
        known = self.runner.backend and self.names_its_backend_outright
        return self.runner.platform == "tensorrt_plan" if known else None

    @property
    def is_unfilled_template(self) -> bool:
        """Whether the text does not parse, and is not meant to until a template engine has run."""
        if not (self.obstacle and self.obstacle.kind in ("syntax", "json") and self.file and self.source):
            return False
        if self.is_json:
            return "${" in self.source.text or "{{" in self.source.text
        named_so = self.file.suffix not in (".pbtxt", ".txt") or "template" in self.file.name
        return named_so or has_template_marks(self.source.text)

    @property
    def warmup_samples(self) -> Sequence[Any]:
        """Those that Triton runs, if they have a batch. A passive instance gets none."""
        samples, groups = self.config.model_warmup, self.config.instance_group
        is_idle = samples and (self.is_ensemble or (groups and all(group.passive for group in groups)))
        return () if is_idle else samples

    def quotable(self, text: str) -> str:
        """A piece of the config for a message: itself if the allow-list shares it, or else a stand-in."""
        return text if text in self._shareable_text else "<withheld>"

    @cached_property
    def _shareable_text(self) -> str:
        return shareable_config(self.source.text if self.source else str(self.config))

    def parameter(self, key: str) -> str | None:
        parameters = self.config.parameters
        return parameters[key].string_value if key in parameters else None

    def parameter_path(self, key: str) -> FieldPath:
        written = self.source.root.blocks("parameters") if self.source else []
        return "parameters", max(
            (i for i, block in enumerate(written) if _text(block, "key") == key), default=0
        )

    def _first_folder(self) -> Listing | None:
        """Triton guesses a backend from whichever subfolder sorts first, be it a version or not."""
        if self.listing and self.listing.folders:
            return list_folder(self.listing.path / self.listing.folders[0])
        return None

    @cached_property
    def code(self) -> PythonCode | None:
        """The newest served ``model.py`` of a Python model, if it can be read."""
        if self.folder is None or self.runner.backend not in ("python", ""):
            return None
        for version in reversed(self.served_versions or self.versions):
            if code := read_code(self.folder, f"{version}/{self.runner.filename or 'model.py'}"):
                return code
        return None

    @cached_property
    def completes_itself(self) -> bool:
        """Whether the backend may add tensors or settings on loading. Python code is searched, never run."""
        if self.is_ensemble or self.file is None:
            return False
        if self.code:
            return self.code.may_complete_config
        backend = self.runner.backend or self.config.platform
        return backend.startswith(_COMPLETING_BACKENDS) and backend != "tensorrtllm"

    def declared(self, side: str, reshaped: bool = False) -> dict[str, Declaration]:
        """The inputs, or the outputs. An ensemble's own steps see its tensors ``reshaped``."""
        if (side, reshaped) not in self._declared:
            found = self._declared[side, reshaped] = {}
            for index, tensor in enumerate(getattr(self.config, side)):
                dims = tensor.reshape.shape if reshaped and tensor.HasField("reshape") else tensor.dims
                known = tensor.dims and self.knows(side, index, "dims") and self.knows(side, index, "reshape")
                declaration = Declaration(self, tensor.data_type, tuple(dims) if known else None)
                found.setdefault(tensor.name, declaration)  # of two with one name, Triton uses the first
        return self._declared[side, reshaped]

    def lists_every(self, side: str) -> bool:
        """Whether the config names all of the model's inputs, or outputs."""
        tensors = getattr(self.config, side)
        named = all(self.knows(side, i, "name") and not is_placeholder(t.name) for i, t in enumerate(tensors))
        return bool(tensors) and named and not self.completes_itself

    @cached_property
    def batches(self) -> bool | None:
        """Whether tensors have a batch dimension. None where a template or auto-complete decides."""
        if not self.knows("max_batch_size"):
            return None
        if self.config.max_batch_size or self.is_ensemble or self.source is None:
            return self.config.max_batch_size > 0
        if self.runner.backend == "python":
            return None if self.completes_itself else False
        return False if self.runner.backend == "pytorch" or "max_batch_size" in self.source.stated else None

    @cached_property
    def instances(self) -> tuple[int, bool]:
        """The least number of instances, and whether it is exact. More GPUs or a template can raise it."""
        total, exact = 0, self.knows("instance_group") and bool(self.config.instance_group)
        doubled = (self.config.backend or self.config.platform).startswith(("onnxruntime", "tensorflow"))
        for group in self.config.instance_group:
            on_cpu = group.kind == ModelInstanceGroup.KIND_CPU
            count = group.count or (2 if doubled and on_cpu and exact else 1)
            total += count * max(len(group.gpus), 1)
            exact = exact and (on_cpu or group.kind == ModelInstanceGroup.KIND_MODEL or bool(group.gpus))
        return max(total, 1), exact

    @cached_property
    def entries(self) -> list[MapEntry]:
        """Every map entry of every step, in the order written."""
        schedule = self.source.root.blocks("ensemble_scheduling") if self.source else []
        blocks = schedule[0].blocks("step") if schedule else []
        if len(blocks) != len(self.flow.steps):
            return [
                MapEntry(index, side, key, tensor, None)
                for index, step in enumerate(self.flow.steps)
                for side, mapping in (("input", step.reads), ("output", step.writes))
                for key, tensor in mapping.items()
            ]
        entries = []
        for index, step_block in enumerate(blocks):
            for side in ("input", "output"):
                written = [(_text(b, "key"), _text(b, "value"), b) for b in step_block.blocks(f"{side}_map")]
                last = {key: block for key, _, block in written}
                entries += [MapEntry(index, side, k, v, b, last[k] is not b) for k, v, b in written]
        return entries

    def line(self, at: FieldPath | MapEntry) -> int | None:
        if self.source is None:
            return None
        if not at:
            return 1
        if isinstance(at, MapEntry):
            node = at.block or self.source.find((*STEPS, at.step))
        else:
            node = self.source.find(at)
        return self.source.position(node.start)[0]


def _text(block: Block, name: str) -> str:
    scalar = block.scalar(name)
    return scalar.text if scalar else ""
