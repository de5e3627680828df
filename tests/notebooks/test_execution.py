"""Each notebook runs alone and reaches its verdict. After its last cell, exercises, controls and cells work.

Only quick cells run twice, unless RERUN_EVERY_CELL=1; test_reruns.py reads the code of the slow ones.
"""

import os
import re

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
TIME_CELLS = """
import time as _time

_began, _took = {}, {}
get_ipython().events.register("pre_run_cell", lambda info: _began.update(last=_time.monotonic()))
get_ipython().events.register(
    "post_run_cell",
    lambda done: _took.setdefault(done.info.raw_cell, _time.monotonic() - _began.get("last", 0)),
)
"""
# Backwards, so that no cell is helped by an earlier one that has just run again.
RERUN = """
for _source in reversed({sources!r}):
    if _took.get(_source, 0) < {seconds}:
        _done = get_ipython().run_cell(_source)
        assert _done.success, f"{{_done.error_in_exec}}, on running this again:\\n{{_source}}"
"""


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def with_answers(notebook):
    """After the last cell come, for each exercise, a wrong answer and the solution, each with its check."""
    parts = (tagged(notebook, tag) for tag in ("exercise", "self-check", "solution"))
    for exercise, check, solution in zip(*parts, strict=True):
        (right,) = re.findall(r"```python\n(.*?)```", solution.source, re.DOTALL)
        check.metadata["expected"] = "Not attempted"
        for answer, expected in ((exercise.metadata["wrong_answer"], "Not yet"), (right, "Correct")):
            notebook.cells += [
                new_code_cell(answer),
                new_code_cell(check.source, metadata={"expected": expected}),
            ]
    return notebook


def with_controls_run(notebook):
    """Then the experiment of each set of controls runs once with the first choices, as the button would."""
    for cell in tagged(notebook, "widget"):
        _, found, choices = cell.source.partition("casebook.controls(")
        if found:
            source = "def once(run, **choices):\n    return run(**{k: v[0] for k, v in choices.items()})\n"
            source += f"shown = once({choices}\ndisplay(*(shown if isinstance(shown, tuple) else [shown]))"
            notebook.cells.append(new_code_cell(source, metadata={"run": True}))
    return notebook


def as_a_reader_uses_it(notebook):
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    seconds = 3600 if os.environ.get("RERUN_EVERY_CELL") else 0.5
    notebook = with_controls_run(with_answers(notebook))
    rerun = new_code_cell(RERUN.format(sources=sources, seconds=seconds))
    notebook.cells = [new_code_cell(TIME_CELLS), *notebook.cells, rerun, new_code_cell(sources[-1])]
    return notebook


@pytest.fixture(scope="module", params=bundled_notebooks(), ids=lambda path: path.stem)
def outcome(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a notebook")
    nbformat.write(as_a_reader_uses_it(nbformat.read(request.param, 4)), folder / request.param.name)
    execution = execute(folder / request.param.name, folder, cell_seconds=550)
    cell = execution.notebook.cells[execution.failed_cell or 0]
    assert not execution.failure, f"{execution.failure}\nin the cell:\n{cell.source}"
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
    if outcome.status == "inconclusive":
        skip_if_short_of_cores(outcome.run.folder)
    assert outcome.status == "reproduced", outcome.run.reason
    fixes = [trial for trial in outcome.run.trials if trial.role == "fix"]
    if not any(trial.status == "no fault seen" for trial in fixes):
        skip_if_short_of_cores(outcome.run.folder)
        pytest.fail(f"no fix was shown to hold: {[trial.finding for trial in fixes]}")


def test_self_checks_accept_the_solution_and_refuse_a_wrong_answer(outcome):
    checks = [cell for cell in outcome.execution.notebook.cells if "expected" in cell.metadata]
    assert len(checks) >= 6
    for cell in checks:
        verdict = cell.outputs[-1].data["text/plain"]
        assert verdict.splitlines()[0].endswith(cell.metadata["expected"]), f"{cell.source}\n{verdict}"


def test_the_controls_draw_a_figure(outcome):
    cells = outcome.execution.notebook.cells
    ran = [cell for cell in cells if "run" in cell.metadata]
    shown = [cell for cell in cells if "casebook.controls(" in cell.source and "_took" not in cell.source]
    assert len(ran) == len(shown)
    for cell in ran:
        assert re.search(r"image/(png|svg)|<svg", str(cell.outputs)), cell.source


def test_it_cleans_up_and_warns_of_nothing(outcome):
    outputs = [output for cell in outcome.execution.notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning:" in output.get("text", "")]
    assert not [output for output in outputs if "Not clean" in output.get("data", {}).get("text/plain", "")]
