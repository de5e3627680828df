"""A capture, from a file, a text or a list, read and judged."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from triton_casebook.configs.findings import counted, joined, listed
from triton_casebook.errors import CasebookError
from triton_casebook.ordering.arrivals import columns
from triton_casebook.ordering.arrivals.forms import from_text
from triton_casebook.ordering.arrivals.records import (
    BARE,
    MOST_RESPONSES,
    NO_VALUE,
    Records,
    from_values,
    require_few_enough,
)
from triton_casebook.ordering.disorder import Disorder
from triton_casebook.view.decoding import read_text
from triton_casebook.view.options import option

MOST_BYTES = 64 * 2**20


def judge_capture(source: Any, number: str | None, within: str | None) -> Disorder:
    records = _records(source)
    if not records.fields:
        return replace(columns.judge(records, {}, []), doubt=_doubt(records))
    counter, numbers = columns.counter_field(records, number, within)
    series = columns.series_fields(records, within, counter, numbers)
    found = columns.judge(records, numbers, series)

    notes = []
    if list(records.fields) != [BARE]:
        scope = f"within each {listed(series)}" if series else "as one series"
        notes.append(f"Judged by '{counter}', {scope}, in the order of {records.name}.")
    if within and not series:
        notes += _other_series(records, counter, numbers)
    if passed_over := [f"{counted(count, 'line')} {what}" for what, count in (+records.passed_over).items()]:
        notes.append(f"Passed over: {joined(passed_over)}.")
    first_late = [int(found.rows[np.argmax(found.behind > 0)])] if found.late else []
    models = set(map(str, records.fields.get("model_name", {}).values()))
    return replace(
        found,
        model=models.pop()[:80] if len(models) == 1 else "",
        first_series="".join(columns.series_labels(records, series, dict.fromkeys(first_late, 0))),
        notes=[*notes, *records.notes],
        doubt=_doubt(records),
        unjudged=_unnumbered(records, numbers, counter),
    )


def _records(source: Any) -> Records:
    if isinstance(source, os.PathLike):
        name = os.path.basename(source)
        return from_text(read_text(source, name, MOST_BYTES), name)
    if hasattr(source, "read"):
        source = source.read(MOST_BYTES + 1)
    if isinstance(source, str):
        source = source.encode(errors="replace")
    if isinstance(source, bytes):
        return from_text(read_text(source, "the text", MOST_BYTES), "the text")
    if isinstance(source, Mapping | set | frozenset) or not isinstance(source, Iterable):
        raise CasebookError(
            f"A {type(source).__name__} is not a sequence of responses. Give their numbers as a list, in the "
            "order of arrival; or a list of dicts, a table, a trial, or the path of a file."
        )
    values = list(islice(source, MOST_RESPONSES + 1))
    require_few_enough(len(values), "the list")
    if values and all(isinstance(each, str | bytes) for each in values):
        lines = (each if isinstance(each, bytes) else each.encode(errors="replace") for each in values)
        return _records(b"\n".join(line.rstrip(b"\r\n") for line in lines))
    return from_values(values)


def _other_series(records: Records, counter: str, numbers: columns.Numbers) -> list[str]:
    notes = []
    for name in columns.id_fields(records, counter):
        if 1 < len(set(columns.series_labels(records, [name], numbers))) < len(numbers):
            notes.append(
                f"Triton promises order only within one request. To judge each '{name}' alone, give "
                f"that name to {option('within')}."
            )
            break
    recur = len(set(numbers.values())) < len(numbers)
    if recur and (fields := columns.separating_fields(records, counter, numbers)):
        notes.append(f"No number recurs within one value of {listed(fields)}.")
    return notes


def _doubt(records: Records) -> str | None:
    return _first_of(records.problem, records.problems) if records.problems else None


def _first_of(first: str, count: int) -> str:
    return f"{first} (and {count - 1:,} more)" if count > 1 else first


def _unnumbered(records: Records, numbers: columns.Numbers, counter: str) -> str | None:
    """Triton's empty final response needs no number. Any other without one may have been late."""
    flags = [values for name, values in records.fields.items() if "triton_final_response" in name]
    finals = {row for values in flags for row, value in values.items() if str(value).lower() == "true"}
    rows = [row for row in range(len(records.places)) if row not in numbers and row not in finals]
    rows = [row for row in rows if str(records.fields[counter].get(row)).strip().lower() in NO_VALUE]
    return _first_of(f"{records.where(rows[0])} has no number", len(rows)) if rows else None
