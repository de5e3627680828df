"""Loads on the reported ensemble and its variants. A row has the scores that came back."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.errors import CasebookError
from triton_casebook.load import Calls, infer_request, read_outputs
from triton_casebook.load.cores import cores_fact
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import could_have_raced, matching, with_faults
from triton_casebook.runs.trial import OK, WRONG_ANSWER
from triton_casebook.servers import Triton
from triton_casebook.servers.signals import uninterrupted

_EXPECTED = {"SCORES_A": 3, "SCORES_B": 30, "SCORES": 33}  # for the features 1 and 2
_JOIN_STEP = 2
_LEVEL = "log_verbose_level"


def widened_load(
    server: Triton,
    ensemble: str = "reported",
    *,
    total: int | None = None,
    concurrency: int = 1,
    tick_us: int | None = None,
    rounds: int = 3,
) -> Evidence:
    """With no fault, more rounds follow.

    A server that was started with the pause needs no help, and few requests. On any other, A and B hold
    their answers until the same clock tick.
    """
    if tick_us is None:
        tick_us = 0 if server.is_paused else 2000
    total = total or (50 if server.is_paused else 500)
    with widening(server):
        return _measure(server, ensemble, [concurrency], total, tick_us, rounds)


@contextlib.contextmanager
def widening(server: Triton) -> Iterator[None]:
    """For want of the pause, turn on the verbose log: Triton writes a line inside the race's window.

    Someone else's server is left as it is.
    """
    if server.is_paused or not server.process:
        yield
        return
    # The race is met more often when Triton opens the log itself: it then writes a line in one call, not
    # two, under a lock that both branches need. Later releases refuse this setting.
    with contextlib.suppress(CasebookError):
        server.call("LogSettings", settings={"log_file": {"string_param": str(server.process.log_path)}})
    level = server.call("LogSettings").settings[_LEVEL].uint32_param
    try:
        server.call("LogSettings", settings={_LEVEL: {"uint32_param": max(level, 1)}})
        yield
    finally:
        with uninterrupted(), contextlib.suppress(CasebookError):  # a dead server must not cost the history
            server.call("LogSettings", 2, settings={_LEVEL: {"uint32_param": level}})


def race_facts(server: Triton, history: pd.DataFrame, pauses_before: int) -> dict[str, Any]:
    """What tells the checker whether a load could have met the race."""
    pauses = server.pauses() - pauses_before
    return {"pauses": pauses} if pauses else dict(cores_fact(server, history))


def plain_load(
    server: Triton,
    ensemble: str = "reported",
    *,
    total: int = 1000,
    concurrency: Sequence[int] = (32, 8, 2, 1),
    rounds: int = 2,
) -> Evidence:
    """No timing is touched: ``total`` requests at each concurrency. With no fault, more rounds follow."""
    return _measure(server, ensemble, concurrency, total, 0, rounds)


def _measure(
    server: Triton, ensemble: str, levels: Sequence[int], total: int, tick_us: int, rounds: int
) -> Evidence:
    inputs = {"FEATURES": ["1", "2", str(tick_us)], "COLUMN_NAMES": ["x", "y", "tick_us"]}
    request = infer_request(server.model(ensemble), {k: np.array([v], object) for k, v in inputs.items()})
    steps = server.config(ensemble).ensemble_scheduling.step
    branch, join = steps[0].model_name, steps[_JOIN_STEP].model_name
    before, pauses = _runs(server, branch, join), server.pauses()
    with Calls(server, total * len(levels), read=_scores) as calls:
        for index, level in enumerate(list(levels) * rounds):
            if index and index % len(levels) == 0 and (calls.history()["outcome"] != OK).any():
                break
            if not calls.drive(request, total, level, seconds=20, past=DEADLOCK_ERROR, in_flight=level):
                return Evidence(calls.history())
    history = calls.history()
    branch_runs, join_runs = _settled(lambda: _runs(server, branch, join)) - before
    facts: dict[str, Any] = {"ensemble": ensemble, "tick_us": tick_us}
    facts |= {"branch_runs": int(branch_runs), "join_runs": int(join_runs)}
    return Evidence(history, facts=facts | race_facts(server, history, pauses))


def _scores(response: Any) -> dict[str, float]:
    return {name: values.item() for name, values in read_outputs(response).items() if name in _EXPECTED}


def judge_race(evidence: Evidence, log: str) -> Evidence:
    """The fault is the deadlock. Every variant must return SCORES, and each score that it returns right."""
    history = evidence.history
    scores = history.reindex(columns=list(_EXPECTED))
    is_wrong = scores["SCORES"].isna() | (scores.notna() & (scores != list(_EXPECTED.values()))).any(axis=1)
    evidence = with_faults(evidence, (history["outcome"] == OK) & is_wrong, WRONG_ANSWER, "wrong scores")
    return could_have_raced(with_faults(evidence, matching(history, DEADLOCK_ERROR), "deadlock"), log)


def _runs(server: Triton, *models: str) -> np.ndarray:
    return np.array([server.statistics(model).inference_count for model in models])


def _settled(read: Callable[[], np.ndarray]) -> np.ndarray:
    """Triton counts a run just after it answers, so read until the counts stand still."""
    last = read()
    for _ in range(20):
        time.sleep(0.03)
        previous, last = last, read()
        if (previous == last).all():
            break
    return last
