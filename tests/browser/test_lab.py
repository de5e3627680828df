"""JupyterLab, started by our command, as a reader uses it: Run All, then exercises and controls.

EVERY_NOTEBOOK=1 does the exercises and controls of all notebooks, where otherwise one stands for the rest.
"""

import contextlib
import json
import os
import re
import shutil

import nbformat
import psutil
import pytest
from playwright.sync_api import expect

from lab_support import running_lab
from support import COMMAND
from triton_casebook import bundled
from triton_casebook.report.notebooks import bundled_notebooks, find_notebooks

pytestmark = [pytest.mark.browser, pytest.mark.live]
SOLVED = bundled_notebooks() if os.environ.get("EVERY_NOTEBOOK") else find_notebooks(["00"])


@contextlib.contextmanager
def running_all(browser, tmp_path, path):
    """Yields the page of a notebook in which Run All has just been chosen, and JupyterLab's process."""
    work, home = tmp_path / "work", tmp_path / "jupyter"
    shutil.copytree(bundled.NOTEBOOKS, work / "notebooks")  # JupyterLab saves by itself
    shutil.copy(path, work / "notebooks")
    settings = {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false"},
    }
    for name, values in settings.items():
        file = home / f"CONFIG/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    impostor = home / "DATA/kernels/python3/kernel.json"
    impostor.parent.mkdir(parents=True)
    impostor.write_text(json.dumps({"argv": ["false"], "display_name": "Impostor", "language": "python"}))
    options = [f"--ServerApp.root_dir={work}", f"--FileContentsManager.preferred_dir={work / 'notebooks'}"]

    with (
        running_lab(COMMAND, home, *options, env={"JUPYTER_PATH": str(home / "DATA")}) as lab,
        browser.new_context(viewport={"width": 1300, "height": 900}) as context,
    ):
        sockets = psutil.Process(lab["pid"]).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        assert lab["token"]
        page = context.new_page()
        page.goto(f"{lab['url']}lab/tree/notebooks/{path.name}?token={lab['token']}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        yield page, psutil.Process(lab["pid"])


@contextlib.contextmanager
def after_run_all(browser, tmp_path, path):
    with running_all(browser, tmp_path, path) as (page, lab):
        running = page.locator(".jp-InputPrompt", has_text="*")
        expect(running.first).to_be_attached()
        expect(running).to_have_count(0, timeout=300_000)
        assert not page.locator(".jp-InputPrompt", has_text="[ ]").count(), "Run All stopped early"
        errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']", has_text="Traceback")
        assert not errors.all_inner_texts()
        yield page, lab


def solve_exercises(page, path):
    """Paste each printed solution over its exercise, and run it and the self-check."""
    cells = nbformat.read(path, 4).cells
    exercises, checks, solutions = (
        [place for place, cell in enumerate(cells) if tag in cell.metadata.get("tags", [])]
        for tag in ("exercise", "self-check", "solution")
    )
    assert len(exercises) == 2
    shown = page.locator(".jp-Notebook .jp-Cell")
    for exercise, check, solution in zip(exercises, checks, solutions, strict=True):
        verdict = shown.nth(check).locator(".casebook-card").last
        expect(verdict).to_contain_text("Not attempted")
        shown.nth(exercise).locator(".cm-content").click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(re.findall(r"```python\n(.*?)```", cells[solution].source, re.DOTALL)[0])
        page.keyboard.press("Control+Enter")
        shown.nth(check).locator(".cm-content").click()
        page.keyboard.press("Control+Enter")
        expect(verdict).to_contain_text("✓ Correct", timeout=120_000)


def run_controls(page):
    """Press Run on each set of controls, and wait for its figure."""
    for button in page.locator(".jp-OutputArea-output").get_by_role("button", name="Run").all():
        controls = button.locator("xpath=ancestor::*[contains(@class, 'jp-OutputArea-output')]").first
        button.click()
        expect(controls).to_contain_text("Result for", timeout=120_000)
        expect(controls.locator("img, svg").first).to_be_visible()


@pytest.mark.parametrize("path", SOLVED, ids=lambda path: path.stem)
def test_run_all_then_solve_the_exercises(browser, tmp_path, path):
    with after_run_all(browser, tmp_path, path) as (page, _):
        solve_exercises(page, path)
        run_controls(page)


def test_run_all_goes_on_after_a_wrong_setting(browser, tmp_path):
    (path,) = find_notebooks(["07"])
    notebook = nbformat.read(path, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = []
        if "settings" in cell.metadata.get("tags", ()):
            cell.source += '\nERROR, TRITON = "Exceeds maximum queue size", "soon"'
    nbformat.write(notebook, tmp_path / path.name)
    with running_all(browser, tmp_path, tmp_path / path.name) as (page, _):
        expect(page.locator(".casebook-card", has_text="Not attempted")).to_have_count(2, timeout=120_000)
        expect(page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_contain_text("soon")
        expect(page.locator(".jp-OutputArea-output a", has_text="diagnosis.html")).to_be_attached()


def test_run_all_then_a_control_changes_the_figure(browser, tmp_path):
    with after_run_all(browser, tmp_path, *find_notebooks(["05"])) as (page, lab):
        controls = page.locator(".jp-OutputArea-output", has=page.locator(".widget-dropdown")).first
        expect(controls).to_be_visible()
        expect(page.locator(".casebook-card", has_text="Cleaned up")).to_be_visible()

        figure = controls.locator("img").first
        controls.get_by_role("button", name="Run").click()
        expect(figure).to_have_attribute("alt", re.compile(r"\w"))
        before = figure.get_attribute("alt"), figure.get_attribute("src")
        controls.locator("select").nth(0).select_option(index=1)
        controls.locator("select").nth(1).select_option(index=1)  # at once, as an impatient reader does
        settled = "Result for ensemble = chain, request = first output, version = under test"
        expect(controls).to_contain_text(settled)
        expect(figure).to_have_attribute("alt", re.compile("^A request for WASHED"))
        assert figure.get_attribute("alt") != before[0] and figure.get_attribute("src") != before[1]
        expect(controls.locator("img")).to_have_count(1)
        expect(controls.locator("progress")).to_have_count(0)
        started = lab.children(recursive=True)

    assert len(started) > 1  # the kernel, and the server that the control started
    _, alive = psutil.wait_procs(started, timeout=20)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
