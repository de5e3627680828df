"""A scratch folder and a shared-memory prefix that do not outlive their owner."""

import contextlib
import os
import re
import secrets
import tempfile
import time
import weakref
from pathlib import Path
from typing import Self

import psutil

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import hide
from triton_casebook.servers.guard import FIXED_NAMES_MARK, SHM, fixed_names, remove_leftovers
from triton_casebook.servers.signals import uninterrupted

MARK = "CASEBOOK_WORKSPACE"
_STEM = "triton_casebook_"


class Workspace:
    """The owner keeps a lock on a lease file. A lease that nobody holds marks leftovers to sweep."""

    def __init__(self) -> None:
        import fcntl

        sweep()
        self.shm_prefix = _STEM + secrets.token_hex(6)
        # Triton passes model paths through a shell unquoted, and a socket's path must be short.
        temporary = os.path.realpath(tempfile.gettempdir())
        parent = temporary if re.fullmatch(r"[\w/.-]{1,40}", temporary, re.ASCII) else "/tmp"
        self.folder = Path(parent, self.shm_prefix)
        hide(str(self.folder), "<workspace>")
        lease = os.open(f"{SHM}/{self.shm_prefix}", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
        self._finalizer = weakref.finalize(
            self, _release, lease, str(self.folder), self.shm_prefix, os.getpid()
        )
        try:
            fcntl.flock(lease, fcntl.LOCK_EX)
            os.write(lease, bytes(self.folder))
            self.folder.mkdir(mode=0o700)
        except OSError as error:
            self.close()
            raise CasebookError(
                f"{error.strerror}: cannot write to {SHM} or {parent}. Make room there."
            ) from None

    def claim_fixed_names(self) -> bool:
        """Become the one owner of Triton's default region names, unless someone is using them."""
        if fixed_names():
            return False
        mark = Path(SHM, self.shm_prefix + FIXED_NAMES_MARK)
        mark.touch()
        if len(list(Path(SHM).glob(f"{_STEM}*{FIXED_NAMES_MARK}"))) > 1:
            mark.unlink()
        return mark.exists()

    def shm_files(self) -> list[Path]:
        return list(Path(SHM).glob(f"{self.shm_prefix}*"))

    def remove_regions(self) -> None:
        """Remove what a server that has ended left in shared memory, and keep the lease."""
        mark = Path(SHM, self.shm_prefix + FIXED_NAMES_MARK)
        regions = [path for path in Path(SHM).glob(f"{self.shm_prefix}_*") if path != mark]
        regions += [Path(SHM, name) for name in fixed_names()] if mark.exists() else []
        for region in regions:
            region.unlink(missing_ok=True)

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _release(lease: int, folder: str, shm_prefix: str, owner: int) -> None:
    with uninterrupted():
        if os.getpid() == owner:  # not in a forked child
            _end_strays(shm_prefix)
            remove_leftovers(folder, shm_prefix)
        os.close(lease)


def _end_strays(shm_prefix: str) -> None:
    """If a guard is itself killed, its server dies but a model's process may not. Each carries our mark."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get(MARK) == shm_prefix:
                process.kill()


def sweep() -> None:
    """Remove what this user's dead owners left behind."""
    import fcntl

    for path in Path(SHM).glob(_STEM + "?" * 12):
        with contextlib.suppress(OSError), path.open() as lease:
            found = os.fstat(lease.fileno())
            being_made = found.st_size == 0 and time.time() - found.st_mtime < 60
            if found.st_uid == os.getuid() and not being_made:
                fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _end_strays(path.name)
                remove_leftovers(lease.read(), path.name)
