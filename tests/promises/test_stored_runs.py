"""A run that a release stored opens whole. Beside each run lies what that release itself read from it."""

import json
from pathlib import Path

import pytest

import triton_casebook as casebook
from support import cli

RUNS = sorted(path.parent for path in Path(__file__).parent.glob("runs/*/*/run.json"))


@pytest.mark.parametrize("folder", RUNS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_run_opens_whole(folder, tmp_path):
    then, run = json.loads(folder.with_suffix(".json").read_text()), casebook.open_run(folder)
    for key in then.keys() - {"trials"}:
        assert getattr(run, key) == then[key], key
    assert [trial.name for trial in run.trials] == list(then["trials"])
    for trial in run.trials:
        stored = then["trials"][trial.name]
        assert trial.history.to_csv(index=False).splitlines() == stored.pop("history")
        assert {key: getattr(trial, key) for key in stored} == stored
    assert run.pictures()
    assert cli("show", folder, "--html", tmp_path / "run.html").returncode == 0
