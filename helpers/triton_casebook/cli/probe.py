from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli import remote
from triton_casebook.cli.shared import Html, Json, emit_run
from triton_casebook.errors import CasebookError


def probe(
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            metavar="URL",
            help="[grpcs://]HOST:PORT for gRPC; http[s]://HOST:PORT for HTTP. Default: TRITON_URL.",
        ),
    ] = None,
    serve: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Start this model repository here, with its code, in place of a URL."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="One of your models. Default: every model.")
    ] = None,
    metrics_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Such as http://HOST:8002/metrics. It shows hangs and backlogs."),
    ] = None,
    direct_url: Annotated[
        str | None, typer.Option(metavar="URL", help="The server's own address, where --url is a proxy's.")
    ] = None,
    watch: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How long to sample the metrics. Default: as long as needed."),
    ] = None,
    load: Annotated[
        bool, typer.Option("--load", help="Also send a bounded load. Otherwise only read.")
    ] = False,
    input_data: remote.InputData = None,
    counter: remote.Counter = None,
    requests: remote.Requests = None,
    concurrency: Annotated[int | None, typer.Option(help="Requests in flight. Default: 8.")] = None,
    seconds: Annotated[
        float | None, typer.Option(help="The longest that a trial sends. Default: 15.")
    ] = None,
    max_bytes: Annotated[
        int | None,
        typer.Option(help="Grow real inputs to this size. A Python model keeps the memory that they take."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How long to wait for an answer. Default: by the model's pace."),
    ] = None,
    sequences: Annotated[
        int | None, typer.Option(metavar="N", help="Allow N made-up sequences, for a model that keeps state.")
    ] = None,
    pause: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="A pause between the requests of a sequence.")
    ] = None,
    header: remote.Header = None,
    ca_cert: remote.CaCert = None,
    html: Html = None,
    as_json: Json = False,
) -> None:
    """Examine a running server or one of your models on it, or start your repository and examine that."""
    from triton_casebook.probe import examine
    from triton_casebook.view.page import require_replaceable

    bounds = remote.given(
        input_data=input_data,
        counter=counter,
        requests=requests,
        concurrency=concurrency,
        seconds=seconds,
        max_bytes=max_bytes,
        timeout=timeout,
        sequences=sequences,
        pause=pause,
    )
    if bounds and not load:
        raise CasebookError(
            f"--{next(iter(bounds)).replace('_', '-')} shapes a load. Add --load to send one."
        )
    if html:
        require_replaceable(Path(html))
    result = examine.probe(
        url,
        model,
        serve=serve,
        load=load,
        headers=remote.headers(header),
        ca_cert=ca_cert,
        metrics_url=metrics_url,
        watch=watch,
        direct_url=direct_url,
        **bounds,
    )
    emit_run(as_json, result, result.run.folder, html)
