"""Decide from a clip's history whether frames piled up, and whether work outlived its client."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import with_faults
from triton_casebook.runs.trial import OK

DELIVERED, WORKED, NOT_WORKED = "delivered", "worked on for nobody", "never worked on"
DEEP = 16
"""A queue of more frames than this is a backlog. A hiccup of the machine makes a shorter one."""
_COPY_MS = 2  # about what it costs the decoder to hand over a frame
_FEWEST_LEFT = 20


def waiting_at(history: pd.DataFrame, times: Any) -> np.ndarray:
    """How many frames had been made, but not yet taken up, at each of these times on the server's clock."""
    made, taken = (np.sort(history[column].dropna()) for column in ("made_s", "taken_s"))
    return np.searchsorted(made, times, side="right") - np.searchsorted(taken, times, side="right")


def judge_backlog(evidence: Evidence, log: str) -> Evidence:
    """The fault is a frame that joined a deep queue. Memory is reported, but other things move it too."""
    history = evidence.history
    if history.empty or (history["outcome"] != OK).any():
        return evidence
    history = history.assign(waiting=waiting_at(history, history["made_s"]))
    facts = evidence.facts | _measures(history)
    judged = dataclasses.replace(evidence, history=history, facts=facts)
    speeds = f"a frame was made every {facts['make_ms']:.1f} ms, and taken up every {facts['take_ms']:.1f} ms"
    if facts["peak_waiting"] <= DEEP:
        return dataclasses.replace(judged, doubt=_why_no_backlog_proves_nothing(facts, speeds))
    if facts["is_unbounded"] and facts["pace_ms"] > facts["work_ms"]:
        doubt = (
            f"the detector was set to keep up, yet {facts['peak_waiting']} frames queued: {speeds}. "
            "Other work may have slowed it"
        )
        return dataclasses.replace(judged, doubt=doubt)
    detail = f"it joined a queue of over {DEEP} frames, which grew to {facts['peak_waiting']}: {speeds}"
    return with_faults(judged, history["waiting"] > DEEP, "backlog", detail)


def _measures(history: pd.DataFrame) -> dict[str, Any]:
    gaps = max(len(history) - 1, 1)
    grown = history["grown_bytes"].dropna()
    return {
        "peak_waiting": int(history["waiting"].max()),
        "make_ms": round(1000 * float(np.ptp(history["made_s"].to_numpy())) / gaps, 2),
        "take_ms": round(1000 * float(np.ptp(history["taken_s"].to_numpy())) / gaps, 2),
        "frames_per_second": round(len(history) / float(history["done_s"].max()), 1),
        "peak_grown_bytes": int(grown.max()) if len(grown) else None,
        "final_grown_bytes": int(grown.iloc[-1]) if len(grown) else None,
    }


def _why_no_backlog_proves_nothing(facts: dict[str, Any], speeds: str) -> str | None:
    if facts["frames"] <= 2 * DEEP:
        return f"{facts['frames']} frames are too few to show a backlog"
    if not facts["is_unbounded"] or facts["pace_ms"] + _COPY_MS >= facts["work_ms"]:
        return None
    return f"the decoder was set to outrun the detector, but did not get far ahead: {speeds}"


def judge_wasted_work(evidence: Evidence, log: str) -> Evidence:
    """The fault is a clip that was worked on to its very end, long after its client had left."""
    history = evidence.history
    if "fate" not in history:
        return evidence
    left = history["frame"] >= evidence.facts["worked_at_leaving"]
    wasted = left & (history["fate"] == WORKED)
    left_count, wasted_count = int(left.sum()), int(wasted.sum())
    facts = evidence.facts | {"left_to_do": left_count, "worked_after_leaving": wasted_count}
    judged = dataclasses.replace(evidence, facts=facts)
    if left_count < _FEWEST_LEFT:
        return dataclasses.replace(
            judged, doubt=f"only {left_count} frames were left when the client cancelled"
        )
    if wasted_count == left_count:
        return with_faults(
            judged, wasted, "wasted-work", "the detector worked on it after the client had cancelled"
        )
    if wasted_count > left_count / 4:
        doubt = f"the work stopped, but only after {wasted_count} of the {left_count} frames that were left"
        return dataclasses.replace(judged, doubt=doubt)
    return judged
