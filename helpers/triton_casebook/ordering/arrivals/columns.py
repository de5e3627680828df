"""Which field is the counter, and which tells one series from another. Where that matters, we ask."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations, islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from triton_casebook.configs.findings import listed
from triton_casebook.errors import CasebookError
from triton_casebook.ordering.arrivals.records import NO_VALUE, Records
from triton_casebook.ordering.disorder import Disorder
from triton_casebook.ordering.lateness import measure
from triton_casebook.view.options import option

Numbers = dict[int, int]
"""The counter of each row that has one."""

_COUNTERS = {
    *("number", "counter", "position", "tokenindex"),
    *("seq", "seqno", "seqnum", "sequencenumber", "sequenceno"),
}
_SERIES = ("requestid", "request", "id", "streamid", "stream", "clientid", "client", "sequenceid", "session")
# What pandas and Triton add by themselves, and times, which rise whatever the order.
_NO_COUNTER = re.compile(
    r"(?i)|unnamed: ?0|.*model_?version|sequence_id|created|.*time(?:stamp)?|t|ts|.*_(?:[mun]?s|at)"
)
# In order, these may only count the rows.
_ROW_NUMBER = re.compile(r"(?:row|line|arriv|rec(?:ei)?v)\w*|index|idx|i|level0|")
_WHOLE = re.compile(r"\s*+([+-]?\d{1,30})(?:[.,]0{0,2}|[.,]0{4,})?\s*+")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:[,_' \xa0\u202f]\d{3}){1,6}")
_SCIENTIFIC = re.compile(r"\d\.\d{15,20}e\+\d\d")  # as numpy.savetxt writes a number
_MOST_TRIED, _SAMPLE = 8, 50  # fields; values


def counter_field(records: Records, asked: str | None, within: str | None) -> tuple[str, Numbers]:
    """``within`` is as for ``series_fields``."""
    if asked is not None:
        name = _find(records, asked)
        return _accounted(records, name, _numbers_in(records.fields[name]))
    usual = [name for name in records.fields if _plain(name) in _COUNTERS][:_MOST_TRIED]
    others = [name for name in records.fields if name not in usual and _holds_numbers(records, name)]
    numbers = {name: _numbers_in(records.fields[name]) for name in others[: 4 * _MOST_TRIED]}
    numbers = {name: found for name, found in numbers.items() if found}
    likely = [name for name in numbers if _counts_up(numbers[name].values())]
    likely = [name for name in likely if _plain(name) not in _SERIES] or ([] if usual else likely)
    numbers |= {name: _numbers_in(records.fields[name]) for name in usual}
    usual = [name for name in usual if numbers[name]] or usual

    def judged(name: str) -> Disorder:
        return judge(records, numbers[name], series_fields(records, within, name, numbers[name]))

    likely = usual or likely
    telling = [name for name in likely if not (_ROW_NUMBER.fullmatch(_plain(name)) and _rises(numbers[name]))]
    if not telling:
        hint = f" {listed(likely)} may only count the rows." if likely else ""
        raise CasebookError(
            f"No field of {records.name} looks like a counter. It has {listed(records.fields, 12)}.{hint} "
            f"Name it with {option('number')}. If there is none, have the model send each response's "
            "number: order cannot be judged without it."
        )
    chosen = telling[0]
    if len(numbers) > 1:
        verdict = judged(chosen).conclusion.tone
        rivals = [name for name in likely if name != chosen and judged(name).conclusion.tone != verdict]
        if verdict != "fault":  # it may be a row number, and a field that seems less likely the counter
            rest = [
                name for name in numbers if name not in likely and _is_rival(name, numbers[name], bool(usual))
            ]
            rivals += [name for name in rest if (found := judged(name)).late and not found.repeated]
        if rivals:
            names = listed(name for name in records.fields if name in (chosen, *rivals))
            raise CasebookError(
                f"The counter in {records.name} could be any of {names}, and their verdicts differ. "
                f"Name it with {option('number')}."
            )
    return _accounted(records, chosen, numbers[chosen])


def _holds_numbers(records: Records, name: str) -> bool:
    values = records.fields[name]
    if _NO_COUNTER.fullmatch(name) or len(values) < 2:
        return False
    sample = [_whole(value) for value in islice(values.values(), _SAMPLE)]
    return 2 * sum(number is not None and abs(number) < 10**9 for number in sample) > len(sample)


def _counts_up(values: Iterable[int]) -> bool:
    """A counter has few holes. A size or a token id has many."""
    numbers = set(values)
    return len(numbers) > 1 and max(numbers) - min(numbers) < 1.25 * len(numbers)


def _rises(numbers: Numbers) -> bool:
    return bool(np.all(np.diff(list(numbers.values())) > 0))


def _is_rival(name: str, numbers: Numbers, has_usual: bool) -> bool:
    """Beside a usual name, only what also looks like a counter. Else any field of whole numbers."""
    return not has_usual or (_plain(name) not in _SERIES and _counts_up(numbers.values()))


def _numbers_in(values: Mapping[int, Any]) -> Numbers:
    numbers = ((row, _whole(value)) for row, value in values.items())
    return {row: number for row, number in numbers if number is not None and abs(number) < 2**62}


def _accounted(records: Records, name: str, numbers: Numbers) -> tuple[str, Numbers]:
    """A few values that are no whole numbers are doubts. More mean that this is not the counter."""
    values = records.fields[name]
    odd = [row for row in values if row not in numbers and str(values[row]).strip().lower() not in NO_VALUE]
    if odd and len(odd) >= len(numbers):
        raise CasebookError(
            f"At {records.where(odd[0])}, {name!r} is {repr(values[odd[0]])[:60]}. A counter must be a whole "
            "number below 2**62, in plain digits. Correct or remove it, or name another field."
        )
    for row in odd:
        records.doubt(f"{records.where(row)} has {repr(values[row])[:60]} for a whole number")
    return name, numbers


def judge(records: Records, numbers: Numbers, series: list[str]) -> Disorder:
    codes: dict[str, int] = {}
    labels = [codes.setdefault(label, len(codes)) for label in series_labels(records, series, numbers)]
    rows, values = (np.fromiter(each, np.int64, len(numbers)) for each in (numbers, numbers.values()))
    return measure(rows, np.array(labels, np.min_scalar_type(len(codes))), values, is_capture=True)


def series_fields(records: Records, asked: str | None, counter: str, numbers: Numbers) -> list[str]:
    """None asks for one series. Where no field is ``series``, that asks for the ids that tell most apart."""
    if not asked:
        return []
    if asked != "series":
        return [_find(records, name) for name in ([asked] if asked in records.fields else asked.split(","))]
    if named := [name for name in records.fields if _plain(name) == "series"]:
        return named[:1]
    if len(set(numbers.values())) == len(numbers):
        return []

    def distinct(names: tuple[str, ...]) -> int:
        labels = series_labels(records, list(names), numbers)
        if len(set(labels)) == len(numbers):  # an id of each response, which would leave nothing to compare
            return 0
        return len(set(zip(labels, numbers.values(), strict=True)))

    ids = id_fields(records, counter)
    scores = {names: distinct(names) for size in (0, 1, 2) for names in combinations(ids, size)}
    best = max(scores, key=lambda names: scores[names])
    equals = [list(names) for names in scores if (scores[names], len(names)) == (scores[best], len(best))]
    if len(equals) > 1 and len({judge(records, numbers, names).conclusion.tone for names in equals}) > 1:
        raise CasebookError(
            f"The series in {records.name} could go by any of {listed(map(','.join, equals))}, and their "
            f"verdicts differ. Name it with {option('within')}."
        )
    return list(best)


def separating_fields(records: Records, counter: str, numbers: Numbers) -> list[str]:
    """The fields, whatever their names, within whose values no number recurs."""
    found = []
    for name in [name for name in records.fields if name != counter][:_MOST_TRIED]:
        labels = series_labels(records, [name], numbers)
        pairs = set(zip(labels, numbers.values(), strict=True))
        # A time or a text tells responses apart too, but leaves most of them alone in a series.
        if len(pairs) == len(numbers) and 2 * len(set(labels)) <= len(numbers):
            found.append(name)
    return found


def id_fields(records: Records, counter: str) -> list[str]:
    by_plain_name = {_plain(name): name for name in records.fields if name != counter}
    return [by_plain_name[name] for name in _SERIES if name in by_plain_name][:4]


def series_labels(records: Records, names: list[str], numbers: Numbers) -> list[str]:
    columns = [records.fields[name] for name in names]
    if len(columns) < 2:
        return [str(columns[0].get(row, "")) for row in numbers] if columns else [""] * len(numbers)
    return [", ".join([str(column.get(row, "")) for column in columns]) for row in numbers]


def _find(records: Records, asked: str) -> str:
    if asked in records.fields:
        return asked
    alike = [name for name in records.fields if _plain(name) == _plain(asked)]
    if len(alike) != 1:
        raise CasebookError(
            f"There is no field {asked!r} in {records.name}. It has {listed(records.fields, 12)}."
        )
    return alike[0]


def _plain(name: str) -> str:
    """``parameters.Seq_No`` is ``seqno``."""
    return re.sub(r"[\W_]", "", name.rpartition(".")[2].lower())


def _whole(value: Any) -> int | None:
    if type(value) is int:
        return value
    if isinstance(value, str):
        if found := _WHOLE.fullmatch(value):
            return int(found[1])
        if _GROUPED.fullmatch(value):
            return int(re.sub(r"[^\d-]", "", value))
        return _whole(float(value)) if _SCIENTIFIC.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    if isinstance(value, Integral):
        return int(value)
    return int(float(value)) if float(value).is_integer() else None
