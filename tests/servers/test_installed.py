"""An installed server: a wheel that is laid out as NVIDIA's container is, behind a wrapper script."""

import json
import os
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import psutil
import pytest
import tritonclient.grpc as grpcclient

import triton_casebook as casebook
from support import cli, is_gone
from triton_casebook.servers import Model, Models, choice, choose_installation, startable_releases
from triton_casebook.servers.admission import missing_backends
from triton_casebook.servers.builds import SERVER, fetch_triton
from triton_casebook.servers.model_python import model_python

SETTING = "TRITON_CASEBOOK_SERVER"
DOUBLE = Models.bundled("start").only("double")
# It answers with its input, and writes down the Python that it got.
WITNESS = """
import json, os, sys, numpy
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def initialize(self, args):
        with open("witness.json", "w") as file:
            json.dump({"numpy": numpy.__file__, "path": sys.path, "env": dict(os.environ)}, file)

    def execute(self, requests):
        xs = [pb_utils.get_input_tensor_by_name(each, "X").as_numpy() for each in requests]
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", 2 * x)]) for x in xs]
"""


def witness(code="", more=""):
    files = {"1/model.py": f"{code}\n{WITNESS}".encode()}
    return Models({"double": Model(DOUBLE["double"].text + more, files, is_complete=True)})


def witnessed(server):
    x = grpcclient.InferInput("X", [1, 4], "FP32").set_data_from_numpy(np.array([[1, 2, 3, 4]], np.float32))
    assert server.client().infer("double", [x]).as_numpy("Y").tolist() == [[2, 4, 6, 8]]
    return json.loads((server.process.workspace.folder / "witness.json").read_text())


