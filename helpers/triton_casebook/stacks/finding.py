"""Find the servers on this machine, and read their files as they see them."""

import contextlib
import os
from pathlib import Path, PurePosixPath

import psutil

from triton_casebook.errors import CasebookError
from triton_casebook.servers.process import listening_ports
from triton_casebook.servers.stubs import STUB

_COMMAND_NAME = STUB[:15]  # all that the kernel keeps of it
_MOST_LINKS = 40


def find_servers(pid: int | None = None) -> list[psutil.Process]:
    """Every server, or those at and below ``pid``, which may be a wrapper script's."""
    try:
        processes = list(psutil.process_iter()) if pid is None else _family(pid)
    except (psutil.NoSuchProcess, ValueError):
        raise CasebookError(
            f"There is no process {pid} here. Give the id that `ps` shows here for tritonserver."
        ) from None
    names, parents = {}, {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            names[process.pid], parents[process.pid] = process.name(), process.ppid()
    stubs = {each for each, name in names.items() if name.startswith(_COMMAND_NAME)}
    # A program that embeds Triton has another name, and a wrapper script may have the same.
    servers = {parents[each] for each in stubs if _is_its_parents(each, parents[each])} - stubs
    named = {each for each, name in names.items() if name == "tritonserver"}
    servers |= named - {parents.get(each) for each in named | servers}
    return [process for process in processes if process.pid in servers]


def _family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def _is_its_parents(stub: int, parent: int) -> bool:
    """A stub that has outlived its server is adopted. Its command line names the server by its own id."""
    try:
        status = Path(f"/proc/{parent}/status").read_text(errors="replace")
        own_id = status.partition("NSpid:")[2].partition("\n")[0].split()[-1:] or [str(parent)]
        return psutil.Process(stub).cmdline()[5:6] == own_id
    except (OSError, psutil.Error):
        return False


def is_a_dead_stub(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.name() == _COMMAND_NAME
    except psutil.Error:
        return False


def server_at_port(port: int) -> psutil.Process | None:
    """A server in another network namespace may have the same port, and is not the one that we reach."""
    for server in find_servers():
        with contextlib.suppress(OSError, psutil.Error):
            is_near = os.path.samefile(f"/proc/{server.pid}/ns/net", "/proc/self/ns/net")
            if is_near and port in listening_ports(server):
                return server
    return None


def real_path(pid: int, path: str) -> PurePosixPath:
    """``os.path.realpath`` as that process would have it, with its own mounts and working folder."""
    done, left = PurePosixPath("/"), list(PurePosixPath(path).parts)
    with contextlib.suppress(OSError):
        done = PurePosixPath(os.readlink(f"/proc/{pid}/cwd"))
    links = 0
    while left:
        part = left.pop(0)
        step = done.parent if part == ".." else done / part
        if links < _MOST_LINKS and len(step.parts) > 1 and os.path.islink(f"/proc/{pid}/root{step}"):
            links += 1
            left[:0] = PurePosixPath(os.readlink(f"/proc/{pid}/root{step}")).parts
        else:
            done = step
    return done


def as_seen_by(pid: int, path: str) -> Path:
    """Where we can open a file of that process."""
    return Path(f"/proc/{pid}/root{real_path(pid, path)}")
