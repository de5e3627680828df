"""One look at a stub: its Python frames from py-spy, and from the kernel whether each thread has run.

The process is not paused, and no variable is read.
"""

import contextlib
import json
import os
import platform
import re
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from triton_casebook.errors import CasebookError

_FUTEX = {"x86_64": "202", "aarch64": "98"}.get(platform.machine())
_TRIES = 4  # a process that runs on may change under the reader


class Unreadable(Exception):
    """The message is the reason."""


class Forbidden(Unreadable):
    pass


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str


@dataclass(frozen=True)
class Wait:
    """A thread that is blocked in the kernel. Two are equal only if it has not run in between."""

    task: int
    switches: int
    has_no_limit: bool
    """It waits for another thread or process, as at a lock or a queue, and no timer will wake it."""


@dataclass(frozen=True)
class Thread:
    id: int
    is_main: bool
    frames: tuple[Frame, ...]
    """Innermost first."""
    wait: Wait | None


@dataclass(frozen=True)
class Sample:
    time: float
    threads: tuple[Thread, ...]
    cpu_seconds: float
    """Of the stub and all that it has started."""
    is_stopped: bool


def py_spy() -> str:
    places = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if found := shutil.which("py-spy", path=places):
        return found
    raise CasebookError("py-spy is not installed. Run `pip install py-spy`.")


def take_sample(process: psutil.Process) -> Sample:
    try:
        dumped = _dump(process.pid)
        waits, stacks = list(_waits(process.pid)), _writable_ranges(process.pid)
        cpu = sum(cpu_seconds(each) for each in [process, *process.children(recursive=True)])
        is_stopped = process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
    except (PermissionError, psutil.AccessDenied):
        raise Forbidden("permission was denied") from None
    except (OSError, psutil.Error):
        raise Unreadable("it ended while it was read") from None
    threads = []
    for thread in dumped:
        # Python knows a thread by its pthread_t, which lies on its stack. Only the first thread's does not.
        stack = next((each for each in stacks if thread["thread_id"] in each), range(0))
        is_main = thread is dumped[-1]
        own = [wait for pointer, wait in waits if (wait.task == process.pid if is_main else pointer in stack)]
        frames = tuple(Frame(each["filename"], each["line"], each["name"]) for each in thread["frames"])
        threads.append(Thread(thread["thread_id"], is_main, frames, own[0] if own else None))
    return Sample(time.monotonic(), tuple(threads), cpu, is_stopped)


def cpu_seconds(process: psutil.Process) -> float:
    with contextlib.suppress(psutil.Error):
        return float(sum(process.cpu_times()[:4]))
    return 0.0


def _dump(pid: int) -> list[dict]:
    """Newest thread first."""
    command = [py_spy(), "dump", "--nonblocking", "--json", "--full-filenames", f"--pid={pid}"]
    for _ in range(_TRIES):
        try:
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=20)
        except subprocess.TimeoutExpired:
            raise Unreadable("py-spy did not answer") from None
        if done.returncode == 0 and (threads := json.loads(done.stdout)):
            return list(threads)
        if re.search("permission denied|not permitted", done.stderr, re.IGNORECASE):
            raise PermissionError
    said = done.stderr.strip().partition("\n")[0].removeprefix("Error: ")
    raise Unreadable(f"py-spy says: {said or 'it has no Python thread'}")


def _waits(pid: int) -> Iterator[tuple[int, Wait]]:
    """The stack pointer of each blocked thread, and its wait."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            call = (task / "syscall").read_text().split()  # its number, six arguments, and two pointers
            counts = re.findall(rb"ctxt_switches:\s+(\d+)", (task / "status").read_bytes())
            if len(call) == 9:
                has_no_limit = call[0] == _FUTEX and int(call[4], 16) == 0
                yield int(call[7], 16), Wait(int(task.name), sum(map(int, counts)), has_no_limit)


def _writable_ranges(pid: int) -> list[range]:
    found = re.findall(rb"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_bytes(), re.MULTILINE)
    return [range(int(start, 16), int(end, 16)) for start, end in found]
