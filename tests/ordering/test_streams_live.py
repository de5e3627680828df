"""The stream workloads on real servers, old and new."""

import signal
import threading

import numpy as np
import psutil
import pytest

from support import in_mid_load
from triton_casebook import CasebookError, Models, ordering, start_triton
from triton_casebook.load import infer_request
from triton_casebook.ordering.workloads import counter_load, counter_request
from triton_casebook.runs import Trial
from triton_casebook.runs.watch import listening

pytestmark = pytest.mark.live
PLAIN = {"TOKEN": np.array([[97]], np.int32), "POSITION": np.array([[0]], np.int32)}
PROMPT = {"PROMPT": np.array([[b"a b c d e f"]], object)}


@pytest.fixture(scope="module", params=["2.28", "2.51"])
def server(request):
    models = Models.bundled("reordering") | Models.bundled("shuffled-tokens").only("chat_single")
    with start_triton(models, request.param) as running:
        yield running


def load(server, model, request, **options):
    return Trial("load", "fault", **vars(ordering.stream_load(server, model, request, **options)))


@pytest.mark.parametrize("counter", [None, "NUMBER"])
def test_the_server_reorders_only_before_2_49(server, counter):
    request = counter_request(server, series=bool(counter), replies=1, threads=1, sharing=0)
    trial = load(server, "counter", request, requests=500, counter=counter)
    assert trial.total == 500
    assert trial.status == ("fault seen" if server.version == "2.28.0" else "no fault seen")


def test_a_model_that_is_not_decoupled_keeps_request_order(server):
    request = infer_request("ignored", PLAIN)
    trial = load(server, "detokenize_single", request, requests=80, streams=2, in_flight=4)
    assert (trial.total, trial.status, request.model_name) == (160, "no fault seen", "ignored")
    for _, rows in trial.history.groupby("stream"):
        waiting = [((rows["sent_s"] <= now) & (rows["done_s"] > now)).sum() for now in rows["sent_s"]]
        assert max(waiting) == 4


def test_a_counter_that_restarts_is_judged_within_each_request(server):
    trial = load(server, "chat_single", infer_request("", PROMPT), requests=25, counter="NUMBER")
    assert (trial.total, trial.status) == (150, "no fault seen")
    assert trial.facts["judged_by"] == "NUMBER, within each request"


def test_a_model_that_never_responds_is_no_pass(server):
    trial = load(
        server, "counter", counter_request(server, 2, 0, 1, 0), requests=20, in_flight=10, patience=2
    )
    assert trial.status == "inconclusive" and not trial.faults


def test_an_error_is_no_fault_and_stops_the_load(server):
    trial = load(server, "counter", counter_request(server, 3, 1, 99, 0), requests=5000, in_flight=4)
    assert "THREADS must be" in trial.problem and not trial.faults and trial.total < 100


def test_a_counter_must_be_an_integer_output(server):
    request = infer_request("", PLAIN)
    with pytest.raises(CasebookError, match="Name one of: .*TEXT"):
        load(server, "detokenize_single", request, counter="NUMBR")
    assert (
        "must be one integer"
        in load(server, "detokenize_single", request, counter="TEXT", requests=2).problem
    )


def test_the_time_bound_ends_a_load_cleanly(server):
    trial = load(server, "detokenize_single", infer_request("", PLAIN), requests=100_000, seconds=0.3)
    assert trial.problem is None and 0 < trial.total < 100_000


def test_an_interrupt_keeps_the_history_and_the_server(server):
    kept = []
    interrupt = in_mid_load(signal.pthread_kill, threading.main_thread().ident, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt), listening("load", kept.append), interrupt:
        counter_load(server, clients=1, requests=100_000)
    assert {"ok", "unfinished"} <= set(kept[-1]["outcome"])
    assert len(counter_load(server, clients=1, requests=30).history) == 20


def test_a_frozen_or_killed_server_leaves_unfinished_rows():
    with start_triton(Models.bundled("reordering")) as server:
        process = psutil.Process(server.process.pid)
        endings = [(process.suspend, "NO_ANSWER"), (process.kill, "UNAVAILABLE")]
        for series, (act, ended_by) in enumerate(endings):
            process.resume()
            request = counter_request(server, series, 1, 1, 0)
            with in_mid_load(act):
                trial = load(server, "counter", request, requests=100_000, patience=3)
            assert (trial.status, set(trial.history["status"])) == ("inconclusive", {"OK", ended_by})


@pytest.mark.parametrize("options", [{"clients": 0}, {"threads": 17}, {"requests": 1.5}, {"fix": "pray"}])
def test_a_load_out_of_bounds_is_refused_before_anything_is_sent(options):
    with pytest.raises(CasebookError, match=next(iter(options))):
        counter_load(None, **options)
