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
    model_file: str
    """As the stub sees it, which may be in another mount namespace."""
    instance: str
    region: str
    """The name of its file in ``/dev/shm``."""
    backend_folder: str = ""
    """That of a backend which is written in Python, such as vLLM's. Its ``model.py`` is run instead."""

    @property
    def script(self) -> str:
        return f"{self.backend_folder}/model.py" if self.backend_folder else self.model_file

    @property
    def model_folder(self) -> PurePosixPath:
        parents = PurePosixPath(self.model_file).parents
        return next((each.parent for each in parents if each.name.isdigit()), parents[0])

    @property
    def is_copied(self) -> bool:
        """Whether Triton runs a temporary copy, as it does of an uploaded model or one in the cloud."""
        return bool(re.fullmatch(r"folder\w{6}", self.model_folder.name))

    @property
    def model(self) -> str:
        return re.sub(r"(_\d+){1,2}$", "", self.instance) if self.is_copied else self.model_folder.name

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
                backend = "".join(word for word in words[9:10] if word != "DEFAULT")
                found.append(Stub(child, words[1], words[8], words[2], backend))
    return found


def mapped_files(pid: int) -> set[str]:
    """The libraries and other files that a process has loaded. None, if it has ended."""
    try:
        lines = Path(f"/proc/{pid}/maps").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return set()
    return {line[line.index("/") :] for line in lines if "/" in line}
