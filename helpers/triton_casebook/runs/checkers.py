"""Checkers decide what in a trial's evidence is a fault. Each is a pure function of it and of the log.

A checker gives the rows that show a fault that outcome and a ``kind``, and clears ``failure`` if a dead
server or a failed start is the fault. It sets ``doubt`` where seeing none would prove nothing.
"""

import dataclasses
import re
from collections.abc import Callable

import pandas as pd

from triton_casebook.runs.trial import ERROR, FAULT, OK, WRONG_ANSWER, Evidence

Checker = Callable[[Evidence, str], Evidence]
"""Takes the evidence, and what the server logged during the trial. An attached server's log is empty."""

DID_NOT_START = "the server did not start"
DIED = "the server died or stopped answering during the trial. Read its log, then run again"
FEWEST_TO_CLEAR_A_RACE, FEWEST_IF_HELD_OPEN = 300, 24


def with_faults(
    evidence: Evidence, rows: "pd.Series[bool]", kind: str, detail: "str | pd.Series[str] | None" = None
) -> Evidence:
    """A copy in which these rows are faults of this ``kind``."""
    history = evidence.history.copy()
    if "kind" not in history:
        history["kind"] = ""
    history.loc[rows, ["outcome", "kind"]] = FAULT, kind
    if detail is not None:
        history.loc[rows, "detail"] = detail if isinstance(detail, str) else detail[rows]
    return dataclasses.replace(evidence, history=history)


def with_doubt(evidence: Evidence, doubt: str | None) -> Evidence:
    """The first doubt stays."""
    return dataclasses.replace(evidence, doubt=evidence.doubt or doubt)


def has_faults(evidence: Evidence) -> bool:
    return bool((evidence.history["outcome"] == FAULT).any())


def matching(history: pd.DataFrame, pattern: str) -> "pd.Series[bool]":
    """The failed requests whose error matches ``pattern``."""
    texts = history["detail"].astype(str)
    found = texts.map({text: bool(re.search(pattern, text)) for text in texts.unique()})
    return history["outcome"].isin([ERROR, FAULT]) & found.astype(bool)


def in_turn(*checkers: Checker) -> Checker:
    def check(evidence: Evidence, log: str) -> Evidence:
        for checker in checkers:
            evidence = checker(evidence, log)
        return evidence

    return check


def error_matching(pattern: str, kind: str) -> Checker:
    """The fault is a failed request whose error matches ``pattern``."""
    return lambda evidence, log: with_faults(evidence, matching(evidence.history, pattern), kind)


def right_values(evidence: Evidence, log: str) -> Evidence:
    """An answer whose ``digest`` is not the ``expected`` one is a fault."""
    history = evidence.history
    wrong = (history["outcome"] == OK) & (history["digest"] != history["expected"])
    return with_faults(evidence, wrong, WRONG_ANSWER, "the response has the wrong outputs or values")


def could_have_raced(evidence: Evidence, log: str) -> Evidence:
    """A race is ruled out only by enough tries, on a machine where two threads could run at once.

    Where the server counted ``pauses`` for both branches of every request, a few tries on one core will do.
    """
    tries = len(evidence.history)
    was_held_open = evidence.facts.get("pauses", 0) >= 2 * max(tries, 1)
    if has_faults(evidence):
        return evidence
    if tries < (FEWEST_IF_HELD_OPEN if was_held_open else FEWEST_TO_CLEAR_A_RACE):
        return with_doubt(evidence, f"{tries} requests are too few to rule out a race")
    if evidence.facts.get("lacked_cores") and not was_held_open:
        return with_doubt(evidence, "fewer than two cores were free, and the race needs two at one instant")
    return evidence


def failed_start(pattern: str, kind: str, otherwise: Checker) -> Checker:
    """The fault is a server that does not start and logs ``pattern``. ``otherwise`` judges the rest."""

    def check(evidence: Evidence, log: str) -> Evidence:
        if evidence.failure != DID_NOT_START:
            return otherwise(evidence, log)
        line = next((line for line in log.splitlines() if re.search(pattern, line)), None)
        if line is None:
            return evidence
        faulty = with_faults(evidence, evidence.history["outcome"] == ERROR, kind, line.strip())
        return dataclasses.replace(faulty, failure=None)

    return check
