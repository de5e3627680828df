"""What was found is told, also where it cannot be stored or the run is ended."""

import json
import signal
import sys

import pytest

import triton_casebook as casebook
from rehearse.deployments import chain
from robustness.test_abuse import LONG_LOAD, running
from robustness.test_no_room import with_room
from support import cli, eventually

pytestmark = pytest.mark.live
INTERRUPTED_BURSTS = """
import os, signal, sys
sys.path[:0] = {paths!r}
import triton_casebook as casebook
from support import in_mid_load
with casebook.open_case("sequence-start") as case, in_mid_load(os.kill, os.getpid(), signal.SIGINT):
    case.run("unary calls, widened", sequences=100, rounds=10)
"""


def test_probe_and_rehearse_tell_their_findings_where_nothing_can_be_stored(tmp_path):
    disk, checkout = tmp_path / "disk", chain(tmp_path / "checkout", 2, 1)
    disk.mkdir()
    with casebook.start_triton(casebook.Models.bundled("output-subset").only("chain")) as server:
        for size, cause, words in (
            ("4k", "No space left", ["rehearse", checkout]),
            ("4k", "No space left", ["probe", "--url", server.url]),
            ("1m,ro", "Read-only", ["probe", "--url", server.url]),
        ):
            done = with_room(size, disk, *words, "--html", disk / "page.html", TRITON_CASEBOOK_RUNS=str(disk))
            assert "output-subset" in [each["code"] for each in json.loads(done.stdout)["findings"]]
            assert done.returncode and cause in done.stderr and "cannot store the run" in done.stderr
            assert "page.html" in done.stderr.partition("left:")[0]


def test_ctrl_c_ends_a_burst_of_unary_calls_and_keeps_its_history(tmp_path):
    with running([sys.executable, "-c", INTERRUPTED_BURSTS.format(paths=sys.path)], tmp_path) as owner:
        assert "KeyboardInterrupt" in owner.communicate(timeout=120)[1]
    (folder,) = tmp_path.iterdir()
    trial = casebook.open_run(folder)["unary calls, widened"]
    assert trial.total and "interrupted" in trial.finding


def test_show_says_that_a_killed_run_was_cut_short(tmp_path):
    with running([sys.executable, "-c", LONG_LOAD], tmp_path) as owner:
        (manifest,) = eventually(lambda: list(tmp_path.glob("*/run.json")))
        owner.send_signal(signal.SIGKILL)
    shown = cli("show", manifest.parent).stdout
    assert shown.startswith("? ") and "cut short" in shown
