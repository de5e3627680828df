"""The hang behind a full queue. Its notebook runs the sweep and the look-alikes."""

import pandas as pd
import pytest

import triton_casebook as casebook
from triton_casebook import hangs
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.runs import Evidence, Trial

CASE = get_case("queue-full-hang")
REFUSED = "in ensemble 'document', [request id: 0] Exceeds maximum queue size"
OVERTAKEN = {
    "version": "2.70.0",
    "step": "encode",
    "ran_s": [0.2, 0.3, 0.5],
    "later_s": [[0.9, 1.1], [1.1, 1.3]],
}


def judged(checker, outcome, facts, detail="no answer came", pieces=8):
    history = pd.DataFrame({"pieces": [pieces], "outcome": outcome, "detail": detail})
    return Trial("t", "fault", **vars(checker(Evidence(history, facts=facts), "")))


@pytest.mark.parametrize("checker", [hangs.hangs_on_overflow, hangs.forgotten_or_refused])
def test_a_time_out_alone_proves_no_hang(checker):
    assert judged(checker, "unfinished", OVERTAKEN).has_fault("hang")
    assert judged(checker, "unfinished", {**OVERTAKEN, "later_s": []}).status == "inconclusive"
    assert judged(checker, "unfinished", OVERTAKEN, pieces=3).status == "inconclusive"  # none was lost
    assert judged(checker, "error", OVERTAKEN, "Socket closed").status == "inconclusive"


def test_a_refusal_is_no_hang_and_no_cure():
    refused = judged(hangs.hangs_on_overflow, "error", OVERTAKEN, REFUSED).conclusion
    assert refused.tone == "unsure" and "still needs a fix" in refused.headline
    assert judged(hangs.forgotten_or_refused, "error", OVERTAKEN, REFUSED).has_fault("refusal")
    assert judged(hangs.hangs_on_overflow, "ok", OVERTAKEN, "").doubt == "the queue never overflowed"


def test_a_star_needs_a_sign_from_every_server():
    def examined(pending):
        signs = {"next_request": "no answer", "server_ready": True, "model_ready": True, "log": ""}
        history = pd.DataFrame({"status": ["NO_ANSWER"], "outcome": "unfinished", "detail": ""})
        return Trial(
            "t", "control", history, facts={"signs": {**signs, "pending": pending, "stacks": ["", ""]}}
        )

    def starred(*counts):
        rows = hangs.tell_apart(*map(examined, counts)).rows
        return [cell for row in rows for cell in row if "★" in cell]

    assert starred(0, 1, 2) == ["★ 0"] and starred(0, 1, None) == []


@pytest.mark.live
def test_it_hangs_and_an_unbounded_queue_cures_it():
    run = casebook.reproduce("queue-full-hang")
    assert (run.verdict, run.conclusion.exit_status) == ("reproduced", 0), run.reason
    assert run["hang on overflow"].has_fault("hang") and run["queue not bounded"].status == "no fault seen"
    assert "2.68 or later" in run["max_inflight_requests"].not_run


@pytest.mark.live
def test_a_current_release_fails_instead_and_gets_no_tick(current):
    run = casebook.open_run(casebook.reproduce("queue-full-hang").folder)
    assert (run.verdict, run.conclusion.tone, run.conclusion.exit_status) == ("not-reproduced", "unsure", 0)
    assert "Exceeds maximum queue size" in run.conclusion.headline
    assert "hang on overflow: ? it failed in another way" in casebook.before_after(run).alt
    assert [t.status for t in run.trials if t.role == "fix"] == ["no fault seen"] * 2


@pytest.mark.live
def test_the_evidence_tells_the_look_alikes_apart(current):
    with Session(CASE) as session:
        trials = [session.explore(name) for name in ("full queue", "stuck line", "dead stub", "no free slot")]
    assert not any(trial.faults for trial in trials)
    rows = {name: cells for name, *cells in hangs.tell_apart(*trials).rows}
    assert rows["The client"][0] == "★ Exceeds maximum queue size"
    assert rows["Readiness"] == ["ready", "ready", "★ server and model not ready", "ready"]
    assert rows["Pending requests"] == ["0", "1", "0", "2"]
    assert "is not healthy" in rows["The client"][2] and "backlog" in rows["The verbose log"][3]
    if "not read" not in rows["stacks"][0]:  # the system may forbid it
        assert rows["stacks"][:2] == ["all idle", "★ stuck at cache/1/model.py:13"]


@pytest.mark.live
def test_nothing_that_stays_hung_goes_to_an_attached_server():
    models = CASE.models().only("document", "document_roomy").prefixed("casebook_")
    with casebook.start_triton(models) as server, Session(CASE, url=server.url) as session:
        trials = [session.run(plan.name) for plan in CASE.plans]
    ran = {trial.name: trial.status for trial in trials if trial.ran}
    assert ran == dict.fromkeys(["short document", "queue not bounded"], "no fault seen")
