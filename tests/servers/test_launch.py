import os
import shutil
import signal
import socket
import subprocess
import sys
from subprocess import PIPE

import numpy as np
import psutil
import pytest
import tritonclient.grpc as grpcclient

import triton_casebook as casebook
from support import cli, family, is_gone
from triton_casebook.engine.case import Case, ServerSettings
from triton_casebook.engine.pool import ServerPool, Target
from triton_casebook.servers import Model, Models, launch
from triton_casebook.servers.guard import STRAY_FOLDER, UNPACKED_FOLDER
from triton_casebook.servers.model_python import model_python

pytestmark = pytest.mark.live
DOUBLE = Models.bundled("start").only("double")


def doubles(server):
    x = np.array([[1, 2, 3, 4]], np.float32)
    given = grpcclient.InferInput("X", x.shape, "FP32").set_data_from_numpy(x)
    return server.client().infer("double", [given]).as_numpy("Y").tolist() == [[2, 4, 6, 8]]


def test_it_serves_on_loopback_even_if_a_port_is_taken_at_the_last_moment(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")  # as if activated
    DOUBLE.write(tmp_path / "my models")
    offered, free_ports = [], launch.free_ports
    with socket.create_server(("127.0.0.1", 0)) as squatter:

        def ports(count):
            offered.append(free_ports(count))
            if len(offered) <= 2:  # first the gRPC port, then the HTTP port
                offered[-1][len(offered) - 1] = squatter.getsockname()[1]
            return offered[-1]

        monkeypatch.setattr(launch, "free_ports", ports)
        with casebook.start_triton(tmp_path / "my models", "23.04") as server:
            assert len(offered) == 3 and server.version == "2.33.0" and doubles(server)
            sockets = psutil.Process(server.process.pid).net_connections()
            listening = {each.laddr.ip for each in sockets if each.status == "LISTEN"}
            assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1"}
            with pytest.raises(casebook.CasebookError, match="explicit model load"):
                server.call("RepositoryModelUnload", model_name="double")
            started = psutil.Process(server.process.pid).children(), {server.process.workspace.shm_prefix}
            backends_folder = (server.process.workspace.folder / STRAY_FOLDER).readlink()
    assert started[0] and is_gone(*started)
    assert backends_folder.match("/tmp/python_env_*") and not backends_folder.exists()
    assert not server.is_alive() and not server.process.is_alive()


def test_an_unpacked_environment_goes_with_its_server(tmp_path):
    (tmp_path / "env/bin").mkdir(parents=True)
    (tmp_path / "env/bin/activate").touch()
    packed = shutil.make_archive(tmp_path / "my env", "gztar", tmp_path / "env")
    parameter = f'parameters {{ key: "EXECUTION_ENV_PATH" value {{ string_value: "{packed}" }} }}'
    with casebook.start_triton(DOUBLE.edited("double", "dynamic_batching { }", parameter)) as server:
        unpacked = (server.process.workspace.folder / UNPACKED_FOLDER).readlink()
        assert doubles(server) and (unpacked / "0/bin/activate").exists()
    assert not unpacked.exists()


def test_a_failed_start_quotes_the_cause_and_what_explain_makes_of_it():
    broken = Models({"double": Model(DOUBLE["double"].text, {"1/model.py": b"import no_such_package"})})
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(casebook.CasebookError, match="(?s)No module named 'no_such_package'.*\nNext: "):
        casebook.start_triton(broken)
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_start_that_crashes_is_tried_once_more(tmp_path):
    """The model crashes its server here, in place of a race in loading that cannot be steered."""
    starts = tmp_path / "starts"
    code = f"import os, time; open({str(starts)!r}, 'a').write('x'); os.kill(os.getppid(), 11); time.sleep(9)"
    with pytest.raises(casebook.CasebookError, match="status 139"):
        casebook.start_triton(Models({"double": Model(DOUBLE["double"].text, {"1/model.py": code.encode()})}))
    assert starts.read_text() == "xx"


def test_the_models_python_can_be_given_by_path(monkeypatch):
    monkeypatch.setenv("TRITON_CASEBOOK_MODEL_PYTHON", model_python().env["PYTHONHOME"])
    with casebook.start_triton(DOUBLE) as server:
        assert doubles(server)


@pytest.mark.skipif(np.__version__ < "2", reason="this Python has numpy 1")
def test_a_python_with_numpy_2_is_refused(monkeypatch):
    monkeypatch.setenv("TRITON_CASEBOOK_MODEL_PYTHON", sys.executable)
    with pytest.raises(casebook.CasebookError, match="corrupt tensors.*numpy<2"):
        casebook.start_triton(DOUBLE)


def test_asking_for_a_gpu_where_there_is_none_is_an_error():
    done = cli(
        "reproduce", "ensemble-deadlock", "--device", "gpu", "--json", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert (done.returncode, done.stdout) == (2, "") and "A GPU was asked for" in done.stderr


def test_a_script_that_forgets_to_stop_its_server_leaves_nothing():
    script = (
        "import triton_casebook as c; s = c.start_triton(c.Models.bundled('start').only('double'));"
        "print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE) as owner:
        owner.stdout.readline()
        started = family(owner.pid)
        owner.communicate(b"\n", timeout=30)
    assert started[1] and is_gone(*started)


def test_the_build_that_ignores_its_prefix_runs_alone_and_cleans_up():
    with casebook.start_triton(DOUBLE, "2.28") as server:
        (regions,) = server.process.shared_memory()
        with pytest.raises(casebook.CasebookError, match="another server is using those names"):
            casebook.start_triton(DOUBLE, "2.28")
        assert regions <= set(os.listdir("/dev/shm")) and doubles(server)
    assert regions and not regions & set(os.listdir("/dev/shm"))


def test_a_session_makes_room_for_another_server_of_that_build():
    pool = ServerPool(Case("c", []), Target("2.28"))
    try:
        first = pool.get(DOUBLE, [], ServerSettings())
        assert doubles(pool.get(DOUBLE, [], ServerSettings(cores=1))) and not first.is_alive()
    finally:
        pool.close()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_signal_while_a_server_is_stopping_leaves_nothing(how):
    """The signal comes at the worst moment: the server has ended, and its owner has removed no file yet."""
    script = f"""
import os, triton_casebook as c
from triton_casebook.servers import workspace
server = c.start_triton(c.Models.bundled("start").only("double"))
end_strays = workspace._end_strays
workspace._end_strays = lambda prefix: (os.kill(os.getpid(), {how:d}), end_strays(prefix))
print(flush=True)
input()
server.stop()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, stderr=PIPE) as owner:
        owner.stdout.readline()
        started = family(owner.pid)
        owner.communicate(b"\n", timeout=60)
    assert owner.returncode == -how and started[1] and is_gone(*started)
