"""Run an installation's program on free loopback ports, until it serves."""

import contextlib
import glob
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import psutil

from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.privacy import scrub
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.guard import SHM, STRAY_FOLDER, UNPACKED_FOLDER
from triton_casebook.servers.host import is_overloaded
from triton_casebook.servers.installation import Program
from triton_casebook.servers.process import Process, free_ports
from triton_casebook.servers.stubs import mapped_files, stubs_of
from triton_casebook.servers.triton import Triton
from triton_casebook.servers.workspace import Workspace

START_SECONDS = 120
_BIND_SECONDS, _PORT_TRIES = 3, 4
_PORT_TAKEN = (
    "Address already in use",
    *(f"failed to start {x} service" for x in ("GRPC", "HTTP", "Metrics")),
)
# Old builds give a model's process one second to show life, and abort if a busy machine keeps it waiting.
_STARVED = ("boost::interprocess::lock_exception", "Stub process is not healthy")
_STARVED_TRIES = 8
# 2.33 has crashed while loading many models at once. A crash that a model causes comes again.
_CRASHED = f"ended with status {128 + signal.SIGSEGV}"
# After these, Triton would wait for that model for ever.
_HOPELESS = re.compile(
    "_stub: error while loading shared libraries|Failed to preinitialize Python stub|Fatal Python error"
)
_SHM_PER_INSTANCE = 4 * 2**20  # the least that old builds accept; their default of 64 MB fills a container
# The Python backend makes one such folder whatever TMPDIR says, and removes it only in a slow, clean exit.
_BACKEND_FOLDERS = "/tmp/python_env_??????"
SMALL_POOLS = [
    f"--backend-config=python,shm-{size}-byte-size={_SHM_PER_INSTANCE}" for size in ("default", "growth")
]


@dataclass(frozen=True)
class Options:
    hides_gpu: bool
    has_metrics: bool = False
    cores: int | None = None
    args: Sequence[str] = ()
    wrapper: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    seconds: float = START_SECONDS


def launch(name: str, program: Program, workspace: Workspace, options: Options) -> Triton:
    env = {**program.python.env, **options.env, "TMPDIR": str(workspace.folder)}
    if options.hides_gpu:
        env["CUDA_VISIBLE_DEVICES"] = ""
    port_tries = starved_tries = 0
    while True:
        one_at_a_time = ["--model-load-thread-count=1"] if starved_tries else []
        ports = free_ports(3 if options.has_metrics else 2)
        command = [*options.wrapper, *program.command(workspace, *ports), *one_at_a_time, *options.args]
        folders_before = set(glob.glob(_BACKEND_FOLDERS))
        process = Process(name, command, workspace, env=env, cores=options.cores)
        try:
            server = _connect(process, ports, options.seconds)
            _claim_backend_folder(process, folders_before)
            return server
        except CasebookError as error:
            shm_is_full = shutil.disk_usage(SHM).free < 2 * _SHM_PER_INSTANCE
            process.stop()
            said = f"{error}{process.log()}"
            if any(sign in said for sign in _PORT_TAKEN):
                port_tries += 1
                if port_tries < _PORT_TRIES:
                    continue
            elif any(sign in said for sign in _STARVED) and is_overloaded():
                starved_tries += 1
                if starved_tries < _STARVED_TRIES:
                    workspace.remove_regions()
                    continue
            elif _CRASHED in str(error) and not starved_tries:
                starved_tries += 1
                workspace.remove_regions()
                continue
            failure = StartFailed(f"{error}\n{SHM} was full." if shm_is_full else str(error))
            failure.log = scrub(process.log())
            raise failure from None
        except BaseException:
            process.stop()
            raise


def _claim_backend_folder(process: Process, before: set[str]) -> None:
    """Only a model whose environment is unpacked there names it. An empty one is ours if no other is new."""
    new, workspace = set(glob.glob(_BACKEND_FOLDERS)) - before, process.workspace.folder
    with contextlib.suppress(OSError, ValueError, psutil.Error):  # the server may have ended already
        paths = [stub.process.environ().get("LD_LIBRARY_PATH", "") for stub in stubs_of(process.pid)]
        if used := [folder for folder in new if any(f"{folder}/" in path for path in paths)]:
            (workspace / UNPACKED_FOLDER).symlink_to(used[0])
        elif len(new) == 1 and any("libtriton_python.so" in file for file in mapped_files(process.pid)):
            (workspace / STRAY_FOLDER).symlink_to(new.pop())


def _connect(process: Process, ports: Sequence[int], seconds: float) -> Triton:
    def has_started() -> bool:
        log = process.log()
        if "Started HTTPService" in log:
            return True
        if _HOPELESS.search(log):
            raise StartFailed(
                f"{process.name} cannot start a model's Python. Its log says:\n{process.cause()}"
            )
        return False

    process.wait_until(has_started, seconds)
    try:  # that line comes before the port is bound, and old builds log no failure to bind it
        process.wait_until(lambda: process.find_listener(ports), _BIND_SECONDS)
    except StartFailed as error:
        raise StartFailed(f"{process.name} is not listening: {_PORT_TAKEN[0]}? {error}") from None
    grpc, http, *metrics = (f"127.0.0.1:{port}" for port in ports)
    server = Triton(Endpoint(grpc), Endpoint(http))
    server.process = process
    server.metrics_url = f"http://{metrics[0]}/metrics" if metrics else None
    server.version = server.call("ServerMetadata").version
    return server
