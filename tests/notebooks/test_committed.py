"""The notebooks as committed: they read well on a code host, and follow the conventions."""

import re
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest

from triton_casebook import bundled
from triton_casebook.cases import CASE_NAMES, all_cases, get_case
from triton_casebook.engine.case import FAMILIES
from triton_casebook.report.contents import case_index
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.report.results import case_of
from triton_casebook.report.tidy import CONTROLS_NOTE


@pytest.fixture(scope="module", params=bundled_notebooks(), ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture(scope="module")
def notebook(path):
    return nbformat.read(path, 4)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def tags(cell):
    return set(cell.metadata.get("tags", []))


def test_every_case_has_its_notebook():
    cases = [case.name for case in map(case_of, bundled_notebooks()) if case]
    assert sorted(cases) == sorted(get_case(name).name for name in CASE_NAMES)


def test_it_carries_the_outputs_of_one_whole_run(notebook):
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1)), "run: make refresh"
    assert outputs(notebook) and not [output for output in outputs(notebook) if output.output_type == "error"]


def test_every_figure_has_alt_text_and_is_stored_once(notebook):
    figures = [output for output in outputs(notebook) if "image/png" in output.get("data", {})]
    assert figures
    for output in figures:
        assert len(output.metadata["image/png"]["alt"]) > 40
        assert "text/html" not in output.data


def test_it_holds_no_local_path_and_no_widget_state(path):
    text = re.sub(r'"image/png": "[^"]+"', "", path.read_text(encoding="utf-8"))
    assert not re.findall(r"(?<![\w.>~])/(?:home|root|Users|work|tmp)/(?!\.\.\./)\S+", text)
    assert "vnd.jupyter.widget" not in text


def test_it_teaches(notebook):
    assert notebook.cells[0].source.startswith("# ") and "**Learning goals" in notebook.cells[0].source
    predictions = [cell.source for cell in notebook.cells if "**Predict" in cell.source]
    assert predictions and all("<details>" in source for source in predictions)
    roles = [tag for cell in notebook.cells for tag in tags(cell) & {"exercise", "self-check", "solution"}]
    assert roles == ["exercise", "self-check", "solution"] * 2
    assert all("<details>" in cell.source for cell in notebook.cells if "solution" in tags(cell))


def test_each_exercise_has_several_wrong_answers(notebook):
    for cell in notebook.cells:
        if "exercise" in tags(cell):
            assert len(set(cell.metadata.get("wrong_answers", ()))) >= 3, cell.source


def test_a_case_has_controls_and_they_are_tagged(path, notebook):
    controls = [cell for cell in notebook.cells if CONTROLS_NOTE in str(cell.get("outputs"))]
    assert all("widget" in tags(cell) for cell in controls)
    assert controls or not case_of(path)


def test_its_links_lead_somewhere(notebook):
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose(notebook)):
        assert (bundled.NOTEBOOKS / unquote(target)).exists(), target


def test_its_cells_are_short(notebook):
    code = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    assert not [source for source in code if len(source.splitlines()) > 25]


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_a_case_builds_a_plain_client_in_view(case):
    cells = nbformat.read(bundled.NOTEBOOKS / f"{Path(case.notebook).stem}.ipynb", 4).cells
    plain = "grpcclient.InferenceServerClient(" if case.is_triton else "grpc.insecure_channel("
    assert any(plain in cell.source for cell in cells if "plain-client" in tags(cell))


def test_the_first_notebook_offers_explain_first_and_leads_to_every_other():
    first, *others = bundled_notebooks()
    notebook = nbformat.read(first, 4)
    assert "explain(ERROR)" in notebook.cells[1].source
    index = case_index().text
    assert all(f"**{FAMILIES[case.family]}**" in index and case.symptom in index for case in all_cases())
    assert [path.name for path in others if f"]({path.name})" not in index + prose(notebook)] == []
    shown = [output.get("data", {}).get("text/markdown") for output in outputs(notebook)]
    assert index in shown, "its list of cases is out of date. Run: make refresh NOTEBOOKS=00"
