"""Each notebook runs alone and reaches its verdict. After its last cell, exercises, controls and cells work.

EVERY_CONTROL=1 runs every value of every control, and EVERY_CONTROL=all every combination of them.
RERUN_EVERY_CELL=1 runs the slow cells twice too, where otherwise test_reruns.py only reads their code.
With TRITON_CASEBOOK_SERVER set, ON_INSTALLED=1 runs the notebooks on that server.
"""

import os
import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from support import skip_if_short_of_cores
from triton_casebook.report.execute import execute
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.report.results import Outcome
from triton_casebook.servers.host import usable_cores
from triton_casebook.servers.private_shm import why_no_private_shm

pytestmark = [pytest.mark.live, pytest.mark.notebook]
INSTALLED = os.environ["TRITON_CASEBOOK_SERVER"] if os.environ.get("ON_INSTALLED") else None
EVERY_CONTROL = os.environ.get("EVERY_CONTROL")
WATCH = f"import runpy\n_reader = runpy.run_path({str(Path(__file__).with_name('reader.py'))!r})['Reader']()"


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def answering(notebook):
    """For each exercise, its wrong answers and then the solution, each with the self-check."""
    parts = (tagged(notebook, tag) for tag in ("exercise", "self-check", "solution"))
    for exercise, check, solution in zip(*parts, strict=True):
        (right,) = re.findall(r"```python\n(.*?)```", solution.source, re.DOTALL)
        check.metadata["expected"] = "Not attempted"
        wrong = exercise.metadata.get("wrong_answers", [])
        for answer, expected in [*((each, "Not yet") for each in wrong), (right, "Correct")]:
            yield new_code_cell(f"{answer}\n{check.source}", metadata={"expected": expected})


def as_a_reader_uses_it(notebook):
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    answers = list(answering(notebook))
    claims = [cell.metadata.get("claim", "True") for cell in code if "casebook.controls(" in cell.source]
    # These have just run again, or show an error on purpose.
    skipped = {"exercise", "self-check", "raises-exception"}
    sources = [cell.source for cell in code if not skipped & set(cell.metadata.get("tags", []))]
    seconds = 3600 if os.environ.get("RERUN_EVERY_CELL") else 0.5
    notebook.cells = [
        new_code_cell(WATCH),
        *notebook.cells,
        *answers,
        new_code_cell(f"_reader.use_controls({claims!r}, {EVERY_CONTROL!r})"),
        new_code_cell(f"_reader.rerun({sources!r}, {seconds})"),
        new_code_cell(code[-1].source),
    ]
    return notebook


@pytest.fixture(scope="module", params=bundled_notebooks(), ids=lambda path: path.stem)
def outcome(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a notebook")
    nbformat.write(as_a_reader_uses_it(nbformat.read(request.param, 4)), folder / request.param.name)
    with pytest.MonkeyPatch.context() as patch:
        if INSTALLED:
            patch.setenv("TRITON_CASEBOOK_SERVER", INSTALLED)
        execution = execute(folder / request.param.name, folder, cell_seconds=550)
    nbformat.write(execution.notebook, folder / "executed.ipynb")
    cell = execution.notebook.cells[execution.failed_cell or 0]
    if execution.failure:
        pytest.fail(f"{execution.failure}\nin the cell:\n{cell.source[:2000]}\nSee {folder}.", pytrace=False)
    return Outcome.of(execution)


def test_the_stored_run_shows_the_fault_and_clean_fixes(outcome):
    for run in outcome.runs:
        for trial in run.trials:
            assert not trial.problem, f"{trial.name}: {trial.problem}"
            assert trial.role != "fix" or trial.faults == 0 or trial.expected, (
                f"{trial.name}: {trial.finding}"
            )
    if not outcome.case:
        return
    assert outcome.run, "the notebook stored no run of its case"
    if usable_cores() < 2 and outcome.status == "inconclusive":
        pytest.skip("a race needs two cores")
    if any(plan.shm_bytes for plan in outcome.case.plans) and why_no_private_shm():
        pytest.skip("this system allows no private mount")
    if INSTALLED and not any(trial.expected for trial in outcome.run.trials if trial.role == "fault"):
        assert outcome.status == "not-reproduced", outcome.run.reason
        return
    if outcome.status == "inconclusive":
        skip_if_short_of_cores(outcome.run.folder)
    assert outcome.status == "reproduced", outcome.run.reason
    fixes = [trial for trial in outcome.run.trials if trial.role == "fix"]
    if not any(trial.status == "no fault seen" for trial in fixes):
        skip_if_short_of_cores(outcome.run.folder)
        pytest.fail(f"no fix was shown to hold: {[trial.finding for trial in fixes]}")


def test_self_checks_accept_the_solution_and_give_each_wrong_answer_a_hint(outcome):
    checks = [cell for cell in outcome.execution.notebook.cells if "expected" in cell.metadata]
    assert len(checks) >= 6
    for cell in checks:
        headline, *hint = cell.outputs[-1].data["text/plain"].splitlines()
        assert headline.endswith(cell.metadata["expected"]), f"{cell.source}\n{headline}\n{hint}"
        assert cell.metadata["expected"] == "Correct" or "".join(hint).strip(), cell.source


def test_it_cleans_up_and_warns_of_nothing(outcome):
    outputs = [output for cell in outcome.execution.notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning:" in output.get("text", "")]
    assert not [output for output in outputs if "Not clean" in output.get("data", {}).get("text/plain", "")]
