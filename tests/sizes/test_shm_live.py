"""Real pools in a real small /dev/shm."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import triton_casebook as casebook
from support import cli_json
from triton_casebook import bundled
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.load import Calls, infer_request
from triton_casebook.report.execute import execute
from triton_casebook.runs import read_run
from triton_casebook.servers.private_shm import why_no_private_shm
from triton_casebook.sizes import shm
from triton_casebook.sizes.shm.workload import predicted

pytestmark = pytest.mark.live
CASE = get_case("shm-exhaustion")
REFUSAL = "unshare: unshare failed: Operation not permitted"


@pytest.fixture
def private_mount():
    if reason := why_no_private_shm():
        pytest.skip(f"this system allows no private mount: {reason}")


def test_both_failures_show_and_every_fix_holds(private_mount):
    run = casebook.reproduce("shm-exhaustion")
    assert run.verdict == "reproduced", run.reason
    for trial in run.trials:
        assert trial.status == ("fault seen" if trial.role == "fault" else "no fault seen"), trial.finding
    large = run["batch of 24"]
    assert f" to {large.facts['pools'][0]} bytes" in large.example  # the size that it had, not that it wanted
    assert "Unable to initialize shared memory key" in run["two 64 MiB pools"].example
    assert len(CASE.pictures(read_run(run.folder))) == 2


@pytest.mark.parametrize(("version", "start"), [("2.51", shm.MIB), ("2.33", 64 * shm.MIB)])
def test_the_rule_predicts_every_pool_and_every_failure(private_mount, version, start):
    batches = [*sorted(random.Random(7).sample(range(1, 15), 4)), 20, 2]
    with Session(CASE, triton=version) as session:
        trial = session.explore("rising batches", batches=batches)
    assert trial.status == "fault seen" and trial.facts["start_bytes"] == start
    expected = predicted(trial.history, trial.facts)
    assert list(trial.history["pool_bytes"]) == list(expected["predicted_bytes"])
    assert list(trial.history["outcome"] == "ok") == list(expected["fits"])


def test_the_recommended_size_holds_under_load_with_no_pause(private_mount, tmp_path):
    models = CASE.models().only("upscale_capped")
    models.write(tmp_path)
    with casebook.start_triton(models, shm_bytes=shm.shm_needed(tmp_path).recommended) as server:
        for batch in (1, 2, 3, 4):
            request = infer_request("upscale_capped", {"IMAGE": np.zeros((batch, 3, 256, 256), np.float32)})
            with Calls(server, 3) as calls:
                calls.drive(request, 3, 3, call_seconds=60)
            history = calls.history()
            assert list(history["outcome"]) == ["ok"] * 3, history["detail"].max()


@pytest.fixture
def no_private_mount(tmp_path, monkeypatch):
    """For child processes, `unshare` answers as it does under Docker's default security profile."""
    (tmp_path / "unshare").write_text(f"#!/bin/sh\necho '{REFUSAL}' >&2\nexit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


@pytest.mark.notebook
def test_with_no_private_mount_the_notebook_says_so_and_finishes(no_private_mount, tmp_path):
    notebook = shutil.copy(bundled.NOTEBOOKS / f"{CASE.notebook}.ipynb", tmp_path)
    execution = execute(Path(notebook), tmp_path, cell_seconds=300)
    assert not execution.failure
    shown = str([cell.get("outputs") for cell in execution.notebook.cells])
    assert "This system allows no private mount" in shown and "4 of 4 predictions held" in shown


def test_with_no_private_mount_the_case_says_so_and_runs_the_rest(no_private_mount):
    result = cli_json("reproduce", CASE.name, status=2)
    assert result["verdict"] == "inconclusive"
    assert [(t["name"], t["status"]) for t in result["trials"]] == [
        ("one image", "no fault seen"),
        ("pool growth", "no fault seen"),
    ]
    assert result["not_run"] and all(REFUSAL in each["reason"] for each in result["not_run"])


def test_an_attached_server_gets_one_image_only():
    models = CASE.models().only("upscale").prefixed("casebook_")
    with casebook.start_triton(models) as server, Session(CASE, url=server.url) as session:
        trials = [session.run(plan.name) for plan in CASE.plans]
        assert not session.explore("one image", batches=[8]).ran
        with pytest.raises(casebook.CasebookError, match="No pool was measured"):
            shm.draw_pools(*trials)
    assert [(t.name, t.status) for t in trials if t.ran] == [("one image", "no fault seen")]
