"""A script that runs one program and ends all its descendants when the program or the owner ends.

The owner holds the other end of standard input, so even its SIGKILL is noticed. This file uses the
standard library alone and starts without ``site``.
"""

import contextlib
import ctypes
import json
import os
import select
import signal
import sys

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
SHM = "/dev/shm"
STOP, STOP_AND_CLEAN = b"s", b"c"  # what the owner may write
# Triton 2.28 accepts a prefix for its regions and ignores it. A workspace with this mark owns those names.
FIXED_NAMES_MARK = "_owns_fixed_names"
# Links in the workspace's folder to folders that the server made elsewhere: an empty one, and a filled one.
STRAY_FOLDER, UNPACKED_FOLDER = "stray-folder", "unpacked-folder"


def fixed_names() -> list[str]:
    return [
        name
        for name in os.listdir(SHM)
        if name.removeprefix("triton_python_backend_shm_region_").isdigit() and not name.isdigit()
    ]


def _remove(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(OSError):
            os.unlink(f"{SHM}/{name}")


def remove_leftovers(folder: str, shm_prefix: str) -> None:
    """Remove a workspace's folder and shared-memory files; its lease, whose name sorts first, goes last."""
    import shutil

    if os.path.basename(folder) == shm_prefix:
        with contextlib.suppress(OSError):
            os.rmdir(os.readlink(f"{folder}/{STRAY_FOLDER}"))
        with contextlib.suppress(OSError):
            shutil.rmtree(os.readlink(f"{folder}/{UNPACKED_FOLDER}"))
        shutil.rmtree(folder, ignore_errors=True)
    if os.path.exists(f"{SHM}/{shm_prefix}{FIXED_NAMES_MARK}"):
        _remove(fixed_names())
    _remove([name for name in sorted(os.listdir(SHM), reverse=True) if name.startswith(shm_prefix)])


def _children() -> list[int]:
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(pid))
    return found


def _end_descendants() -> None:
    # Orphans are handed to this process, so killing children until none is left reaches them all.
    while children := _children():
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)
        _remove([f"__KMP_REGISTERED_LIB_{pid}_{os.getuid()}" for pid in children])  # left by PyTorch's OpenMP


def _main() -> int:
    order = json.loads(sys.stdin.buffer.readline())
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if child == 0:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        if order["cores"]:
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: order["cores"]])
        try:
            os.execvpe(order["command"][0], order["command"], order["env"])
        except OSError as error:
            print(f"error: cannot run {order['command'][0]}: {error.strerror}", flush=True)
            os._exit(127)
    # A signal only has to wake the loop below.
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    status, abandoned = 0, False
    while True:
        pid, raw = os.waitpid(child, os.WNOHANG)
        if pid:
            status = os.waitstatus_to_exitcode(raw)
            break
        ready = select.select([0, woken], [], [], 0.5)[0]
        if 0 in ready or os.getppid() != order["owner"]:
            abandoned = 0 not in ready or os.read(0, 1) != STOP
            break
        if woken in ready and set(os.read(woken, 64)) - {signal.SIGCHLD}:
            break
    _end_descendants()
    if abandoned:
        remove_leftovers(order["folder"], order["shm_prefix"])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_main())
