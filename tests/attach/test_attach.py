"""Against a Triton that the code under test did not start, and knows only by its URL."""

import gzip
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import nbformat
import pytest
import yaml

import triton_casebook as casebook
from support import cli, cli_json, eventually, skip_if_short_of_cores
from triton_casebook.cases import CASE_NAMES, get_case
from triton_casebook.collection.export import LATER, case_models
from triton_casebook.report.execute import execute
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.servers import Models
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.process import free_ports
from triton_casebook.versions import parse_version

pytestmark = pytest.mark.live
SECRET = "s3cr3t-t0ken-value"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return Path(cli_json("export-models", tmp_path_factory.mktemp("exported"))["models"])


@pytest.fixture(scope="module")
def plain(exported):
    with casebook.start_triton(exported) as server:
        yield server


@pytest.fixture(scope="module")
def guarded(serve_tls, keys):
    """TLS, a header that Triton itself demands, explicit model control, and models of the owner's."""
    protocols = "health,metadata,inference,model-config,model-repository,statistics"
    restricted = f"--grpc-restricted-protocol={protocols}:key={SECRET}"
    with serve_tls(
        restricted, "--model-control-mode=explicit", "--load-model=double", "--load-model=ticker"
    ) as ports:
        yield {
            "TRITON_URL": f"grpcs://127.0.0.1:{ports[0]}",
            "TRITON_CA_CERT": str(keys / "ca.pem"),
            "TRITON_HEADERS": f"Triton-Grpc-Protocol-Key: {SECRET}",
        }


def test_export_writes_every_model_and_never_overwrites(exported):
    everything = [name for case in CASE_NAMES for name in get_case(case).models()]
    assert len(set(everything)) == len(everything)
    later = set(Models.read(exported.parent / LATER))
    assert "casebook_video_bounded" in later and not later & set(Models.read(exported))
    assert later | set(Models.read(exported)) == {f"casebook_{name}" for name in case_models()}
    on_gpu = Models.read(exported.parent / "models-gpu")["casebook_model_a"].config.instance_group[0]
    assert on_gpu.kind == on_gpu.KIND_GPU
    assert "./models-gpu:/models" in (exported.parent / "compose.yaml").read_text()
    done = cli("export-models", exported.parent)
    assert done.returncode == 2 and "not an empty folder" in done.stderr


@pytest.mark.parametrize(("tag", "takes_it"), [("25.10", False), ("25.11", True), ("26.06", True)])
def test_an_export_is_for_its_release(tmp_path, tag, takes_it):
    """The Compose file's command is run by a shell in which pip does nothing, and Triton prints its flags."""
    out = casebook.export_models(tmp_path / "out", triton=tag)
    assert (out / "models/casebook_video_bounded").is_dir() == takes_it
    service = yaml.safe_load((out / "compose.yaml").read_text())["services"]["triton"]
    assert f"TRITON_TAG:-{tag}" in service["image"]
    (tmp_path / "pip").symlink_to(shutil.which("true"))
    (tmp_path / "tritonserver").symlink_to(shutil.which("echo"))
    env = {"PATH": f"{tmp_path}:{os.defpath}", "TRITON_SERVER_VERSION": str(parse_version(tag))}
    flags = subprocess.check_output([word.replace("$$", "$") for word in service["command"]], env=env)
    assert b"--model-repository=/models " in flags and (b"/models-later" in flags) == takes_it


def test_an_export_for_a_current_release_loads_on_it_whole(current, tmp_path):
    with casebook.start_triton(casebook.export_models(tmp_path) / "models") as server:
        assert all(server.has_model(f"casebook_{name}") for name in case_models())


def test_a_fixed_release_is_not_reproduced_and_the_upgrade_is_not_run(exported):
    needed = [f"casebook_{name}" for name in get_case("ensemble-deadlock").models()]
    with casebook.start_triton(Models.read(exported).only(*needed)) as server:
        done = cli("reproduce", "ensemble-deadlock", "--url", server.url, "--json")
    run = json.loads(done.stdout)
    assert [each["name"] for each in run["not_run"]] == ["upgrade to 2.36"]
    assert not any(trial["faults"] for trial in run["trials"])
    skip_if_short_of_cores(run["run_dir"])
    assert (done.returncode, run["verdict"], run["server"]["version"]) == (0, "not-reproduced", "2.51.0")


# TorchServe is not Triton, 09 breaks a server of its own, and 14 needs its own server's trace files.
ATTACHABLE = [path for path in bundled_notebooks() if not path.name.startswith(("04", "09", "14"))]


