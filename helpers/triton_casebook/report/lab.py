"""Open the notebooks in JupyterLab."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from triton_casebook import bundled
from triton_casebook.report.notebooks import bundled_notebooks

DOCS_COPY = "casebook-docs"


def copy_material(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the notebooks and the pages they link to. Returns the new files, and those kept as they were."""
    pairs = [(path, folder / path.name) for path in bundled_notebooks()]
    docs = sorted(path for path in bundled.DOCS.rglob("*") if path.is_file())
    pairs += [(path, folder / DOCS_COPY / path.relative_to(bundled.DOCS)) for path in docs]
    copied: list[Path] = []
    kept: list[Path] = []
    for source, target in pairs:
        content = source.read_bytes()
        if source.suffix in (".ipynb", ".md"):
            content = content.replace(b"](../docs/", f"]({DOCS_COPY}/".encode())
            content = content.replace(b"](../notebooks/", b"](../")
            content = content.replace(b"](../../notebooks/", b"](../../")
        (copied if _create(target, content) else kept).append(target)
    return copied, kept


def _create(path: Path, content: bytes) -> bool:
    path.parent.mkdir(exist_ok=True)
    try:
        file = path.open("xb")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # half a copy would pass for the user's edit ever after
        raise
    return True


def warm_imports() -> None:
    """Import in the background what the notebooks use, while JupyterLab and the browser open.

    The first import after an install compiles bytecode and lists the fonts, which takes several seconds.
    """
    code = "import ipykernel.kernelapp, ipywidgets, triton_casebook.cases as cases; cases.all_cases()"
    quiet = subprocess.DEVNULL
    subprocess.Popen([sys.executable, "-P", "-c", code], stdin=quiet, stdout=quiet, stderr=quiet)


def lab_command(root: Path, notebooks: Path, options: Sequence[str] = ()) -> list[str]:
    """The command that serves ``root`` on loopback, behind Jupyter's token, and opens the first notebook."""
    first = (notebooks / bundled_notebooks()[0].name).relative_to(root)
    ours = {
        "--ip": "127.0.0.1",
        "--ServerApp.root_dir": root,
        "--FileContentsManager.preferred_dir": notebooks,
        "--LabApp.default_url": f"/lab/tree/{first.as_posix()}",
        "--ServerApp.kernel_spec_manager_class": "triton_casebook.report.kernel.OwnKernelSpecs",
        # These two would otherwise ask the internet at every start.
        "--LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager": "readonly",
    }
    given = {option.partition("=")[0] for option in options}
    settings = [f"{name}={value}" for name, value in ours.items() if name not in given]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in given:
        settings.append("--allow-root")
    return [sys.executable, "-m", "jupyterlab", *settings, *options]
