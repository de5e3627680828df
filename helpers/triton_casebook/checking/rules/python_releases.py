"""Python models whose code means something else, or fails, in some releases."""

import ast
import re
from collections.abc import Iterator

from tritonclient.grpc.model_config_pb2 import ModelInstanceGroup

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import FOLDERS, RUNNING
from triton_casebook.configs.environment import has_own_stub, python_name
from triton_casebook.configs.imports import REMOVED_IN, removed_imports
from triton_casebook.configs.model import ParsedModel
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES, UNNUMBERED, advice, container_python

_REPLACEMENTS = {
    "imp": "Use importlib.",
    "distutils": "Use packaging, shutil or sysconfig, or make sure that the model's Python has setuptools.",
    "collections": "Import it from collections.abc.",
}


@rule("removed-import", "warning", FOLDERS)
def removed_import(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model imports something that the Python of its release no longer has, such as `imp` from
    Triton 2.52, whose container has Python 3.12. Modules beside `model.py` are followed. An import under
    `try` or `if` is left alone, and so is one that the model's environment supplies.

    With `--deployed`, an import at the top of `model.py` is an error, except for `distutils`, which
    `setuptools` can stand in for. Without `--triton` it is info.
    """
    if not (model.code and model.folder):
        return
    environment, python = context.environment(model), container_python(context.triton or UNNUMBERED)
    if has_own_stub(model):
        if not (environment and environment.pythons):
            return
        python = max(environment.pythons)
    packages = environment.packages if environment else set()
    found = {each.name: each for each in reversed(list(removed_imports(model.folder, model.code)))}
    for name, each in reversed(found.items()):
        stand_ins = {name, f"{name}.py", *["setuptools"] * (name == "distutils")}
        if REMOVED_IN[name] <= python and not stand_ins & packages:
            is_certain = each.is_at_load and name != "distutils"
            runs = f"Triton {context.triton.name}" if context.triton else "a current Triton"
            yield Problem(
                (),
                f"The code imports '{name}' ({each.file}, line {each.line}), which Python "
                f"{python_name(REMOVED_IN[name])} removed. On {runs}, the model has Python "
                f"{python_name(python)}.",
                _REPLACEMENTS.get(
                    name.partition(".")[0], "Replace it, or install a package that supplies it."
                ),
                context.stops_a_model if is_certain else "warning",
                doubt="" if context.triton else "no release was given",
                versions=f"Triton with Python {python_name(REMOVED_IN[name])} or later",
                subject=name,
            )


@rule("readiness-hook", "warning", RUNNING)
def readiness_hook(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """From Triton 2.67, a Python model's `is_ready` is its readiness check. If that name is a flag, a
    property, or a method that takes arguments or returns nothing, the check fails and the model never reports
    ready. Rename it. Without `--triton` it is info. With `--from`, a method that fits is a note.
    """
    code = model.code if context.has("is-ready-hook") is not False else None
    if not (code and b"is_ready" in code.data and code.model_class):
        return
    line, misfit = _is_ready(code.model_class)
    span = RELEASE_CHANGES["is-ready-hook"].span
    if line and (misfit or context.is_compared):
        effect = (
            f"It {misfit}, so the model never reports ready" if misfit else "Every readiness probe runs it"
        )
        yield Problem(
            (),
            f"Triton {span.words(context.triton)} calls is_ready ({code.name}, line {line}) as the model's "
            f"readiness check. {effect}.",
            "Rename it, or make it a quick method that takes only self and returns True or False.",
            "warning" if misfit else "info",
            doubt="" if context.triton else "no release was given",
            versions=f"Triton {span.words()}",
        )


def _is_ready(model_class: ast.ClassDef) -> tuple[int, str]:
    """The line where the class gets an ``is_ready``, or 0, and why Triton cannot use it."""
    for node in ast.walk(model_class):
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant | ast.Call):
            names = map(ast.unparse, node.targets if isinstance(node, ast.Assign) else [node.target])
            is_value = isinstance(node.value, ast.Constant) or ast.unparse(node.value.func).endswith("Event")
            if is_value and ("is_ready" if node in model_class.body else "self.is_ready") in names:
                return node.lineno, "is a value, not a method"
    for node in model_class.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == "is_ready":
            if any(ast.unparse(each).endswith("property") for each in node.decorator_list):
                return node.lineno, "is a property, not a method"
            if len(node.args.posonlyargs) + len(node.args.args) - len(node.args.defaults) > 1:
                return node.lineno, "takes arguments"
            returns = any(isinstance(inner, ast.Return) and inner.value for inner in ast.walk(node))
            return node.lineno, "" if returns else "returns nothing"
    return 0, ""


@rule("gpu-bls-deadlock", "info", RUNNING)
def gpu_bls_deadlock(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model takes a stream from another model, and one of the two runs on a GPU. Before Triton 2.71,
    that can deadlock when the first GPU tensor arrives. This was read from source, and not run. It is
    reported only with such a `--triton`.
    """
    fault, code = KNOWN_FAULTS["gpu-bls-deadlock"], model.code
    if not (context.triton and fault.affects(context.triton) and code):
        return
    if re.search(rb"exec\(\s*decoupled\s*=\s*True", code.data):
        involved = [model, *(model.peers[call.model] for call in code.calls if call.model in model.peers)]
        groups = (group for each in involved for group in each.config.instance_group)
        if any(group.kind == ModelInstanceGroup.KIND_GPU for group in groups):
            yield Problem(
                (),
                f"The code takes a stream from another model, with a GPU on the way. On Triton "
                f"{fault.span.words(context.triton)}, such a call can wait for ever.",
                advice("gpu-bls-deadlock", context.triton),
                versions=f"{fault.affected} (read from source)",
            )