def lay_out(folder, script):
    (folder / "bin").mkdir(parents=True)
    (folder / "backends").mkdir()
    (folder / "bin/tritonserver").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/tritonserver").chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    """Triton 2.47, with no version file. Its wrapper stays between us and it, and logs each command line."""
    top, wheel = tmp_path_factory.mktemp("container"), fetch_triton("2.47") / SERVER
    libraries = shlex.quote(model_python().env["LD_LIBRARY_PATH"])
    run = f'LD_LIBRARY_PATH={libraries} {shlex.quote(str(wheel))}/bin/tritonserver "$@"'
    folder = lay_out(top / "opt (x)/tritonserver", f'echo "$*" >> {top}/starts\n{run}\nexit $?')
    (folder / "backends/python").symlink_to(wheel / f"backends-{model_python().version}/python")
    (folder / "backends/vllm").mkdir()
    (folder / "backends/vllm/model.py").touch()
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    yield folder
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.fixture
def installed(container, monkeypatch):
    monkeypatch.setenv(SETTING, str(container))
    return container


@pytest.mark.live
def test_it_serves_a_start_that_names_no_release_and_gets_nothing_of_our_python(installed, monkeypatch):
    ours = str(Path(np.__file__).parents[1])
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")  # as if activated
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PYTHONHOME", sys.base_prefix)
    monkeypatch.setenv("PYTHONPATH", f"{ours}:/theirs")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    with casebook.start_triton(witness(), device="auto", metrics=True) as server:
        seen, triton = witnessed(server), psutil.Process(server.process.pid)
        assert server.version == "2.47.0" and Path(triton.exe()).name == "tritonserver"
        assert ours not in seen["path"] and not seen["numpy"].startswith(ours)
        assert not {"PYTHONHOME", "VIRTUAL_ENV"} & set(seen["env"])
        assert (seen["env"]["PYTHONPATH"], seen["env"]["CUDA_VISIBLE_DEVICES"]) == ("/theirs", "7")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.metrics_url) as page:
            assert b'nv_inference_count{model="double",version="1"} 1' in page.read()
        listening = [each.laddr.ip for each in triton.net_connections() if each.status == "LISTEN"]
        assert len(listening) == 3 and all(each.endswith("127.0.0.1") for each in listening)
        started = [triton, *triton.children()], {server.process.workspace.shm_prefix}
    assert is_gone(*started)


@pytest.mark.live
def test_which_release_a_start_gets_is_learnt_once(installed):
    own = choose_installation()
    starts = (installed.parents[1] / "starts").read_text()
    assert (own.release, own.backends) == ((2, 47, 0), {"python", "vllm"})
    assert choose_installation("24.06") is choose_installation(otherwise="2.33") is own
    assert choose_installation("2.51").backends == {"python"} and startable_releases().count(own.release) == 1
    with casebook.open_case("ensemble-deadlock") as case:
        assert case.version == "2.47.0" and not case.expects("join-race")
    with pytest.raises(casebook.CasebookError, match=r"no self-contained build of Triton 2\.70.*gives 2\.47"):
        choose_installation("26.06")
    assert (installed.parents[1] / "starts").read_text() == starts and "--allow-client-shm" not in starts


@pytest.mark.live
def test_the_containers_folder_needs_no_setting(container, monkeypatch):
    monkeypatch.setattr(choice, "IN_THE_CONTAINER", container)
    assert choose_installation().release == (2, 47, 0)
    monkeypatch.setenv(SETTING, "none")
    assert choose_installation().release == (2, 51, 0)


@pytest.mark.live
def test_bisect_and_the_look_at_the_machine_know_it(installed, monkeypatch):
    found = casebook.bisect("output-subset", versions=["24.06"])
    assert (found.last_bad, found.conclusion.tone, found.conclusion.exit_status) == ("2.47.0", "fault", 0)
    assert "Triton 2.47" in repr(casebook.check_machine())
    monkeypatch.setenv(SETTING, str(installed / "bin"))
    assert casebook.check_machine().conclusion.tone == "fault"


@pytest.mark.parametrize(
    ("script", "said"),
    [(None, "is not a folder"), ("echo hello", "not Triton's"), ("exec /no/such/program", "not found")],
)
def test_a_wrong_setting_is_an_error_and_no_wheel_takes_its_place(tmp_path, script, said):
    folder = lay_out(tmp_path / "server", script) if script else tmp_path / "server"
    done = cli("reproduce", "output-subset", "--triton", "2.51", env={SETTING: folder})
    assert done.returncode == 2 and SETTING in done.stderr and said in done.stderr


def test_a_missing_backend_is_named_at_once_with_the_ways_forward(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CASEBOOK_CACHE", str(tmp_path))
    models = DOUBLE | {
        "by_file": Model("", {"1/model.onnx": b""}),
        "by_platform": Model('platform: "tensorrt_plan"'),
        "by_name": Model('backend: "vllm"'),
        "brings_it": Model('backend: "mine"', {"libtriton_mine.so": b""}),
    }
    assert missing_backends(models, {"python", "vllm"}) == {
        "by_file": "onnxruntime",
        "by_platform": "tensorrt",
    }
    with pytest.raises(casebook.CasebookError, match=f"'by_name' needs .*'vllm'.*{SETTING}.*rehearse"):
        casebook.start_triton(models)
    assert not any(tmp_path.iterdir())


@pytest.fixture
def environment(tmp_path, monkeypatch):
    """A virtual environment of the models' Python, with numpy and a package that its base lacks."""
    base, folder = Path(model_python().env["PYTHONHOME"]), tmp_path / "venv"
    subprocess.run([base / "bin/python", "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "numpy").symlink_to(base / packages.relative_to(folder) / "numpy")
    (packages / "only_here.py").touch()
    monkeypatch.setenv("TRITON_CASEBOOK_MODEL_PYTHON", str(folder))
    return packages


@pytest.mark.live
@pytest.mark.parametrize("version", ["2.33", "2.51", None])
def test_the_models_get_the_virtual_environment_that_was_named(installed, environment, version):
    with casebook.start_triton(witness("import only_here"), version) as server:
        assert witnessed(server)["numpy"].startswith(str(environment))


@pytest.mark.live
@pytest.mark.skipif(np.__version__ < "2", reason="this Python has numpy 1")
def test_numpy_2_is_refused_however_the_models_come_by_it(tmp_path, monkeypatch):
    """The wrapper gives the models our own Python, so only a look at their process can tell."""
    wheel, python = fetch_triton("2.51") / SERVER, "{}.{}".format(*sys.version_info)
    backend = wheel / f"backends-{python}/python"
    if not (backend.is_dir() and Path(f"{sys.base_prefix}/lib/libpython{python}.so.1.0").exists()):
        pytest.skip("no stub can use this Python")
    paths = f"PATH={shlex.quote(sys.prefix)}/bin:$PATH LD_LIBRARY_PATH={shlex.quote(sys.base_prefix)}/lib"
    folder = lay_out(tmp_path / "server", f'{paths} exec {shlex.quote(str(wheel))}/bin/tritonserver "$@"')
    (folder / "backends/python").symlink_to(backend)
    monkeypatch.setenv(SETTING, str(folder))
    monkeypatch.delenv("TRITON_CASEBOOK_MODEL_PYTHON", raising=False)
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(casebook.CasebookError, match="'double' has numpy 2.*corrupt tensors.*numpy<2"):
        casebook.start_triton(witness())
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.live
def test_a_current_release_gets_the_flags_that_it_needs(current):
    with casebook.start_triton(witness()) as server:
        witnessed(server)
        assert server.release == startable_releases()[-1] > (2, 51, 0)
        flags = psutil.Process(server.process.pid).cmdline()
        assert ("--allow-client-shm=true" in flags) == (server.release >= (2, 68, 0))
