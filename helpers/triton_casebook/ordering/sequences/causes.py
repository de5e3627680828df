"""Triton gives one text for every refusal. The client's own clock tells the causes apart."""

import dataclasses
from typing import Any

import pandas as pd

from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import with_faults
from triton_casebook.runs.signatures import START_FLAG
from triton_casebook.runs.trial import ERROR, OK

IDLED_OUT, WAITED, OVERTAKEN = "idled out", "waited for a slot", "overtaken"
STALLED, UNKNOWN = "stalled", "unknown"

_WHY_NOT_SEEN = {
    IDLED_OUT: "a pause passed the idle limit, yet nothing was refused. The thread that drops idle sequences "
    "has a low priority, and may have run late",
    WAITED: "sequences were left open, yet nothing was refused. That takes a wait and a pause that together "
    "pass the idle limit",
    OVERTAKEN: "no unary call overtook another this time, but nothing promises their order",
}


def is_refusal(history: pd.DataFrame) -> "pd.Series[bool]":
    return history["detail"].astype(str).str.contains(START_FLAG, regex=False)


def is_out_of_place(history: pd.DataFrame) -> "pd.Series[bool]":
    """Chunks that were answered with no error, though the model had not heard exactly those before them."""
    return (
        (history["outcome"] == OK)
        & history["heard_before"].notna()
        & (history["heard_before"] != history["chunk"])
    )


def judge_refusals(evidence: Evidence, log: str) -> Evidence:
    """Make each refused chunk a fault, and name its ``cause``.

    A sequence that idled out only because the machine stalled was not what the trial set out to test. It is
    no fault, and it leaves the trial in doubt.
    """
    if evidence.history.empty or "idle_limit_s" not in evidence.facts:
        return evidence
    history = evidence.history.assign(cause="")
    never_ended = int((~history.groupby("sequence")["is_end"].any()).sum())
    slots_were_held = never_ended >= evidence.facts["slots"]
    for _, chunks in history.groupby("sequence"):
        for index in chunks.index[chunks["outcome"] == ERROR]:
            chunk = history.loc[index]
            if cause := _cause(chunk, chunks, evidence.facts["idle_limit_s"], slots_were_held):
                history.loc[index, ["outcome", "cause"]] = [OK, cause]
    causes = history["cause"][history["cause"] != ""].value_counts()
    facts = evidence.facts | {
        "causes": {str(cause): int(count) for cause, count in causes.items()},
        "out_of_place": int(is_out_of_place(history).sum()),
    }
    judged = dataclasses.replace(evidence, history=history, facts=facts, doubt=_doubt(facts))
    return with_faults(judged, ~history["cause"].isin(["", STALLED]), "start-flag")


def _cause(chunk: Any, chunks: pd.DataFrame, limit: float, slots_were_held: bool) -> str | None:
    """Why this failed chunk of a sequence was refused, or ``None`` if its error is some other one."""
    start, last = chunks.iloc[0], chunks.iloc[-1]
    raced_start = chunk["chunk"] > 0 and chunk["sent_s"] < start["done_s"]
    raced_end = not chunk["is_end"] and last["is_end"] and last["sent_s"] < chunk["done_s"]
    if START_FLAG not in chunk["detail"]:
        return OVERTAKEN if _was_dropped(chunk) and raced_end and last["outcome"] == OK else None
    accepted = chunks[(chunks["outcome"] == OK) & (chunks["chunk"] < chunk["chunk"])]
    if accepted.empty:  # START itself failed: END overtook it too, or for some other reason
        return OVERTAKEN if _was_dropped(start) and raced_start else None
    before = accepted.iloc[-1]
    first_refused = chunks[chunks["chunk"] > before["chunk"]].iloc[0]
    # Triton's clock began no earlier than the one send, and was read no later than the other answer.
    if first_refused["done_s"] - before["sent_s"] < limit:
        return OVERTAKEN if raced_start or raced_end else UNKNOWN
    if first_refused["pause_s"] >= limit:
        return IDLED_OUT
    own_silence = first_refused["sent_s"] - before["done_s"]
    return WAITED if slots_were_held and before["chunk"] == 0 and own_silence < limit else STALLED


def _was_dropped(chunk: Any) -> bool:
    """A chunk that reaches its slot just behind END gets this bare status. Even START can."""
    return bool(chunk["status"] == chunk["detail"] == "CANCELLED")


def _doubt(facts: dict[str, Any]) -> str | None:
    if STALLED in facts["causes"]:
        return (
            "a short pause stretched past the idle limit, so a sequence idled out that was not meant to. "
            "Run it again on a quieter machine"
        )
    if facts["causes"]:
        return None
    if facts["out_of_place"]:
        return f"nothing was refused, but the model heard {facts['out_of_place']} chunks out of place"
    return _WHY_NOT_SEEN.get(facts["provoked"])
