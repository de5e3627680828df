"""Reports of tiny notebooks: failures, privacy, links, and care for the output folder."""

import dataclasses
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from support import COMMAND, cli, eventually
from triton_casebook import bundled
from triton_casebook.cases import all_cases, get_case
from triton_casebook.collection.stored import open_run
from triton_casebook.engine.case import FAMILIES
from triton_casebook.errors import CasebookError
from triton_casebook.privacy import Redactor
from triton_casebook.report import build_report
from triton_casebook.report.execute import Execution, execute
from triton_casebook.report.refresh import refresh_notebook
from triton_casebook.report.site import write_report
from triton_casebook.runs.store import RunWriter
from triton_casebook.view.figures import drawing
from triton_casebook.view.page import write_page

TOKEN = "s3cr<e>t$tok&en"
PROSE = """# Good <one>

## First part

[other](broken.ipynb#Some-Part) [absent](absent.ipynb) [doc](../docs/reports.md) [file](../Makefile)
[here](#First-part) ![remote](https://example.com/a.png) <script>document.title = 1</script>
"""
LEAKS = """
import getpass, os, socket, sys
from triton_casebook.view.cards import Card
print(os.getcwd(), sys.executable, os.path.expanduser("~/x"), "host=" + socket.gethostname())
display(Card(os.environ["TRITON_HEADERS"], lines=[os.environ["TRITON_URL"], "<b>server text</b>"]))
"""
FIGURE = """
from triton_casebook.view.figures import drawing
with drawing("A finding", "It has no bars.", (2, 1)) as picture: pass
picture
"""
WIDGET = "import ipywidgets; ipywidgets.IntSlider()"


def write(path, *cells):
    notebook = new_notebook(cells=[new_code_cell(c) if isinstance(c, str) else c for c in cells])
    notebook.metadata["kernelspec"] = {"name": "somebody-elses", "display_name": "Other"}
    nbformat.write(notebook, path)
    return path


def page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def pretend(folder, name):
    """An execution with no kernel behind it, for the tests that are about what follows."""
    return Execution(folder / name, new_notebook(cells=[new_markdown_cell(f"# {name}")]), folder / "runs")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my notebooks")
    impostor = folder / "jupyter/kernels/python3"
    impostor.mkdir(parents=True)
    (impostor / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "Impostor"}))
    stale = new_code_cell("pass", outputs=[new_output("stream", text="an old result")])
    widget = new_code_cell(WIDGET, metadata={"tags": ["widget"]})
    (folder / "damaged.ipynb").write_text("{")
    paths = [
        write(folder / "broken.ipynb", "import os; raise ValueError(os.environ['TRITON_HEADERS'])", stale),
        write(folder / "dies.ipynb", "import os; os._exit(1)"),
        folder / "damaged.ipynb",
        write(folder / "good.ipynb", new_markdown_cell(PROSE), LEAKS, FIGURE, widget),
    ]
    env = {
        "JUPYTER_PATH": folder / "jupyter",
        "TRITON_HEADERS": f"Authorization: Bearer {TOKEN}",
        "TRITON_URL": "grpcs://gpu7.corp.example:8001",  # printed, never called
    }
    done = cli("report", "--out", folder / "site", "--json", *paths, env=env)
    return folder / "site", done


@pytest.mark.notebook
def test_failures_are_shown_and_the_rest_still_renders(site):
    folder, done = site
    assert done.returncode == 1
    assert [each["status"] for each in json.loads(done.stdout)["notebooks"]] == ["failed"] * 3 + ["ran"]
    assert "3 of 4 notebooks failed" in page(folder / "index.html").text
    for name, cause in (("broken", "ValueError"), ("dies", "kernel died"), ("damaged", "not a valid")):
        assert cause in page(folder / f"{name}.html").select_one(".failure").text
    assert "an old result" not in page(folder / "broken.html").text


@pytest.mark.notebook
def test_a_page_has_contents_foldable_code_a_stamp_and_alt_text(site):
    good = page(site[0] / "good.html")
    assert [link["href"] for link in good.select(".toc a")] == ["#first-part"]
    assert len(good.select("details.code")) == 2 and "IntSlider" not in good.text
    assert all(word in good.select_one("#stamp").text for word in ("UTC", "cores", "tritonclient"))
    assert [image["alt"] for image in good.select("img")] == ["A finding. It has no bars."]
    assert not good.select("script") and "<b>server text</b>" in good.text


