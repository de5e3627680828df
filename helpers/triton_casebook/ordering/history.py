"""Checkers for the history of a stream, in which ``number`` should rise within each ``series``.

Rows for errors and unfinished requests have neither.
"""

import dataclasses

import numpy as np
import pandas as pd

from triton_casebook.load.recorder import NO_ANSWER
from triton_casebook.ordering.analysis import analyse_order
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import has_faults, with_doubt, with_faults
from triton_casebook.runs.trial import OK, WRONG_ANSWER

LATE = "late"
_FEWEST_FOR_A_PASS = 100


def numbered(history: pd.DataFrame, within: str = "stream") -> pd.DataFrame:
    """With ``number`` and ``series`` as whole numbers. A series is one value of the column ``within``."""
    number = history.get("number")
    series = history[within].where(history["outcome"] == OK)
    return history.assign(series=series, number=number).astype({"series": "Int64", "number": "Int64"})


def mark_late(evidence: Evidence) -> Evidence:
    """The responses that arrived after a later one are faults."""
    history = evidence.history
    found = analyse_order(history)
    late = np.flatnonzero(found.behind)
    details = pd.Series("", history.index)
    details.iloc[found.rows[late]] = [found.describe(index) for index in late.tolist()]
    return with_faults(evidence, details != "", LATE, details)


def every_number_in_order(evidence: Evidence, log: str) -> Evidence:
    """A series of n responses must be numbered 0 to n - 1. A loss or a repeat is no mere disorder."""
    history = evidence.history
    evidence = mark_late(evidence)
    if history["number"].hasnans:
        return evidence
    size = history.groupby("series")["number"].transform("size")
    wrong = history.duplicated(["series", "number"]) | ~history["number"].between(0, size - 1)
    return with_faults(evidence, wrong.astype(bool), WRONG_ANSWER, "a number was repeated or skipped")


def judge_counter(evidence: Evidence, log: str) -> Evidence:
    """For the case's ``counter`` model."""
    evidence = every_number_in_order(evidence, log)
    if len(evidence.history) < _FEWEST_FOR_A_PASS:
        return with_doubt(evidence, f"{len(evidence.history)} responses are too few")
    if evidence.facts.get("threads_may_race") and not has_faults(evidence):
        doubt = "the model's threads never happened to overtake each other, which does not make them safe"
        return with_doubt(evidence, doubt)
    return evidence


def judge_stream(evidence: Evidence, log: str) -> Evidence:
    """For any model, by the fact ``counter``. Only the responses that could be judged stay in the history."""
    history, counter = evidence.history, evidence.facts.get("counter")
    if evidence.facts.get("open_ended"):  # an old release may never close a stream that it has answered
        is_lost_close = (history["status"] == NO_ANSWER) & history["request"].isna()
        history = history[~is_lost_close].reset_index(drop=True)
    history = numbered(history)
    answered = history[history["series"].notna()]
    unit, not_judged = "responses", 0
    judged_by = f"{counter}, within each stream"
    recurs = (answered.groupby(["stream", "number"])["request"].nunique() > 1).any()
    if counter is None:
        judged_by = "request id, for the first response to each request"
        later = answered.index[answered.duplicated(["stream", "request"])]
        history = history.assign(number=answered["request"]).drop(later).reset_index(drop=True)
        if not_judged := len(later):
            unit = "first responses"
    elif recurs or evidence.facts.get("over_http"):  # there, each request has a stream of its own
        judged_by = f"{counter}, within each request"
        per_stream = answered["request"].max() + 1
        history = history.assign(series=answered["stream"] * per_stream + answered["request"])
    facts = {**evidence.facts, "judged_by": judged_by, **({"not_judged": not_judged} if not_judged else {})}
    evidence = mark_late(dataclasses.replace(evidence, history=history, unit=unit, facts=facts))
    if not_judged:
        return with_doubt(
            evidence,
            f"only the first response to each request was judged. The other {not_judged:,} have no number "
            "to be judged by, so disorder within a request would not show",
        )
    comparable = int((history.groupby("series")["number"].nunique() - 1).clip(lower=0).sum())
    if comparable < _FEWEST_FOR_A_PASS:
        doubt = f"only {comparable} responses had an earlier one to be compared with, by {judged_by}"
        return with_doubt(evidence, doubt)
    return evidence
