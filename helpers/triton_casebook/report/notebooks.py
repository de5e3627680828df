"""Find notebooks by path, name or number."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from triton_casebook import bundled
from triton_casebook.errors import CasebookError


def bundled_notebooks() -> list[Path]:
    return sorted(bundled.NOTEBOOKS.glob("*.ipynb"))


def find_notebooks(names: Sequence[str | os.PathLike[str]] = ()) -> list[Path]:
    """Each name is a file, or the start of a bundled notebook's name, such as ``02``. None means all."""
    paths = list(dict.fromkeys(_find(os.fspath(name)) for name in names)) or bundled_notebooks()
    if not paths:
        raise CasebookError("This installation holds no notebooks. Name the files, or install it again.")
    for stem, count in Counter(["index", *(path.stem.lower() for path in paths)]).items():
        if count > 1:
            raise CasebookError(f"Two pages would both be {stem}.html. Rename {stem}.ipynb.")
    return paths


def _find(name: str) -> Path:
    if os.path.isfile(name):
        return Path(name).resolve()
    matches = [path for path in bundled_notebooks() if path.name.startswith(name)]
    if len(matches) != 1:
        known = ", ".join(path.stem for path in bundled_notebooks())
        raise CasebookError(f"{name!r} is neither a file nor one of the bundled notebooks: {known}.")
    return matches[0]
