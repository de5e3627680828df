"""``triton-casebook explain``."""

import difflib
import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Json, TritonVersion, emit
from triton_casebook.errors import CasebookError

_FILE_NAME = re.compile(r"\.(?:log|txt|out|err|jsonl?|gz|tgz|bz2|xz|zip|zst)(?:\.\d+)?$", re.IGNORECASE)


def explain(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TEXT | FILE... | -]",
            help="An error, a fault in words, log files, or - for standard input.",
        ),
    ] = None,
    repo: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Your model repository, to name the line and narrow the causes."),
    ] = None,
    triton: TritonVersion = None,
    as_json: Json = False,
) -> None:
    """Say what an error or a log means, and what to do next. Exit 1 if nothing is recognised."""
    from triton_casebook import explain as explaining
    from triton_casebook.explain.source import Logs, Source
    from triton_casebook.privacy import scrub_values, without_secrets

    words = words or ["-"]
    text = " ".join(words)
    source: Source = text
    if text == "-":
        if sys.stdin is None:
            raise CasebookError("Standard input is closed. Give the error as an argument, in quotes.")
        if sys.stdin.isatty():
            print("Paste the error, then press Ctrl-D on an empty line.", file=sys.stderr)
        source = sys.stdin.buffer
    elif all(map(_exists, words)):
        source = Logs([Path(word) for word in words])
    result = explaining.explain(source, repo=repo, triton=triton)
    if source is text and not (result.diagnoses or result.leads and " " in text):
        _refuse_missing_file(words)
    data = scrub_values(result.to_json(), ("code", "model", "name", "source")) if as_json else {}
    emit(as_json, data, without_secrets(repr(result)), result.conclusion.exit_status)


def _exists(word: str) -> bool:
    return os.path.exists(os.path.expanduser(word))


def _refuse_missing_file(words: list[str]) -> None:
    """One unknown word is a mistyped file far more often than an error, and so is a word among files."""
    missing = [word for word in words if not _exists(word)]
    if len(missing) != 1 or "\n" in missing[0] or not missing[0].strip():
        return
    name = missing[0]
    looks_like_path = _FILE_NAME.search(name) or name.startswith(("/", "./", "../", "~/"))
    if len(name.split()) > 1 and (not looks_like_path or ": " in name):
        return
    folder = os.path.dirname(os.path.expanduser(name)) or "."
    neighbours = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    near = difflib.get_close_matches(os.path.basename(name), neighbours, 1)
    hint = f"Did you mean {near[0]}?" if near else "Give a log's path, or the whole error in quotes."
    raise CasebookError(f"There is no file {name}. {hint}")
