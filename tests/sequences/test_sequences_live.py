"""The sequence case on a real server, reached as an attached one under the exported names."""

import time

import psutil
import pytest

import triton_casebook as casebook
from triton_casebook.load import Calls
from triton_casebook.ordering.sequences.workloads import bursts
from triton_casebook.runs.watch import listening
from triton_casebook.servers.remote import EXPORT_PREFIX

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def server():
    with casebook.start_triton(casebook.Models.bundled("sequence-start").prefixed(EXPORT_PREFIX)) as server:
        yield server


@pytest.fixture(scope="module")
def case(server):
    with casebook.open_case("sequence-start", url=server.url) as case:
        yield case


def test_each_set_up_shows_its_own_cause_and_each_fix_holds(server):
    run = casebook.reproduce("sequence-start", url=server.url)
    assert run.verdict == "reproduced"
    assert {t.name: list(t.facts["causes"]) for t in run.trials if t.faults} == {
        "long pauses": ["idled out"],
        "unary calls, widened": ["overtaken"],
        "END never sent": ["waited for a slot"],
    }
    assert [t.status for t in run.trials if t.role != "fault"] == ["no fault seen"] * 4
    assert "must specify the START flag" in run["long pauses"].example
    assert len(casebook.open_run(run.folder).pictures()) == 4


def test_an_interrupted_load_keeps_its_history_and_holds_no_slot(case, monkeypatch):
    attached, kept, sent, send = case.server("listener_roomy"), [], [], Calls.send

    def send_until_interrupted(self, request, *rest, **labels):
        if labels.get("chunk") == 2:
            raise KeyboardInterrupt
        call = send(self, request, *rest, **labels)
        sent.append(request)
        self.wait([call])
        return call

    monkeypatch.setattr(Calls, "send", send_until_interrupted)
    with pytest.raises(KeyboardInterrupt), listening("a burst", kept.append):
        bursts(attached)
    assert list(kept[-1]["chunk"]) == [0, 1]
    with Calls(attached, 1) as calls:
        assert "START flag" in calls.ask(sent[1]).detail


def test_a_server_that_stalls_gives_no_fault_in_the_control(server, case, monkeypatch):
    process, send = psutil.Process(server.process.pid), Calls.send

    def send_after_a_stall(self, *rest, **labels):
        if labels.get("chunk") == 2:
            process.suspend()
            time.sleep(1.2)
            process.resume()
            time.sleep(0.3)
        return send(self, *rest, **labels)

    monkeypatch.setattr(Calls, "send", send_after_a_stall)
    trial = case.explore("short pauses", pauses=[0.1]).verify()
    assert (trial.status, trial.faults, trial.facts["causes"]) == ("inconclusive", 0, {"stalled": 2})


@pytest.mark.parametrize(
    "name, parameters, message",
    [
        ("long pauses", {"pauses": [600]}, "from 0 to 10"),
        ("long pauses", {"pauses": 1.5}, "a list of seconds"),
        ("long pauses", {"pauses": [0] * 5}, "1 to 4 pauses"),
        ("END never sent", {"model": "listener_roomy"}, "too many to fill"),
        ("one stream", {"send": "pigeon"}, "unary, stream, wait"),
        ("one stream", {"sequences": 0}, "sequences must be"),
    ],
)
def test_a_bad_parameter_is_named(case, name, parameters, message):
    trial = case.explore(name, **parameters)
    assert trial.status == "inconclusive" and message in trial.finding
