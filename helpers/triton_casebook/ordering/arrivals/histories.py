"""A table, a trial or a run, judged by the columns ``number`` and ``series`` or those that are named."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.configs.findings import counted
from triton_casebook.errors import CasebookError
from triton_casebook.ordering.arrivals.reading import judge_capture
from triton_casebook.ordering.disorder import Disorder
from triton_casebook.ordering.lateness import measure
from triton_casebook.runs import read_run
from triton_casebook.runs.trial import ERROR, UNFINISHED, Trial
from triton_casebook.view.options import option

NUMBER, SERIES = "number", "series"


def judge_history(source: Any, number: str | None, within: str | None) -> Disorder:
    if isinstance(source, pd.DataFrame) and (
        (number is None and NUMBER not in source) or (within == SERIES and SERIES not in source)
    ):  # the reader's own, whose fields are looked for
        return judge_capture(source.to_dict("records"), number, within)
    number = number or NUMBER
    if isinstance(source, pd.DataFrame):
        found = _of_table(source, number, within)
        if "outcome" not in source:  # the reader's own table, which no workload has looked through
            unjudged = f"{counted(len(source) - found.total, 'row')} had no number"
            return replace(found, is_capture=True, unjudged=unjudged if len(source) > found.total else None)
        failed = int(source["outcome"].isin([ERROR, UNFINISHED]).sum())
        doubt = f"{counted(failed, 'row')} of the history failed or never finished" if failed else None
        return replace(found, doubt=doubt)
    if isinstance(source, Trial):
        return _of_trial(source, number, within)
    return _of_run(read_run(source) if isinstance(source, Path) else source, number, within)


def _of_run(run: Any, number: str, within: str | None) -> Disorder:
    numbered = [each for each in run.trials if number in each.history and each.history[number].notna().any()]
    if not numbered:
        raise CasebookError(
            "No trial of this run has numbered responses. If an output of the model numbers them, run "
            "`triton-casebook probe --load --counter OUTPUT`."
        )
    trial = next((trial for trial in numbered if trial.role == "fault"), numbered[0])
    found = _of_trial(trial, number, within)
    return replace(found, notes=[f"From the trial “{trial.name}”.", *found.notes, *run.notes])


def _of_trial(trial: Trial, number: str, within: str | None) -> Disorder:
    history = trial.history
    if number == NUMBER and NUMBER not in history:
        history = pd.DataFrame({NUMBER: [], SERIES: []})
    found = _of_table(history, number, None if within == SERIES and SERIES not in history else within)
    notes = [f"Judged by {trial.facts['judged_by']}."] if "judged_by" in trial.facts else []
    doubt = trial.not_run or trial.problem or trial.doubt
    other_fault = f"the trial saw another fault: {trial.example}" if trial.faults and not found.late else None
    return replace(found, notes=[*notes, *trial.notes], doubt=doubt, unjudged=other_fault)


def _of_table(history: pd.DataFrame, number: str, within: str | None) -> Disorder:
    for column in (number, within):
        if column is not None and column not in history:
            names = ", ".join(map(str, history.columns)) or "none"
            keyword = "number" if column == number else "within"
            raise CasebookError(
                f"The history has no column {column!r}. Its columns are: {names}. "
                f"Name one with {option(keyword)}."
            )
    values, rows = history[number], np.arange(len(history))
    labels = history[within] if within else pd.Series(np.zeros(len(history), np.int8))
    if values.hasnans:
        rows = np.flatnonzero(values.notna())
        values, labels = values.iloc[rows], labels.iloc[rows]
    return measure(rows, _codes(labels), _whole_numbers(values))


def _whole_numbers(values: pd.Series) -> np.ndarray:
    if not len(values):
        return np.empty(0, np.int64)
    whole = values.dtype.kind in "iu" or (values.dtype.kind == "f" and (values % 1 == 0).all())
    if not whole or max(-int(values.min()), int(values.max())) >= 2**62:
        raise CasebookError(f"Column {values.name!r} must hold whole numbers below 2**62, such as a counter.")
    return values.to_numpy(np.int64)


def _codes(labels: pd.Series) -> np.ndarray:
    """Series as small integers. numpy sorts 8 and 16 bits in linear time."""
    if labels.dtype.kind in "iu" and len(labels) and not labels.hasnans:
        low, high = int(labels.min()), int(labels.max())
        if low >= 0 and high < 2**16:
            return labels.to_numpy().astype(np.min_scalar_type(high))
    codes, names = pd.factorize(labels, use_na_sentinel=False)
    return codes.astype(np.min_scalar_type(len(names)))