@pytest.mark.notebook
@pytest.mark.parametrize("path", ATTACHABLE, ids=lambda path: path.stem)
def test_run_all_finishes_on_an_attached_server(plain, path, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_URL", plain.url)
    monkeypatch.setenv("TRITON_HTTP_URL", plain.http.address)
    notebook = nbformat.read(path, 4)
    nbformat.write(notebook, tmp_path / path.name)
    execution = execute(tmp_path / path.name, tmp_path, cell_seconds=300)
    assert not execution.failure, execution.failure
    texts = json.dumps([cell.get("outputs", []) for cell in execution.notebook.cells])
    if path.name.startswith("15"):
        (page,) = execution.runs_folder.glob("*your-server*/page.html")
        assert "casebook_chain" in page.read_text()
    elif path.name.startswith("07"):  # it reads only the server that is typed into it
        assert "the bundled example" in texts and "casebook_chain" not in texts
    else:
        assert "Started 0 server(s)" in texts


def test_controls_still_reach_the_server_after_the_last_cell(plain):
    with casebook.open_case("output-subset", url=plain.url) as case:
        case.close()
        assert case.explore("chain").status == "fault seen"


def test_an_upload_over_tls_is_unloaded_and_stores_no_secret(guarded, monkeypatch):
    run = cli_json("reproduce", "output-subset", "--upload", env=guarded)
    assert run["verdict"] == "reproduced" and not any(
        t["faults"] for t in run["trials"] if t["role"] == "fix"
    )
    for path in filter(Path.is_file, Path(run["run_dir"]).rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert SECRET.encode() not in content
    for name, value in guarded.items():
        monkeypatch.setenv(name, value)
    with casebook.attach() as server:
        assert server.client().is_model_ready("double") and SECRET not in repr(server.endpoint)
        uploaded = {step.split("'")[1] for step in [t["example"] for t in run["trials"] if t["example"]]}
        assert uploaded and all(name.startswith("casebook_") for name in uploaded)
        eventually(lambda: not any(server.has_model(name) for name in uploaded))
        eventually(
            lambda: {each.name for each in server.call("ModelStatistics").model_stats} == {"double", "ticker"}
        )
        eventually(lambda: server.call("ServerReady").ready)


def test_a_stream_carries_tls_and_headers_given_as_options(guarded):
    options = [
        "--url",
        guarded["TRITON_URL"],
        "--ca-cert",
        guarded["TRITON_CA_CERT"],
        "--header",
        guarded["TRITON_HEADERS"],
    ]
    options += ["--header", "trace-bin: AAEC", "--load", "--requests", 200, "--max-bytes", 4096]
    for model in ("double", "ticker"):  # the second is decoupled, and so is called on a stream
        found = cli_json("probe", *options, "--model", model)
        trial = {t["name"]: t for t in found["trials"]}["whole responses"]
        assert trial["total"] > 1 and trial["status"] == "no fault seen"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda env: {"TRITON_HEADERS": "triton-grpc-protocol-key: wrong"}, "refused the credentials"),
        (lambda env: {"TRITON_CA_CERT": ""}, "certificate is not trusted"),
        (lambda env: {"TRITON_CA_CERT": "", "TRITON_URL": env["TRITON_URL"][8:]}, "needs TLS"),
        (lambda env: {}, "no model 'casebook_.*export-models.*--upload"),
    ],
)
def test_each_mistake_at_a_guarded_server_is_named(guarded, monkeypatch, change, said):
    for name, value in {**guarded, **change(guarded)}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(casebook.CasebookError, match=said):
        casebook.reproduce("output-subset")


def test_each_wrong_url_is_named(plain):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for url, said in [
            (f"127.0.0.1:{free_ports(1)[0]}", "nothing listens there"),
            (plain.http.address, "HTTP port"),
            (f"127.0.0.1:{silent.getsockname()[1]}", "did not answer in time"),
            (f"grpcs://{plain.url}", "does not use TLS"),
            ("localhost", "not HOST:PORT"),
            (f"user:{SECRET}@{plain.url}", "TRITON_HEADERS"),
        ]:
            with pytest.raises(casebook.CasebookError, match=said) as raised:
                casebook.attach(url)
            assert SECRET not in str(raised.value)


def test_a_server_that_allows_no_upload_says_so(plain):
    with pytest.raises(casebook.CasebookError, match="model-control-mode=explicit"):
        casebook.reproduce("output-subset", url=plain.url, upload=True)


def test_cpu_models_are_no_quiet_fall_back(plain):
    with pytest.raises(casebook.CasebookError, match="GPU was asked for"):
        casebook.reproduce("output-subset", url=plain.url, device="gpu")


def test_a_remote_host_and_a_token_are_scrubbed():
    from triton_casebook.privacy import scrub

    Endpoint.parse("grpcs://triton.example:443", headers={"Authorization": "Bearer abcdef123"})
    assert scrub("ipv4:192.0.2.7:443: refused") == "<server>: refused"
    assert scrub("triton.example:443 refused abcdef123") == "<server> refused <secret>"
