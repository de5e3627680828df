"""The backlog case on real servers: one started for it, and one attached."""

import psutil
import pytest

import triton_casebook as casebook
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.sizes.backlog.clip import MIB, Clip
from triton_casebook.sizes.backlog.player import play

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def case():
    with casebook.open_case("stream-backlog") as case:
        yield case


@pytest.fixture(scope="module")
def empty_server():
    with casebook.start_triton(casebook.Models(), args=["--model-control-mode=explicit"]) as server:
        yield server


@pytest.fixture(scope="module")
def attached(empty_server):
    """Uploaded models get a prefix, under which the loop must find its detector."""
    with Session(get_case("stream-backlog"), url=empty_server.url, upload=True) as case:
        yield case


def test_the_queue_is_memory_and_the_loop_has_neither(case):
    slow, paced = case.run("slow detector", frames=120), case.run("paced by the detector", frames=40)
    assert (slow.status, paced.status) == ("fault seen", "no fault seen")
    assert slow.facts["peak_grown_bytes"] > slow.facts["peak_waiting"] * MIB / 2
    assert paced.facts["peak_waiting"] == 1
    assert paced.facts["peak_grown_bytes"] < slow.facts["peak_grown_bytes"] / 2


def test_a_cancellation_reaches_neither_an_ensembles_queue_nor_its_producer(case):
    queued, paced = case.run("both steps check"), case.run("clock-paced, and checks")
    assert queued.status == "fault seen" and queued.faults == queued.facts["left_to_do"]
    assert not paced.faults and paced.facts["frames_made"] == 80
    assert len(casebook.open_run(case.result.folder).pictures()) > 1


def test_it_is_the_check_that_stops_the_loop(attached):
    checked = attached.explore("detector-paced, and checks")
    unchecked = attached.explore("detector-paced, and checks", check_cancel=False, frames=50)
    assert (checked.status, unchecked.status) == ("no fault seen", "fault seen")
    assert checked.facts["frames_made"] < 40 and unchecked.facts["frames_made"] == 50


def test_an_attached_server_gets_small_frames_only(attached):
    trial = attached.explore("slow detector")
    assert trial.status == "fault seen" and trial.facts["peak_grown_bytes"] is None
    assert trial.facts["frames"] * trial.facts["frame_bytes"] < 2 * MIB
    assert "cap for an attached server" in attached.explore("slow detector", frame_bytes=MIB).not_run


def test_max_inflight_requests_is_not_run_on_a_release_without_it(attached):
    assert "2.63 or later" in attached.explore("max_inflight_requests").not_run


def test_max_inflight_requests_bounds_the_backlog_on_a_release_with_it(current):
    with casebook.open_case("stream-backlog") as later:
        assert later.run("slow detector").verify().faults
        assert later.run("max_inflight_requests").verify().facts["peak_waiting"] <= 5


def test_a_frozen_server_leaves_its_frames_unfinished(case):
    server = case.server("video")
    process = psutil.Process(server.process.pid)
    try:
        history = play(server, "video", Clip(40, 1024, 0, 200), patience=1, tick=process.suspend)
    finally:
        process.resume()
    assert history["outcome"].iloc[-1] == "unfinished"
