"""The history of a stream workload: a row for each response, in the order in which the client got them.

``number`` should rise within each ``series``. Rows for errors and unfinished requests have neither.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.ordering.analysis import analyse_order
from triton_casebook.runs.trial import FAULT, OK

Row = dict[str, Any]
_COLUMNS = {
    **dict.fromkeys(("stream", "request", "series", "number"), "Int64"),
    **dict.fromkeys(("sent_s", "done_s"), "float64"),
}


def to_history(rows: Sequence[Row]) -> pd.DataFrame:
    names = dict.fromkeys([*_COLUMNS, *(name for row in rows for name in row), "outcome", "detail"])
    columns = {name: pd.Series([row.get(name) for row in rows], dtype=_COLUMNS.get(name)) for name in names}
    return mark_late(pd.DataFrame(columns).round(6))


def mark_late(history: pd.DataFrame) -> pd.DataFrame:
    """A copy in which the late responses, and only those, are faults."""
    answered = (history["outcome"].isna() | history["outcome"].isin([OK, FAULT])).to_numpy()
    outcome = np.where(answered, OK, history["outcome"].to_numpy(object))
    detail = np.where(answered, "", history["detail"].to_numpy(object))
    found = analyse_order(history)
    late = np.flatnonzero(found.behind)
    outcome[found.rows[late]] = FAULT
    detail[found.rows[late]] = [found.describe(index) for index in late.tolist()]
    return history.assign(outcome=outcome, detail=detail)
