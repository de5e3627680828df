"""``fix``: write a corrected copy of a model repository."""

from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Json, TritonVersion, emit


def fix(
    path: Annotated[Path, typer.Argument(help="What `check` takes. It is never changed.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the copy.")],
    triton: TritonVersion = None,
    as_json: Json = False,
) -> None:
    """Write a corrected copy and show the diff. Exit status 1 means that something was not cured."""
    from triton_casebook import ensembles

    result = ensembles.fix(path, out, triton=triton)
    emit(as_json, result.to_json(), result.text(), 1 if result.unfixed else 0)
