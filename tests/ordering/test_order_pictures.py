"""Pictures and traces, with no server."""

import json

import numpy as np
import pandas as pd
import pytest

from support import judged_stream
from triton_casebook import CasebookError, open_run, ordering
from triton_casebook.bundled import DATA
from triton_casebook.ordering.history import every_number_in_order
from triton_casebook.runs import Evidence
from triton_casebook.versions import NEWEST_MEASURED


def history(numbers, **columns):
    rows = [{"series": 0, "number": number} for number in numbers]
    return judged_stream(rows).assign(**columns)


def test_only_late_responses_are_faults():
    rows = [{"series": 0, "number": n} for n in (1, 0, 2)] + [{"outcome": "error", "detail": "broken"}]
    table = judged_stream(rows)
    assert list(table["outcome"]) == ["ok", "fault", "ok", "error"]
    assert list(table["detail"]) == ["", "number 0 arrived after number 1", "", "broken"]


@pytest.mark.parametrize("numbers", [(0, 1, 1), (0, 1, 3)])
def test_a_repeat_or_a_loss_is_a_wrong_answer_and_no_disorder(numbers):
    assert list(every_number_in_order(Evidence(history(numbers)), "").history["kind"]) == [
        "",
        "",
        "wrong-answer",
    ]


def test_crossings_join_each_send_position_to_its_arrival():
    picture = ordering.draw_crossings(history([1, 2, 3, 5, 4]))
    lines = picture.figure.axes[0].lines
    assert [tuple(line.get_xdata()) for line in lines] == [(0, 0), (1, 1), (2, 2), (4, 3), (3, 4)]
    assert [line.get_marker() for line in lines] == ["o", "o", "o", "o", "X"]
    assert "1 of 5" in picture.title


@pytest.mark.parametrize("position", [0, 10, 23, 24, 100, 198])
def test_a_single_swap_is_in_view_wherever_it_lies(position):
    numbers = list(range(200))
    numbers[position : position + 2] = position + 1, position
    lines = ordering.draw_crossings(history(numbers)).figure.axes[0].lines
    assert sum(line.get_xdata()[0] != line.get_xdata()[1] for line in lines) == 2


def test_a_million_responses_are_all_counted_and_the_note_says_what_is_left_out():
    numbers = np.arange(10**6).reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
    picture = ordering.draw_lateness(pd.DataFrame({"series": 0, "number": numbers}))
    assert picture.figure.axes[1].collections[0].get_array().sum() == 250_000
    assert "750,000" in picture.figure.get_supxlabel()


@pytest.mark.parametrize("numbers", [[0], [0, 1, 2]])
def test_titles_claim_no_disorder_where_there_is_none(numbers):
    clean = history(numbers)
    for picture in (ordering.draw_crossings(clean), ordering.draw_lateness(clean)):
        assert "in order" in picture.title and picture.render()
    assert "No response was late" in ordering.draw_disorder_by_load({"a": {1: clean}}).title


def test_an_empty_history_is_not_drawn_as_healthy():
    for draw in (ordering.draw_crossings, ordering.draw_lateness, ordering.show_sentence):
        with pytest.raises(CasebookError, match="Nothing to"):
            draw(history([]))


def test_markup_in_words_and_labels_stays_text():
    nasty = '<b>"$\\x{$'
    tokens = history([1, 0], word=["ok", nasty], instance=["a", nasty], start_ms=[0, 0], end_ms=[1, 2])
    assert "<b>&quot;" not in (html := ordering.show_sentence(tokens)._repr_html_()) and "&lt;b&gt;" in html
    for picture in (ordering.draw_timeline(tokens), ordering.draw_crossings({nasty: tokens, "b": tokens})):
        assert nasty in picture.title and "<b>" not in picture.html()


RECORDS = [
    {"id": 1, "model_name": "chat", "request_id": "7"},
    {"id": 1, "timestamps": [{"name": "REQUEST_START", "ns": 10**18}]},
    {"id": 2, "model_name": "step", "parent_id": 1},
    {"id": 2, "timestamps": [{"name": "COMPUTE_START", "ns": 10**18 + 1_500_001}]},
]


@pytest.mark.parametrize("cut", [None, -1], ids=["closed", "still being written"])
def test_a_trace_becomes_a_row_for_each_request(tmp_path, cut):
    (tmp_path / "trace.json").write_text(json.dumps(RECORDS)[:cut])
    trace = ordering.read_trace(tmp_path / "trace.json")
    assert trace.loc[2, ["model_name", "parent_id", "COMPUTE_START"]].tolist() == ["step", 1, 1.500001]
    assert trace.loc[1, "request_id"] == "7" and pd.isna(trace.loc[1, "COMPUTE_START"])


@pytest.mark.parametrize("text", [json.dumps(RECORDS)[:-9], "[1]", "[{}]", "I0101 a log line", None])
def test_a_file_that_is_no_trace_is_named(tmp_path, text):
    if text:
        (tmp_path / "odd.json").write_text(text)
    with pytest.raises(CasebookError, match="odd.json is not a whole Triton trace"):
        ordering.read_trace(tmp_path / "odd.json")


def test_the_stored_runs_show_which_fixes_stopped_working():
    later = open_run(DATA / "runs" / f"shuffled-tokens-{NEWEST_MEASURED.short}")
    assert "not live" in later.notes[0] and "a CPU build from source" in later.notes[0]
    assert later.conclusion.exit_status == 0
    assert [t.name for t in later.trials if t.role == "fix" and t.faults] == [
        "preserve_ordering",
        "one instance, batcher",
    ]
    picture = ordering.draw_settings({"before": open_run("shuffled-tokens"), "after": later})
    assert "4 of 6 settings on Triton 2.51.0, and with 2 of 6 settings on Triton 2.70.0" in picture.title


def test_an_undecided_trial_is_no_setting_that_kept_the_order():
    run = open_run("shuffled-tokens")
    run["one instance"].doubt = "too few"
    picture = ordering.draw_settings({"a run": run})
    assert "3 of 6" in picture.title and "1 instance, no batcher: ? inconclusive" in picture.alt
