from typing import Annotated

import typer

from triton_casebook.cli.shared import Html, Json, emit


def show(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="RUN...", help="Stored runs' folders, or a case's name for its example."),
    ],
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Reopen stored runs, with no server. Several make one post-mortem, in their order."""
    from triton_casebook.collection.post_mortem import post_mortem
    from triton_casebook.collection.stored import open_run

    opened = [open_run(each) for each in runs]
    result = post_mortem(*opened) if opened[1:] else opened[0]
    if html:
        result.write_page(html)
    in_full = [f"Run {number}\n{run!r}" for number, run in enumerate(opened, 1) if opened[1:]]
    emit(as_json, result.to_json(), "\n\n".join([repr(result), *in_full]))
