"""The Triton releases that can be started here. NVIDIA ships each inside an ``nvidia-pytriton`` wheel."""

import contextlib
import functools
import shutil
import tomllib
from pathlib import Path

from triton_casebook.bundled import DATA
from triton_casebook.errors import CasebookError
from triton_casebook.servers.host import require_linux
from triton_casebook.servers.wheels import Wheel, fetch_wheel
from triton_casebook.versions import Version, parse_version

SERVER = "pytriton/tritonserver"


@functools.cache
def pinned_builds() -> dict[Version, Wheel]:
    """The releases that come as a wheel, oldest first."""
    table = tomllib.loads((DATA / "builds.toml").read_text())
    return {parse_version(version): Wheel("nvidia-pytriton", **pin) for version, pin in table.items()}


def pinned(version: str | Version) -> Version:
    """Parse ``version``, and raise unless it comes as a wheel."""
    release = parse_version(version)
    if release not in pinned_builds():
        raise CasebookError(
            f"There is no self-contained build of Triton {release}. Choose one of "
            f"{', '.join(each.short for each in pinned_builds())}, or start it yourself and give its URL."
        )
    return release


def fetch_triton(version: str | Version) -> Path:
    """The cache's folder for this release, fetched on first use."""
    release = pinned(version)
    wheel = pinned_builds()[release]
    _, major, minor, *_ = wheel.platform.split("_")
    require_linux(f"Triton {release.short}", (int(major), int(minor)))
    folder = fetch_wheel(wheel, _make_backends)
    _name_libpython(folder / "nvidia_pytriton.libs")
    return folder


def _name_libpython(libraries: Path) -> None:
    """2.28 and 2.33 bring it under a name that py-spy does not know. That becomes a link to the usual one."""
    for library in libraries.glob("libpython3-*.8.so.1.0"):
        with contextlib.suppress(OSError):  # it has been done, or the cache is read-only
            (libraries / "python").mkdir()
            (libraries / "python/libpython3.8.so.1.0").hardlink_to(library)
            (libraries / "link").symlink_to("python/libpython3.8.so.1.0")
            (libraries / "link").replace(library)


def _make_backends(folder: Path) -> None:
    """Make a backend folder for each Python, at the depth that the binaries' library paths expect."""
    server = folder / SERVER
    stubs = {stub.parent.name: stub for stub in server.glob("python_backend_stubs/*/*")}
    for python, stub in (stubs or {"3.8": server / "backends/python/triton_python_backend_stub"}).items():
        shutil.copytree(server / "backends", server / f"backends-{python}")
        shutil.copy(stub, server / f"backends-{python}/python")
    shutil.rmtree(server / "backends")