@pytest.mark.notebook
def test_links_lead_to_pages_of_the_site_or_become_text(site):
    links = {link.text: link["href"] for link in page(site[0] / "good.html").select(".prose a")}
    assert links == {"other": "broken.html#some-part", "doc": "docs/reports.html", "here": "#first-part"}
    for file in site[0].rglob("*.html"):
        for link in page(file).select("a[href]:not([href^=http])"):
            assert (file.parent / link["href"].partition("#")[0]).exists(), (file, link)


@pytest.mark.notebook
def test_nothing_private_reaches_the_site(site):
    folder, done = site
    texts = [page(file).text for file in folder.glob("*.html")] + [(folder / "report.json").read_text()]
    for text in [*texts, done.stderr]:
        for private in ("s3cr", "corp.example", "my notebooks", sys.prefix, f"{Path.home()}/x"):
            assert private not in text
    assert "<secret>" in page(folder / "good.html").text


def test_a_path_in_prose_is_hidden_and_its_placeholder_shows(tmp_path):
    execution = pretend(tmp_path, "a.ipynb")
    execution.notebook.cells.append(new_markdown_cell(f"See {sys.prefix}/lib."))
    assert (
        "See <python>/lib."
        in page(write_report(tmp_path / "site", [execution]).index.with_name("a.html")).text
    )


def test_user_and_host_names_are_hidden_unless_they_are_ordinary_words(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "rack42.corp.example")
    monkeypatch.setattr(getpass, "getuser", lambda: "jdoe")
    assert Redactor()("jdoe@rack42, rack42.corp.example, rack420") == "<user>@<host>, <host>, rack420"
    monkeypatch.setattr(getpass, "getuser", lambda: "max")
    assert Redactor()("larger than max") == "larger than max"


@pytest.mark.parametrize("verdict", ["reproduced", "inconclusive"])
@pytest.mark.slow
def test_the_front_page_shows_the_run_of_this_execution(tmp_path, monkeypatch, verdict):
    case, run = get_case("ensemble-deadlock"), open_run("ensemble-deadlock")
    if verdict == "inconclusive":
        for trial in run.trials:  # a fault that was seen would outrank the failure
            trial.failure, trial.history["outcome"] = "the server fell over", "ok"
    execution = pretend(tmp_path, f"{Path(case.notebook).stem}.ipynb")
    monkeypatch.setenv("TRITON_CASEBOOK_RUNS", str(execution.runs_folder))
    RunWriter(run).save()
    report = write_report(tmp_path / "site", [execution])
    section = page(report.index).select_one("#ensemble-deadlock")
    assert section.select_one(".badge").text.lower().endswith(verdict) and run.reason in section.text
    assert [term.text for term in section.select("dt")] == ["Symptom", "Cause", "Fix", "Affected"]
    assert run.trials[-1].name in section.img["alt"]
    assert "stored measurement" in page(report.index).select_one("#versions").text


@pytest.mark.slow
def test_a_case_without_a_run_gets_no_figure(tmp_path):
    execution = pretend(tmp_path, f"{Path(get_case('reordering').notebook).stem}.ipynb")
    section = page(write_report(tmp_path / "site", [execution]).index).select_one("#reordering")
    assert "Inconclusive" in section.text and not section.img


def test_a_folder_that_is_not_a_report_is_refused_before_anything_runs(tmp_path):
    notebook = write(tmp_path / "a.ipynb", "open('ran', 'w')")
    (tmp_path / "index.html").write_text("mine")
    for out in (tmp_path, notebook, notebook / "inside"):
        with pytest.raises(CasebookError, match="not a report|not a folder"):
            build_report(out, [notebook])
    assert sorted(os.listdir(tmp_path)) == ["a.ipynb", "index.html"]


