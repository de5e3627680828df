"""Write the case models as a repository for someone else's Triton, with a Compose file."""

import shutil
import tempfile
from pathlib import Path

from triton_casebook.bundled import DATA
from triton_casebook.cases import CASE_NAMES, get_case
from triton_casebook.errors import CasebookError
from triton_casebook.servers import Models
from triton_casebook.servers.choice import installed
from triton_casebook.servers.remote import EXPORT_PREFIX
from triton_casebook.versions import NEWEST_MEASURED, RELEASE_CHANGES, UNNUMBERED, Version, parse_version

LATER = "models-from-25.11"
"""For the models that an earlier server refuses. One of them would stop it from starting."""


def case_models() -> Models:
    """The models of every notebook."""
    models = Models.bundled("start")
    for name in CASE_NAMES:
        models |= get_case(name).models()
    return models


def export_models(folder: str | Path, *, triton: str | Version | None = None) -> Path:
    """Fill a new or empty folder: ``models/`` for the CPU, ``models-gpu/``, and ``compose.yaml``.

    They load on the release ``triton``, else on the installed server's, else on any.
    """
    target = Path(folder).expanduser().absolute()
    if target.exists() and not (target.is_dir() and not any(target.iterdir())):
        raise CasebookError(f"{folder} exists and is not an empty folder. Choose a new one.")
    release = parse_version(triton) if triton else None
    if release is None and (own := installed()):
        release = own.release
    takes_all = release is not None and RELEASE_CHANGES["max-inflight-requests"].holds_in(release)
    models = case_models()
    aside = {name: each for name, each in models.items() if "max_inflight_requests" in each.text}
    later = Models({} if takes_all else aside)
    served = Models({name: each for name, each in models.items() if name not in later})
    tag = (NEWEST_MEASURED if release is None or release == UNNUMBERED else release).container

    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target, prefix=".partial-") as draft:
        for name, chosen in (("models", served), ("models-gpu", served.on_gpu()), (LATER, later)):
            chosen.prefixed(EXPORT_PREFIX).write(Path(draft, name))
        compose = (
            (DATA / "compose.yaml").read_text("utf-8").replace("TRITON_TAG:-26.06", f"TRITON_TAG:-{tag}")
        )
        Path(draft, "compose.yaml").write_text(compose, "utf-8")
        for part in Path(draft).iterdir():
            shutil.move(part, target)
    return target
