"""``check`` in CI: changed files, ignored codes, --fail-on, annotations, SARIF and pre-commit."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest

from support import cli, cli_json
from triton_casebook import CasebookError, bundled
from triton_casebook.checking.ci.changed import select
from triton_casebook.checking.ci.github import annotations
from triton_casebook.checking.ci.ignoring import with_ignored
from triton_casebook.checking.ci.sarif import sarif
from triton_casebook.ensembles import check

STEP = """backend: "python"
input { name: "X" data_type: TYPE_FP32 dims: 1 }
output { name: "Y" data_type: TYPE_FP32 dims: 1 }
instance_group { kind: KIND_CPU }
"""
ENSEMBLE = """platform: "ensemble"
input { name: "X" data_type: TYPE_FP32 dims: 1 }
output { name: "Y" data_type: TYPE_FP32 dims: 1 }
ensemble_scheduling { step { model_name: "STEP" model_version: -1
  input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" } } }
"""
CODE = "class TritonPythonModel:\n    def execute(self, requests):\n        return []\n"


@pytest.fixture
def models(tmp_path, monkeypatch):
    """``outer`` runs ``inner``, which runs ``wash``. ``apart`` runs ``dry``."""
    for name, step in {"wash": None, "dry": None, "inner": "wash", "outer": "inner", "apart": "dry"}.items():
        folder = tmp_path / "models" / name
        (folder / "1").mkdir(parents=True)
        (folder / "config.pbtxt").write_text(ENSEMBLE.replace("STEP", step) if step else STEP)
        (folder / "1" / ("model.py" if step is None else ".keep")).write_text(CODE)
    monkeypatch.chdir(tmp_path)
    return Path("models")


def break_wash(models):
    """``wash`` stays valid in itself, and no longer has the output that ``inner`` maps."""
    (models / "wash/config.pbtxt").write_text(STEP.replace('"Y"', '"RENAMED"'))


def checked(*paths):
    return sorted(model.name for model in check(select(paths).paths).models)


@pytest.mark.parametrize(
    "file", ["config.pbtxt", "1/model.py", "1/lib/util.py", "1/config.json", "labels.txt"]
)
def test_a_changed_file_brings_the_ensembles_that_use_its_model(models, file):
    path = models / "wash" / file
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text('{"backend": "other"}' if file.endswith("json") else "a = 1")
    assert checked(path) == ["inner", "outer", "wash"]


def test_each_model_is_checked_once_however_it_is_reached(models, monkeypatch):
    ways = ["models/wash/config.pbtxt", (models / "wash/1/model.py").absolute(), "./models/../models/inner"]
    assert checked(*ways) == ["inner", "outer", "wash"]
    assert checked(*ways, models) == ["apart", "dry", "inner", "outer", "wash"]
    assert checked(models / "wash") == ["wash"]
    monkeypatch.chdir(models / "wash")
    assert checked("config.pbtxt", "1/model.py") == ["inner", "outer", "wash"]


def test_a_file_of_no_model_is_skipped_aloud_and_never_passes_alone(models):
    Path("tool.py").write_text("backend: int = 1")
    assert select(["tool.py", models / "dry"]).skipped == [Path("tool.py")]
    with pytest.raises(CasebookError, match="belongs to no model"):
        select(["tool.py"])
    with pytest.raises(CasebookError, match="does not exist"):
        checked(models / "dry", "models/wsah/config.pbtxt")


def test_a_code_is_ignored_by_argument_or_by_a_comment_in_its_own_file(models):
    break_wash(models)
    (error,) = check(models).errors
    assert check(models, ignore=[error.code]).ignored == [error]
    comment = f"# triton-casebook: ignore join-race, {error.code} -- on purpose\r\n"
    for name, text, ignored in [
        ("outer", comment, []),
        ("inner", f'parameters {{ key: "{comment.strip()}" value {{}} }}\n', []),
        ("inner", comment, [error.code]),
    ]:
        with (models / name / "config.pbtxt").open("a") as config:
            config.write(text)
        result = check(models)
        assert [finding.code for finding in result.ignored] == ignored
    assert result.conclusion.exit_status == 0 and result.conclusion.tone != "good"
    assert "Ignored" in result.conclusion.headline and "1 ignored" in result.summary
    assert with_ignored(result).errors == [error]


def test_an_unknown_code_is_refused(models):
    with pytest.raises(CasebookError, match="Did you mean 'join-race'"):
        check(models, ignore=["join_race"])
    (models / "dry/config.pbtxt").write_text(f"{STEP}# triton-casebook: ignore nonsense\n")
    with pytest.raises(CasebookError, match=r"dry/config.pbtxt:5: cannot ignore 'nonsense'"):
        check(models)


def test_fail_on_decides_the_conclusion_and_the_exit_status_in_every_format(models):
    shutil.copytree(bundled.EXAMPLE_REPOSITORY, "example")  # it has two warnings
    files = ["example/blend/1/model.py", models / "wash", "--ignore", "output-subset"]
    assert cli_json("check", *files)["conclusion"]["tone"] == "unsure"
    assert cli_json("check", *files, "--fail-on", "warning", status=1)["conclusion"]["tone"] == "fault"
    done = cli("check", *files, "--fail-on", "warning", "--format", "github")
    assert done.returncode == 1 and done.stdout.startswith("::warning file=example/ranker/config.pbtxt,line=")
    done = cli("check", *files, "--fail-on", "warning", "--format", "sarif", "--ignore", "join-race")
    assert done.returncode == 0 and "Ignored" in done.stderr
    assert "join-race" not in [each["ruleId"] for each in json.loads(done.stdout)["runs"][0]["results"]]


@pytest.fixture
def awkward(models, monkeypatch):
    """One error, in an awkward place and with awkward words, seen from below the top of a checkout."""
    break_wash(models)
    Path(".git").mkdir()
    models.rename("a b,c:50%")
    monkeypatch.chdir("a b,c:50%")
    result = check(".")
    return replace(result, findings=[replace(result.errors[0], message="100%0A {0}\n::error::\x1b[2J")])


def test_an_annotation_is_one_line_that_reads_back(awkward):
    line, _, summary = annotations(awkward).splitlines()
    command, properties, message = re.fullmatch(r"::(\w+) ([^:]+)::(.*)", line).groups()
    stated = {name: unquote(value) for name, value in (pair.split("=") for pair in properties.split(","))}
    assert (command, stated["file"], stated["line"]) == ("error", "a b,c:50%/inner/config.pbtxt", "5")
    assert unquote(message).startswith("100%0A {0} ::error::\\x1b[2J\nFix: ")
    assert summary == awkward.conclusion.headline


def test_sarif_has_the_place_and_the_rules_help(awkward):
    log = sarif(awkward)
    (run,) = log["runs"]
    (result,) = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (log["version"], result["level"], rule["id"]) == ("2.1.0", "error", awkward.findings[0].code)
    assert rule["help"]["text"] and result["message"]["text"].startswith("100%0A {{0}}")
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%2Cc%3A50%25/inner/config.pbtxt"},
        "region": {"startLine": 5},
    }


def test_a_name_makes_no_link_in_sarif(awkward):
    named = replace(awkward.findings[0], message=r"[here](https://example.com) \[too\](1)")
    (result,) = sarif(replace(awkward, findings=[named]))["runs"][0]["results"]
    assert result["message"]["text"].startswith(r"\[here\](https://example.com) \\\[too\\\](1)")


@pytest.mark.skipif(not shutil.which("git"), reason="pre-commit needs git")
def test_the_pre_commit_recipe_stops_a_step_that_breaks_its_ensemble(models, tmp_path_factory):
    hooks, home = tmp_path_factory.mktemp("hooks"), tmp_path_factory.mktemp("home")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"PRE_COMMIT_HOME": str(home), "GIT_CONFIG_GLOBAL": os.devnull}
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"

    def run(*command, cwd="."):
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)

    def commit(folder):
        run("git", "init", cwd=folder), run("git", "add", ".", cwd=folder)
        run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "x", cwd=folder)
        return run("git", "rev-parse", "HEAD", cwd=folder).stdout.strip()

    shutil.copy(bundled.ROOT / ".pre-commit-hooks.yaml", hooks)
    page = (bundled.ROOT / "docs/ci.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"```yaml\n(repos:\n  - repo: URL.*?)```", page, re.DOTALL)
    Path(".pre-commit-config.yaml").write_text(
        recipe.replace("COMMIT", commit(hooks)).replace("URL", str(hooks))
    )
    commit(".")
    (models / "wash/1/model.py").write_text(f"{CODE}# changed\n")
    run("git", "add", ".")
    assert "Passed" in run(sys.executable, "-m", "pre_commit", "run").stdout
    break_wash(models)
    run("git", "add", ".")
    done = run(sys.executable, "-m", "pre_commit", "run")
    assert done.returncode == 1 and done.stdout.count("models/inner/config.pbtxt:5: error") == 1, done.stdout
