"""A model repository as a value: read it, pick from it, change it, and write it out for a server.

What is read is written back as it lay on disk, mistakes included, so that a server makes the same of it.
"""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.errors import CasebookError
from triton_casebook.servers.files import Content, identity, walk, write_files
from triton_casebook.servers.shipped import DEVICE_MODULE, shipped_files

CONFIG = "config.pbtxt"
_GPU_INPUTS = '\nparameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "no" } }\n'


@dataclass(frozen=True)
class Model:
    """The text of ``config.pbtxt``, and the other files by relative path: content, or where it lies."""

    text: str
    files: Mapping[str, Content] = field(default_factory=dict)
    folders: tuple[str, ...] | None = None
    """Every folder, if it was read from disk. One made in memory with no file gets a version folder."""
    has_config: bool = True
    is_complete: bool = False
    """Whether the config is known to leave nothing to auto-complete, as a case model's does."""

    @classmethod
    def read(cls, folder: Path) -> "Model":
        files, subfolders = walk(folder)
        if not (folder / CONFIG).is_file():
            return cls("", files, subfolders, has_config=False)
        # A byte that is not UTF-8, a byte order mark and each line end survive the round trip.
        text = files.pop(CONFIG).read_bytes().decode("utf-8", "surrogateescape")
        return cls(text, files, subfolders)

    @property
    def config_bytes(self) -> bytes:
        return self.text.encode("utf-8", "surrogateescape")

    @property
    def config(self) -> ModelConfig:
        try:
            readable = self.config_bytes.decode("utf-8-sig", "replace")
            return text_format.Parse(readable, ModelConfig(), allow_unknown_field=True)
        except text_format.ParseError as error:
            raise CasebookError(
                f"A config.pbtxt does not parse: {error}. Run `triton-casebook check`."
            ) from None

    @property
    def can_use_gpu(self) -> bool:
        return f"1/{DEVICE_MODULE}" in self.files

    @property
    def lacks_instance_group(self) -> bool:
        try:
            config = self.config
        except CasebookError:  # Triton will say what is wrong with it
            return False
        return self.has_config and not config.instance_group and not config.HasField("ensemble_scheduling")

    def on_cpu(self) -> "Model":
        return dataclasses.replace(self, text=self.text + "\ninstance_group { kind: KIND_CPU }\n")

    @property
    def _folders(self) -> tuple[str, ...]:
        if self.folders is None:
            return () if self.files else ("1",)
        return self.folders

    def contents(self) -> dict[str, bytes]:
        """Every file's bytes, as an upload needs them. An empty folder holds a ``.keep``."""
        found = {
            name: each.read_bytes() if isinstance(each, Path) else each for name, each in self.files.items()
        }
        empty = [folder for folder in self._folders if not any(n.startswith(f"{folder}/") for n in found)]
        return found | {f"{folder}/.keep": b"" for folder in empty}

    def fingerprint(self) -> str:
        """Equal for models that a server cannot tell apart. A file on disk is not read for it."""
        files = [(name, identity(content)) for name, content in sorted(self.files.items())]
        return hashlib.sha256(ascii([self.text, self.has_config, self._folders, files]).encode()).hexdigest()

    def write(self, folder: Path, link_large: bool = False) -> None:
        folder.mkdir()
        for subfolder in self._folders:
            (folder / subfolder).mkdir(parents=True, exist_ok=True)
        if self.has_config:
            (folder / CONFIG).write_bytes(self.config_bytes)
        write_files(self.files, folder, link_large)


