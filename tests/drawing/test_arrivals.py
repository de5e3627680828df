"""The reader's own responses, in every form, judged and drawn."""

import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cli, cli_json, judged_stream
from triton_casebook import CasebookError
from triton_casebook.ordering import analyse_order, draw_crossings, draw_disorder_by_load, show_sentence
from triton_casebook.ordering.arrivals import reading, records
from triton_casebook.runs import Run, Trial

MISREAD = Path(__file__).parent / "misread"
ARRIVED = [1, 2, 3, 5, 4]
# As Triton 2.51 writes an event of generate_stream.
EVENT = (
    'data: {{"NUMBER":{},"TEXT":"a","id":"r1","model_name":"chat","model_version":"1",'
    '"sequence_end":false,"sequence_id":0,"sequence_start":false}}\n\n'
)


def lines(form, head=""):
    return head + "".join(form.format(n, index) for index, n in enumerate(ARRIVED))


TEXTS = {
    "one a line": lines("{}\n"),
    "one line": "1, 2, 3, 5, 4",
    "json list": json.dumps(ARRIVED),
    "csv": lines("{},w\n", "number,word\n"),
    "csv of one column": lines("{}\n", "my count\n"),
    "csv with no header": lines("{},word\n"),
    "csv from pandas": lines("{1},{0}.0,w\n", ",n,word\n"),
    "csv from a spreadsheet": lines("w;{}\r\n", "sep=;\r\nMy run;\r\n;\r\nword;Seq No\r\n"),
    "tsv with times": lines("170000000{1}\t{0}\n", "time\ttoken\n"),
    "json lines": lines('{{"id": "a", "counter": {}}}\n'),
    "nested": lines('{{"parameters": {{"seq": [{}]}}, "model_version": "1"}}\n'),
    "inference protocol": lines('{{"outputs": [{{"name": "N", "shape": [1], "data": [{}]}}]}}\n'),
    "pretty document": json.dumps({"responses": [{"number": n} for n in ARRIVED]}, indent=2),
    "numpy": str(np.array(ARRIVED, float)),
    "numpy's repr of a column": repr(np.array(ARRIVED, np.int32)[:, None]),
    "list of numpy's integers": str(list(np.array(ARRIVED))),
    "savetxt": lines("{:.18e}\n", "# seq\n"),
    "printed table": str(pd.DataFrame({"seq": ARRIVED, "word": "w"})),
    "printed dicts": lines("{{'seq': {}, 'error': None}}\n"),
    "markdown": lines("| {} | w |\n", "| seq | word |\n|---|---|\n"),
    "fenced, with comments": lines("{},w\n# a remark\n", "```csv\n// mine\nseq,word\n") + "```\n",
    "sse from curl -v": lines(EVENT, "* Connected\n> POST /v2 HTTP/1.1\n>\n< HTTP/1.1 200 OK\n< \n"),
    "sse": lines(EVENT),
    "sse with headers": lines(
        EVENT, "HTTP/1.1 200 OK\nContent-Type: text/event-stream\n\n: ping\n\n"
    ).replace("\n", "\r\n")
    + "data: [DONE]",
    "sse through grep": lines(EVENT).replace("\n\n", "\n"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_every_form_of_file_gives_the_same_numbers(tmp_path, text):
    for data in (
        text.encode(),
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        text.encode("utf-32"),
        gzip.compress(text.encode()),
    ):
        (tmp_path / "capture").write_bytes(data)
        found = analyse_order(tmp_path / "capture")
        assert found.numbers.tolist() == ARRIVED and found.conclusion.tone == "fault" and not found.doubt


def test_every_python_value_is_drawn():
    dicts = [{"NUMBER": np.array([n])} for n in ARRIVED]
    sources = [ARRIVED, np.array(ARRIVED), pd.Series(ARRIVED), iter(ARRIVED), dicts]
    sources += [pd.DataFrame({"seq": ARRIVED}), io.StringIO(TEXTS["csv"]), TEXTS["sse"].splitlines()]
    for source in [*sources, analyse_order(ARRIVED)]:
        assert "1 of 5 responses" in draw_crossings(source).title
    assert "“before”: 20%" in draw_crossings({"before": ARRIVED, "after": range(5)}).title


@pytest.mark.parametrize(
    ("source", "tone", "status", "words"),
    [
        ([0, 1, 2], "good", 0, "All 3"),
        ([7], "unsure", 2, "No series has two"),
        ([], "unsure", 2, "No numbered"),
        ([0, 1, 4], "unsure", 0, "2 numbers never came"),
        ([0, 1, 2, 0, 1, 2], "unsure", 2, "came again"),
        ([0, 2, 1, 0, 1, 2], "fault", 1, "arrived after"),
        (EVENT.format(0) + EVENT.format(1) + 'data: {"error":"boom"}\n\n', "unsure", 2, "boom"),
        (EVENT.format(0) + EVENT.format(1) + EVENT.format(2)[:20], "unsure", 2, "cut short"),
        ('{"n": 0}\n{"n": 1}\n{"n', "unsure", 2, "cut short"),
        ("request_id,seq\na,0\nb,0\nb,1\na,1\n", "good", 0, "All 4"),
        ("client,request,seq\n1,a,0\n1,a,1\n2,a,0\n2,a,1\n1,b,0\n", "good", 0, "All 5"),
        ('{"number": 1}\nnonsense\n{"number": 2}\n', "unsure", 2, "line 2"),
        ('{"number": 2}\nnonsense\n{"number": 1}\n', "fault", 1, "arrived after"),
        ('{"number": 1}\n# {"number": 3}\n{"number": 2}\n', "unsure", 2, "line 2"),
        ('$ python client.py\n{"n": 1}\n{"n": 0}\n', "fault", 1, "arrived after"),
        ("0\n2\n1\nKilled\n", "fault", 1, "arrived after"),
        ("0\n1\n2\nKilled\n", "unsure", 2, "line 4"),
        ("Error: boom\n0\n1\n", "unsure", 2, "boom"),
        ("text\tseq\n\t0\n#\t2\n \t1\n", "fault", 1, "1 of 3"),
        ('{"seq": 0, "ids": [1, 2]}\n', "unsure", 2, "No series has two"),
        ('{"responses": [0, 1], "error": "boom"}\n', "unsure", 2, "boom"),
        ('{"n": 0}\n{"n": 1}\n{"type": "error", "message": "boom"}\n', "unsure", 2, "boom"),
        ("seq,status\n0,ok\n1,ok\n2,error\n", "unsure", 2, "line 4"),
        ("seq,word\n0,a\n1,b\n,c\n", "unsure", 0, "line 4 of the text has no number"),
        ("seq,word\n998,a\n999,b\n1,000,c\n", "unsure", 2, "more than 2 cells"),
        ("seq,triton_final_response\n0,False\n1,False\n,True\n", "good", 0, "All 2"),
        ('seq,word\n0,a\n1,"two\nlines"\n2,","\n', "good", 0, "All 3"),
        ('seq,word\n0,"a\n2,b\n1,c"\n3,d\n', "fault", 1, "arrived after"),
        ("index,NUM\n0,100\n1,101\n", "good", 0, "All 2"),
        ("index,word\n0,a\n2,b\n1,c\n", "fault", 1, "arrived after"),
        (EVENT.format(0) + EVENT.format(1) + "Error: stream closed\n", "unsure", 2, "stream closed"),
        (EVENT.format(0) + EVENT.format(1) + "event: error\n", "unsure", 2, "error event"),
        (EVENT.format(1) + EVENT.format(0) + "curl: (18) closed\n", "fault", 1, "chat: 1 of 2"),
        (pd.DataFrame({"number": [0, 1, 4], "series": 0}), "unsure", 0, "2 numbers never came"),
        ("series,seq\na,0\nb,0\n", "unsure", 2, "No series has two"),
    ],
)
def test_a_tick_needs_evidence(source, tone, status, words):
    conclusion = analyse_order(source).conclusion
    assert (conclusion.tone, conclusion.exit_status) == (tone, status) and words in conclusion.headline


@pytest.mark.parametrize(
    ("name", "late", "status"),
    [
        *[(name, 1, 1) for name in ("error-column-of-none.csv", "open-quote.csv", "curl-progress.sse")],
        *[(name, 1, 1) for name in ("printed-array.txt", "thousands.txt")],
        *[(name, 2, 1) for name in ("token-is-a-fence.csv", "token-is-data.csv")],
        *[(f"ends-in-{what}.sse", 0, 2) for what in ("curl-error", "error-event", "error-object")],
    ],
)
def test_a_capture_that_is_easy_to_misread(name, late, status):
    found = analyse_order(MISREAD / name)
    assert (found.late, found.conclusion.exit_status, found.missing) == (late, status, 0)


@pytest.mark.parametrize(
    ("name", "counter"), [("arrival-column.csv", "token_no"), ("pandas-index.csv", "NUM")]
)
def test_a_row_number_is_not_taken_for_the_counter(name, counter):
    with pytest.raises(CasebookError, match=f"and '{counter}', and their verdicts differ"):
        analyse_order(MISREAD / name)
    assert analyse_order(MISREAD / name, counter).late == 1


TOKENS = ["a", "```", "//", "#", "# ", "data:", "data: {", '"', '"a', 'a"', ",", "\n", " ", "", "7", "[", "|"]


@given(st.lists(st.sampled_from(TOKENS), min_size=5, max_size=5), st.booleans(), st.booleans())
def test_no_token_hides_a_row(tokens, is_counter_first, has_writer):
    rows = [
        row[:: 1 if is_counter_first else -1] for row in [("seq", "text"), *zip(ARRIVED, tokens, strict=True)]
    ]
    if has_writer:
        csv.writer(file := io.StringIO()).writerows(rows)
        assert analyse_order(file.getvalue()).numbers.tolist() == ARRIVED
        return
    try:
        found = analyse_order("".join(f"{a},{b}\n" for a, b in rows))
    except CasebookError:
        return
    assert found.numbers.tolist() == ARRIVED or found.doubt or found.unjudged


@pytest.mark.parametrize("form", ["{}\n", "{},", "{},w\n", '{{"seq": {}}}\n', 'data: {{"seq": {}}}\n\n'])
def test_too_many_responses_are_refused_before_any_is_kept(monkeypatch, form):
    for module in ("forms", "tables", "records"):
        monkeypatch.setattr(f"triton_casebook.ordering.arrivals.{module}.MOST_RESPONSES", 1000)
    assert analyse_order("".join(map(form.format, range(1000))).encode()).total == 1000
    monkeypatch.delattr(records.Records, "add")
    with pytest.raises(CasebookError, match="more than 1,000 responses"):
        analyse_order("".join(map(form.format, range(1300))).encode())


def test_a_capture_is_judged_without_the_slow_imports():
    code = (
        "import sys, triton_casebook.ordering as o; o.analyse_order(b'1 3 2').to_json(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "grpc", "matplotlib"} & set(loaded.split())


def test_a_late_response_outranks_a_trials_doubt():
    history = judged_stream(
        [{"series": 0, "number": n} for n in (1, 0)] + [{"outcome": "error", "detail": "x"}]
    )
    assert analyse_order(Trial("order", "fault", history, doubt="too few")).conclusion.exit_status == 1


def test_one_counter_over_all_requests_is_judged_whole_unless_asked():
    text = "request_id,seq\na,1\nb,0\na,3\nb,2\n"
    assert analyse_order(text).late == 2 and "request_id" in repr(analyse_order(text))
    assert analyse_order(text, within="request_id").conclusion.tone == "good"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("index,token_no\n0,1\n1,0\n", "any of 'index' and 'token_no'"),
        (
            'data: {"text_output":"a","sequence_id":0}\n\ndata: {"text_output":"b","sequence_id":0}\n\n',
            "No field",
        ),
        ("token_id,word\n3021,a\n17,b\n", "No field"),
        ("number,word\n1,a\n2.5,b\n", "line 3"),
        ("number,word\n#REF!,a\n2,b\n", "line 2"),
        ("id,number\na,1\na,2\nTotal,3\n", "totals"),
        ("number;word\n999;a\n1.000;b\n", "line 3"),
        ('[\n {"number": 1},\n {"number" 2}\n]\n', "not valid JSON.*line 3"),
        ("number,NUM\n0,7\n1,9\n2,8\n", "any of 'number' and 'NUM'"),
        ("k,step\n0,10\n1,30\n2,20\n", "any of 'k' and 'step'"),
        ("arrival,word\n0,a\n1,b\n", "only count the rows"),
        ("client,request,seq\na,x,0\nb,y,0\nb,y,1\na,y,3\na,x,2\n", "any of 'request' and 'client'"),
        ("[0 1 2 ... 997 998 999]\n", "left out"),
        ("[[0 1]\n [3 2]]\n", "several rows"),
        ("998,999,1,001,1,000\n", "thousands"),
        ("[" * 100_000 + "\n", "nested"),
        (b"PK\3\4\0\0\0\0" + bytes(50), "not text"),
        ([1, True], "item 2"),
        ([(0, 1), (0, 2)], "item 1"),
        ({1, 2}, "not a sequence"),
        ("no-such-file.csv", "Cannot read no-such-file.csv"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_place(source, words):
    with pytest.raises(CasebookError, match=words):
        analyse_order(source)


def test_the_size_limit_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_BYTES", 2**20)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"1\n" * 2**20))
    with pytest.raises(CasebookError, match="limit of 1 MiB"):
        analyse_order(tmp_path / "big.gz")


@given(st.text('0123 ,;\n"{}[]:adnt.-', max_size=40))
def test_any_text_is_judged_or_refused(text):
    try:
        found = analyse_order(text.encode())
    except CasebookError:
        return
    assert json.loads(json.dumps(found.to_json()))["total"] == len(found.numbers)


def test_a_picture_follows_its_trial():
    history = judged_stream([{"series": 0, "number": n} for n in range(5)])
    doubted = Trial("order", "fault", history, doubt="too few to tell")
    for source in (doubted, Run("probe", {}, [doubted])):
        assert draw_crossings(source).title == "Inconclusive, with 0 of 5 late: too few to tell"
    assert "in order" in draw_crossings(Trial("order", "fault", history)).title
    assert "inconclusive" in draw_crossings({"a": doubted, "b": range(3)}).title


def test_a_line_that_is_quoted_in_a_figure_gives_no_secret_away():
    title = draw_crossings("$ curl -N gw/v2?api_key=abc123\n" + EVENT.format(0) + EVENT.format(1)).title
    assert "gw/v2?<secret>" in title and "abc123" not in title


def test_one_response_far_ahead_of_its_turn_is_in_view():
    drawn = draw_crossings([99, *range(99)]).figure.axes[0].lines
    assert any(line.get_xdata()[0] != line.get_xdata()[1] for line in drawn)


def test_the_command_gives_one_verdict(tmp_path):
    (tmp_path / "chat.sse").write_text(TEXTS["sse"])
    found = cli_json(
        "order", tmp_path / "chat.sse", "--html", "~/page.html", status=1, env={"HOME": tmp_path}
    )
    assert (found["late"], found["buffer_needed"]) == (1, 1)
    assert (tmp_path / "page.html").read_text().count(found["conclusion"]["headline"]) == 2  # card and figure
    assert "Name it with --number." in cli("order", MISREAD / "pandas-index.csv").stderr
    done = cli("order", "-", stdin="3\n")
    assert done.returncode == 2 and "No series has two" in done.stderr and done.stdout.startswith("?")


def test_a_stream_that_failed_is_cleared_by_no_picture():
    rows = [{"series": 0, "number": n, "word": "a"} for n in range(3)]
    history = judged_stream([*rows, {"outcome": "error", "detail": "the server died"}])
    assert show_sentence(history).tone == "unsure"
    for picture in (draw_crossings(history), draw_disorder_by_load({"a": {1: history}})):
        assert "inconclusive" in picture.title.lower()


def test_the_result_names_the_field_and_the_series_to_look_at():
    text = "ts,chat,seq\n0.1,a,0\n0.2,a,1\n0.3,b,1\n0.4,b,0\n"
    assert "within one value of 'chat'." in repr(analyse_order(text))
    assert "number 0 arrived after number 1, in 'b'." in repr(analyse_order(text, within="chat"))
    assert "number 0 arrived after number 1." in repr(analyse_order([1, 0]))
