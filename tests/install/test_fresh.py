"""Both distributions in new environments, with their dependencies resolved afresh from the index."""

import json
import os
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import triton_casebook as casebook
from triton_casebook import bundled

pytestmark = [pytest.mark.install, pytest.mark.live]

INSTALLER = runpy.run_path(str(bundled.ROOT / "scripts/install.py"))
SLIM = bundled.ROOT / "slim"
RESEQUENCE = """
import sys
from triton_casebook.ordering import Resequencer
assert Resequencer and "pandas" not in sys.modules
"""


def uv(*words, cwd=None):
    listing = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True)
    env = INSTALLER["uv_environment"](INSTALLER["pip_settings"](listing.stdout))
    command = [sys.executable, "-m", "uv", *map(str, words)]
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Environment:
    def __init__(self, folder, project, source):
        self.folder = folder
        self.python = folder / "venv/bin/python"
        uv("venv", "--python", sys.executable, folder / "venv")
        if source == "git":
            if not (bundled.ROOT / ".git").exists():
                pytest.skip("this is not a git checkout")
            wanted = [f"git+{bundled.ROOT.as_uri()}{'#subdirectory=slim' if project == SLIM else ''}"]
        else:
            uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, project)
            wanted = [next(folder.glob("*.whl"))]
        if source == "lowest":
            wanted += ["--resolution", "lowest-direct", "--requirement", project / "pyproject.toml"]
        uv("pip", "install", "--python", self.python, *wanted, cwd=folder)

    def run(self, program, *words, status=0):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        command = [self.python.with_name(program), *words]
        done = subprocess.run(command, env=env, cwd=self.folder, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr + done.stdout
        return done

    def json(self, *words, status=0):
        return json.loads(self.run("triton-casebook", *words, "--json", status=status).stdout)

    def diagnoses(self, server):
        assert self.json("check", bundled.EXAMPLE_REPOSITORY)["findings"]
        assert self.json("fix", bundled.EXAMPLE_REPOSITORY, "--out", "fixed")["changes"]
        assert self.json("explain", "Received message larger than max (4817136 vs. 4194304)")["diagnoses"]
        assert {
            each["state"] for each in self.json("stacks", f"--pid={server.process.pid}")["instances"]
        } == {"idle"}
        for url in (server.url, f"http://{server.http.address}"):
            assert self.json("probe", "--url", url, "--model", "ranker")["findings"]
        self.run("python", "-c", RESEQUENCE)


@pytest.fixture(scope="module")
def server():
    with casebook.start_triton(bundled.EXAMPLE_REPOSITORY) as started:
        yield started


@pytest.mark.parametrize("source", ["wheel", "git", "lowest"])
def test_the_slim_distribution_diagnoses_and_says_what_else_needs(tmp_path, server, source):
    slim = Environment(tmp_path, SLIM, source)
    installed = [
        each["name"] for each in json.loads(uv("pip", "list", "--python", slim.python, "--format=json"))
    ]
    assert len(installed) < 50 and not [
        name for name in installed if "jupyter" in name or name == "matplotlib"
    ]
    slim.diagnoses(server)
    for words in (
        ["lab"],
        ["reproduce", "reordering"],
        ["check", bundled.EXAMPLE_REPOSITORY, "--graph", "g.png"],
    ):
        assert "install the full" in slim.run("triton-casebook", *words, status=2).stderr
    from_python = slim.run("python", "-c", "from triton_casebook.ensembles import draw_ensemble", status=1)
    assert "install the full" in from_python.stderr


@pytest.mark.parametrize("source", ["wheel", "git", "lowest"])
def test_the_full_distribution_keeps_everything(tmp_path, server, source):
    full = Environment(tmp_path, bundled.ROOT, source)
    if source == "lowest":
        full.diagnoses(server)
    assert full.json("reproduce", "output-subset")["verdict"] == "reproduced"
    assert [each["status"] for each in full.json("report", "--out", "site", "00")["notebooks"]] == ["ran"]
    assert (tmp_path / "site/index.html").is_file()
    assert full.python.with_name("jupyter-lab").exists()


def test_the_slim_dependencies_are_some_of_the_full_ones():
    full, slim = (
        tomllib.loads(Path(p, "pyproject.toml").read_text())["project"] for p in (bundled.ROOT, SLIM)
    )
    assert slim["version"] == full["version"]
    assert {each.partition("[")[0] for each in set(slim["dependencies"]) - set(full["dependencies"])} == {
        "tritonclient"
    }
