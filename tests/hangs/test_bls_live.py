"""The BLS deadlock on real servers. Its notebook runs the sweep and the look-alikes."""

import os
import signal

import pytest

import triton_casebook as casebook
from support import family, is_gone
from triton_casebook import hangs
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.runs import read_run

pytestmark = pytest.mark.live
CASE = get_case("bls-deadlock")


def test_every_form_hangs_and_every_fix_holds():
    run = casebook.reproduce("bls-deadlock")
    assert run.verdict == "reproduced", run.reason
    for trial in run.trials:
        assert trial.status == ("fault seen" if trial.role == "fault" else "no fault seen"), trial.finding
    both = run["both at once"]
    assert both.facts["says_ready"] and set(both.facts["runs_later"].values()) == {0}
    assert "queued behind" in run["rate limiter"].example
    assert run["wait bounded"].facts["refused"] >= 1
    titles = [picture.title for picture in CASE.pictures(read_run(run.folder))]
    assert len(titles) == 3 and all(title.startswith("Deadlock") for title in titles)


def test_a_hung_server_is_stopped_without_its_help():
    server = casebook.start_triton(CASE.models().only("recursive"))
    with server:
        evidence = hangs.stuck_in_a_cycle(hangs.rising_load(server), "")
        assert list(evidence.history["outcome"]) == ["fault"]
        processes, prefixes = family(os.getpid())
        ours = [each for each in processes if server.process.workspace.shm_prefix in each.cwd()]
    assert server.process._guard.returncode != -signal.SIGKILL  # which is the last resort
    assert len(ours) >= 3 and is_gone(ours, {server.process.workspace.shm_prefix} & prefixes)


def test_nothing_that_can_hang_runs_on_an_attached_server():
    safe = [plan for plan in CASE.plans if not plan.own_server]
    models = CASE.models().only(*(name for plan in safe for name in plan.models))
    with (
        casebook.start_triton(models.prefixed("casebook_")) as server,
        Session(CASE, url=server.url) as session,
    ):
        trials = [session.run(plan.name) for plan in CASE.plans]
    assert {t.name: t.status for t in trials if t.ran} == dict.fromkeys(
        ["one at a time", "cycle removed"], "no fault seen"
    )
    assert session.result.verdict == "inconclusive"
