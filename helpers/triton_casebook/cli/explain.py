"""``triton-casebook explain``."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Json, emit
from triton_casebook.errors import CasebookError


def explain(
    text: Annotated[
        str,
        typer.Argument(metavar="[TEXT | FILE | -]", help="An error, a log file, or - for standard input."),
    ] = "-",
    repo: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Your model repository, to decode sizes and narrow causes."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say which limit or ensemble fault is behind an error or a log. Exit 1 if nothing is recognised."""
    from triton_casebook import explain as explaining
    from triton_casebook.explain.source import Source

    source: Source = text
    if text == "-":
        if sys.stdin is None:
            raise CasebookError("Standard input is closed. Give the error as an argument, in quotes.")
        if sys.stdin.isatty():
            print("Paste the error, then press Ctrl-D on an empty line.", file=sys.stderr)
        source = sys.stdin.buffer
    elif os.path.exists(text):
        source = Path(text)
    elif text.endswith((".log", ".txt")) and len(text.split()) == 1:
        raise CasebookError(f"There is no file {text}. Give a log's path, or the error itself in quotes.")
    result = explaining.explain(source, repo=repo)
    emit(as_json, result.to_json(), result, 0 if result.diagnoses else 1)