class Models(Mapping[str, Model]):
    """Models by name. ``a | b`` joins two sets."""

    def __init__(
        self, models: Mapping[str, Model] | None = None, loose: Mapping[str, Content] | None = None
    ) -> None:
        """``loose`` are the files beside the model folders, such as a module that several models import."""
        self._models = dict(models or {})
        self._loose = dict(loose or {})

    @classmethod
    def read(cls, repository: str | Path) -> "Models":
        """The models in a repository folder: every folder there, as for Triton. Nothing is ever changed."""
        root = Path(repository).expanduser().absolute()
        try:
            entries = sorted(root.iterdir()) if root.is_dir() else []
            models = {entry.name: Model.read(entry) for entry in entries if entry.is_dir()}
        except OSError as error:
            raise CasebookError(
                f"{error.strerror}: cannot read {error.filename}. Check its permissions."
            ) from None
        if not any(model.has_config or any(map(str.isdigit, model._folders)) for model in models.values()):
            raise CasebookError(f"{repository} holds no MODEL/config.pbtxt. Give a Triton model repository.")
        return cls(models, {entry.name: entry for entry in entries if entry.is_file()})

    @classmethod
    def bundled(cls, name: str) -> "Models":
        """The models that ship in ``data/models/<name>``."""
        models = {}
        for model, files in shipped_files(name).items():
            text = files.pop(CONFIG).read_text("utf-8")
            models[model] = Model(text, files, is_complete=True)
        return cls(models)

    def only(self, *names: str) -> "Models":
        """These models and every step that they need, steps first."""
        chosen: dict[str, Model] = {}

        def add(name: str, within: tuple[str, ...]) -> None:
            if name not in chosen and name not in within:
                for step in self[name].config.ensemble_scheduling.step:
                    add(step.model_name, (*within, name))
                chosen[name] = self[name]

        for name in names:
            self._require(name)
            try:
                add(name, ())
            except KeyError as missing:
                raise CasebookError(f"{name!r} needs the model {missing}, which is not there.") from None
        return Models(chosen, self._loose)

    def _require(self, name: str) -> None:
        if name not in self:
            raise CasebookError(f"There is no model {name!r}. The models are: {', '.join(self)}.")

    def edited(self, name: str, old: str, new: str) -> "Models":
        """A copy in which the config of ``name`` has ``new`` for ``old``."""
        self._require(name)
        text = self[name].text
        if old not in text and "\r\n" in text:
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if old not in text:
            raise CasebookError(f"The config of {name!r} does not contain {old!r}.")
        return self | {name: dataclasses.replace(self[name], text=text.replace(old, new))}

    def prefixed(self, prefix: str) -> "Models":
        """A copy in which every model's name, and every step that refers to one, starts with ``prefix``."""
        models = {}
        for name, model in self.items():
            text = re.sub(r'(\bmodel_name\s*:\s*")', rf"\g<1>{prefix}", model.text)
            text = re.sub(r'^(name\s*:\s*")', rf"\g<1>{prefix}", text, count=1, flags=re.MULTILINE)
            models[prefix + name] = dataclasses.replace(model, text=text)
        return Models(models, self._loose)

    def on_gpu(self) -> "Models":
        """A copy in which the case models are ``KIND_GPU`` instances on the first GPU."""
        moved = {}
        for name, model in self.items():
            if model.can_use_gpu and "kind: KIND_CPU" in model.text:
                text = model.text.replace("kind: KIND_CPU", "kind: KIND_GPU gpus: 0") + _GPU_INPUTS
                moved[name] = dataclasses.replace(model, text=text)
        return self | moved

    def fingerprints(self) -> dict[str, str]:
        """One for each model and loose file."""
        loose = {name: identity(content) for name, content in self._loose.items()}
        return loose | {name: model.fingerprint() for name, model in self.items()}

    def write(self, repository: str | Path, *, link_large: bool = False) -> None:
        """Write the repository. No model folder may exist there yet. ``link_large`` copies no weights."""
        root = Path(repository).expanduser()
        for name in self:
            if name in ("", ".", "..") or re.search("[/\0]", name):
                raise CasebookError(f"{name!r} cannot be the name of a model's folder. Rename the model.")
        root.mkdir(parents=True, exist_ok=True)
        for name, model in self.items():
            model.write(root / name, link_large)
        loose = {name: content for name, content in self._loose.items() if not (root / name).exists()}
        write_files(loose, root, link_large)

    def __or__(self, other: Mapping[str, Model]) -> "Models":
        loose = other._loose if isinstance(other, Models) else {}
        return Models({**self, **other}, self._loose | loose)

    def __getitem__(self, name: str) -> Model:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return f"Models({', '.join(self)})"
