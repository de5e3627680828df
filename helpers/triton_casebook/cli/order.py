"""``order``: judge and draw the order of responses that the user captured."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Html, Json, emit
from triton_casebook.errors import CasebookError
from triton_casebook.view.options import name_options
from triton_casebook.view.text import plain_text


def order(
    file: Annotated[
        Path,
        typer.Argument(
            help="Responses as they arrived: numbers, CSV, JSON Lines, server-sent events, or a stored "
            "run's folder. - is standard input. Up to 64 MiB."
        ),
    ],
    number: Annotated[
        str | None, typer.Option("--number", "--counter", metavar="FIELD", help="The counter.")
    ] = None,
    within: Annotated[
        str,
        typer.Option(
            metavar="FIELD",
            show_default=False,
            help="Judge each value of this field alone, such as a request id.",
        ),
    ] = "series",
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Find and draw late responses in a capture of your own. Exit status 1 means that some were late."""
    from triton_casebook.ordering import analyse_order

    name_options(number="--number", within="--within")
    is_piped = str(file) == "-"
    found = analyse_order(sys.stdin.buffer if is_piped else file, number, within)
    conclusion = found.conclusion
    if not found.total:
        raise CasebookError(f"{conclusion.headline}. Give a file with a line or an event for each response.")
    if html:
        from triton_casebook.ordering.arrivals.page import write_order_page

        write_order_page(html, found, "standard input" if is_piped else file.name)
    if conclusion.exit_status == 2:
        print(plain_text(f"error: {conclusion.headline}"), file=sys.stderr)
    emit(as_json, found.to_json(), found, conclusion.exit_status)
