"""JupyterLab, started by our command, runs a case and redraws when a control moves."""

import json
import re
import shutil

import psutil
import pytest
from playwright.sync_api import expect

from lab_support import running_lab
from support import COMMAND
from triton_casebook import bundled

pytestmark = [pytest.mark.browser, pytest.mark.live]
NOTEBOOK = "05_output_subset_deadlock.ipynb"


def test_run_all_then_a_control_changes_the_figure(browser, tmp_path):
    work, home = tmp_path / "work", tmp_path / "jupyter"
    shutil.copytree(bundled.NOTEBOOKS, work / "notebooks")  # JupyterLab saves by itself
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
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"} and lab[
            "token"
        ]
        page = context.new_page()
        page.goto(f"{lab['url']}lab/tree/notebooks/{NOTEBOOK}?token={lab['token']}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle", timeout=60_000)
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()

        running = page.locator(".jp-InputPrompt", has_text="*")
        expect(running.first).to_be_attached(timeout=30_000)
        expect(running).to_have_count(0, timeout=300_000)
        assert not page.locator(
            "[data-mime-type='application/vnd.jupyter.stderr']", has_text="Traceback"
        ).all_inner_texts()
        controls = page.locator(".jp-OutputArea-output", has=page.locator(".widget-dropdown")).first
        expect(controls).to_be_visible(timeout=30_000)
        expect(page.locator(".casebook-card", has_text="Cleaned up")).to_be_visible()

        figure = controls.locator("img").first
        controls.get_by_role("button", name="Run").click()
        expect(figure).to_have_attribute("alt", re.compile(r"\w"), timeout=60_000)
        before = figure.get_attribute("alt"), figure.get_attribute("src")
        controls.locator("select").first.select_option(index=1)
        expect(figure).not_to_have_attribute("alt", before[0], timeout=60_000)
        assert figure.get_attribute("src") != before[1]
        started = psutil.Process(lab["pid"]).children(recursive=True)

    assert len(started) > 1  # the kernel, and the server that the control started
    _, alive = psutil.wait_procs(started, timeout=20)
    assert not [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
