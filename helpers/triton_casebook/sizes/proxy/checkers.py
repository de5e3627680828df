"""A failed request is the proxy's doing only if nginx's own log says so."""

import dataclasses
import re
import signal

from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import (
    DIED,
    Checker,
    error_matching,
    in_turn,
    matching,
    right_values,
    with_doubt,
    with_faults,
)
from triton_casebook.runs.trial import ERROR, OK

TOO_LARGE, TRITONS_LIMIT = "too-large-for-nginx", "too-large-for-triton"
_BUNCHED = 0.1  # of the time that the model took over its tokens


def _logged(error: str, logged: str, kind: str) -> Checker:
    def check(evidence: Evidence, log: str) -> Evidence:
        lines = [line for line in evidence.facts.get("proxy_log", ()) if logged in line]
        if not lines:
            return evidence
        history, said = evidence.history, re.split(r":| \(", lines[0])[0]
        return with_faults(evidence, matching(history, error), kind, history["detail"] + f" (nginx: {said})")

    return in_turn(check, right_values)


# Once a stream has brought a response, it is too late for a status.
body_refused = _logged(r"\b413\b|RST_STREAM", "client intended to send too large", TOO_LARGE)
cut_short = _logged(r"\b504\b", "upstream timed out", "time-out")
refused_by_any_hop = in_turn(body_refused, error_matching("exceeds the maximum allowed", TRITONS_LIMIT))


def held_back(evidence: Evidence, log: str) -> Evidence:
    """The fault is tokens that were made over time and arrived in one bunch. The last one was not late."""
    history, count = evidence.history, evidence.facts.get("tokens", 0)
    tokens = history[history["outcome"] == OK]
    if count < 2 or len(tokens) != count:
        return with_doubt(
            evidence, f"{len(tokens)} of {count} tokens came, which shows nothing of their pace"
        )
    made, came = (tokens[name].max() - tokens[name].min() for name in ("made_s", "done_s"))
    held = (history["made_s"] < tokens["made_s"].max()) & (came < _BUNCHED * made)
    detail = f"tokens made over {made:.2f} s arrived within {came:.3f} s, at the end"
    return with_faults(evidence, held, "held-back", detail)


def crashed(evidence: Evidence, log: str) -> Evidence:
    """The fault is a server that ended with a segmentation fault while it had the request."""
    evidence = right_values(evidence, log)
    if evidence.failure != DIED or evidence.facts.get("exit_status") != 128 + signal.SIGSEGV:
        return evidence
    history = evidence.history
    detail = history["request_bytes"].map("the server died of signal 11 on {:,} bytes of JSON".format)
    return dataclasses.replace(
        with_faults(evidence, history["outcome"] == ERROR, "crash", detail), failure=None
    )
