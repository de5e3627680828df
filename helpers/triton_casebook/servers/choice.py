"""Which installation a start gets: the server that is installed here, or a pinned wheel."""

import functools
import os
import re
from pathlib import Path

from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.privacy import hide
from triton_casebook.servers.builds import pinned, pinned_builds
from triton_casebook.servers.installation import FromFolder, FromWheel, Installation, Program
from triton_casebook.servers.launch import Options, launch
from triton_casebook.servers.model_python import servers_own_python
from triton_casebook.servers.process import Process
from triton_casebook.servers.workspace import Workspace
from triton_casebook.versions import NEWEST_WHEEL, Version, parse_version

SETTING = "TRITON_CASEBOOK_SERVER"
IN_THE_CONTAINER = Path("/opt/tritonserver")


def choose_installation(
    version: str | Version | None = None, *, otherwise: str | Version = NEWEST_WHEEL
) -> Installation:
    """That release. With none named, the installed server, or where there is none the release ``otherwise``.

    An installed server is started to learn its release, once in a process and with no model.
    """
    release = None if version is None else parse_version(version)
    own = installed()
    if own and (release is None or release[:2] == own.release[:2]):
        return own
    try:
        return FromWheel(pinned(release or otherwise))
    except CasebookError as error:
        instead = f"{SETTING} gives {own.release.short}." if own else f"{SETTING} can name an installed one."
        raise CasebookError(f"{error} {instead}") from None


def startable_releases() -> list[Version]:
    """Every release that ``start_triton`` accepts, oldest first."""
    own = installed()
    found = {release[:2]: release for release in [*pinned_builds(), *([own.release] if own else [])]}
    return sorted(found.values())


def installed() -> Installation | None:
    folder = installed_folder()
    return _inspect(folder, (folder / "bin/tritonserver").stat().st_mtime_ns) if folder else None


def installed_folder() -> Path | None:
    """The folder that the setting names, or that of NVIDIA's container. A wrong setting is an error."""
    given = os.environ.get(SETTING, "").strip()
    if not given:
        return IN_THE_CONTAINER if os.path.isfile(IN_THE_CONTAINER / "bin/tritonserver") else None
    if given == "none":
        return None
    folder = Path(os.path.expanduser(given)).absolute()
    if not os.path.isfile(folder / "bin/tritonserver"):
        problem = "has no bin/tritonserver" if os.path.isdir(folder) else "is not a folder"
    elif not os.access(folder / "bin/tritonserver", os.X_OK):
        problem = "has a bin/tritonserver that this user may not run"
    elif not os.path.isdir(folder / "backends"):
        problem = "has no backends folder"
    else:
        if folder != IN_THE_CONTAINER:
            for spelling in (folder, folder.resolve()):
                hide(str(spelling), "<installed server>")
        return folder
    raise CasebookError(
        f"{SETTING} names {given}, which {problem}. Give the folder that holds bin/tritonserver and "
        f"backends, such as {IN_THE_CONTAINER}, or unset it."
    )


@functools.cache
def _inspect(folder: Path, modified: int) -> FromFolder:
    """Only the server can tell its release and its flags: a version file may be missing, or another's."""
    name, python = "The installed Triton", servers_own_python()
    try:
        with Workspace() as workspace:
            with Process(name, [folder / "bin/tritonserver", "--help"], workspace, env=python.env) as usage:
                usage.wait(60)
            flags = frozenset(re.findall(r"^\s*(--[\w-]+)", usage.log(), re.MULTILINE))
            if "--model-repository" not in flags:
                raise StartFailed(f"Its --help is not Triton's. It printed:\n{usage.cause()}")
            (workspace.folder / "models").mkdir()
            program = Program(folder, folder / "backends", python, flags)
            with launch(name, program, workspace, Options(hides_gpu=True)) as server:
                release = server.release
    except CasebookError as error:
        raise CasebookError(
            f"The server in {folder} does not start. Mend it, or set {SETTING} to another folder, or to "
            f"`none` for the pinned builds.\n{error}"
        ) from None
    backends = frozenset(
        path.parent.name.rstrip("12") if path.match("tensorflow?/*") else path.parent.name
        for pattern in ("*/libtriton_*.so", "*/model.py")
        for path in (folder / "backends").glob(pattern)
    )
    return FromFolder(release, backends, folder, flags)
