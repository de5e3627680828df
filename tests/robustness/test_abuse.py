"""Whatever ends a run, it ends soon, keeps its history and leaves nothing behind."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nbformat
import psutil
import pytest
from jupyter_client import KernelManager

import triton_casebook as casebook
from support import COMMAND, eventually, family, in_mid_load, is_gone
from triton_casebook.bundled import NOTEBOOKS
from triton_casebook.cases import first_steps
from triton_casebook.report.execute import execute
from triton_casebook.report.kernel import OwnKernelSpecs
from triton_casebook.servers.workspace import Workspace

pytestmark = pytest.mark.live
LONG_LOAD = (
    "import triton_casebook as c; from triton_casebook.cases import first_steps as f\n"
    "case = c.open_case(f.CASE); case.run('batches', total=1_000_000, concurrency=4)"
)


@contextlib.contextmanager
def running(command, runs):
    env = {**os.environ, "TRITON_CASEBOOK_RUNS": str(runs)}
    with subprocess.Popen(
        command, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as owner:
        try:
            yield owner
        finally:
            owner.kill()


def server_of(pid):
    with contextlib.suppress(psutil.Error):
        return next((each for each in family(pid)[0] if each.name() == "tritonserver"), None)


def kept_history(runs):
    (manifest,) = runs.glob("*/run.json")
    run = casebook.open_run(manifest.parent)
    return run.verdict == "inconclusive" and (run.trials[-1].history["outcome"] == "ok").sum() > 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_server_lost_mid_load_is_inconclusive_and_the_next_run_recovers(how):
    with casebook.open_case(first_steps.CASE) as case:
        server = case.server()
        started = psutil.Process(server.process.pid).children(), {server.process.workspace.shm_prefix}
        with in_mid_load(os.kill, server.process.pid, how):
            trial = case.run("batches", total=1_000_000, concurrency=4)
        assert "died or stopped answering" in trial.problem and trial.faults == 0
        assert (casebook.open_run(case.result.folder)["batches"].history["outcome"] == "ok").any()
        assert is_gone(*started)
        assert case.run("batches").status == "no fault seen"


def test_an_attached_server_that_dies_mid_run(tmp_path):
    models = casebook.Models.bundled("ensemble-deadlock").prefixed("casebook_")
    with (
        casebook.start_triton(models) as server,
        running(
            [*COMMAND, "reproduce", "ensemble-deadlock", "--url", server.url, "--json"], tmp_path
        ) as owner,
    ):
        eventually(lambda: server.statistics("casebook_model_a").inference_count > 50)
        server.stop()
        out, error = owner.communicate(timeout=60)
    assert owner.returncode == 2 and json.loads(out)["verdict"] == "inconclusive"
    assert "died or stopped answering" in error and "Traceback" not in error


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_owner_ended_mid_load_keeps_the_history(tmp_path, how):
    with running([sys.executable, "-c", LONG_LOAD], tmp_path) as owner:
        eventually(lambda: list(tmp_path.glob("*/run.json")))
        started = family(owner.pid)
        owner.send_signal(how)
        owner.communicate(timeout=60)
    eventually(lambda: is_gone(*started))
    assert started[1] and kept_history(tmp_path)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_the_command_ended_while_its_server_starts(tmp_path, how):
    with running([*COMMAND, "reproduce", "ensemble-deadlock", "--json"], tmp_path) as owner:
        eventually(lambda: (server := server_of(owner.pid)) and server.children())
        started = family(owner.pid)
        owner.send_signal(how)
        out, error = owner.communicate(timeout=60)
    eventually(lambda: is_gone(*started))
    assert started[1] and out == "" and error.strip() == ("" if how == signal.SIGKILL else "interrupted")


def test_what_an_owner_killed_with_its_guard_leaves_is_gone_by_the_next_start(tmp_path):
    with running([sys.executable, "-c", LONG_LOAD], tmp_path) as owner:
        eventually(lambda: (server := server_of(owner.pid)) and server.children())
        processes, prefixes = family(owner.pid)
        guard = psutil.Process(owner.pid).children()[0]
        owner.send_signal(signal.SIGSTOP)
        guard.kill()
    with Workspace() as alive, Workspace():
        eventually(lambda: is_gone(processes, prefixes))
        assert alive.shm_files()


@pytest.mark.parametrize("how", ["restart", "kill"])
def test_a_kernel_that_ends_takes_its_server_along(how):
    kernel = KernelManager(kernel_spec_manager=OwnKernelSpecs())
    kernel.start_kernel(stderr=subprocess.DEVNULL)
    client = kernel.blocking_client()
    try:
        client.start_channels()
        client.wait_for_ready(60)
        reply = client.execute_interactive(LONG_LOAD.replace("1_000_000", "10"), timeout=90, output_hook=len)
        started = family(kernel.provisioner.pid)
        assert reply["content"]["status"] == "ok" and started[1]
        kernel.restart_kernel() if how == "restart" else os.kill(kernel.provisioner.pid, signal.SIGKILL)
        eventually(lambda: is_gone(*started))
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_a_cell_run_twice_reuses_or_replaces_its_server():
    first = casebook.open_case(first_steps.CASE)
    server = first.server()
    first.run("batches", total=10), first.run("batches", total=20)
    assert first.server() is server and [t.total for t in casebook.open_run(first.result.folder).trials] == [
        20
    ]
    with casebook.open_case(first_steps.CASE):
        assert not server.process.is_alive()


@pytest.mark.notebook
def test_three_notebooks_at_once(tmp_path):
    def run(name):
        folder = tmp_path / name
        folder.mkdir()
        nbformat.write(nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4), folder / "copy.ipynb")
        return execute(folder / "copy.ipynb", folder, cell_seconds=300)

    with ThreadPoolExecutor(3) as pool:
        done = list(pool.map(run, ["00_start_here", "05_output_subset_deadlock", "08_gpu_and_shared_memory"]))
    assert not any(each.failure for each in done), [each.failure for each in done]
    assert all("Cleaned up" in json.dumps(each.notebook.cells[-1].outputs) for each in done)
