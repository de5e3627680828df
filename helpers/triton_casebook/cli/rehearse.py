"""``rehearse``: run the reader's ensemble on a real Triton, with stand-ins for its steps."""

from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Html, Json, TritonVersion, emit_run
from triton_casebook.errors import CasebookError
from triton_casebook.view.text import plain_text

Repository = Annotated[Path, typer.Argument(help="A model repository or a checkout. Only configs are read.")]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The ensemble to call, if there are several.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Fill a template's placeholder. Can be repeated."),
]
Outputs = Annotated[str | None, typer.Option(metavar="A,B", help="The outputs that your requests ask for.")]


def template_values(settings: list[str] | None) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings or ()]
    if not all(name and value for name, _, value in pairs):
        raise CasebookError("Write each --set as NAME=VALUE, as in --set decoupled_mode=true.")
    return {name: value for name, _, value in pairs}


def comma_separated(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def rehearse(
    path: Repository,
    model: ModelName = None,
    triton: TritonVersion = None,
    settings: Settings = None,
    outputs: Outputs = None,
    limit: Annotated[int | None, typer.Option(metavar="BYTES", help="Your gRPC message limit.")] = None,
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Reproduce your ensemble's faults here, then run the fix. It needs no weights, GPU or packages."""
    from triton_casebook.rehearse import rehearse
    from triton_casebook.view.page import require_replaceable

    if html:
        require_replaceable(html)
    values, names = template_values(settings), comma_separated(outputs)
    run = rehearse(path, model, triton=triton, values=values, outputs=names, limit=limit)
    faults = [f"First fault of {t.name}: {plain_text(t.example)}" for t in run.trials if t.example]
    emit_run(as_json, run, run.folder, html, "\n".join(faults))
