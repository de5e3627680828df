"""``trace``: each request's steps, queueing and compute, from Triton's own trace files."""

from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Html, Json, emit
from triton_casebook.view.options import name_options


def trace(
    files: Annotated[
        list[Path],
        typer.Argument(help="Files or folders, up to 256 MiB. trace.json brings trace.json.0 and the rest."),
    ],
    repo: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The model repository, to mark the path on its graph.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only requests that used this model.")
    ] = None,
    request_id: Annotated[str | None, typer.Option(metavar="ID", help="Only requests with this id.")] = None,
    most: Annotated[
        int, typer.Option(metavar="N", min=1, max=40, help="How many requests the page draws.")
    ] = 6,
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Show where traced requests spent their time. Exit status 1 means that one never finished."""
    from triton_casebook.ordering import analyse_trace

    name_options(repo="--repo")
    result = analyse_trace(*files, repo=repo, model=model, request_id=request_id)
    if html:
        result.write_page(html, most)
    text = f"{result!r}\n\n{result.times_table()!r}" if result.models else result
    emit(as_json, result.to_json(), text, result.conclusion.exit_status)
