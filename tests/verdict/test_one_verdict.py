"""Every kind of result, through every way of showing it: text, card, page, figure, JSON and exit status."""

import json
import re
import sys

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import probe_models
import triton_casebook as casebook
from triton_casebook import cli, ensembles, ordering
from triton_casebook.bundled import EXAMPLE_REPOSITORY
from triton_casebook.engine.bisection import Bisection
from triton_casebook.explain import explain
from triton_casebook.probe import probe
from triton_casebook.rehearse import reduce, rehearse
from triton_casebook.report import Report
from triton_casebook.report.gpu_check import GpuCheck, Step
from triton_casebook.runs import Run, Trial
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter
from triton_casebook.view.cards import MARKS
from triton_casebook.view.page import write_page

ALL_CLEAR = re.compile(r"(?i)✓|\bno error or warning|did not appear|\bin order\b|none late")
SERVER = {"name": "triton", "version": "2.51.0"}


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command in this process, which is quicker. Gives its exit status and its output."""
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["triton-casebook", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, capsys.readouterr().out

    return run


def plain(text):
    return " ".join(text.replace("`", "").split())


def opening(html):
    return plain(BeautifulSoup(html, "html.parser").select_one(".casebook-card b").text)


def assert_says(text, conclusion):
    assert plain(conclusion.headline) in plain(text)
    assert conclusion.tone == "good" or not text.startswith(MARKS["good"])


def assert_one_verdict(result, tone, *, page=None, figure=None):
    conclusion = result.conclusion
    assert conclusion.tone == tone, conclusion
    stated = plain(f"{MARKS[tone]} {conclusion.headline}")
    assert_says(repr(result), conclusion)
    assert opening(result._repr_html_()) == stated
    assert result.to_json()["conclusion"] == conclusion.to_json()
    if page:
        assert opening(page.read_text("utf-8")) == stated
    if figure and tone != "good":
        assert not ALL_CLEAR.search(figure.title), figure.title


def assert_command_agrees(command, words, conclusion, status):
    text_status, text = command(*words)
    json_status, data = command(*words, "--json")
    assert text_status == json_status == conclusion.exit_status == status
    assert json.loads(data)["conclusion"] == conclusion.to_json()
    assert_says(text, conclusion)


def assert_reopens_alike(command, run, tone, page):
    assert command("show", run.folder, "--html", page)[0] == 0
    stored = casebook.open_run(run.folder)
    assert stored.conclusion == run.conclusion
    assert_one_verdict(stored, tone, page=page)


def trial(role="fault", outcomes=("ok",), **more):
    return Trial(role, role, pd.DataFrame({"outcome": list(outcomes), "detail": "x"}), server=SERVER, **more)


@pytest.mark.parametrize(
    ("made", "tone"),
    [
        ({"outcomes": ["ok", "fault"]}, "fault"),
        ({}, "good"),
        ({"outcomes": ["fault", "error"]}, "fault"),
        ({"outcomes": ["ok", "unfinished"]}, "unsure"),
        ({"outcomes": []}, "unsure"),
        ({"doubt": "too few"}, "unsure"),
        ({"failure": "the server died"}, "unsure"),
    ],
)
def test_a_trial_and_its_run(command, tmp_path, made, tone):
    run = Run("made-up", provenance(), [trial("control"), trial(**made)])
    RunWriter(run).save()
    assert_one_verdict(run["fault"], tone)
    assert_one_verdict(run, tone, figure=casebook.before_after(run))
    assert_reopens_alike(command, run, tone, tmp_path / "page.html")


@pytest.mark.parametrize(
    ("edit", "release", "tone", "status"),
    [
        (None, "2.33", "unsure", 0),
        ("max_batchsize: 8", "2.51", "fault", 1),
        ("input [ {", "2.51", "fault", 1),
    ],
)
def test_check_and_fix(command, tmp_path, edit, release, tone, status):
    casebook.Models.read(EXAMPLE_REPOSITORY).write(tmp_path / "in")
    with (tmp_path / "in/clicks/config.pbtxt").open("a") as step:
        step.write(edit or "")
    result = ensembles.check(tmp_path / "in", triton=release)
    words = ["check", tmp_path / "in", "--triton", release, "--html", tmp_path / "page.html"]
    assert_command_agrees(command, words, result.conclusion, status)
    assert_one_verdict(result, tone, page=tmp_path / "page.html", figure=ensembles.draw_findings(result)[0])
    fixed = ensembles.fix(tmp_path / "in", tmp_path / "out", triton=release)
    assert_one_verdict(fixed, "fault" if edit else "good")
    assert command("fix", tmp_path / "in", "--out", tmp_path / "again", "--triton", release)[0] == status


@pytest.mark.parametrize(("config", "tone"), [("", "good"), ("max_batch_size: ${size}", "unsure")])
def test_check_gives_a_tick_only_to_what_it_judged(command, tmp_path, config, tone):
    models = casebook.Models.bundled("start").only("double")
    models = models.edited("double", "[ -1 ]", "[ 4 ]")
    models.edited("double", "max_batch_size: 8", config or "max_batch_size: 8").write(tmp_path / "in")
    result = ensembles.check(tmp_path / "in")
    words = ["check", tmp_path / "in", "--html", tmp_path / "page.html"]
    assert_command_agrees(command, words, result.conclusion, 0)
    assert_one_verdict(result, tone, page=tmp_path / "page.html")


@pytest.mark.parametrize(
    ("text", "tone", "status"),
    [
        ("Received message larger than max (4817136 vs. 4194304)", "unsure", 0),
        ("ModuleNotFoundError: No module named 'torch'", "fault", 0),
        ("error: who knows", "unsure", 1),
    ],
)
def test_explain(command, tmp_path, text, tone, status):
    result = explain(text)
    assert_one_verdict(result, tone, page=write_page(tmp_path / "page.html", "An error", [result]))
    assert_command_agrees(command, ["explain", text], result.conclusion, status)


@pytest.mark.parametrize(
    ("numbers", "tone", "status"), [("1 2 3 5 4", "fault", 1), ("1 2 3", "good", 0), ("1 2 4", "unsure", 0)]
)
def test_order(command, tmp_path, numbers, tone, status):
    file, page = tmp_path / "numbers.txt", tmp_path / "page.html"
    file.write_text(numbers.replace(" ", "\n"))
    result = ordering.analyse_order(file)
    assert_command_agrees(command, ["order", file, "--html", page], result.conclusion, status)
    assert_one_verdict(result, tone, page=page, figure=ordering.draw_crossings(file))


@pytest.mark.parametrize(
    ("last", "tone", "status"), [("REQUEST_END", "plain", 0), ("COMPUTE_END", "fault", 1)]
)
def test_trace(command, tmp_path, last, tone, status):
    names = dict.fromkeys(["REQUEST_START", "QUEUE_START", "COMPUTE_START", "COMPUTE_END", last])
    stamps = [{"name": name, "ns": 10**6 * (1 + index)} for index, name in enumerate(names)]
    file, page = tmp_path / "trace.json", tmp_path / "page.html"
    file.write_text(json.dumps([{"id": 1, "model_name": "m"}, {"id": 1, "timestamps": stamps}]))
    result = ordering.analyse_trace(file)
    assert_command_agrees(command, ["trace", file, "--html", page], result.conclusion, status)
    assert_one_verdict(result, tone, page=page, figure=result.draw_timeline())


@pytest.mark.parametrize(
    ("verdict", "tone"), [("reproduced", "fault"), ("not-reproduced", "good"), ("inconclusive", "unsure")]
)
def test_bisect(verdict, tone):
    assert_one_verdict(Bisection("c", "t", [{"version": "2.51.0", "verdict": verdict, "finding": ""}]), tone)


@pytest.mark.parametrize(("failed", "tone"), [(True, "fault"), (False, "good")])
def test_the_site_and_the_gpu_check(tmp_path, failed, tone):
    notebook = {"name": "00", "status": "failed" if failed else "ran", "seconds": 1}
    assert_one_verdict(Report(tmp_path / "index.html", [notebook], {}), tone)
    assert_one_verdict(GpuCheck("a GPU", [Step("a", "failed" if failed else "passed", "")], True), tone)


@pytest.fixture(scope="module")
def server():
    with probe_models.serve(probe_models.MODELS.only("echo", "picky")) as started:
        yield started


@pytest.mark.live
@pytest.mark.parametrize(
    ("model", "load", "tone", "status"),
    [("echo", False, "unsure", 0), ("echo", True, "good", 0), ("picky", True, "unsure", 2)],
)
def test_probe(command, server, tmp_path, model, load, tone, status):
    result = probe(server.url, model, load=load, **({"requests": 40} if load else {}))
    assert_one_verdict(result, tone, page=result.write_page(tmp_path / "page.html"))
    assert_reopens_alike(command, result.run, tone, tmp_path / "stored.html")
    sending = ["--load", "--requests", 40] if load else []
    found_status, data = command("probe", "--url", server.url, "--model", model, *sending, "--json")
    assert (found_status, json.loads(data)["conclusion"]["tone"]) == (status, tone)


@pytest.mark.live
@pytest.mark.parametrize(("model", "tone"), [("chain", "fault"), ("heads", "good")])
def test_rehearse_and_reduce(command, tmp_path, model, tone):
    casebook.Models.bundled("output-subset").only(model).write(tmp_path / "in")
    run = rehearse(tmp_path / "in", model)
    assert_one_verdict(
        run, tone, page=run.write_page(tmp_path / "page.html"), figure=casebook.before_after(run)
    )
    assert_reopens_alike(command, run, tone, tmp_path / "stored.html")
    if tone == "fault":
        assert_one_verdict(reduce(tmp_path / "in", model, out=tmp_path / "report"), tone)
