"""``analyse_order``: how far some responses are from their right order."""

import os
from pathlib import Path
from typing import Any

from triton_casebook.ordering.arrivals.reading import judge_capture
from triton_casebook.ordering.disorder import Disorder


def analyse_order(history: Any, number: str | None = None, within: str | None = "series") -> Disorder:
    """Judge responses that are in arrival order. ``number`` should rise within each value of ``within``.

    ``history`` is a table, a list of numbers or dicts, a trial, a run, a probe's result, or the path of a
    file: CSV, JSON, JSON Lines or captured server-sent events. In a list or a file, fields that are not
    named are looked for, and the result says which were used. ``within=None`` makes it all one series.

    Equal numbers are not late. An error, or a line that cannot be read, rules out a tick.
    """
    if isinstance(history, Disorder):
        return history
    number, within = number or None, within or None
    if isinstance(history, str | os.PathLike) and "\n" not in str(history):
        history = Path(os.path.expanduser(history))
    source = getattr(history, "run", history)  # a rehearsal or a probe's result
    is_stored = isinstance(source, Path) and (os.path.isdir(source) or source.name == "run.json")
    if is_stored or any(hasattr(source, name) for name in ("columns", "history", "trials")):
        # A table, a trial or a run. They go by their members, since pandas is slow to import.
        from triton_casebook.ordering.arrivals.histories import judge_history

        return judge_history(source, number, within)
    return judge_capture(history, number, within)
