"""The checker on histories written out here: each refusal gets its own cause, and nothing else gets one."""

import pandas as pd
import pytest

from triton_casebook.errors import CasebookError
from triton_casebook.ordering import sequences
from triton_casebook.ordering.sequences.causes import judge_refusals
from triton_casebook.runs import Evidence, Trial

REFUSED = (
    "inference request for sequence 47 to model 'listener' must specify the "
    "START flag on the first request of the sequence"
)


def sequence(*chunks, number=0, ends=True):
    """Each chunk is (planned pause, sent, answered), then its error or how many were heard before it."""
    rows = []
    for place, (pause, sent, done, *rest) in enumerate(chunks):
        answer = rest[0] if rest else place
        row = {"sequence": number, "chunk": place, "is_end": ends and place == len(chunks) - 1}
        row |= {"pause_s": pause, "sent_s": sent, "done_s": done}
        if isinstance(answer, str):
            row["status"] = "CANCELLED" if answer == "CANCELLED" else "INVALID_ARGUMENT"
            rows.append(row | {"slot": None, "heard_before": None, "outcome": "error", "detail": answer})
        else:
            rows.append(
                row | {"slot": 0, "heard_before": answer, "status": "OK", "outcome": "ok", "detail": ""}
            )
    return rows


def judged(rows, provoked=None):
    facts = {"slots": 1, "idle_limit_s": 1.0, "provoked": provoked, "first_answer_s": 0.9}
    history = pd.DataFrame(rows).astype({"slot": float, "heard_before": float})
    return Trial("a trial", "fault", **vars(judge_refusals(Evidence(history, facts=facts), "")))


SLOW_START = sequence((0, 0.1, 1.0), (0.4, 1.4, 1.41, REFUSED), number=1)
CAUSES = [
    ({"idled out": 2}, sequence((0, 0, 0.01), (1.3, 1.31, 1.32, REFUSED), (0.1, 1.42, 1.43, REFUSED))),
    ({"overtaken": 1}, sequence((0, 0, 0.03), (0, 0.01, 0.02, REFUSED), (0, 0.04, 0.05, 1))),
    ({"overtaken": 1}, sequence((0, 0, 0.01), (0, 0.02, 0.05, REFUSED), (0, 0.03, 0.04, 1))),
    (
        {"overtaken": 1},
        sequence((0, 0, 0.01), (0, 0.02, 0.05, "CANCELLED"), (0, 0.03, 0.04, 1)),
    ),
    (
        {"overtaken": 2},
        sequence((0, 0, 0.05, "CANCELLED"), (0, 0.01, 0.02, REFUSED), (0, 0.03, 0.04, 0)),
    ),
    ({"waited for a slot": 1}, sequence((0, 0, 0.01), ends=False) + SLOW_START),
    ({"unknown": 1}, sequence((0, 0, 0.01), (0.1, 0.11, 0.12, REFUSED))),
]


@pytest.mark.parametrize("causes, rows", CAUSES)
def test_each_refusal_is_a_fault_with_its_cause(causes, rows):
    trial = judged(rows)
    assert (trial.status, trial.facts["causes"]) == ("fault seen", causes)
    assert sequences.draw_slots(trial).render() and sequences.draw_arrivals(trial).render()


@pytest.mark.parametrize(
    "rows, provoked, reason",
    [
        (sequence((0, 0, 0.01), (0.2, 1.5, 1.51, REFUSED)), None, "quieter machine"),
        (SLOW_START, None, "quieter machine"),  # no slot was held, so the server itself stalled
        (sequence((0, 0, 0.01), (1.3, 1.31, 1.32)), "idled out", "may have run late"),
        (sequence((0, 0, 0.01), (0, 0, 0.01)), "overtaken", "nothing promises"),
        (sequence((0, 0, 0.01), (0, 0, 0.01, 2), (0, 0, 0.01, 1)), None, "2 chunks out of place"),
        (sequence((0, 0, 0.01), (0, 0.02, 0.03, "CANCELLED")), None, "another reason"),
        (sequence((0, 0, 0.01, "unknown model"), (0, 0.02, 0.03, REFUSED)), None, "unknown model"),
    ],
)
def test_a_trial_that_proves_nothing_is_neither_a_fault_nor_a_pass(rows, provoked, reason):
    trial = judged(rows, provoked)
    assert trial.status == "inconclusive" and reason in trial.finding and not trial.faults


def test_the_picture_of_pauses_admits_an_exception():
    kept, lost = sequence((0, 0, 0), (1.3, 1.3, 1.3)), sequence((0, 0, 0), (1.3, 1.3, 1.3, REFUSED))
    assert "exactly when" in sequences.draw_pauses(judged(lost)).title
    assert "1 sequence(s) did not go as" in sequences.draw_pauses(judged(kept)).title


@pytest.mark.parametrize("draw", [sequences.draw_slots, sequences.draw_pauses, sequences.draw_arrivals])
def test_a_trial_that_did_not_run_is_not_drawn(draw):
    with pytest.raises(CasebookError, match="no server"):
        draw(Trial("a trial", "fault", not_run="no server"))
