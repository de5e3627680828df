"""A preloaded library that holds an ensemble's race open. It only adds a pause."""

import hashlib
import os
import platform
import shutil
import subprocess
from pathlib import Path

from triton_casebook.bundled import DATA
from triton_casebook.errors import CasebookError
from triton_casebook.servers.cache import cached

LIBRARY, TALLY = "libcasebook_pause.so", "pauses"
SECONDS = 0.01
"""Long enough that the other branch gets its turn on a busy machine too."""
_SOURCE = DATA / "pause.c"


def pause_source() -> str:
    return _SOURCE.read_text("utf-8")


def pause_note(seconds: float) -> str:
    paused = f"made the ensemble scheduler pause for {1000 * seconds:g} ms after each step"
    return f"A preloaded library {paused}. It only adds a pause."


def why_no_pause() -> str | None:
    """Why the library cannot be had here, or ``None`` if it can. It is compiled on first use."""
    try:
        pause_library()
    except CasebookError as error:
        return str(error)
    return None


def pause_library() -> Path:
    if not _SOURCE.is_file():
        raise CasebookError("the slim install leaves it out")
    key = hashlib.sha256(repr([pause_source(), platform.machine(), platform.libc_ver()]).encode()).hexdigest()
    return cached(f"pause-{key[:8]}", _compile) / LIBRARY


def pause_environment(folder: Path, seconds: float) -> dict[str, str]:
    """LD_PRELOAD cannot hold a path with a space, so the library is linked into the workspace."""
    (folder / LIBRARY).symlink_to(pause_library())
    preloaded = f"{folder / LIBRARY} {os.environ.get('LD_PRELOAD', '')}".strip()
    return {
        "LD_PRELOAD": preloaded,
        "CASEBOOK_PAUSES": str(folder / TALLY),
        "CASEBOOK_PAUSE_US": str(round(seconds * 1e6)),
    }


def _compile(folder: Path) -> None:
    compiler = next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)
    if compiler is None:
        raise CasebookError("there is no C compiler (cc, gcc or clang)")
    command = [compiler, "-shared", "-fPIC", "-o", str(folder / LIBRARY), str(_SOURCE), "-ldl"]
    try:
        subprocess.run(command, capture_output=True, check=True, timeout=120)
    except (OSError, subprocess.SubprocessError):
        raise CasebookError("the C compiler cannot build a library; it may lack libc's headers") from None
