"""``stacks``: the line that each Python model of a local server is at."""

import sys
from typing import Annotated

import typer

from triton_casebook.cli.shared import Json, emit
from triton_casebook.view.text import plain_text


def stacks(
    pid: Annotated[
        int | None,
        typer.Option("--pid", metavar="PID", help="The server's process. Default: every server here."),
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(metavar="S", help="How long a wait may rightly take. Default: 3 at a lock, else 10."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show which Python model of a server on this machine is stuck, and at which line."""
    from triton_casebook.stacks import stacks as sample

    result = sample(pid, seconds=seconds)
    status = result.conclusion.exit_status
    if status == 2:
        print(
            plain_text(" ".join([f"error: {result.conclusion.not_seen[0]}.", *result.advice])),
            file=sys.stderr,
        )
    emit(as_json, result.to_json(), result, status)
