"""A model repository as a value: read it, pick from it, change it, and write it out for a server."""

import dataclasses
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.bundled import DATA
from triton_casebook.errors import CasebookError

_DEVICE_FILES = ("casebook_device.py", "casebook_cuda.py")
_GPU_INPUTS = '\nparameters { key: "FORCE_CPU_ONLY_INPUT_TENSORS" value { string_value: "no" } }\n'


@dataclass(frozen=True)
class Model:
    """The text of ``config.pbtxt``, and the other files by relative path: content, or where it lies."""

    text: str
    files: Mapping[str, bytes | Path] = field(default_factory=dict)

    @property
    def config(self) -> ModelConfig:
        try:
            return text_format.Parse(self.text, ModelConfig(), allow_unknown_field=True)
        except text_format.ParseError as error:
            raise CasebookError(
                f"A config.pbtxt does not parse: {error}. Run `triton-casebook check`."
            ) from None

    @property
    def can_use_gpu(self) -> bool:
        return f"1/{_DEVICE_FILES[0]}" in self.files

    @property
    def is_complete(self) -> bool:
        """Whether the config is known to leave nothing to auto-complete, as a case model's does."""
        return bool(
            re.search(r'^name: .*\n(platform: "ensemble")|^# code: \S+\.py$', self.text, re.MULTILINE)
        )

    def contents(self) -> dict[str, bytes]:
        """Every file's bytes. A model with no file gets the version folder that Triton insists on."""
        found = {
            name: each.read_bytes() if isinstance(each, Path) else each for name, each in self.files.items()
        }
        return found or {"1/.keep": b""}


class Models(Mapping[str, Model]):
    """Models by name. ``a | b`` joins two sets."""

    def __init__(self, models: Mapping[str, Model] | None = None) -> None:
        self._models = dict(models or {})

    @classmethod
    def read(cls, repository: str | Path) -> "Models":
        """The models in a repository folder. Nothing there is ever changed."""
        root = Path(repository).expanduser().absolute()
        configs = sorted(root.glob("*/config.pbtxt"))
        if not configs:
            raise CasebookError(f"{repository} holds no MODEL/config.pbtxt. Give a Triton model repository.")
        return cls({path.parent.name: Model(path.read_text("utf-8-sig"), _files(path)) for path in configs})

    @classmethod
    def bundled(cls, name: str) -> "Models":
        """The repository ``data/models/<name>``. A ``# code: FILE`` line in a config names its model.py."""
        root = DATA / "models" / name
        models = {}
        for model_name, model in cls.read(root).items():
            files = dict(model.files)
            for code in re.findall(r"^# code: (\S+)$", model.text, re.MULTILINE):
                files["1/model.py"] = root / code
            for module in re.findall(r"^# uses: (\S+)$", model.text, re.MULTILINE):  # one that it imports
                files[f"1/{module}"] = root / module
            source = files.get("1/model.py")
            if isinstance(source, Path) and "casebook_device" in source.read_text():
                files |= {f"1/{helper}": DATA / "models" / helper for helper in _DEVICE_FILES}
            models[model_name] = Model(model.text, files)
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
            if name not in self:
                raise CasebookError(f"There is no model {name!r}. The models are: {', '.join(self)}.")
            try:
                add(name, ())
            except KeyError as missing:
                raise CasebookError(f"{name!r} needs the model {missing}, which is not there.") from None
        return Models(chosen)

    def edited(self, name: str, old: str, new: str) -> "Models":
        """A copy in which the config of ``name`` has ``new`` for ``old``."""
        if old not in self[name].text:
            raise CasebookError(f"The config of {name!r} does not contain {old!r}.")
        return self | {name: dataclasses.replace(self[name], text=self[name].text.replace(old, new))}

    def prefixed(self, prefix: str) -> "Models":
        """A copy in which every model's name, and every step that refers to one, starts with ``prefix``."""
        models = {}
        for name, model in self.items():
            text = re.sub(r'(\bmodel_name\s*:\s*")', rf"\g<1>{prefix}", model.text)
            text = re.sub(r'^(name\s*:\s*")', rf"\g<1>{prefix}", text, count=1, flags=re.MULTILINE)
            models[prefix + name] = dataclasses.replace(model, text=text)
        return Models(models)

    def on_gpu(self) -> "Models":
        """A copy in which the case models are ``KIND_GPU`` instances on the first GPU."""
        moved = {
            name: Model(
                model.text.replace("kind: KIND_CPU", "kind: KIND_GPU gpus: 0") + _GPU_INPUTS, model.files
            )
            for name, model in self.items()
            if model.can_use_gpu and "kind: KIND_CPU" in model.text
        }
        return self | moved

    def write(self, repository: Path) -> None:
        """Write a repository that Triton can load. No model folder may exist there yet."""
        repository.mkdir(parents=True, exist_ok=True)
        for name, model in self.items():
            (repository / name).mkdir()
            (repository / name / "config.pbtxt").write_text(model.text, "utf-8")
            for relative, content in (model.files or model.contents()).items():
                path = repository / name / relative
                path.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    shutil.copyfile(content, path)
                else:
                    path.write_bytes(content)

    def __or__(self, other: Mapping[str, Model]) -> "Models":
        return Models({**self, **other})

    def __getitem__(self, name: str) -> Model:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return f"Models({', '.join(self)})"


def _files(config: Path) -> dict[str, bytes | Path]:
    folder = config.parent
    # The second pattern reaches into a version folder that is a symbolic link.
    paths = {*folder.rglob("*"), *folder.glob("*/**/*")} - {config}
    return {
        path.relative_to(folder).as_posix(): path
        for path in sorted(paths)
        if path.is_file() and "__pycache__" not in path.parts
    }
