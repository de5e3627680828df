"""``reduce``: cut a failing ensemble down to a bug report."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.rehearse import ModelName, Repository, Settings, comma_separated, template_values
from triton_casebook.cli.shared import Json, TritonVersion, emit
from triton_casebook.view.text import plain_text


def reduce(
    path: Repository,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder for the report.")],
    model: ModelName = None,
    triton: TritonVersion = None,
    fault: Annotated[
        str | None, typer.Option(metavar="CODE", help="The finding of `check` to keep, or `crash`.")
    ] = None,
    settings: Settings = None,
    keep_names: Annotated[
        bool, typer.Option("--keep-names", help="Keep your model and tensor names in the report.")
    ] = False,
    seconds: Annotated[float, typer.Option(help="Stop shrinking after this long.")] = 120,
    also: Annotated[
        str | None, typer.Option(metavar="A,B|all", help="Try the report on these releases too.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Cut a failing ensemble down to a report that anyone can run. Exit status 1 means no fault was seen."""
    from triton_casebook.rehearse import reduce
    from triton_casebook.servers import startable_releases

    releases = list(map(str, startable_releases())) if also == "all" else comma_separated(also)
    try:
        result = reduce(
            path,
            model,
            out=out,
            triton=triton,
            fault=fault,
            values=template_values(settings),
            keep_names=keep_names,
            seconds=seconds,
            also=releases,
        )
    except KeyboardInterrupt:
        if (out.expanduser() / "REPORT.md").is_file():
            print(f"The smallest so far is in {plain_text(out)}.", file=sys.stderr)
        raise
    if result.verdict == "inconclusive":
        print(f"inconclusive: {plain_text(result.reason)}", file=sys.stderr)
    place = f"\n\nRead {result.out / 'REPORT.md'}" if result.out else ""
    emit(as_json, result.to_json(), f"{result}{place}", result.conclusion.exit_status)
