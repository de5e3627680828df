"""Each notebook runs alone, reaches its verdict, and its self-checks tell right from wrong."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from triton_casebook.report.execute import execute
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.report.results import Outcome
from triton_casebook.servers.host import usable_cores

pytestmark = [pytest.mark.live, pytest.mark.notebook]


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def with_answers(notebook):
    """After each self-check come a wrong answer and the solution, each with the self-check again."""
    parts = (tagged(notebook, tag) for tag in ("exercise", "self-check", "solution"))
    for exercise, check, solution in zip(*parts, strict=True):
        (right,) = re.findall(r"```python\n(.*?)```", solution.source, re.DOTALL)
        check.metadata["expected"] = "Not attempted"
        added = []
        for answer, expected in ((exercise.metadata["wrong_answer"], "Not yet"), (right, "Correct")):
            added += [new_code_cell(answer), new_code_cell(check.source, metadata={"expected": expected})]
        place = notebook.cells.index(check) + 1
        notebook.cells[place:place] = added
    return notebook


def with_controls_run(notebook):
    """After each set of controls, its experiment runs once with the first choices, as the button would."""
    for cell in tagged(notebook, "widget"):
        _, found, choices = cell.source.partition("casebook.controls(")
        if found:
            source = "def once(run, **choices):\n    return run(**{k: v[0] for k, v in choices.items()})\n"
            source += f"shown = once({choices}\ndisplay(*(shown if isinstance(shown, tuple) else [shown]))"
            notebook.cells.insert(
                notebook.cells.index(cell) + 1, new_code_cell(source, metadata={"run": True})
            )
    return notebook


@pytest.fixture(scope="module", params=bundled_notebooks(), ids=lambda path: path.stem)
def outcome(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a notebook")
    nbformat.write(
        with_controls_run(with_answers(nbformat.read(request.param, 4))), folder / request.param.name
    )
    execution = execute(folder / request.param.name, folder, cell_seconds=550)
    cell = execution.notebook.cells[execution.failed_cell or 0]
    assert not execution.failure, f"{execution.failure}\nin the cell:\n{cell.source}"
    return Outcome.of(execution)


def test_the_stored_run_shows_the_fault_and_clean_fixes(outcome):
    for run in outcome.runs:
        for trial in run.trials:
            assert not trial.problem, f"{trial.name}: {trial.problem}"
            assert trial.role != "fix" or trial.faults == 0, f"{trial.name}: {trial.finding}"
    if not outcome.case:
        return
    assert outcome.run, "the notebook stored no run of its case"
    if usable_cores() < 2 and outcome.status == "inconclusive":
        pytest.skip("a race needs two cores")
    assert outcome.status == "reproduced", outcome.run.reason
    assert any(trial.role == "fix" and trial.status == "no fault seen" for trial in outcome.run.trials)


def test_self_checks_accept_the_solution_and_refuse_a_wrong_answer(outcome):
    checks = [cell for cell in outcome.execution.notebook.cells if "expected" in cell.metadata]
    assert len(checks) >= 6
    for cell in checks:
        verdict = cell.outputs[-1].data["text/plain"]
        assert verdict.splitlines()[0].endswith(cell.metadata["expected"]), f"{cell.source}\n{verdict}"


def test_the_controls_draw_a_figure(outcome):
    cells = outcome.execution.notebook.cells
    ran = [cell for cell in cells if "run" in cell.metadata]
    assert len(ran) == sum("casebook.controls(" in cell.source for cell in cells)
    for cell in ran:
        assert re.search(r"image/(png|svg)|<svg", str(cell.outputs)), cell.source


def test_it_cleans_up_and_warns_of_nothing(outcome):
    outputs = [output for cell in outcome.execution.notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning:" in output.get("text", "")]
    assert not [output for output in outputs if "Not clean" in output.get("data", {}).get("text/plain", "")]
