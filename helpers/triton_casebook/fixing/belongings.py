"""What one model needs from around its config: the models that it calls, and the files that it names."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from triton_casebook.configs.code import read_code
from triton_casebook.configs.environment import MODEL_FOLDER
from triton_casebook.configs.folders import list_folder
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.model_folder import parent_of

_QUOTED = re.compile(rb"""(?=["']([^"'\n]{1,255})["'])""")


def called_folders(model: ParsedModel) -> Iterator[Path]:
    """The folders beside it that its code or its parameters name. Too many is better than too few."""
    if model.folder is None or model.is_ensemble:
        return
    names = {parameter.string_value for parameter in model.config.parameters.values()}
    for code in _calling_code(model):
        names |= {os.fsdecode(name) for name in _QUOTED.findall(code)}
    repository = parent_of(model.folder)
    for name in list_folder(repository).folders if names else ():
        if name in names and name != model.name:
            yield repository / name


def calls_unknown_model(model: ParsedModel) -> bool:
    """Whether it calls a model whose name neither its code nor its config gives."""
    calls = model.code.calls if model.code else []
    if not all(call.model or call.is_own_name or any(map(model.parameter, call.keys)) for call in calls):
        return True
    return not calls and bool(_calling_code(model)) and not any(called_folders(model))


def named_files(model: ParsedModel) -> Iterator[Path]:
    """Those that exist, of the files and folders that the config names from the model's folder."""
    config = model.config
    names = [tensor.label_filename for tensor in config.output if tensor.label_filename]
    names += ["warmup"] * bool(config.model_warmup) + ["initial_state"] * bool(config.sequence_batching.state)
    values = (parameter.string_value for parameter in config.parameters.values())
    names += [value.removeprefix(MODEL_FOLDER) for value in values if value.startswith(f"{MODEL_FOLDER}/")]
    for name in names if model.folder else ():
        if os.path.exists(path := f"{model.folder}/{name}"):
            yield Path(os.path.normpath(path))


def _calling_code(model: ParsedModel) -> list[bytes]:
    """All of a Python model's own code, if any of it calls another model."""
    if model.folder is None or not model.runs_in_python:
        return []
    files = [*model.folder.glob("*.py"), *model.folder.glob("[0-9]*/**/*.py")]
    read = (read_code(file.parent, file.name) for file in files if "site-packages" not in file.parts)
    codes = [code.data for code in read if code]
    return codes if any(b"InferenceRequest" in code for code in codes) else []
