"""What in the histories of a probe's load is a fault."""

import dataclasses
import json

import pandas as pd

from triton_casebook.answers import judge_answers
from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.load.generate import COMPRESSED, RELAYED
from triton_casebook.load.recorder import NO_ANSWER
from triton_casebook.probe.timing import flows, is_bunched
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import (
    Checker,
    could_have_raced,
    error_matching,
    in_turn,
    matching,
    with_doubt,
    with_faults,
)
from triton_casebook.runs.signatures import POOL_CANNOT_GROW, POOL_CANNOT_START, START_FLAG
from triton_casebook.runs.trial import ERROR, FAULT, OK
from triton_casebook.sizes.search import is_size_refusal

# The kinds of fault.
DEADLOCKED, REFUSED_START, SHM_FULL = "deadlock", "start-flag", "shm-full"
OUTPUT_MISSING, NO_RESPONSE, TOO_LARGE, HUNG = "output-missing", "no-response", "too-large", "hung"
CUT_OFF, HELD_BACK = "cut-off", "held-back"

GATEWAY_TIMEOUT = r"\[504\]|status(?: code)?:? 504|upstream request timeout"
SHM_ERRORS = f"{POOL_CANNOT_GROW}|{POOL_CANNOT_START}"
KNOWN_ERRORS = f"{DEADLOCK_ERROR}|{START_FLAG}|{SHM_ERRORS}"
"""A load goes on past these, to count them."""
PADDING_REFUSED = r"unexpected inference input|expected .{1,40} inputs(?: for model .*)? but got"
"""Triton says this of a request that has reached it whole, and that no model will see."""
STEP_REFUSED = r"in ensemble .*(?:data-type is|unexpected shape|batch.size|unexpected total byte size)"
"""A step was handed a tensor of another type or shape than it takes."""
LACKS = "the response lacks "


def _whole_answers(evidence: Evidence, log: str) -> Evidence:
    """Triton answers with success although an output is missing. ``outputs`` are those asked for."""
    history = evidence.history
    if history.empty:
        return evidence
    answered = history["outcome"] == OK
    silent = answered & (history["returned"] == "")
    pairs = list(zip(history["outputs"], history["returned"], strict=True))
    lacking = {pair: _lacking(*pair) for pair in set(pairs)}
    details = pd.Series([lacking[pair] for pair in pairs], history.index)
    evidence = with_faults(evidence, answered & (details != ""), OUTPUT_MISSING, details)
    return with_faults(evidence, silent, NO_RESPONSE, "the request ended with no response")


def _lacking(wanted: str, returned: str) -> str:
    """For a stream, an output is there if any response has it."""
    present = {name for response in returned.splitlines() for name in json.loads(response)}
    missing = [name for name in json.loads(wanted) if name not in present]
    return LACKS + ", ".join(missing) if missing else ""


def _held_back(evidence: Evidence, log: str) -> Evidence:
    """A stream that comes all at once may be the model's way, unless a proxy has compressed it."""
    history = evidence.history
    if RELAYED not in history:
        return evidence
    is_compressed, bunched = history[RELAYED] == COMPRESSED, is_bunched(history) & (history["outcome"] == OK)
    evidence = with_faults(evidence, is_compressed & bunched, HELD_BACK, "every response came at the end")
    if is_compressed.any() and not flows(history):
        doubt = "a proxy compresses the stream, which can hold it back, and ours were too short to show that"
        return with_doubt(evidence, doubt)
    if (bunched & (history[RELAYED] == "yes")).any():
        return with_doubt(evidence, "a stream came all at once, which the model or a proxy may have caused")
    return evidence


judge_responses: Checker = in_turn(
    error_matching(DEADLOCK_ERROR, DEADLOCKED),
    error_matching(START_FLAG, REFUSED_START),
    error_matching(SHM_ERRORS, SHM_FULL),
    error_matching(GATEWAY_TIMEOUT, CUT_OFF),
    _whole_answers,
    _held_back,
)


judge_compared: Checker = in_turn(error_matching(DEADLOCK_ERROR, DEADLOCKED), judge_answers)


def judge_deadlock(evidence: Evidence, log: str) -> Evidence:
    """Only a join, in a release that has the race, needs many tries and two cores to go wrong."""
    evidence = judge_responses(evidence, log)
    hits = evidence.facts.get("cache_hits", 0)
    if hits > len(evidence.history) / 10:
        doubt = f"a response cache answered {hits:,} times, so not every step ran for every request"
        return with_doubt(evidence, doubt)
    return could_have_raced(evidence, log) if evidence.facts.get("may_race") else evidence


def judge_subsets(evidence: Evidence, log: str) -> Evidence:
    """A subset is at fault only if it failed every try, which a race would not. So its last try counts."""
    evidence = judge_responses(evidence, log)
    history = evidence.history.drop_duplicates("outputs", keep="last").reset_index(drop=True)
    evidence = dataclasses.replace(evidence, history=history)
    if len(history) < evidence.facts["fewest_subsets"]:
        return with_doubt(evidence, f"{len(history)} subsets are too few to ask for each output alone")
    return evidence


def judge_size(evidence: Evidence, log: str) -> Evidence:
    """A refusal is a fault if the model takes requests of that size. Either way, ``is_refused`` marks it."""
    history, facts = evidence.history, evidence.facts
    history = history[~matching(history, DEADLOCK_ERROR) | (history["try"] == facts["tries"])]
    history = history.reset_index(drop=True)
    is_refused = (history["outcome"] == ERROR) & history["detail"].map(is_size_refusal).astype(bool)
    is_full = matching(history, SHM_ERRORS)
    matters = history["tensor_bytes"] <= (facts["largest_input"] or float("inf"))
    arrived = matching(history, PADDING_REFUSED) & facts["is_padding"]
    outcome = history["outcome"].mask(arrived | (is_refused & ~matters), OK)
    history = history.assign(outcome=outcome, is_refused=is_refused & ~is_full)
    evidence = with_faults(dataclasses.replace(evidence, history=history), is_refused & matters, TOO_LARGE)
    evidence = with_faults(evidence, is_full, SHM_FULL)
    if facts["is_padding"] and (history["status"] == "OK").any():
        evidence = with_doubt(evidence, "a request that Triton should have refused was answered")
    if not (facts["reached_max_bytes"] or is_refused.any()):
        evidence = with_doubt(evidence, f"time or requests ran out before {facts['max_bytes']:,} bytes")
    return evidence


def judge_afterwards(evidence: Evidence, log: str) -> Evidence:
    """A request like one that was answered before. The fault is that it now gets no answer."""
    evidence = judge_responses(evidence, log)
    history = evidence.history
    evidence.history = history.assign(outcome=history["outcome"].replace(FAULT, OK), kind="")
    return with_faults(evidence, history["status"] == NO_ANSWER, HUNG)
