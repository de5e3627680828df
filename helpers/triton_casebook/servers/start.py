"""Start a real Triton on a copy of a repository."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from triton_casebook.errors import CasebookError, StartFailed
from triton_casebook.servers import pause as pausing
from triton_casebook.servers.admission import require_backends, require_safe_text
from triton_casebook.servers.choice import choose_installation
from triton_casebook.servers.guard import SHM
from triton_casebook.servers.host import choose_gpu, requested_device
from triton_casebook.servers.installation import Installation
from triton_casebook.servers.launch import SMALL_POOLS, START_SECONDS, Options, launch
from triton_casebook.servers.models import Models
from triton_casebook.servers.numpy_guard import check_imported_numpy, check_named_numpy
from triton_casebook.servers.private_shm import private_shm_command
from triton_casebook.servers.stubs import mapped_files
from triton_casebook.servers.triton import Triton
from triton_casebook.servers.workspace import Workspace
from triton_casebook.versions import RELEASE_CHANGES, Version

# With one of these flags, a server may start although the installation lacks a model's backend.
_MAY_LACK_BACKENDS = re.compile(r"--(backend-directory|model-control-mode|exit-on-error)\b")


def start_triton(
    models: Models | str | Path,
    version: str | Version | None = None,
    *,
    device: str | None = None,
    cores: int | None = None,
    args: Sequence[str] = (),
    shm_bytes: int | None = None,
    metrics: bool = False,
    pause: bool | float = False,
    seconds: float = START_SECONDS,
) -> Triton:
    """Start Triton on a copy of ``models``, which may be the path of a repository.

    With no ``version`` it is the installed server, or else the newest pinned build.

    ``cores`` pins the server to that many cores. ``args`` are more flags for ``tritonserver``; a
    relative path in one lies in ``server.process.workspace.folder``. ``shm_bytes`` gives the server
    a ``/dev/shm`` of its own, of that size, as Docker's ``--shm-size`` does, and the pool sizes that
    its release has by default. ``metrics`` serves them at ``server.metrics_url``. ``pause`` holds an
    ensemble's race open where that can be done, which ``server.is_paused`` tells; a number gives the
    pause's length in seconds. The models have ``seconds`` to load.
    """
    installation = choose_installation(version)
    given = models if isinstance(models, Models) else Models.read(models)
    gpu, hides_gpu = choose_gpu(device), requested_device(device) == "cpu"
    if not any(map(_MAY_LACK_BACKENDS.match, args)):
        require_backends(given, installation)
    chosen, notes = _placed(given, installation, gpu)
    if all(model.is_complete for model in chosen.values()):
        args = ["--disable-auto-complete-config", *args]  # it would start each model's Python twice
    wrapper = private_shm_command(shm_bytes) if shm_bytes else []
    args = [*args] if shm_bytes else [*SMALL_POOLS, *args]
    pause = pausing.SECONDS if pause is True else pause
    no_pause = pausing.why_no_pause() if pause else None

    workspace, server = Workspace(), None
    try:
        chosen.write(workspace.folder / "models", link_large=True)
        require_safe_text(chosen, installation.release, workspace.folder / "models")
        program = installation.program()
        check_named_numpy(installation, program.python)
        if metrics and "--allow-metrics" not in program.flags:
            notes.append(f"{installation.name} was built without metrics.")
            metrics = False
        if installation.runs_alone and not workspace.claim_fixed_names():
            raise StartFailed(
                f"{installation.name} always names its regions {SHM}/triton_python_backend_shm_region_N, "
                "and another server is using those names. Stop it, or delete the files if it is gone."
            )
        env = pausing.pause_environment(workspace.folder, pause) if pause and not no_pause else {}
        options = Options(hides_gpu, metrics, cores, args, wrapper, env, seconds)
        began = time.monotonic()
        server = launch(installation.name, program, workspace, options)
        assert server.process is not None
        check_imported_numpy(installation, program.python, chosen, server.process.pid)
        server.models, server.notes = chosen, notes
        if pause:
            server.is_paused = any(
                file.endswith(pausing.LIBRARY) for file in mapped_files(server.process.pid)
            )
            without = f"The race was not held open: {no_pause or 'the server did not load the library'}."
            notes.append(pausing.pause_note(pause) if server.is_paused else without)
        if not hides_gpu and _has_gpu_instances(server):
            server.device = gpu or "a GPU"
        server.start_seconds = time.monotonic() - began
        return server
    except BaseException as error:
        if server:
            server.stop()
        workspace.close()
        if isinstance(error, StartFailed) and error.log:
            error.args = (f"{error}{_advice(error, installation.release, gpu)}",)
        raise


def _placed(models: Models, installation: Installation, gpu: str | None) -> tuple[Models, list[str]]:
    """The models on their device, and what to say about that."""
    if gpu:
        return models.on_gpu(), []
    if RELEASE_CHANGES["cpu-by-default"].holds_in(installation.release):
        return models, []
    unplaced = {name: model.on_cpu() for name, model in models.items() if model.lacks_instance_group}
    return models | unplaced, [
        f"{name!r} has no instance_group, which {installation.name} refuses with no GPU. "
        "It was placed on the CPU."
        for name in unplaced
    ]


def _has_gpu_instances(server: Triton) -> bool:
    """Asked of the server, since it chooses the device of a model that names none."""
    try:
        configs = [server.config(name) for name in server.models if server.has_model(name)]
    except CasebookError:  # the caller's flags restrict these calls
        return any("KIND_GPU" in model.text for model in server.models.values())
    return any(group.kind == group.KIND_GPU for config in configs for group in config.instance_group)


def _advice(error: StartFailed, release: Version, gpu: str | None) -> str:
    """What ``explain`` makes of the log, and the settings of ours that may matter."""
    from triton_casebook.explain import diagnose

    lines = []
    if found := diagnose(error.log, release):
        lines += [f"{found.summary}.", f"Next: {found.steps}"]
    if re.search("libpython|No module named|Fatal Python error", error.log):
        lines.append("TRITON_CASEBOOK_MODEL_PYTHON can name an environment for the models.")
    elif gpu:
        lines.append("To leave the GPU out, set TRITON_CASEBOOK_DEVICE=cpu.")
    return "".join(f"\n{line}" for line in lines)
