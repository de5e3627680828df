"""``check``: find what will not load, or will load and then fail, in a model repository."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from triton_casebook.cli.shared import Json, TritonVersion, emit
from triton_casebook.configs.schema import load_schema_alone
from triton_casebook.errors import CasebookError
from triton_casebook.view.text import plain_text

if TYPE_CHECKING:
    from triton_casebook.configs.findings import Severity


class FailOn(StrEnum):
    error = "error"
    warning = "warning"
    info = "info"
    note = "note"  # as the summary calls it


class Format(StrEnum):
    text = "text"
    github = "github"
    sarif = "sarif"


def check(
    path: Annotated[
        list[Path],
        typer.Argument(
            help="Repositories, model folders, trees or files. A model's file, such as its config or "
            "model.py, also brings in the ensembles that use that model."
        ),
    ],
    triton: TritonVersion = None,
    upgrade_from: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="VERSION",
            help="The release that you run now. Lists what the move to --triton brings, and what it cures.",
        ),
    ] = None,
    outputs: Annotated[
        str | None, typer.Option(metavar="A,B", help="The outputs that your requests ask for.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="BYTES", help="Your gRPC message limit.")] = None,
    deployed: Annotated[
        bool,
        typer.Option(
            "--deployed",
            help="The server loads this as it is: a placeholder, missing file or stray folder is an error.",
        ),
    ] = False,
    notes: Annotated[
        bool, typer.Option("--notes", help="List the notes, which are otherwise counted.")
    ] = False,
    fail_on: Annotated[
        FailOn, typer.Option(help="The least severity that gives exit status 1.")
    ] = FailOn.error,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Leave out these findings. Repeat it, or use commas."),
    ] = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="Text, annotations for GitHub Actions, or SARIF 2.1.0.")
    ] = Format.text,
    graph: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the graph, findings marked: .png, .svg or .pdf.")
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page to share.")] = None,
    as_json: Json = False,
) -> None:
    """Check model configs, with no server. Exit status 1 means a finding at or above --fail-on."""
    load_schema_alone()
    from triton_casebook import ensembles
    from triton_casebook.checking.ci.changed import select
    from triton_casebook.checking.ci.github import annotations
    from triton_casebook.checking.ci.sarif import sarif

    if as_json and output_format != Format.text:
        raise CasebookError(
            f"--json and --format {output_format} both use standard output. Give one of them."
        )
    selection = select(path)
    for skipped in selection.skipped:
        print(plain_text(f"skipped: {skipped} belongs to no model"), file=sys.stderr)
    result = ensembles.check(
        selection.paths,
        triton=triton,
        upgrade_from=upgrade_from,
        outputs=[name.strip() for name in (outputs or "").split(",") if name.strip()],
        limit=limit,
        deployed=deployed,
        ignore=ignore or (),
        fail_on=cast("Severity", "info" if fail_on == FailOn.note else fail_on.value),
    )
    try:
        if graph:
            ensembles.save_graph(result, graph)
        if html:
            ensembles.write_diagnosis(html, result, diff=ensembles.preview_fix(result))
    except (CasebookError, OSError):
        print(result.text(notes=notes), file=sys.stderr)  # a file that cannot be written loses no finding
        raise
    if output_format == Format.sarif:
        text = json.dumps(sarif(result), indent=2)
        print(plain_text(result.conclusion.headline), file=sys.stderr)  # the log usually goes to a file
    elif output_format == Format.github:
        text = annotations(result)
    else:
        text = result.text(notes=notes)
    emit(as_json, result.to_json(), text, result.conclusion.exit_status)
