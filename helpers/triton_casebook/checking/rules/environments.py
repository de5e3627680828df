"""A Python model's own environment, against the Python and the habits of the reader's release."""

from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import FOLDERS, NOT_JUDGED, RUNNING
from triton_casebook.configs.environment import KEY, STUB, environment_path, has_own_stub, python_name
from triton_casebook.configs.findings import listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES, container_python


@rule("environment-python", "warning", FOLDERS)
def environment_python(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The environment in `EXECUTION_ENV_PATH` is for another Python than NVIDIA's container has, and the
    model brings no stub of its own. The container has 3.8 before Triton 2.34, 3.10 before 2.52, and then
    3.12. Pack it again with that Python. With `--deployed` it is an error.
    """
    found, release = context.environment(model), context.triton
    if not (found and release and found.pythons) or has_own_stub(model):
        return
    if (python := container_python(release)) not in found.pythons:
        needed, packed = python_name(python), python_name(max(found.pythons))
        yield Problem(
            model.parameter_path(KEY),
            f"The environment is for Python {packed}, but the container of Triton {release.name} has "
            f"Python {needed}. The model cannot import its packages.",
            f"Pack it again with Python {needed}, or put a {STUB} for Python {packed} beside the config.",
            context.stops_a_model,
            versions=f"Triton {release.short} (read from source)",
        )


@rule("invalid-environment", "error", FOLDERS)
def invalid_environment(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """Triton cannot use the environment in `EXECUTION_ENV_PATH`: it is not a whole tar archive, or has no
    `bin/activate` at its top. From Triton 2.70, an archive may also hold no absolute path, no `..` and no
    file behind a link. Pack it again with `conda-pack`. Without `--deployed`, a damaged archive is info.
    """
    found = context.environment(model)
    if found is None or found.unread:
        return
    at = model.parameter_path(KEY)
    fix = "Pack it again with conda-pack, or with tar from inside its folder."
    if found.damage:
        fix = f"{fix} For Git LFS, run `git lfs pull`."
        yield Problem(at, f"The environment {found.damage}.", fix, usual_in_checkout=True)
    elif found.escaping_entry and context.has("environment-paths-checked"):
        span = RELEASE_CHANGES["environment-paths-checked"].span
        yield Problem(
            at,
            f"The environment holds '{found.escaping_entry[:200]}', which is absolute, has '..' or lies "
            f"behind a link. Triton {span.words(context.triton)} refuses to unpack it.",
            fix,
            versions=f"Triton {span.words()}",
            subject="paths",
        )
    elif not found.has_activate:
        yield Problem(at, "The environment has no bin/activate at its top, so Triton refuses it.", fix)


@rule("environment-activation", "warning", RUNNING)
def environment_activation(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """From Triton 2.60, an environment's `bin/activate` is no longer run. This one has hooks under
    `etc/conda/activate.d`, or exports variables of its own, and the model goes without what they set. Set
    those variables for the server, or at the top of `model.py`.
    """
    found, span = context.environment(model), RELEASE_CHANGES["activate-not-sourced"].span
    if found and found.activation and context.has("activate-not-sourced"):
        yield Problem(
            model.parameter_path(KEY),
            f"Triton {span.words(context.triton)} does not run the environment's bin/activate, so the model "
            f"goes without {listed(found.activation, 3)}.",
            "If the model needs what they set, set it for the server, or at the top of model.py.",
            versions=f"Triton {span.words()}",
        )


@rule("environment-numpy", "warning", RUNNING)
def environment_numpy(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The environment holds numpy 2. Before Triton 2.52, the model then reads and returns wrong values, with
    no error. Pack it with `numpy<2`.
    """
    found, fault = context.environment(model), KNOWN_FAULTS["numpy-2-corrupts"]
    has_numpy_2 = found and any(name.startswith("numpy-2.") for name in found.packages)
    if has_numpy_2 and context.may_have("numpy-2-corrupts"):
        yield Problem(
            model.parameter_path(KEY),
            f"The environment holds numpy 2. On Triton {fault.span.words(context.triton)}, tensors then get "
            "wrong values, with no error.",
            "Pack it again with numpy<2.",
            versions=fault.affected,
        )


@rule("unread-environment", "info", NOT_JUDGED)
def unread_environment(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The environment in `EXECUTION_ENV_PATH` was not read: it is not on this machine, it holds over a
    million files or 32 GiB, or no `--triton` says which Python it must have.
    """
    if not (model.parameter(KEY) and model.folder):
        return
    found, fix = context.environment(model), "Check where the file is, or with a copy of it."
    if environment_path(model) is None:
        reason = "it is not on this machine"
    elif found is None:
        reason, fix = "what it must hold depends on the release", "Give yours with --triton."
    else:
        reason = found.unread
    if reason:
        yield Problem(model.parameter_path(KEY), f"The environment was not read: {reason}.", fix)
