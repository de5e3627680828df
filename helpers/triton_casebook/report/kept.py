"""What notebooks leave behind and the site keeps: stored runs, and pages that we wrote."""

import json
from collections.abc import Iterable
from pathlib import Path

from triton_casebook.runs import Record
from triton_casebook.runs.store import MANIFEST
from triton_casebook.view.page import is_our_page

FOLDER = "casebook-runs"  # as in the notebooks' own outputs, so that a path there is right in the site too


def kept_files(runs_folder: Path, runs: Iterable[Record]) -> dict[str, Path]:
    """Each file by its path in the site. Nothing else is kept: a corrected copy may hold a user's weights."""
    files = [page for page in runs_folder.glob("*/*.html") if is_our_page(page)]
    files += [file for run in runs if run.folder for file in _files_of(run.folder)]
    top = runs_folder.absolute()
    return {f"{FOLDER}/{file.absolute().relative_to(top).as_posix()}": file for file in sorted(files)}


def _files_of(folder: Path) -> list[Path]:
    """``read_run`` has opened this run, and so has checked that each of its paths lies inside it."""
    manifest = json.loads((folder / MANIFEST).read_bytes())
    entries = [*(trial["history"] for trial in manifest["trials"]), *manifest["files"].values()]
    return [folder / MANIFEST, *(folder / entry["path"] for entry in entries)]
