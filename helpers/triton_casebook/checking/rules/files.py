"""The model file, and the other files that a config names."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tritonclient.grpc.model_config_pb2 import TYPE_STRING

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import FOLDERS
from triton_casebook.configs.backends import RUNNERS
from triton_casebook.configs.environment import MODEL_FOLDER
from triton_casebook.configs.folders import list_folder
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.source import FieldPath, is_placeholder
from triton_casebook.configs.tensors import static_spec
from triton_casebook.versions import RELEASE_CHANGES

_STRATEGY = "TRITON_BATCH_STRATEGY_PATH"
_ENVIRONMENT = "The Python environment in EXECUTION_ENV_PATH"  # an archive, or a folder
_FILE_BACKENDS = {runner.backend for runner in RUNNERS}
_LFS_POINTER = b"version https://git-lfs"
_MOST_STRINGS = 100_000


def _sees_files(model: ParsedModel) -> bool:
    """A repository agent may decrypt or fetch the files, so that those on disk prove nothing."""
    agents = model.config.model_repository_agents.agents
    return model.folder is not None and all(agent.name == "checksum" for agent in agents)


@rule("missing-model-file", "error", FOLDERS)
def missing_model_file(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A version that is served lacks the file that its backend loads: `model.py`, `model.onnx`, `model.plan`,
    `model.pt`, or what `default_model_filename` says. An empty file, a dead link and a Git LFS pointer count
    as missing. For a Python model, Triton 2.51 logs the cause and never becomes ready.

    It is an error with `--deployed`. Otherwise it is info, and only where the folder holds something else.
    """
    backend, _, name = model.runner
    if backend not in _FILE_BACKENDS or not name or not _sees_files(model) or is_placeholder(name):
        return
    if not model.names_its_backend_outright or (model.config.cc_model_filenames and backend != "python"):
        return
    at: FieldPath = ("default_model_filename",) if model.config.default_model_filename else ()
    if backend == "python" and not name.endswith(".py"):
        message = f"The Python backend would load '{name}', whose name does not end in .py."
        yield Problem(at or ("platform",), message, 'Write default_model_filename: "model.py".')
        return
    for version in model.served_versions:
        code = model.code if backend == "python" else None
        if code and code.name == f"{version}/{name}" and code.data:
            continue
        folder = Path(f"{model.folder}/{version}")
        if not (fault := _file_fault(folder / name)):
            continue
        listing = list_folder(folder)
        held = [n for n in (*listing.files, *listing.folders, *listing.dead_links) if not n.startswith(".")]
        fix = f"Put the model there as {name}."
        alike = [other for other in held if Path(other).suffix == Path(name).suffix and other != name]
        if os.path.lexists(folder / name):
            fix = "Put the real file there. For Git LFS, run `git lfs pull`."
        elif alike:
            fix = f'Rename {version}/{alike[0]} to {name}, or write default_model_filename: "{alike[0]}".'
        elif model.listing and name in model.listing.files:
            fix = f"Move {name} into {version}/."
        if held or context.deployed:
            message = f"{version}/{name}, which the backend '{backend}' loads, {fault}."
            yield Problem(at, message, fix, usual_in_checkout=True)


def _file_fault(path: Path, may_be_empty: bool = False) -> str | None:
    if not os.path.exists(path):
        return "is a dead link" if os.path.lexists(path) else "is missing"
    if not os.path.isfile(path) or may_be_empty:
        return None
    try:
        with path.open("rb") as stream:
            start = stream.read(len(_LFS_POINTER))
    except OSError:
        return None  # the server may run as another user
    return "is empty" if not start else "is only a Git LFS pointer" if start == _LFS_POINTER else None