def test_a_new_report_replaces_only_the_old_ones_pages(tmp_path):
    out = tmp_path / "site"
    write_report(out, [pretend(tmp_path, "old.ipynb")])
    (out / "mine.html").write_text("mine")
    write_report(out, [pretend(tmp_path, "new.ipynb")])
    assert sorted(os.listdir(out)) == ["index.html", "mine.html", "new.html", "report.json"]
    with pytest.raises(CasebookError, match="mine.html exists"):
        write_report(out, [pretend(tmp_path, "mine.ipynb")])


def test_a_full_disk_leaves_the_old_report(tmp_path, monkeypatch):
    out, write_text = tmp_path / "site", Path.write_text
    write_report(out, [pretend(tmp_path, "old.ipynb")])
    before = {file: file.read_bytes() for file in out.iterdir()}

    def fills_up(path, *args, **options):
        if "index" in path.name:
            raise OSError(28, "No space left on device")
        return write_text(path, *args, **options)

    monkeypatch.setattr(Path, "write_text", fills_up)
    with pytest.raises(OSError, match="No space"):
        write_report(out, [pretend(tmp_path, "new.ipynb")])
    assert {file: file.read_bytes() for file in out.iterdir()} == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
@pytest.mark.notebook
def test_an_interrupted_report_leaves_the_old_one_and_no_kernel(tmp_path, stop):
    out, pid = tmp_path / "site", tmp_path / "pid"
    before = write_report(out, [pretend(tmp_path, "old.ipynb")]).index.read_bytes()
    slow = write(
        tmp_path / "slow.ipynb", "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(90)"
    )
    line = [*COMMAND, "report", "--out", out, slow]
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=env) as command:
        kernel = psutil.Process(int(eventually(lambda: pid.exists() and pid.read_text())))
        command.send_signal(stop)
        assert "Traceback" not in command.communicate(timeout=20)[1]
    assert command.returncode in (130, -signal.SIGKILL)
    eventually(lambda: not kernel.is_running() or kernel.status() == psutil.STATUS_ZOMBIE)
    assert (out / "index.html").read_bytes() == before and not (out / "slow.html").exists()


@pytest.mark.notebook
def test_a_cell_that_never_ends_fails_its_notebook(tmp_path):
    execution = execute(write(tmp_path / "a.ipynb", "while True: pass"), tmp_path, cell_seconds=1)
    assert (execution.failure, execution.failed_cell) == ("A cell was still running after 1 s.", 0)


def test_unknown_and_clashing_notebooks_are_refused(tmp_path):
    first = next(bundled.NOTEBOOKS.glob("*.ipynb"))
    for names in (["absent.ipynb"], [first, shutil.copy(first, tmp_path)], [write(tmp_path / "index.ipynb")]):
        with pytest.raises(CasebookError, match="neither a file|Two pages"):
            build_report(tmp_path / "site", names)


@pytest.mark.notebook
def test_refresh_saves_tidy_outputs(tmp_path):
    path = write(tmp_path / "a.ipynb", "import sys; print(sys.executable)", FIGURE, WIDGET)
    assert not refresh_notebook(path).failure
    text, figure, _ = (cell.outputs[0] for cell in nbformat.read(path, 4).cells)
    assert text.text.startswith("<python>") and set(figure.data) == {"image/png", "text/plain"}
    assert "vnd.jupyter.widget" not in path.read_text()


@pytest.mark.parametrize("code", ["1 / 0", "print(file=open('a.ipynb', 'a'))"], ids=["fails", "edited"])
@pytest.mark.notebook
def test_refresh_leaves_a_notebook_that_fails_or_is_edited(tmp_path, code):
    before = write(tmp_path / "a.ipynb", code).read_text()
    assert subprocess.run([*COMMAND, "refresh", tmp_path / "a.ipynb"], timeout=120).returncode == 1
    assert (tmp_path / "a.ipynb").read_text().strip() == before.strip()


def with_a_run(folder, monkeypatch, case="ensemble-deadlock", run=None):
    execution = pretend(folder, f"{Path(get_case(case).notebook).stem}.ipynb")
    execution.runs_folder = folder / case
    monkeypatch.setenv("TRITON_CASEBOOK_RUNS", str(execution.runs_folder))
    return execution, RunWriter(run or open_run(case)).save()


