"""Judge the stand-ins' answers against the right ones."""

import dataclasses
import json

import pandas as pd

from triton_casebook.configs.findings import listed
from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.load.recorder import CLOSED, NO_ANSWER
from triton_casebook.rehearse.answers import Numbers
from triton_casebook.rehearse.loads import Load
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import matching, with_faults
from triton_casebook.runs.trial import OK

HANG = "hang"


def judge_answers(load: Load, evidence: Evidence, log: str) -> Evidence:
    """An error that matches the load's signature is a fault. So is a wrong, missing or misplaced response."""
    if "got" not in evidence.history:  # it was interrupted
        return with_faults(evidence, matching(evidence.history, load.signature), "error")
    history = _without_the_race(evidence.history) if load.racers else evidence.history
    if load.refusal:
        history = history[~matching(history, load.refusal)].reset_index(drop=True)
    evidence = dataclasses.replace(evidence, history=history)
    evidence = with_faults(evidence, matching(history, load.signature), "error")
    if evidence.facts.get("answers_in_full"):
        evidence = with_faults(
            evidence, (history["status"] == NO_ANSWER) & (history["got"] == "[]"), "silent"
        )
    if load.may_hang and not evidence.failure:
        evidence = with_faults(evidence, history["status"] == NO_ANSWER, HANG, _how_far(history))
    ended = history[(history["outcome"] == OK) | (history["status"] == CLOSED)]
    wrong = pd.Series("", history.index)
    wrong[ended.index] = [
        why_wrong(json.loads(got), json.loads(expected), load.may_shuffle) or ""
        for got, expected in zip(ended["got"], ended["expected"], strict=True)
    ]
    return with_faults(evidence, wrong != "", "misrouted", wrong)


def _how_far(history: pd.DataFrame) -> "pd.Series[str]":
    got, expected = (history[name].map(lambda text: len(json.loads(text))) for name in ("got", "expected"))
    return got.astype(str) + " of " + expected.astype(str) + " responses came, and then " + history["detail"]


def _without_the_race(history: pd.DataFrame) -> pd.DataFrame:
    """The race fails a request now and then. A kind of request that always fails has another cause."""
    passes = history["asked"].isin(history["asked"][history["outcome"] == OK])
    return history[~(matching(history, DEADLOCK_ERROR) & passes)].reset_index(drop=True)


def why_wrong(responses: list[Numbers], expected: list[Numbers], any_order: bool = False) -> str | None:
    if len(responses) != len(expected):
        return f"the request ended after {len(responses)} of its {len(expected)} responses, with no error"
    if any_order:  # a join of two shuffled streams also pairs the wrong responses, so values prove nothing
        return None
    waiting = dict(enumerate(expected, 1))
    order = []
    for response, right in zip(responses, expected, strict=True):
        number = next((number for number, each in waiting.items() if each == response), None)
        if number is None:
            if missing := right.keys() - response.keys():
                return f"the response lacks {listed(sorted(missing))}"
            wrong = [name for name in response if response[name] != right.get(name)]
            if all(_series(responses, name) == _series(expected, name) for name in wrong):
                return f"{listed(wrong)} arrived out of order, beside the other outputs of another response"
            return f"{listed(wrong)} did not come from the tensors that the config wires to it"
        del waiting[number]
        order.append(number)
    if order != sorted(order):
        return f"the responses of one request arrived as {', '.join(map(str, order))}"
    return None


def _series(responses: list[Numbers], name: str) -> list[int]:
    return sorted(response.get(name, -1) for response in responses)
