"""Refuse a server whose models would get wrong values from numpy, with no error."""

from pathlib import PurePosixPath

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub
from triton_casebook.servers.installation import Installation
from triton_casebook.servers.model_python import ModelPython
from triton_casebook.servers.models import Models
from triton_casebook.servers.shell import ENVIRONMENT
from triton_casebook.servers.stubs import stubs_of
from triton_casebook.versions import Version

_FIRST_FOR_NUMPY_2 = Version(2, 52)  # its Python backend is the first with pybind11 2.12


def check_named_numpy(installation: Installation, python: ModelPython) -> None:
    """Before the start, and so also for models that are loaded later."""
    if python.numpy_version and not python.numpy_version.startswith("1."):
        _refuse_numpy_2(installation, "TRITON_CASEBOOK_MODEL_PYTHON", python.numpy_folder)


def check_imported_numpy(installation: Installation, python: ModelPython, models: Models, pid: int) -> None:
    """Judge by the library that each model's process has loaded, however it came by it."""
    for stub in stubs_of(pid):
        has_its_own = stub.model not in models or ENVIRONMENT in models[stub.model].text
        for library in map(PurePosixPath, stub.mapped_files()):
            if not library.match("numpy/*core/_multiarray_umath*"):
                continue
            folder = str(library.parents[1])
            if python.numpy_folder not in ("", folder) and not has_its_own:
                raise CasebookError(
                    f"{stub.model!r} imports numpy from {scrub(folder)}, and not from the Python that "
                    "TRITON_CASEBOOK_MODEL_PYTHON names. If bin/tritonserver is a script that chooses a "
                    "Python, unset the variable."
                )
            if library.parent.name == "_core":  # in numpy 1 it is "core"
                _refuse_numpy_2(installation, f"The Python of {stub.model!r}", folder)


def _refuse_numpy_2(installation: Installation, owner: str, folder: str) -> None:
    if installation.release < _FIRST_FOR_NUMPY_2:
        raise CasebookError(
            f"{owner} has numpy 2 ({scrub(folder)}), with which {installation.name} can corrupt "
            "tensors silently. Install 'numpy<2' there."
        )
