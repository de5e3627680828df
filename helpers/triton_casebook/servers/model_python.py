"""The Python in which Triton runs models. It is separate from the one that runs the notebooks.

The backend's embedded Python takes itself for the first ``python3`` on PATH, and adopts that one's virtual
environment. In some releases it ignores PYTHONHOME and PYTHONPATH.
"""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import hide
from triton_casebook.servers.environments import fetch_environment

# 2.28 and 2.33 need Python 3.8. With numpy 2 these builds corrupt tensors and report nothing.
_SPECS = ("python=3.8", "numpy<2", "grpcio", "protobuf", "pillow")
_DESCRIBE = """
import json, os, sys, sysconfig, numpy
print(json.dumps(["%d.%d" % sys.version_info[:2], numpy.__version__, os.path.realpath(numpy.__path__[0]),
                  os.path.dirname(sys.executable), sys.prefix, sys.base_prefix,
                  sysconfig.get_config_var("LIBDIR"), [p for p in sys.path if p]]))
"""
_SYSTEM_PREFIXES = (Path("/"), Path("/usr"), Path("/usr/local"))


@dataclass(frozen=True)
class ModelPython:
    env: Mapping[str, str | None]
    """What to change in the server's environment."""
    version: str = ""
    numpy_version: str = ""
    numpy_folder: str = ""
    """These two are known of a Python that the user has named."""


def model_python() -> ModelPython:
    """For a wheel: the interpreter that the user has named, or one from conda-forge."""
    if named := named_python():
        return named
    prefix = fetch_environment("model-python", _SPECS)
    return ModelPython(_environment(f"{prefix}/bin", str(prefix), f"{prefix}/lib", []), "3.8")


def named_python() -> ModelPython | None:
    """The interpreter or environment that ``TRITON_CASEBOOK_MODEL_PYTHON`` names."""
    given = os.environ.get("TRITON_CASEBOOK_MODEL_PYTHON")
    if not given:
        return None
    path = Path(given).expanduser()
    program = path / "bin/python" if path.is_dir() else path
    try:
        answer = subprocess.run([program, "-I", "-c", _DESCRIBE], capture_output=True, timeout=60, check=True)
        described = json.loads(answer.stdout)
        version, numpy_version, numpy_folder, programs, prefix, home, libraries, paths = described
    except (OSError, ValueError, subprocess.SubprocessError):
        raise CasebookError(
            f"TRITON_CASEBOOK_MODEL_PYTHON names {path}, which is not a Python that can import numpy. "
            "Give an interpreter or an environment with numpy<2, grpcio, protobuf and pillow."
        ) from None
    for folder in (home, prefix):
        hide(folder, "<model python>")
    # The recorded library folder is wrong once an environment has been moved, so both are given.
    env = _environment(programs, home, os.pathsep.join([f"{home}/lib", libraries]), paths)
    return ModelPython(env, version, numpy_version, numpy_folder)


def servers_own_python() -> ModelPython:
    """Whichever an installed server finds, once ours and any other virtual environment are out of its way."""
    ours = {Path(sys.prefix).resolve()}.difference(_SYSTEM_PREFIXES)
    our_packages = Path(numpy.__file__).resolve().parents[1]

    def is_an_environment(prefix: Path) -> bool:
        return prefix.resolve() in ours or os.path.isfile(prefix / "pyvenv.cfg")

    programs = [each for each in os.get_exec_path() if not is_an_environment(Path(each).parent)]
    packages = [each for each in _listed("PYTHONPATH") if Path(each).resolve() != our_packages]
    return ModelPython(
        {
            "PATH": os.pathsep.join(programs) or os.defpath,
            "PYTHONPATH": os.pathsep.join(packages) or None,
            "PYTHONHOME": None,
            "VIRTUAL_ENV": None,
            "MPLBACKEND": None,  # Jupyter's, with which another Python cannot import matplotlib
        }
    )


def _environment(programs: str, home: str, libraries: str, paths: list[str]) -> dict[str, str | None]:
    clean = servers_own_python().env
    return {
        **clean,
        "PATH": f"{programs}{os.pathsep}{clean['PATH']}",
        "PYTHONHOME": home,
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "",  # every instance would compile numpy again
        "LD_LIBRARY_PATH": os.pathsep.join([libraries, *_listed("LD_LIBRARY_PATH")]),
        "OPENBLAS_NUM_THREADS": "1",
    }


def _listed(variable: str) -> list[str]:
    return [each for each in os.environ.get(variable, "").split(os.pathsep) if each]
