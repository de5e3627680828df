"""Options and printing that several commands share."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from triton_casebook.errors import CasebookError
from triton_casebook.view.text import plain_lines, plain_text

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a self-contained page.")]
TritonVersion = Annotated[
    str | None, typer.Option("--triton", metavar="VERSION", help="A release: 2.33, 23.04 or an image name.")
]


def emit(as_json: bool, data: dict[str, Any], text: object, status: int = 0) -> None:
    """Print a result in the form asked for, then exit with ``status``."""
    print(json.dumps(data, indent=2) if as_json else plain_lines(text))
    raise typer.Exit(status)


def emit_run(as_json: bool, result: Any, folder: Path | None, html: Path | None, more: str = "") -> None:
    """Print a live result, also where its page cannot be written. What failed goes to standard error."""
    conclusion = result.conclusion
    failures = [question.says for question in conclusion.questions if question.answer == "failed"]
    status = conclusion.exit_status
    try:
        if html:
            result.write_page(html)
    except (CasebookError, OSError) as error:
        failures.append(f"cannot write {html}: {getattr(error, 'strerror', error)}")
        status = status or 2
    for failure in failures:
        print(plain_text(f"error: {failure}"), file=sys.stderr)
    stored = f"Stored in {folder}" if folder else ""
    emit(as_json, result.to_json(), "\n\n".join(filter(None, [str(result), more, stored])), status)
