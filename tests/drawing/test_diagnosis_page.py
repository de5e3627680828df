"""Findings on graphs, and the page to share."""

from dataclasses import replace

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from triton_casebook import bundled, privacy
from triton_casebook.ensembles import check, draw_findings, save_graph, write_diagnosis
from triton_casebook.errors import CasebookError
from triton_casebook.runs import Run, Trial
from triton_casebook.view.cards import Card
from triton_casebook.view.page import Diff, Heading, write_page

CORPUS = bundled.ROOT.parent / "shared" / "corpus"
HOSTILE = "<img src=x>$a$"
CONFIG = """platform: "ensemble"
input { name: "IN" data_type: TYPE_FP32 dims: 1 }
output { name: "OUT" data_type: TYPE_FP32 dims: 1 }
ensemble_scheduling {
  step { model_name: "a" model_version: -1
    input_map { key: "x" value: "IN" } output_map { key: "y" value: "washed" } }
  step { model_name: "b" model_version: -1
    input_map { key: "x" value: "READ" } output_map { key: "y" value: "OUT" } }
}"""


def checked(root, **reads):
    for name, tensor in reads.items():
        (root / "models" / name / "1").mkdir(parents=True)
        (root / "models" / name / "config.pbtxt").write_text(CONFIG.replace("READ", tensor))
    for name in "ab":
        (root / "models" / name / "1").mkdir(parents=True)
        (root / "models" / name / "config.pbtxt").write_text('backend: "onnxruntime"')
    return check(root / "models")


def test_the_worst_ensemble_comes_first_with_its_culprit_marked(tmp_path):
    broken, healthy = draw_findings(checked(tmp_path, healthy="washed", misspelt="washd"))
    assert "washd" in broken.alt.partition("At fault:")[2] and broken.title.startswith("misspelt")
    assert "At fault" not in healthy.alt


def test_the_page_holds_graph_findings_diff_and_extras_as_text(tmp_path):
    result = checked(tmp_path, pipe="<img src=x>")
    path = write_diagnosis(
        tmp_path / "page.html", result, diff=f"-{HOSTILE}\n+b", extras=[Card(HOSTILE), HOSTILE]
    )
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    assert [image["src"][:15] for image in page.select("img")] == ["data:image/png;"]
    assert all(finding.message in page.text for finding in result.findings) and result.errors
    assert page.select_one(".removed").text == f"-{HOSTILE}" and page.text.count(HOSTILE) == 3
    assert str(tmp_path) not in str(page)


def test_secrets_are_scrubbed_even_when_escaping_changes_them(tmp_path, monkeypatch):
    secret = "a<b$c&d'e"
    monkeypatch.setattr(privacy.redactor, "_hidden", {secret: "<secret>"})
    path = write_page(tmp_path / "page.html", secret, [secret, Card(secret), Heading(secret), Diff(secret)])
    text = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").text
    assert secret not in text and text.count("<secret>") == 6


@pytest.mark.parametrize("name", ["out.html", "out.png", "out.svg", "out.pdf"])
def test_our_own_file_is_replaced_and_no_other(tmp_path, name):
    result, path = checked(tmp_path, pipe="washd"), tmp_path / name

    def save():
        return write_diagnosis(path, result) if path.suffix == ".html" else save_graph(result, path)

    save(), save()
    path.write_text("mine")
    with pytest.raises(CasebookError, match="exists"):
        save()
    assert path.read_text() == "mine"


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of public configs is not beside this checkout")
def test_the_largest_public_ensembles_fit_a_page():
    result = check(CORPUS)
    for size in (lambda model: len(model.flow.steps), lambda model: len(model.entries)):
        largest = max(result.ensembles, key=size)
        (picture,) = draw_findings(type(result)(result.findings_for(largest), [largest]))
        assert picture.figure.get_figwidth() < 14


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.mark.parametrize(
    ("step", "title", "mark"),
    [
        ('backend: "onnxruntime" input {', "syntax-error", "At fault: b."),
        (None, "b", "b"),
        ("${BODY}", "not judged in full", "b: not judged in full"),
    ],
    ids=["syntax error", "absent", "template"],
)
def test_a_title_never_clears_an_ensemble_with_a_step_in_doubt(tmp_path, step, title, mark):
    checked(tmp_path, pipe="washed")
    outer = CONFIG.replace("READ", "washed").replace('"b"', '"pipe"').replace('"x"', '"IN"')
    (tmp_path / "models/outer/1").mkdir(parents=True)
    (tmp_path / "models/outer/config.pbtxt").write_text(outer.replace('key: "y"', 'key: "OUT"'))
    config = tmp_path / "models/b/config.pbtxt"
    config.write_text(step) if step else config.unlink()
    pictures = draw_findings(check(tmp_path / "models"))
    assert len(pictures) == 2 and not any("no error" in picture.title for picture in pictures)
    (inner,) = (picture for picture in pictures if "Step b reads" in picture.alt)
    assert title in inner.title and mark in inner.alt


def test_a_healthy_ensemble_is_cleared():
    result = check(
        bundled.ROOT / "data/example-repository", triton="2.51", outputs=["SCORE", "CLICKS", "SALES"]
    )
    (picture,) = draw_findings(replace(result, findings=[]))
    assert picture.title == "ranker has no error or warning in its configs"


def test_a_long_page_keeps_the_worst_and_has_a_summary_and_contents(tmp_path):
    for name in "abcde":
        (tmp_path / "models" / name / "1").mkdir(parents=True)
        (tmp_path / "models" / name / "config.pbtxt").write_text("input {")
    result = check(tmp_path / "models")
    errors = result.errors
    notes = [replace(errors[0], severity="info", code="template", line=line) for line in range(400)]
    page = read(write_diagnosis(tmp_path / "page.html", replace(result, findings=[*notes, *errors])))
    assert len(errors) == 5 and page.text.count("Error: syntax-error, at") == 5
    assert "leaves out 105 notes" in page.text
    assert "400" in page.select_one("table").text
    assert [page.select_one(link["href"]).text for link in page.select("nav a")] == list("abcde")


def test_after_a_live_load_the_page_says_so_and_leads_with_its_result(tmp_path):
    result = replace(checked(tmp_path), findings=[])
    assert "No model was run" in read(write_diagnosis(tmp_path / "page.html", result)).text
    trial = Trial("load", "fault", pd.DataFrame({"outcome": ["fault"], "detail": ["deadlock"]}))
    for live in (trial, Run("probe", {}, [trial])):
        live.card = lambda: Card("")  # only the opening card is under test
        opening = read(write_diagnosis(tmp_path / "page.html", result, extras=[live])).select_one(
            ".casebook-card"
        )
        assert "No model was run" not in opening.text and "live server" in opening.text
        assert opening.text.startswith("✗ load: fault in 1 of 1")


def test_a_tilde_means_the_home_folder(tmp_path, monkeypatch):
    result = checked(tmp_path, pipe="washd")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    write_diagnosis("~/page.html", result), save_graph(result, "~/graph.svg")
    assert {path.name for path in (tmp_path / "home").iterdir()} >= {"page.html", "graph.svg"}
    assert not (tmp_path / "~").exists()
