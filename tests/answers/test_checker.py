"""The checker, on histories that are written down here. It must accuse no model that only samples."""

import numpy as np
import pytest

from triton_casebook.answers import checker, judge_answers, measures
from triton_casebook.answers.asking import Reply, Response
from triton_casebook.answers.measures import Answer, Measures
from triton_casebook.answers.turns import in_company
from triton_casebook.runs import Evidence, Trial

NUMBERS = list(range(1, 13))


def judged(answer, kind="FP32", bursts=16, **facts):
    """``answer`` takes an input's number, its company's numbers and the turn, and gives the values of Y."""
    company = in_company([NUMBERS], 4, 0)
    turns = [(phase, [[number]]) for phase in (measures.ALONE, measures.AGAIN) for number in NUMBERS]
    turns += [next(company) for _ in range(bursts)] + [
        (measures.AFTERWARDS, [[number]]) for number in NUMBERS
    ]
    answers = []
    for place, (phase, turn) in enumerate(turns):
        numbers = [rows[0] for rows in turn]
        for number in numbers:
            y = np.array(
                answer(number, numbers, place), {"FP32": "f4", "FP16": "f2", "INT32": "i4"}[kind], ndmin=1
            )
            response = Response({"Y": y}, f'{{"Y": ["{kind}", [{len(y)}]]}}', "")
            labels = {
                "request": len(answers),
                "turn": place,
                "phase": phase,
                "in_flight": len(turn),
                "rows": 1,
            }
            labels |= {"row": 0, "input": number, "input_bytes": number}
            answers.append(Answer(labels, Reply([response], place, place + 0.5, "OK", "")))
    history, outputs = Measures(["Y"], "unary", False).history(answers)
    facts = {"kind": "unary", "max_batch_size": 0, "has_shapes": True, "may_use_gpu": False} | facts
    facts |= {"is_made_up": False, "has_python_state": False}
    facts["outputs"] = [{"name": "Y", "type": kind, "dims": [-1], **outputs["Y"]}]
    return Trial("t", "fault", **vars(judge_answers(Evidence(history, "answers", facts))))


def gaps(trial):
    return [gap["why"] for gap in trial.facts["gaps"]]


def test_one_crossed_answer_is_enough_and_its_owner_is_named():
    trial = judged(lambda own, company, turn: [company[1] if turn == 30 and own == company[0] else own, 1])
    (row,) = trial.of_kind(checker.CROSSED).itertuples()
    assert trial.faults == 1 and f"input {row.input} got the answer of input {row.owner:.0f}" in trial.example


def test_padding_is_named_by_its_company():
    trial = judged(lambda own, company, turn: [own + 0.01, own / max(company)][::-1] + [0.5])
    assert trial.has_fault(checker.MOVED) and "beside longer inputs" in trial.facts["faults"][0]["says"]
    assert "longer" not in judged(lambda own, company, turn: [own, -len(company)]).facts["faults"][0]["says"]


@pytest.mark.parametrize(
    ("kind", "move", "may_use_gpu", "status"),
    [
        ("FP32", 1e-6, False, "no fault seen"),
        ("FP32", 2e-3, False, "inconclusive"),
        ("FP32", 0.015, False, "fault seen"),
        ("FP32", 0.015, True, "inconclusive"),
        ("FP16", 2e-3, False, "no fault seen"),
        ("FP16", 0.2, False, "fault seen"),
    ],
)
def test_rounding_is_tolerated_by_type(kind, move, may_use_gpu, status):
    def answer(own, company, turn):
        return np.array([own, 13 - own]) * (1 + move * (len(company) > 1))

    assert judged(answer, kind, may_use_gpu=may_use_gpu).status == status


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.1, 0.5])
def test_a_label_that_is_sampled_is_never_accused(rate):
    for seed in range(8):
        random = np.random.default_rng(seed)
        assert not judged(lambda own, *_, draw=random.random: own % 3 + (draw() < rate), "INT32").faults


def test_a_clock_that_ticks_during_the_load_is_not_accused():
    assert gaps(judged(lambda own, company, turn: [own, turn > 25], "INT32")) == ["varies-untested"]


def test_a_label_that_rounding_may_tip_is_only_suspected():
    trial = judged(lambda own, company, turn: own % 2 + (own == 4 and len(company) > 1), "INT32", bursts=60)
    assert not trial.faults and trial.facts["gaps"][0]["is_sign"]


@pytest.mark.parametrize(
    ("settings", "why"),
    [({"bursts": 1}, "short"), ({"cache_hits": 3}, "cache"), ({"never_batched": ["m"]}, "unbatched")],
)
def test_a_load_that_could_not_have_shown_it_gets_no_tick(settings, why):
    assert judged(lambda own, *_: own).status == "no fault seen"
    trial = judged(lambda own, *_: own, **settings)
    assert (trial.status, gaps(trial)) == ("inconclusive", [why])
