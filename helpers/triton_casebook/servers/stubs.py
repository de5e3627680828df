"""The processes in which a server runs its Python models, one for each instance."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

STUB = "triton_python_backend_stub"


@dataclass(frozen=True)
class Stub:
    process: psutil.Process
    model_folder: PurePosixPath
    """As the stub sees it, which may be in another mount namespace."""
    instance: str

    @property
    def model(self) -> str:
        return self.model_folder.name

    def mapped_files(self) -> set[str]:
        return mapped_files(self.process.pid)


def stubs_of(server_pid: int) -> list[Stub]:
    """The living ones. A process that a model forks has the same command line, and another parent."""
    found = []
    for child in psutil.Process(server_pid).children():
        with contextlib.suppress(psutil.Error):
            # Program, model file, region, two sizes, the server's id, the backend, a handle and the instance.
            words = child.cmdline()
            if len(words) > 8 and words[0].endswith(STUB):
                folder = re.fullmatch(r"(.*)/\d+/.*", words[1], re.DOTALL)
                found.append(Stub(child, PurePosixPath(folder[1] if folder else words[1]), words[8]))
    return found


def mapped_files(pid: int) -> set[str]:
    """The libraries and other files that a process has loaded. None, if it has ended."""
    try:
        lines = Path(f"/proc/{pid}/maps").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return set()
    return {line[line.index("/") :] for line in lines if "/" in line}
