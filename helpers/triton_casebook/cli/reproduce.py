from typing import Annotated

import typer

from triton_casebook.cases import CASE_NAMES
from triton_casebook.cli import remote
from triton_casebook.cli.shared import Json, TritonVersion, emit_run


def reproduce(
    case: Annotated[str, typer.Argument(help=", ".join(CASE_NAMES))],
    triton: TritonVersion = None,
    url: remote.Url = None,
    upload: Annotated[
        bool, typer.Option("--upload", help="Load the case's models there, then unload them.")
    ] = False,
    device: remote.Device = None,
    header: remote.Header = None,
    ca_cert: remote.CaCert = None,
    as_json: Json = False,
) -> None:
    """Run a case's controls, faults and fixes on a live server, and store the run."""
    from triton_casebook.collection import sessions

    run = sessions.reproduce(
        case,
        triton=triton,
        url=url,
        upload=upload or None,
        device=device,
        headers=remote.headers(header),
        ca_cert=ca_cert,
    )
    emit_run(as_json, run, run.folder, None)
