"""Real models, each stuck or busy in its own way, and only servers that these tests start."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest
import tritonclient.grpc as grpcclient

from support import COMMAND, cli, cli_json, eventually
from triton_casebook import Models, start_triton
from triton_casebook.servers import Model
from triton_casebook.servers.private_shm import why_no_private_shm
from triton_casebook.servers.stubs import stubs_of
from triton_casebook.stacks import stacks, stacks_at_port

pytestmark = pytest.mark.live
SOURCE = Path(__file__).with_name("troubled.py").read_text()
ASYNC_SOURCE = SOURCE.replace("def execute(", "def unused(").replace("def execute_async(", "def execute(")
DECOUPLED = ("stuck_worker", "stuck_thread", "taking_turns", "async_decoupled")
# For each model: its state, and what is written on its line.
EXPECTED = {
    "locked": ("stuck", "# locked"),
    "sleeping": ("stuck", "# sleeping"),
    "stuck_worker": ("stuck", "# stuck_worker"),
    "stuck_thread": ("stuck", "# stuck_thread"),
    "async_blocked": ("stuck", "# async_blocked"),
    "async_waiting": ("stuck", "async def execute"),
    "calls_sleeping": ("stuck", "pb_utils.InferenceRequest("),
    "calls_crawling": ("busy", "pb_utils.InferenceRequest("),
    "crawling": ("busy", "# crawling"),
    "delegating": ("busy", "# crawling"),
    "taking_turns": ("busy", "# crawling"),
    "spinning": ("busy", ""),
    "async_decoupled": ("idle", ""),
    "resting": ("idle", ""),
}
needs_namespaces = pytest.mark.skipif(bool(why_no_private_shm()), reason="this system allows no namespace")


def troubled(*names):
    def model(name):
        text = (
            'backend: "python" input { name: "X" data_type: TYPE_FP32 dims: 1 } '
            'output { name: "Y" data_type: TYPE_FP32 dims: 1 } '
            f"instance_group {{ kind: KIND_CPU count: {2 if name == 'locked' else 1} }} "
            f"model_transaction_policy {{ decoupled: {name in DECOUPLED} }} "
            f'parameters {{ key: "callee" value {{ string_value: "{name.removeprefix("calls_")}" }} }}'
        )
        source = ASYNC_SOURCE if "async" in name else SOURCE
        return Model(text, {"1/model.py": source.encode()}, is_complete=True)

    return Models({name: model(name) for name in names})


@contextlib.contextmanager
def called(server, *names):
    """Each model has been given a request, and is in its ``execute`` or past it."""
    x = grpcclient.InferInput("X", [1], "FP32").set_data_from_numpy(np.ones(1, np.float32))
    client = server.client()
    client.start_stream(lambda result, error: None)
    try:
        for name in names:
            client.async_stream_infer(name, [x])
        eventually(lambda: len(list(server.process.workspace.folder.glob("called-*"))) >= len(names))
        yield
    finally:
        client.stop_stream(cancel_requests=True)


def check_each_way(version, names):
    with (
        start_triton(troubled(*names), version) as server,
        called(server, "locked", *(name for name in names if name != "resting")),
    ):
        found = cli_json("stacks", "--pid", server.process.pid, "--seconds", 1.5, status=1)
    assert not found["unread"] and "a-local-variable" not in json.dumps(found)
    for each in found["instances"]:
        state, text = EXPECTED.get(each["model"], ("idle", ""))
        assert each["state"] == state, each
        if text:
            source = ASYNC_SOURCE if "async" in each["model"] else SOURCE
            assert source.splitlines()[each["line"] - 1].strip() in each["code"] and text in each["code"]
            assert each["file"] == f"{each['model']}/1/model.py"
    assert set(EXPECTED) & set(names) <= {each["model"] for each in found["instances"]}
    answers = {each["about"]: each["answer"] for each in found["conclusion"]["questions"]}
    assert answers["a hang in 'crawling'"] == "not-seen" and answers["a hang in 'resting'"] == "clear"
    said = [each["says"] for each in found["conclusion"]["questions"]]
    assert any(each.startswith("'locked' (2 instances) is stuck at locked/1/model.py:") for each in said)
    return found, answers


def check_all(version):
    found, answers = check_each_way(version, [*EXPECTED, "dying"])
    assert [each["model"] for each in found["dead"]] == ["dying"]
    assert answers["a hang in 'async_decoupled'"] == "not-seen"


def test_each_way_to_be_stuck_busy_idle_or_dead():
    check_all("2.51")


def test_the_same_on_a_current_release(current):
    check_all(None)


def test_an_old_release_whose_python_is_in_its_wheel():
    check_each_way("2.33", ["locked", "stuck_thread", "crawling", "resting"])


@pytest.fixture(scope="module")
def resting():
    with start_triton(troubled("resting")) as server:
        yield server


def test_an_idle_server_gets_a_tick_and_a_stopped_stub_a_cross(resting):
    done = cli("stacks", "--pid", resting.process.pid)
    assert done.returncode == 0 and done.stdout.startswith("✓ No Python model is stuck (0 busy, 1 idle)")
    (stub,) = stubs_of(resting.process.pid)
    os.kill(stub.process.pid, signal.SIGSTOP)
    try:
        assert stacks(resting.process.pid).conclusion.headline == "'resting' is stuck"
    finally:
        os.kill(stub.process.pid, signal.SIGCONT)


@needs_namespaces
def test_a_process_that_may_not_be_read_gets_no_tick(resting):
    """From a user namespace of its own, a process may not read those outside."""
    command = ["unshare", "--user", "--map-root-user", *COMMAND, "stacks", f"--pid={resting.process.pid}"]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, timeout=120)
    found = json.loads(done.stdout)
    assert (done.returncode, found["conclusion"]["tone"], found["instances"]) == (2, "unsure", [])
    assert "--cap-add SYS_PTRACE" in done.stderr and "securityContext" in done.stderr


@needs_namespaces
def test_the_server_at_a_port_is_found_among_several_and_read_through_its_own_mounts(
    resting, tmp_path, monkeypatch
):
    """Its repository is a link to a folder that is empty here, at a relative path."""
    troubled("locked").write(tmp_path / "models")
    (tmp_path / "mounted").mkdir()
    mount = f"mount --bind {shlex.quote(f'{tmp_path}/models')} {shlex.quote(f'{tmp_path}/mounted')}"
    script = f'{mount} && ln -s {shlex.quote(f"{tmp_path}/mounted")} theirs && exec "$@"'
    wrapper = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    monkeypatch.setattr("triton_casebook.servers.start.private_shm_command", lambda size: wrapper)
    with (
        start_triton(Models(), args=["--model-repository=theirs"], shm_bytes=1) as server,
        called(server, "locked"),
    ):
        found = stacks_at_port(int(server.url.rpartition(":")[2]))
        assert found.servers == [server.process.pid]
        both = stacks(os.getpid(), seconds=1)  # all that this process has started
        assert sorted(both.servers) == sorted([server.process.pid, resting.process.pid])
        assert f"resting (server {resting.process.pid})" in repr(both)
    assert [(each.state, each.code) for each in found.groups()[0]] == [("stuck", "with self.lock:  # locked")]
    assert stacks_at_port(int(server.url.rpartition(":")[2])) is None


def test_what_is_no_server_is_refused():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        done = cli("stacks", "--pid", other.pid)
    assert done.returncode == 2 and "is not a Triton server" in done.stderr
    assert not psutil.pid_exists(other.pid) and "no process" in cli("stacks", "--pid", other.pid).stderr
