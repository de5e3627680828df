"""A child process that cannot outlive this one, with its output in a log."""

import contextlib
import json
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

import psutil

from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.privacy import scrub
from triton_casebook.servers import guard
from triton_casebook.servers.signals import uninterrupted
from triton_casebook.servers.workspace import MARK, Workspace

_TROUBLE = re.compile(r"^[EF]\d{4} |UNAVAILABLE|error|exception|failed|unrecognized", re.IGNORECASE)
# Logged by every healthy start on a machine with no GPU.
_HARMLESS = re.compile(r"CUDA driver|pinned (system )?memory|CudaDriverHelper|CUDA-capable|CUDA memory pool")


class Process:
    """Runs ``command`` in the workspace's folder. ``env`` changes this process's environment.

    A value of ``None`` takes that variable away.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        workspace: Workspace,
        *,
        env: Mapping[str, str | None] | None = None,
        cores: int | None = None,
    ) -> None:
        self.name, self.workspace, self._owner = name, workspace, os.getpid()
        self.log_path = workspace.folder / f"{secrets.token_hex(4)}.log"
        self._last_log = ""
        self._listener: int | None = None
        changed = {**os.environ, **(env or {}), MARK: workspace.shm_prefix}
        order = {
            "command": [str(part) for part in command],
            "env": {variable: value for variable, value in changed.items() if value is not None},
            "cores": cores,
            "owner": self._owner,
            "folder": str(workspace.folder),
            "shm_prefix": workspace.shm_prefix,
        }
        with self.log_path.open("ab") as log:  # the program may open it too
            self._guard = subprocess.Popen(
                [sys.executable, "-I", "-S", guard.__file__],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=workspace.folder,
                start_new_session=True,
            )
        self._finalizer = weakref.finalize(self, _stop, self._guard, self._owner, guard.STOP)
        assert self._guard.stdin is not None
        self._guard.stdin.write(json.dumps(order).encode() + b"\n")
        self._guard.stdin.flush()

    @property
    def pid(self) -> int:
        """The program's process id. For a server behind a wrapper script, that of the server."""
        if self._listener:
            return self._listener
        return min(psutil.Process(self._guard.pid).children(), key=psutil.Process.create_time).pid

    def find_listener(self, ports: Collection[int]) -> bool:
        """Whether the program, or one that it started, listens on all of these. That one becomes ``pid``."""
        with contextlib.suppress(psutil.Error):  # it has just ended
            for process in psutil.Process(self._guard.pid).children(recursive=True):
                if set(ports) <= listening_ports(process):
                    self._listener = process.pid
                    return True
        return False

    def shared_memory(self) -> list[set[str]]:
        """For each process that the program has started, the Triton regions in ``/dev/shm`` that it maps."""
        mapped = [
            [Path(each.path) for each in c.memory_maps()] for c in psutil.Process(self.pid).children(True)
        ]
        return [{path.name for path in paths if path.match(f"{guard.SHM}/triton*")} for paths in mapped]

    def is_alive(self) -> bool:
        return self._guard.poll() is None

    def log(self) -> str:
        """Everything printed so far. It stays readable after ``stop``."""
        with contextlib.suppress(OSError):
            self._last_log = self.log_path.read_text(errors="replace")
        return self._last_log

    def cause(self) -> str:
        """The lines of the log that say what went wrong, or else its end."""
        lines = [line.strip()[:600] for line in self.log().splitlines() if not _HARMLESS.search(line)]
        telling = [line for line in lines if _TROUBLE.search(line)]
        return scrub("\n".join(f"  {line}" for line in (telling[:6] or lines[-6:] or ["(the log is empty)"])))

    def wait_until(self, ready: Callable[[], object], seconds: float) -> None:
        """Poll ``ready``. If the program ends first or time runs out, raise an error that quotes the log."""
        deadline = time.monotonic() + seconds
        while not ready():
            if not self.is_alive():
                status = self._guard.returncode
                raise StartFailed(f"{self.name} ended with status {status}. Its log says:\n{self.cause()}")
            if time.monotonic() > deadline:
                raise StartFailed(
                    f"{self.name} was not ready in {seconds:g} s. Its log says:\n{self.cause()}"
                )
            time.sleep(0.015)

    def wait(self, seconds: float, tick: Callable[[], object] = lambda: None) -> int:
        """Wait for the exit status, calling ``tick`` meanwhile. Past the deadline, stop and raise."""
        deadline = time.monotonic() + seconds
        while self.is_alive():
            if time.monotonic() > deadline:
                self.stop()
                raise CasebookError(
                    f"{self.name} did not finish in {seconds:g} s. It printed:\n{self.cause()}"
                )
            tick()
            time.sleep(0.05)
        return self._guard.returncode

    def stop(self) -> None:
        """End the program and all that it started. Safe to call twice."""
        with uninterrupted():
            self._finalizer()
            self.log()

    def close(self) -> None:
        """Stop, and remove the workspace. The guard is told to, so that our own death cannot prevent it."""
        with uninterrupted():
            self.log()
            if self._finalizer.detach():
                _stop(self._guard, self._owner, guard.STOP_AND_CLEAN)
            self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _stop(process: "subprocess.Popen[bytes]", owner: int, order: bytes) -> None:
    if os.getpid() != owner or process.stdin is None:
        return
    with contextlib.suppress(OSError), process.stdin:
        process.stdin.write(order)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(10)


def listening_ports(process: psutil.Process) -> set[int]:
    return {each.laddr.port for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN}


def free_ports(count: int) -> list[int]:
    """Distinct loopback ports that were free a moment ago. Be ready to retry."""
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