@rule("missing-file", "error", FOLDERS)
def missing_file(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A file that the config names is not there: a `label_filename`, a sample under `warmup/`, a state under
    `initial_state/`, or the Python environment in `EXECUTION_ENV_PATH`. A data file may also be too short for
    its dims. It is an error with `--deployed`, and otherwise info.

    A path outside the model's folder is the server's own, so with `--deployed` its absence here is a warning.
    """
    if not _sees_files(model):
        return
    config = model.config
    for index, tensor in enumerate(config.output):
        if name := tensor.label_filename:
            at: FieldPath = ("output", index, "label_filename")
            yield from _named(model, at, f"The label file '{name}'", name)
    for index, sample in enumerate(model.warmup_samples):
        for key, given in sorted(sample.inputs.items()) if sample.batch_size else ():
            if given.WhichOneof("input_data_type") == "input_data_file":
                name = f"warmup/{given.input_data_file}"
                at, is_input = ("model_warmup", index), key in model.declared("input")
                yield from _named(model, at, f"The warm-up file for '{key}'", name, given, is_input)
    for index, state in enumerate(config.sequence_batching.state):
        for initial in state.initial_state:
            if initial.WhichOneof("state_data") == "data_file":
                at, name = ("sequence_batching", 0, "state", index), f"initial_state/{initial.data_file}"
                yield from _named(model, at, f"The state file for '{state.input_name}'", name, initial)
    if config.parameters:
        yield from _parameter_paths(model, context)


@rule("path-outside-model", "error", FOLDERS)
def path_outside_model(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A file lies outside its model's folder, by its name or through a link. Triton refuses that for a label
    file from 2.66, and for the library in `TRITON_BATCH_STRATEGY_PATH` from 2.70. Copy the file in. Without
    `--triton` it is info.
    """
    outside: list[tuple[FieldPath, str, str]] = []
    for index, tensor in enumerate(model.config.output):
        if (name := tensor.label_filename) and _leaves(model, name):
            outside.append(
                (("output", index, "label_filename"), f"The label file '{name}'", "labels-stay-inside")
            )
    library = model.parameter(_STRATEGY)
    if library and not is_placeholder(library):
        # The path is the server's, so only what follows the model's name can be held against this folder.
        _, own_folder, rest = f"/{library}".rpartition(f"/{model.name}/")
        if not own_folder or _leaves(model, rest):
            outside.append((model.parameter_path(_STRATEGY), _STRATEGY, "batch-strategy-stays-inside"))
    for at, what, change in outside:
        if context.has(change) is not False:
            span = RELEASE_CHANGES[change].span
            yield Problem(
                at,
                f"{what} leads outside the model's folder. Triton {span.words(context.triton)} refuses that.",
                "Copy the file into the model's folder, and name it there.",
                doubt="" if context.triton else "no release was given",
                versions=f"Triton {span.words()}",
                subject=what,
            )


def _leaves(model: ParsedModel, name: str) -> bool:
    if model.folder is None or "\0" in name or is_placeholder(name):
        return False
    return not Path(os.path.realpath(f"{model.folder}/{name}")).is_relative_to(os.path.realpath(model.folder))


def _named(
    model: ParsedModel, at: FieldPath, what: str, name: str, tensor: Any = None, is_input: bool = False
) -> Iterator[Problem]:
    """``tensor`` says what the file must hold. Triton checks the strings only of a declared input."""
    if is_placeholder(name) or is_placeholder(name.partition("/")[2]):
        return
    path = Path(f"{model.folder}/{name}")
    if fault := _file_fault(path, may_be_empty=True):
        home = f"{name.partition('/')[0]}/ in the model's folder" if tensor else "the model's folder"
        fix = f"Put it in {home}, beside config.pbtxt, or correct the name."
        yield Problem(at, f"{what} {fault}.", fix, usual_in_checkout=True)
    elif os.path.isdir(path):
        if what != _ENVIRONMENT:
            yield Problem(at, f"{what} is a folder.", "Name a file.")
    elif tensor:
        spec, size = static_spec(tensor), path.stat().st_size
        if spec and size < spec.item_bytes:
            message = f"{what} has {size:,} bytes, but its dims and type take {spec.item_bytes:,}."
            yield Problem(at, message, "Write the tensor's raw bytes to it.", usual_in_checkout=True)
        elif is_input and tensor.data_type == TYPE_STRING and not _holds_strings(path, tensor.dims):
            message = f"{what} does not hold the strings that its dims call for."
            fix = "Write each string after its length in 4 bytes, as serialize_byte_tensor does."
            yield Problem(at, message, fix, usual_in_checkout=True)


def _holds_strings(path: Path, dims: Sequence[int]) -> bool:
    count = math.prod(dims[:64])
    if not 0 <= count <= _MOST_STRINGS:
        return True
    try:
        with path.open("rb") as stream:
            for _ in range(count):
                length = stream.read(4)
                if len(length) < 4:
                    return False
                stream.seek(int.from_bytes(length, "little"), os.SEEK_CUR)
            return stream.tell() == path.stat().st_size
    except OSError:
        return True


def _parameter_paths(model: ParsedModel, context: Context) -> Iterator[Problem]:
    keys = [_STRATEGY, *["EXECUTION_ENV_PATH"] * (model.runner.backend == "python")]
    for key in keys:
        value = model.parameter(key)
        if not value or is_placeholder(value):
            continue
        at = model.parameter_path(key)
        if key == "EXECUTION_ENV_PATH" and value.startswith(MODEL_FOLDER):
            yield from _named(model, at, _ENVIRONMENT, value[len(MODEL_FOLDER) :].lstrip("/"))
        elif key == "EXECUTION_ENV_PATH" and value.startswith(MODEL_FOLDER[1:]):
            message = f"{key} begins with one '$', which Triton does not expand."
            yield Problem(at, message, f"Write {MODEL_FOLDER}.", usual_in_checkout=True)
        elif context.deployed and "://" not in value and not os.path.exists(value):
            fix = "Make sure that the server has it. A relative path starts at the server's working folder."
            yield Problem(at, f"The path in {key} does not exist on this machine.", fix, "warning")
