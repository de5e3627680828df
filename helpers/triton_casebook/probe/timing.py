"""When a request's responses came, from a history with a row for each request."""

import pandas as pd

_FEWEST_RESPONSES = 3
_NOTICEABLE_SECONDS = 0.1


def is_bunched(history: pd.DataFrame) -> "pd.Series[bool]":
    """The streams that were silent for a noticeable time, and then came whole in a twentieth of that."""
    if "first_s" not in history:
        return pd.Series(False, history.index)
    silence, flow = history["first_s"] - history["sent_s"], history["done_s"] - history["first_s"]
    is_alone = history["in_flight"] == 1  # any other may have waited in the queue
    has_several = history["responses"] >= _FEWEST_RESPONSES
    return is_alone & has_several & (silence >= _NOTICEABLE_SECONDS) & (flow < silence / 20)


def flows(history: pd.DataFrame) -> bool:
    """Whether some stream's responses were seen to arrive one after another."""
    return "first_s" in history and bool(
        (history["done_s"] - history["first_s"] >= _NOTICEABLE_SECONDS / 2).any()
    )


def typical(history: pd.DataFrame) -> dict[str, float]:
    """Median seconds of the requests that went alone: ``whole``, and for a stream ``first`` and ``gap``."""
    alone = history[history["in_flight"] == history["in_flight"].min()]
    seconds = {"whole": alone["done_s"] - alone["sent_s"]}
    if "first_s" in alone:
        seconds |= {"first": alone["first_s"] - alone["sent_s"], "gap": alone["longest_gap_s"]}
    return {name: float(each.median()) for name, each in seconds.items() if each.notna().any()}
