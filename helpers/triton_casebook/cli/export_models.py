from pathlib import Path
from typing import Annotated

import typer

from triton_casebook.cli.shared import Json, emit


def export_models(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    triton: Annotated[
        str | None,
        typer.Option(
            metavar="RELEASE", help="The release to write for. Default: the installed one, else any."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the case models for your own Triton, with a compose.yaml for NVIDIA's container."""
    from triton_casebook.collection import export

    target = export.export_models(folder, triton=triton)
    paths = {
        "models": "models",
        "gpu_models": "models-gpu",
        "later_models": export.LATER,
        "compose": "compose.yaml",
    }
    lines = [
        f"Wrote {target}. Run `docker compose up` there for a GPU, or serve its models/ folder yourself."
    ]
    if later := sorted(path.name for path in (target / export.LATER).iterdir()):
        lines.append(
            f"On 25.11 or later, give {export.LATER}/ as a second --model-repository. It holds "
            f"{', '.join(later)}, which an earlier server refuses."
        )
    lines.append("Then set TRITON_URL to the gRPC port, such as localhost:8001.")
    emit(as_json, {key: str(target / name) for key, name in paths.items()}, "\n".join(lines))
