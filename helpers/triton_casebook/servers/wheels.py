"""Fetch a pinned wheel through the user's own pip configuration, check its hash, and unpack it."""

import hashlib
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triton_casebook.errors import CasebookError
from triton_casebook.servers.cache import cached
from triton_casebook.servers.process import Process
from triton_casebook.servers.workspace import Workspace
from triton_casebook.view.progress import ProgressBar


@dataclass(frozen=True)
class Wheel:
    project: str
    version: str
    sha256: str
    platform: str = "manylinux_2_35_x86_64"

    @property
    def stem(self) -> str:
        return f"{self.project.replace('-', '_')}-{self.version}"


def fetch_wheel(wheel: Wheel, prepare: Callable[[Path], None] = lambda folder: None) -> Path:
    """The folder that holds the unpacked wheel. ``prepare`` may change it once, before it is sealed.

    ``TRITON_CASEBOOK_WHEELS`` names wheel files or folders of them to use instead of a download.
    """

    def build(folder: Path) -> None:
        incoming = folder / ".incoming"
        file = _given_by_path(wheel) or _download(wheel, incoming)
        with file.open("rb") as content:
            actual = hashlib.file_digest(content, "sha256").hexdigest()
        if actual != wheel.sha256:
            raise CasebookError(
                f"{file.name} has SHA-256 {actual}, but {wheel.sha256} is expected. "
                "The file is damaged or is not the makers'. Get it again, and check pip's index."
            )
        _unpack(file, folder)
        shutil.rmtree(incoming, ignore_errors=True)
        prepare(folder)

    return cached(wheel.stem, build)


def _given_by_path(wheel: Wheel) -> Path | None:
    for entry in filter(None, os.environ.get("TRITON_CASEBOOK_WHEELS", "").split(os.pathsep)):
        path = Path(entry).expanduser()
        if not path.exists():
            raise CasebookError(f"TRITON_CASEBOOK_WHEELS names {path}, which does not exist.")
        for file in sorted(path.glob("*.whl")) if path.is_dir() else [path]:
            if file.name.startswith(f"{wheel.stem}-"):
                return file
    return None


def _download(wheel: Wheel, folder: Path) -> Path:
    folder.mkdir()
    wanted = f"{wheel.project}=={wheel.version}"
    command = [sys.executable, "-u", "-m", "pip", "download", wanted, "--dest", str(folder), "--no-deps"]
    command += ["--only-binary=:all:", "--python-version=3.8", f"--platform={wheel.platform}", "--no-input"]
    command += ["--progress-bar=raw", "--retries=1", "--timeout=20", "--no-cache-dir"]
    with (
        Workspace() as workspace,
        Process("pip", command, workspace, env={"TMPDIR": str(folder)}) as pip,
        ProgressBar(f"Downloading {wanted}", "MB") as bar,
    ):

        def tick() -> None:
            for done, total in re.findall(r"Progress (\d+) of (\d+)", pip.log())[-1:]:
                bar.update(int(done) // 10**6, int(total) // 10**6)

        if pip.wait(3000, tick) != 0:
            raise CasebookError(
                f"Could not download {wanted}. Check the network, pip's configuration and the disk space, "
                f"or set TRITON_CASEBOOK_WHEELS to a folder that holds the wheel. pip says:\n{pip.cause()}"
            )
    return next(folder.glob("*.whl"))


def _unpack(file: Path, folder: Path) -> None:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, folder))
            if path.is_file():
                with path.open("rb") as content:
                    if content.read(4) == b"\x7fELF":  # zipfile drops the run bits
                        path.chmod(0o755)
