"""Trace files whose right reading is known exactly. test_sequences_live.py has those of real servers."""

import gzip
import json

import pytest

from support import cli_json
from triton_casebook import CasebookError, bundled
from triton_casebook.load import trace
from triton_casebook.ordering import analyse_trace, read_trace

RANKER = bundled.ROOT / "data/example-repository"


def span(key, model, start, end, parent=None, compute=None):
    stamps = {"REQUEST_START": start, "QUEUE_START": start, "COMPUTE_START": compute}
    stamps |= {"COMPUTE_END": compute and end, "REQUEST_END": end}
    records = [
        {"id": key, "model_name": model, "model_version": 1} | ({"parent_id": parent} if parent else {})
    ]
    for name, ms in stamps.items():
        if ms is not None:
            records.append({"id": key, "timestamps": [{"name": name, "ns": 10**15 + ms * 10**6}]})
    return records


def ranker(key=1, sales=30, end=50):
    """As in Triton's own files, the steps come before their ensemble."""
    blend = span(key + 4, "blend", max(sales, 20), end, key, compute=max(sales, 20) + 1)
    branches = span(key + 3, "sales", 10, sales, key, 12) + span(key + 2, "clicks", 10, 20, key, 11)
    return blend + branches + span(key + 1, "normalise", 0, 10, key, 1) + span(key, "ranker", 0, end)


def write(path, records):
    path.write_text(json.dumps(records, separators=(",", ":")))
    return path


@pytest.mark.parametrize("repo", [None, RANKER])
@pytest.mark.parametrize(("sales", "branch"), [(30, "sales"), (15, "clicks")])
def test_the_slowest_path_takes_the_branch_that_the_join_waited_for(tmp_path, repo, sales, branch):
    result = analyse_trace(write(tmp_path / "trace.json", ranker(sales=sales)), repo=repo)
    assert result.slowest_path() == ["normalise", branch, "blend"]
    assert result.models["sales"]["queue_ms"]["max"] == 2
    assert result.models["sales"]["compute_ms"]["max"] == sales - 12
    assert result.conclusion.tone == "plain" and ("inferred" in repr(result)) == (repo is None)


def test_unfinished_requests_come_first_from_rotated_files(tmp_path):
    write(tmp_path / "trace.json.0", ranker(1, end=50))
    write(tmp_path / "trace.json.2", ranker(6, end=90))
    stuck = span(12, "normalise", 0, None, 11) + span(11, "ranker", 0, None)
    (tmp_path / "trace.json.10.gz").write_bytes(gzip.compress(json.dumps(stuck).encode()))
    for path in (tmp_path / "trace.json", tmp_path, tmp_path / "trace.*"):
        result = analyse_trace(path, tmp_path / "trace.json.0", repo=RANKER)
        assert [request.root.span.id for request in result.requests] == [11, 6, 1]
    assert result.requests[0].outcome == "normalise has no end after QUEUE_START"
    timeline, (unfinished, slowest) = result.draw_timeline(), result.draw_paths()
    assert timeline.title == "1 of 3 traced requests never finished, in 'normalise'"
    assert "unfinished" in timeline.figure.axes[0].get_title(loc="left")
    assert "At fault: normalise" in unfinished.alt
    assert (
        "sales" in slowest.alt.partition("Slowest path:")[2].partition(".")[0] and "trace 6" in slowest.title
    )

    found = cli_json("trace", tmp_path, "--repo", RANKER, "--html", tmp_path / "trace.html", status=1)
    assert (found["unfinished"], found["ended"], found["requests"][0]["id"]) == (1, 2, 11)
    assert (tmp_path / "trace.html").read_text().count("<img") == 3 and analyse_trace(tmp_path).files == 3


def test_a_file_cut_anywhere_invents_no_unfinished_request(tmp_path):
    first, whole = (
        write(tmp_path / "t.json", records).read_text() for records in (ranker(), ranker() + ranker(6))
    )
    for cut in range(len(first) + 1, len(whole) - 2, 7):
        if not whole[:cut].rstrip(",").endswith(("]}", "1}", "6}")):  # between records nothing shows the cut
            (tmp_path / "t.json").write_text(whole[:cut])
            result = analyse_trace(tmp_path / "t.json")
            assert [len(request.root.steps) for request in result.requests] == [4], whole[:cut][-80:]
            assert result.conclusion.tone == "unsure"


def test_two_servers_with_the_same_ids_are_kept_apart(tmp_path):
    files = [write(tmp_path / f"{start}.json", span(1, "m", start, 9, compute=5)) for start in (1, 2)]
    assert [request.milliseconds for request in analyse_trace(*files).requests] == [8, 7]
    with pytest.raises(CasebookError, match="same ids"):
        read_trace(*files)


def test_a_hole_in_the_ids_and_a_config_that_does_not_match_are_told(tmp_path):
    records = span(1, "m", 0, 9, compute=5) + span(3, "ranker", 0, 9) + span(4, "other", 0, 9, 3, 1)
    result = analyse_trace(write(tmp_path / "t.json", records), repo=RANKER)
    assert result.conclusion.tone == "unsure" and "1 trace id" in repr(result)
    assert not result.ensembles and "no config with the traced steps" in repr(result)


@pytest.mark.parametrize(
    ("text", "words"),
    [("", "no timestamps"), ('{"resourceSpans": []}', "OpenTelemetry"), ("I0101 log", "--trace-config")],
)
def test_what_is_no_trace_gets_the_next_step(tmp_path, text, words):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(CasebookError, match=words):
        analyse_trace(tmp_path / "t.json")


def test_the_size_limit_is_for_all_files_together(tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "MOST_BYTES", len(write(tmp_path / "t.json.0", ranker()).read_text()) + 100)
    write(tmp_path / "t.json.1", ranker(6))
    with pytest.raises(CasebookError, match="Give fewer"):
        analyse_trace(tmp_path / "t.json")
