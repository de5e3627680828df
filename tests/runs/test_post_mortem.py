"""Several runs on one page: its conclusion, its order, and what it sets side by side."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

import triton_casebook as casebook
from support import cli, cli_json
from triton_casebook.bundled import EXAMPLE_REPOSITORY
from triton_casebook.ensembles import check, fix
from triton_casebook.explain import explain
from triton_casebook.ordering import analyse_order
from triton_casebook.runs import Run, Trial
from triton_casebook.runs.examination import Examination
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter
from triton_casebook.stacks.result import Instance, Stacks

MADE = provenance() | {"server": {"name": "triton", "version": "2.51.0"}}
STAMPS = ("REQUEST_START", "QUEUE_START", "COMPUTE_START", "COMPUTE_END", "REQUEST_END")


def probed(faults=0, total=100, trial="order", model="chat", count=3, **more):
    history = pd.DataFrame({"outcome": ["fault"] * faults + ["ok"] * (total - faults), "detail": "late"})
    trials = [Trial(trial, "fault", history, server=MADE["server"], **more)]
    files = {f"configs/{model}.pbtxt": f'name: "{model}"\ninstance_group {{ count: {count} }}\n'}
    return Examination("probe", MADE, trials, files, subject=model)


def page_of(tmp_path, *results):
    path = casebook.post_mortem(*results).write_page(tmp_path / "page.html")
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


REHEARSED = Run("rehearsal", MADE, probed().trials, subject="chat")


@pytest.mark.parametrize(
    ("runs", "tone", "start"),
    [
        ([probed(30), probed()], "fault", "A fault in run 1, and none when run 2 tried again: chat on"),
        ([probed(30), probed(5), probed()], "fault", "Faults in runs 1 and 2, and none when run 3 tried"),
        ([probed(30), probed(), probed(5)], "fault", "Faults in runs 1 and 3, the last"),
        ([probed(30), probed(), REHEARSED], "fault", "A fault in run 1, and none when run 2 tried again"),
        ([probed(), probed(30)], "fault", "A fault in run 2, the last"),
        ([probed(1), probed(total=20)], "fault", "A fault in run 1; run 2 saw none, but that"),
        ([probed(30), probed(doubt="one core")], "fault", "A fault in run 1; run 2 saw none, but that"),
        ([probed(30), probed(trial="size")], "fault", "A fault in run 1; run 2 saw none, but that"),
        ([probed(30), probed(model="other")], "fault", "A fault in run 1, and no later run tried"),
        ([probed(30), probed(not_run="no load")], "fault", "A fault in run 1; run 2 saw none, but that"),
        ([probed(30), REHEARSED], "fault", "A fault in run 1, and no later run tried"),
        (
            [probed(), probed(failure="it died")],
            "unsure",
            "Run 2, probe of chat: chat on Triton 2.51.0: order",
        ),
        ([probed(), None], "unsure", "Step 2, a step that failed: This step failed"),
        ([probed(), explain("all is well")], "unsure", "Step 2, the error: "),
        ([probed(), REHEARSED], "good", "No fault in any of 2 runs"),
    ],
)
def test_the_headline_says_where_the_fault_was_and_whether_it_was_tried_again(runs, tone, start):
    conclusion = casebook.post_mortem(*runs).conclusion
    assert conclusion.tone == tone and conclusion.headline.startswith(start), conclusion.headline


@given(
    st.lists(st.sampled_from(["clean", "fault", "died", "doubt", "none", "error"]), min_size=1, max_size=5)
)
def test_a_tick_needs_one_from_every_result(kinds):
    made = {
        "clean": probed(),
        "fault": probed(1),
        "died": probed(failure="it died"),
        "doubt": probed(doubt="too few"),
        "none": None,
        "error": casebook.CasebookError("No server answers."),
    }
    tone = casebook.post_mortem(*(made[kind] for kind in kinds)).conclusion.tone
    assert (tone == "good") == (set(kinds) == {"clean"}) and (tone == "fault") == ("fault" in kinds)


def test_show_sets_before_beside_after(tmp_path):
    before, after = RunWriter(probed(30)).save(), RunWriter(probed(count=1)).save()
    found = cli_json("show", before, after, "--html", tmp_path / "page.html")
    assert [run["run_dir"] for run in found["runs"]] == [str(before), str(after)]
    assert found["runs"][0] == {"title": "probe of chat", **cli_json("show", before)}
    page = BeautifulSoup((tmp_path / "page.html").read_text("utf-8"), "html.parser")
    assert page.select_one(".casebook-card b").text == f"✗ {found['conclusion']['headline']}"
    assert [each.text[:17] for each in page.select("h2")] == [
        *("Symptom", "Before and after", "Evidence of run 1", "Evidence of run 2")
    ]
    assert "✗ 30 of 100 requests, in run 1✓ 0 of 100 requests, in run 2" in page.text
    assert page.select(".added")[0].text == "+instance_group { count: 1 }"
    assert "Run 1: order: ✗ 30 of 100; Run 2: order: ✓ 0 of 100" in page.img["alt"]


def test_a_run_that_was_cut_short_is_named_also_beside_a_fault():
    clean, cut = RunWriter(probed()).save(), RunWriter(probed()).save(is_whole=False)
    assert cli("show", clean, cut).stdout.startswith("? Run 2, probe of chat: ")
    text = cli("show", RunWriter(probed(5)).save(is_whole=False), cut).stdout
    assert "that is no proof" in text and "Not done in run 1: the run was cut short" in text


def test_a_folder_that_is_no_run_leaves_no_page(tmp_path):
    done = cli("show", "reordering", tmp_path, "--html", tmp_path / "page.html")
    assert done.returncode == 2 and "not a stored run" in done.stderr and not list(tmp_path.iterdir())


def test_a_cases_run_has_its_symptom_cause_and_fix(tmp_path):
    page = page_of(tmp_path, "output-subset")
    assert [each.text for each in page.select("h2")][:3] == ["Symptom", "Cause", "Before and after"]
    alts = [image["alt"] for image in page.select("img")]
    assert "unexpected deadlock" in page.text and len(alts) == len(set(alts)) > 1


def test_it_takes_every_kind_of_result(tmp_path):
    stuck = Instance("m", "m_0", "stuck", "it waits", 2, 1, "m/1/model.py", 9, "lock(PRIVATE)", ("PRIVATE",))
    results = {
        "Said": explain("Received message larger than max (5649472 vs. 4194304)"),
        "Checked": check(EXAMPLE_REPOSITORY),
        "Copied": fix(EXAMPLE_REPOSITORY, tmp_path / "copy"),
        "Ordered": analyse_order([1, 3, 2]),
        "Stacks": Stacks([1], [stuck], [], [], 3),
        "Probed": casebook.CasebookError("No answer from https://gateway/v2?api_key=PRIVATE"),
    }
    page = page_of(tmp_path, results)
    headings = [each.text.partition(": ")[2] for each in page.select("h2") if "Evidence" in each.text]
    assert headings == list(results) and page.select(".diff .added") and "No answer from" in page.text
    assert "PRIVATE" not in str(page) and not page.select("a[href$='.ipynb']")
    assert len(json.loads(json.dumps(casebook.post_mortem(results).to_json()))["runs"]) == len(results)


@pytest.mark.parametrize("results", [[], [{}], [3]])
def test_what_is_no_result_is_refused(results):
    with pytest.raises(casebook.CasebookError, match="no result"):
        casebook.post_mortem(*results)


@pytest.mark.parametrize("command", ["show", "trace"])
def test_text_needs_no_heavy_library(tmp_path, command):
    stamps = [{"name": name, "ns": ns} for ns, name in enumerate(STAMPS, 1)]
    (tmp_path / "trace").write_text(json.dumps([{"id": 1, "model_name": "m", "timestamps": stamps}]))
    given = [tmp_path / "trace"] if command == "trace" else ["reordering", RunWriter(probed(1)).save()]
    line = [sys.executable, "-X", "importtime", "-m", "triton_casebook", command, *given]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"pandas", "numpy", "matplotlib", "grpc"}
