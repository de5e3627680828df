"""``triton-casebook refresh``."""

import sys

import typer

from triton_casebook.cli.report import Notebooks, announce
from triton_casebook.errors import CasebookError


def refresh(notebooks: Notebooks = None) -> None:
    """Execute notebooks and save their new outputs in place. One that fails is left as it was: exit 1."""
    from triton_casebook import bundled
    from triton_casebook.report.notebooks import find_notebooks
    from triton_casebook.report.refresh import refresh_notebook

    paths = find_notebooks(notebooks or [])
    if not bundled.IS_CHECKOUT and any(path.parent == bundled.NOTEBOOKS for path in paths):
        raise CasebookError("The installed notebooks stay as they are. Name the files of your own copies.")
    failed = False
    for path in paths:
        execution = refresh_notebook(path)
        announce(execution)
        if execution.failure and execution.failed_cell is not None:
            failed_cell = execution.notebook.cells[execution.failed_cell]
            lines = [
                line for output in failed_cell.get("outputs", []) for line in output.get("traceback", [])
            ]
            print("\n".join(lines or [failed_cell.source]), file=sys.stderr)
        failed = failed or bool(execution.failure)
    raise typer.Exit(int(failed))
