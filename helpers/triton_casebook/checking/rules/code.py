"""Python code that cannot load or cannot run, whatever its config says. The code is never run."""

import os
import sys
from collections.abc import Iterator

from triton_casebook.checking.code_problems import each_file, raising
from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import FOLDERS, RUNNING
from triton_casebook.configs.findings import joined, likely_spelling
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model import interface
from triton_casebook.configs.python_model.readings import Reading
from triton_casebook.configs.python_model.trace import Event
from triton_casebook.versions import parse_version

_NUMPY_DROPPED = {"object": "object", "float": "np.float64", "int": "np.int64", "bool": "bool", "str": "str"}
_OLD_NUMPY_UNTIL = parse_version("22.12")  # NumPy 1.24 came out after it


@rule("invalid-code", "error", FOLDERS)
def invalid_code(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's file has no `TritonPythonModel`, or, with `--deployed`, does not parse. It is parsed
    by the Python that runs `check`, so a line that a newer Python may accept is only info. Imports are not
    followed. Without `--deployed` this is info.
    """
    code = model.code if model.runner.backend == "python" else None
    if code is None or not code.data:
        return
    if not code.may_define_model and (context.deployed or b"def execute" in code.data):
        message = f"{code.name} has no class TritonPythonModel."
        yield Problem((), message, "Give the class exactly that name.", usual_in_checkout=True)
    elif context.deployed and (error := code.syntax_error):
        line = (error.text or "").lstrip()
        newer = (
            "f-string" in error.msg or line.startswith("type ") or any(m in line for m in ('f"', "f'", "[T"))
        )
        doubt = "Python 3.12 may accept it" if newer and sys.version_info < (3, 12) else ""
        message = f"{code.name} does not parse, at line {error.lineno}: {error.msg}."
        yield Problem((), message, "Correct that line.", doubt=doubt)


@rule("utils-at-import", "error", FOLDERS)
@each_file
def utils_at_import(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """`model.py` uses `pb_utils.Tensor`, `Logger`, `InferenceResponse` or another of the backend's classes
    while it is being imported: in an annotation, a default value, a `from` import or a global. The backend
    adds these to its module only after the import. Put annotations in quotes, and move the rest into a
    method.
    """
    for event in reading.trace["attribute"]:
        is_early = event.place.phase == "import" and event.name in interface.ADDED_LATER
        if is_early and event.value[:2] == ("named", "pb") and not _brings_own_utils(reading, model):
            yield from raising(
                reading,
                event,
                f"pb_utils.{event.name} is used while the file is imported, before the backend has added it",
                f"the module has no attribute '{event.name}'",
                "Use it only inside a function. For annotations, write `from __future__ import annotations`.",
            )


def _brings_own_utils(reading: Reading, model: ParsedModel) -> bool:
    version = os.path.dirname(reading.code.name)
    return any(os.path.exists(f"{model.folder}/{at}/triton_python_backend_utils.py") for at in (version, ""))


@rule("undefined-name", "warning", RUNNING)
@each_file
def undefined_name(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The code uses a name that has no value there, or an attribute of `self` that nothing sets. Or it calls
    one of its own functions with arguments that do not fit. Only code that Triton's calls lead to is judged.
    It is an error where it certainly stops the model from loading.
    """
    for event in reading.trace["unbound"]:
        if event.name == "self.execute":
            message = f"TritonPythonModel has no method execute ({reading.at(event)}). Every request fails."
            yield Problem((), message, "Give the method exactly that name, and indent it under the class.")
        elif event.name.startswith("self."):
            if event.name[5:] not in reading.trace.strings:  # as in hasattr
                what, fix = f"Nothing sets {event.name[:80]}", "Set it in initialize, or correct the name."
                yield from raising(reading, event, what, "AttributeError", fix)
        else:
            what, fix = f"The name {event.name[:80]} has no value", "Import it, set it first, or correct it."
            yield from raising(reading, event, what, "NameError", fix)
    for event in reading.trace["misfit"]:
        usual = interface.SIGNATURES.get(event.name)
        fix = f"Triton calls it as {usual}." if usual else "Make the call and the definition agree."
        yield from raising(reading, event, f"The arguments do not fit {event.name[:80]}", "TypeError", fix)


@rule("backend-misuse", "warning", RUNNING)
@each_file
def backend_misuse(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The code asks the Python backend for something that it does not have, or gives it the wrong kind of
    argument: `Logger.info`, `tensor.numpy()`, a tensor where a list of them belongs, a string as an `error`.
    The backend's interface was read up to Triton 2.71. NumPy's `np.object` and its like, which NumPy 1.24
    dropped, count too, unless the model brings its own environment.
    """
    for event in reading.trace["attribute"]:
        yield from _attribute(reading, event, model, context)
    for event in reading.trace["pb.InferenceResponse"]:
        yield from _keywords(reading, event)
        if event.given.get(0, "output_tensors").kind in ("tensor", "array", "TritonError", "dict"):
            fix = "Write InferenceResponse(output_tensors=[...]), or InferenceResponse(error=...)."
            yield from raising(
                reading, event, "InferenceResponse is given no list of tensors", "TypeError", fix
            )
        if event.given.get(1, "error").kind == "str":
            what, fix = "A response's error is a string", "Write error=pb_utils.TritonError(text)."
            yield from raising(reading, event, what, "TypeError", fix)
    for event in reading.trace["pb.InferenceRequest"]:
        yield from _keywords(reading, event)
        lacking = [name for name in interface.CALL_NEEDS if name not in event.given.named]
        if lacking and not (event.given.placed or event.given.is_open):
            what = f"InferenceRequest lacks {joined(lacking)}"
            yield from raising(reading, event, what, "TypeError", "Give it that argument.")
    for event in reading.trace["raise"]:
        if event.value.kind == "TritonError":
            what, fix = "TritonError is raised, but is no exception", "Raise pb_utils.TritonModelException."
            yield from raising(reading, event, what, "TypeError, in place of your message", fix)
    for event in reading.trace["return"]:
        if event.name == "auto_complete_config" and event.value.kind == "NoneType":
            what, error = "auto_complete_config returns nothing", "it must return a ModelConfig"
            yield from raising(reading, event, what, error, "Return its argument.")


def _attribute(reading: Reading, event: Event, model: ParsedModel, context: Context) -> Iterator[Problem]:
    owner, name = event.value, event.name
    label, offered = interface.OFFERED.get(owner.of if owner.kind == "named" else owner.kind, ("", ()))
    if label and name not in offered and not name.startswith("_") and name not in reading.trace.strings:
        if not (event.place.guarded or owner.of == "pb" and _brings_own_utils(reading, model)):
            meant = interface.MEANT.get(name) or likely_spelling(name, offered, 0.6)
            fix = f"Write {meant}." if meant in offered else f"It has {joined(list(offered), 8)}."
            yield from raising(reading, event, f"{label} has no {name[:80]}", "AttributeError", fix)
    elif name in _NUMPY_DROPPED and owner[:2] == ("named", "numpy"):
        is_old = context.triton is not None and context.triton <= _OLD_NUMPY_UNTIL
        if not (is_old or model.parameter("EXECUTION_ENV_PATH")):
            what, fix = f"NumPy 1.24 to 1.26 have no np.{name}", f"Write {_NUMPY_DROPPED[name]}."
            hedged = event._replace(place=event.place._replace(certain=False))
            yield from raising(reading, hedged, what, "AttributeError", fix)


def _keywords(reading: Reading, event: Event) -> Iterator[Problem]:
    known = interface.KEYWORDS[
        "pb.InferenceRequest" if event.value.kind == "call" else "pb.InferenceResponse"
    ]
    for name in sorted(event.given.named.keys() - {*known, "**"}):
        what = f"{event.name[:80]} has no argument {name[:80]}"
        yield from raising(reading, event, what, "TypeError", f"It takes {joined(list(known), 11)}.")


@rule("process-exit", "warning", RUNNING)
@each_file
def process_exit(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """`execute` may end its own process, with `os._exit` or `os.abort`. Triton does not start it again: every
    later request to that instance fails, and before Triton 2.64 the model still counts as ready. Return a
    response with an error instead. If the exit is meant, something must restart the server.
    """
    for event in (*reading.trace["os._exit"], *reading.trace["os.abort"]):
        if event.place.phase == "request" and "fork" not in reading.trace.words:
            yield Problem(
                (),
                f"A request can end the model's process ({reading.at(event)}). Later requests then fail with "
                "'Stub process is not healthy'.",
                "Return InferenceResponse(error=pb_utils.TritonError(text)) instead.",
            )
