"""The vectorised analysis against its definition, and against what a resequencer really holds."""

from operator import itemgetter
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triton_casebook.errors import CasebookError
from triton_casebook.ordering import Resequencer, analyse_order, lateness

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def history(rows):
    series, numbers = [row[0] for row in rows], [row[1] for row in rows]
    return pd.DataFrame({"series": series, "number": pd.array(numbers, dtype="Int64")})


@pytest.mark.parametrize("labels", [(0, 1, 300), (-1, 2**40), ("a", "b", None)])
@seeded
@given(data=st.data())
def test_lateness_matches_its_definition_across_chunks(labels, data):
    numbers = st.none() | st.integers(-5, 20) | st.sampled_from([2**62 - 1, 1 - 2**62])
    rows = data.draw(st.lists(st.tuples(st.sampled_from(labels), numbers), max_size=30))
    with mock.patch.object(lateness, "_CHUNK", 7):
        found = analyse_order(history(rows))
    expected = {
        index: max(n for s, n in rows[: index + 1] if s == series and n is not None) - number
        for index, (series, number) in enumerate(rows)
        if number is not None
    }
    assert dict(zip(found.rows.tolist(), found.behind.tolist(), strict=True)) == expected
    assert found.late == sum(map(bool, expected.values()))


@seeded
@given(st.permutations(range(20)))
def test_the_buffer_needed_is_what_a_resequencer_holds(numbers):
    rows, held = [(0, number) for number in numbers], []
    with Resequencer(lambda result, error: None, itemgetter(1)) as ordered:
        for row in rows:
            ordered(row, None)
            held.append(ordered.buffered)
    assert analyse_order(history(rows)).buffer_needed() == max(held)


def test_the_reported_sequence():
    found = analyse_order(pd.DataFrame({"n": [1, 2, 3, 5, 4]}), "n", within=None)
    assert (found.late, found.worst, found.example) == (1, 1, "number 4 arrived after number 5")
    assert "1 of 5 responses (20.0%)" in repr(found)


def test_an_empty_history_is_not_a_pass():
    assert analyse_order(history([(0, None)])).card().tone == "unsure"


@pytest.mark.parametrize("values", [["1", "2"], [0.5], [float("inf")], [2**63]])
def test_a_column_that_is_no_counter_is_refused(values):
    with pytest.raises(CasebookError, match="whole numbers"):
        analyse_order(pd.DataFrame({"number": values}), within=None)


def test_a_missing_column_is_named():
    with pytest.raises(CasebookError, match="no column 'lane'. Its columns are: number"):
        analyse_order(pd.DataFrame({"number": [1]}), within="lane")
