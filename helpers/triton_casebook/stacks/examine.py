"""Watch the stubs of the servers on this machine, for as long as it takes to tell stuck from slow."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor

import psutil

from triton_casebook.errors import CasebookError
from triton_casebook.servers.stubs import mapped_files, stubs_of
from triton_casebook.stacks.dead import abandoned_regions, possible_models
from triton_casebook.stacks.finding import find_servers, is_a_dead_stub, server_at_port
from triton_casebook.stacks.judging import judge
from triton_casebook.stacks.result import Dead, Instance, Stacks, Unread
from triton_casebook.stacks.sampling import Forbidden, cpu_seconds, py_spy
from triton_casebook.stacks.watch import FIRST_LOOKS, Patience, Watch

_BETWEEN_LOOKS, _AT_ONCE = 0.5, 4
_LONGEST = 600
_A_COMPILED_MODEL_RUNS = 0.25  # of one core, in the server's own process


def stacks(pid: int | None = None, *, seconds: float | None = None) -> Stacks:
    """Sample the Python models of the server ``pid``, or of every server on this machine.

    A thread at work is stuck when it has not run for ``seconds``. By default that is 3 at a lock or a queue
    with no time limit, and 10 in any other wait.
    """
    if sys.platform != "linux":
        raise CasebookError("`stacks` reads Linux processes. Run it on the server's machine, or in its pod.")
    if seconds is not None and not 0 < seconds <= _LONGEST:
        raise CasebookError(f"The seconds to watch must be above 0, and at most {_LONGEST}.")
    servers = find_servers(pid)
    if not servers and pid is not None:
        raise CasebookError(
            f"The process {pid} is not a Triton server. Give the id of tritonserver, or none."
        )
    if not servers:
        raise CasebookError(
            "No Triton server runs here. Run this on its machine, or in its container: with `docker exec`, "
            "`kubectl exec`, or `kubectl debug --target CONTAINER`."
        )
    return _examine(servers, Patience(seconds, seconds) if seconds else Patience())


def stacks_at_port(
    port: int, models: Collection[str] | None = None, seconds: float | None = None
) -> Stacks | None:
    """The same for the local server that listens on ``port``. ``None`` if none can be seen to.

    Only ``models`` are watched until they are decided. ``seconds`` can only lengthen the patience, since a
    short watch must not make a slow model a stuck one.
    """
    server = server_at_port(port) if sys.platform == "linux" else None
    patience = Patience(*(max(usual, seconds or 0) for usual in dataclasses.astuple(Patience())))
    return _examine([server], patience, models) if server else None


def _examine(
    servers: Sequence[psutil.Process], patience: Patience, models: Collection[str] | None = None
) -> Stacks:
    py_spy()
    began, cpu_before = time.monotonic(), [cpu_seconds(server) for server in servers]
    watches, abandoned = [], {}
    for server in servers:
        with contextlib.suppress(psutil.Error):
            stubs = stubs_of(server.pid)
            watches += [Watch(server.pid, stub, patience) for stub in stubs]
            abandoned[server.pid] = abandoned_regions(server, stubs)
    _watch(watches, models)
    seconds = time.monotonic() - began

    instances: list[Instance] = []
    dead, unread = [], []
    for server, before in zip(servers, cpu_before, strict=True):
        own = [watch for watch in watches if watch.server_pid == server.pid]
        try:
            died, disguised = _missing(server, own, abandoned.get(server.pid, set()))
        except psutil.Error:
            raise CasebookError(f"The server {server.pid} ended while it was watched.") from None
        is_computing = cpu_seconds(server) - before > _A_COMPILED_MODEL_RUNS * seconds
        instances += judge([watch for watch in own if watch.is_read], is_computing)
        dead += died
        unread += [*disguised, *(_unread(watch) for watch in own if not watch.is_read)]
    return Stacks([server.pid for server in servers], instances, dead, unread, round(seconds, 1))


def _watch(watches: list[Watch], models: Collection[str] | None) -> None:
    """Look at all a few times, and then only at those with a thread that may yet prove stuck."""
    looks = 0
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        while True:
            list(pool.map(Watch.look, watches))
            looks += 1
            watches = [watch for watch in watches if looks < FIRST_LOOKS or watch.is_undecided]
            if looks >= FIRST_LOOKS and models is not None:
                watches = [watch for watch in watches if watch.stub.model in models]
            if not watches and looks >= FIRST_LOOKS:
                return
            time.sleep(_BETWEEN_LOOKS)


def _missing(
    server: psutil.Process, watches: list[Watch], abandoned_before: set[str]
) -> tuple[list[Dead], list[Unread]]:
    """The stubs that have died, and those that live under another command line, as after setproctitle.

    A model that is being loaded has its region a moment before its stub, so one look is not enough.
    """
    stubs, children = stubs_of(server.pid), server.children()
    owners = {f"/dev/shm/{watch.stub.region}": [watch.stub.model] for watch in watches}
    dead, disguised = [], []
    for region in sorted(abandoned_regions(server, stubs) & {*abandoned_before, *owners}):
        models = owners.get(region) or possible_models(server, stubs, region)
        if pids := [child.pid for child in children if region in mapped_files(child.pid)]:
            name, why = " or ".join(models) or "?", "its command line has been changed"
            disguised.append(Unread(name, name, pids[0], server.pid, why, False))
        else:
            dead.append(Dead(tuple(models), server.pid))
    # Where the server's memory map may not be read, a zombie still shows.
    zombies = sum(is_a_dead_stub(child) for child in children)
    return dead + [Dead((), server.pid)] * (zombies - len(dead)), disguised


def _unread(watch: Watch) -> Unread:
    stub, why = watch.stub, str(watch.failure or "it changed each time that it was read")
    is_forbidden = isinstance(watch.failure, Forbidden)
    return Unread(stub.model, stub.instance, stub.process.pid, watch.server_pid, why, is_forbidden)
