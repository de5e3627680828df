"""``fix``: write a corrected copy of a model repository."""

from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Json, TritonVersion, emit
from triton_casebook.configs.schema import load_schema_alone


def fix(
    path: Annotated[Path, typer.Argument(help="What `check` takes. It is never changed.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the copy.")],
    triton: TritonVersion = None,
    deployed: Annotated[
        bool, typer.Option("--deployed", help="The server loads this as it is. See `check --help`.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write a corrected copy and show the diff. Exit status 1 means that something was not cured."""
    load_schema_alone()
    from triton_casebook import ensembles

    result = ensembles.fix(path, out, triton=triton, deployed=deployed)
    emit(as_json, result.to_json(), result.text(), result.conclusion.exit_status)
