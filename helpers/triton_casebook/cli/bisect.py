import sys
from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli import remote
from triton_casebook.cli.rehearse import Settings, template_values
from triton_casebook.cli.shared import Json, emit
from triton_casebook.errors import CasebookError
from triton_casebook.view.text import plain_text


def bisect(
    case: Annotated[str | None, typer.Argument(help="A case. Leave it out with --repo.")] = None,
    repo: Annotated[
        Path | None, typer.Option(help="Your repository. If it can be served here, its code is run.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model to call in --repo.")] = None,
    fault: Annotated[
        str | None,
        typer.Option(
            metavar="deadlock|order|subsets", help="Default: deadlock for a plain ensemble, else order."
        ),
    ] = None,
    stand_ins: Annotated[
        bool,
        typer.Option(
            "--stand-ins", help="Replace each step by a stand-in. Done anyway if one cannot be served here."
        ),
    ] = False,
    settings: Settings = None,
    input_data: remote.InputData = None,
    counter: remote.Counter = None,
    requests: remote.Requests = None,
    versions: Annotated[str, typer.Option(metavar="A,B", help="Only these releases.")] = "",
    every: Annotated[bool, typer.Option("--all", help="Run every release instead of halving.")] = False,
    as_json: Json = False,
) -> None:
    """Find the last release with a fault and the first without. Each release is a download of about 40 MB."""
    from triton_casebook.collection import sessions
    from triton_casebook.probe.repository import repository_case
    from triton_casebook.rehearse.bisecting import bisect_stand_ins, needs_stand_ins

    bounds = remote.given(input_data=input_data, counter=counter, requests=requests)
    releases = [each for each in versions.split(",") if each.strip()]
    if case and not (repo or model or fault or bounds or stand_ins or settings):
        result = sessions.bisect(case, versions=releases, every=every)
    elif case or not (repo and model):
        raise CasebookError("Give either a CASE, or --repo PATH with --model NAME and their options.")
    elif input_data or counter or not (stand_ins or settings or needs_stand_ins(repo, model)):
        if stand_ins or settings:
            raise CasebookError(
                "Stand-ins bring their own inputs and numbers. Drop --input-data and --counter."
            )
        own = repository_case(repo, model, fault, **bounds)
        result = sessions.bisect(own, versions=releases, every=every)
    else:
        values = template_values(settings)
        result = bisect_stand_ins(
            repo, model, fault, versions=releases, every=every, values=values, requests=requests
        )
    if result.conclusion.exit_status == 2:
        print(
            f"error: no release gave an answer. {plain_text(result.results[-1]['finding'])}", file=sys.stderr
        )
    emit(as_json, result.to_json(), result, result.conclusion.exit_status)