@pytest.mark.slow
def test_the_site_keeps_the_runs_and_pages_that_it_mentions(tmp_path, monkeypatch):
    execution, stored = with_a_run(tmp_path, monkeypatch)
    write_page(execution.runs_folder / "mine/diagnosis.html", "A diagnosis", [])
    for folder in (stored, execution.runs_folder / "mine"):
        (folder / "weights.bin").write_text("not for the site")
    execution.notebook.cells.append(new_markdown_cell("[the page](./casebook-runs/mine/diagnosis.html)"))
    out = tmp_path / "site"
    write_report(out, [execution])
    links = {link.text: link["href"] for link in page(out / f"{execution.path.stem}.html").select("main a")}
    assert page(out / links["the page"]).h1.text == "A diagnosis"
    assert open_run(out / links[f"casebook-runs/{stored.name}"]).verdict == "reproduced"
    assert not list(out.rglob("weights.bin"))

    edited = out / links["the page"]
    edited.write_text("now mine")
    write_report(out, [pretend(tmp_path, "other.ipynb")])
    assert sorted((out / "casebook-runs").rglob("*")) == [edited.parent, edited]
    with pytest.raises(CasebookError, match="not from an earlier report"):
        write_report(out, [execution])


@pytest.mark.slow
def test_the_front_page_groups_every_case_by_family(tmp_path):
    executions = [pretend(tmp_path, f"{Path(case.notebook).stem}.ipynb") for case in all_cases()]
    report = write_report(tmp_path / "site", executions)
    front = page(report.index)
    for case in all_cases():
        assert front.find(id=case.name).find_previous("h2").text == FAMILIES[case.family]
    assert report.conclusion.tone == report.card().tone == "unsure"  # none of them stored a run


@pytest.mark.slow
def test_two_rates_for_one_case_come_with_a_reason(tmp_path, monkeypatch):
    run = open_run("ensemble-deadlock")
    widened = run["race widened"]
    halved = widened.history.assign(outcome=["fault", "ok"] * (widened.total // 2))
    run.trials.append(dataclasses.replace(widened, name="now and then", history=halved))
    execution, _ = with_a_run(tmp_path, monkeypatch, run=run)
    section = page(write_report(tmp_path / "site", [execution]).index).select_one("#ensemble-deadlock")
    assert "each trial sends a load of its own" in section.text and "up to " in section.img["alt"]


def test_only_markup_that_shows_something_is_published(tmp_path):
    execution = pretend(tmp_path, "a.ipynb")
    html = (
        '<form action="x"><input></form><style>@import "x";</style>'
        '<p onclick="x()" style="color:red">text</p>'
        '<b style="background:url(x)">bold</b><a href="javascript:x()">link</a>'
        '<svg onload="x()"><image href="x"/><circle r="1"/></svg>'
    )
    shown = new_output("display_data", {"text/html": html})
    execution.notebook.cells.append(new_code_cell("pass", outputs=[shown]))
    output = page(write_report(tmp_path / "site", [execution]).index.with_name("a.html")).select_one(
        ".output"
    )
    kept = [(tag.name, tag.attrs) for tag in output.find_all()]
    assert kept == [("p", {"style": "color:red"}), ("b", {}), ("svg", {}), ("circle", {"r": "1"})]


@pytest.mark.slow
def test_the_front_page_features_the_reference_of_errors(tmp_path):
    index = write_report(tmp_path / "site", [pretend(tmp_path, "00_start_here.ipynb")]).index
    errors = page(index.parent / page(index).select_one(".feature a")["href"])
    found = errors.select_one('#found li[data-text*="unexpected deadlock"] a')
    topic = page(index.parent / "docs" / found["href"].partition("#")[0])
    assert [link.text for link in topic.select(".toc a")] == [each.text for each in topic.select("h2")]


def test_an_interrupt_while_a_figure_is_drawn_shows_one_line():
    with drawing("A title", "Nothing.") as picture:
        picture.figure.canvas.mpl_connect("draw_event", lambda event: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as raised:
        picture.render()
    assert len(raised.value._render_traceback_()) == 1
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
