"""Every command and the reader's own notebooks, on material that is full of markers."""

import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest

import triton_casebook as casebook
from privacy.planting import COMMAND, Planted, text_of
from support import cli
from triton_casebook.bundled import NOTEBOOKS
from triton_casebook.cli import _GROUPS

TAKE_NOTHING_OF_THE_READERS = {"lab", "fetch", "export-models", "gpu-check"}


def with_settings(name, folder, more="", **settings):
    """A copy of the notebook, filled in as a reader does, up to its lesson or its exercises."""
    notebook = nbformat.read(NOTEBOOKS / name, 4)
    ends = ("## The lesson", "## The same from a terminal")
    end = next(index for index, cell in enumerate(notebook.cells) if cell.source.startswith(ends))
    del notebook.cells[end:]
    (cell,) = [each for each in notebook.cells if "settings" in each.metadata.get("tags", ())]
    for setting, value in settings.items():
        assert f"\n{setting} = " in f"\n{cell.source}", setting
        cell.source += f'\n{setting} = r"""{value}"""' if value is not True else f"\n{setting} = True"
    cell.source += more
    nbformat.write(notebook, folder / name)
    return folder / name


class Commands:
    """Runs each in the reader's folder. All that it prints or writes under ``shared`` may be passed on."""

    def __init__(self, planted, shared):
        self.planted, self.shared, self.used, self.printed = planted, shared, set(), {}
        self.astray = []  # a command that did not do its work would share nothing

    def __call__(self, *words, statuses=(0, 1), says=""):
        env = {"TRITON_CASEBOOK_RUNS": self.shared / "runs"}
        done = cli(*words, env=env, cwd=self.planted.home)
        if done.returncode not in statuses or says not in done.stdout + done.stderr:
            self.astray.append(f"{words[0]}: {done.returncode}: {done.stderr}{done.stdout[:500]}")
        self.used.add(words[0])
        self.printed[f"{len(self.printed)}. {words[0]} {words[-1]}"] = done.stdout + done.stderr

    def page(self):
        return ["--html", self.shared / f"page-{len(self.printed)}.html"]

    def found(self):
        files = [file for file in self.shared.rglob("*") if file.is_file()]
        texts = self.printed | {str(file.relative_to(self.shared)): text_of(file) for file in files}
        return {where: leaks for where, text in texts.items() if (leaks := self.planted.leaks(text))}


def read_only(run, planted):
    """A path that the reader typed is printed back, so where text is shared it is given as in CI."""
    for form in ("text", "github", "sarif"):
        run("check", "models", "--deployed", "--notes", "--format", form)
    run("check", "models", "--from", "24.08", "--triton", "26.06", "--json")
    run("fix", "models", "--out", "copy")
    run("fix", "models", "--out", "second copy", "--json")
    run("explain", planted.log, "--repo", planted.repository, "--json")
    said = cli("explain", planted.log, "--repo", planted.repository).stdout
    assert planted.leaks(said) == {"a folder in a log"}  # which is the fault, on the reader's own terminal
    for form in ([], ["--json"]):
        run("order", planted.capture, *(form or run.page()))
        run("trace", planted.trace, "--repo", planted.repository, *(form or run.page()))
    cli("check", planted.repository, "--deployed", *run.page(), "--graph", run.shared / "graph.svg")


def live(run, planted, server):
    models, load = planted.repository, ["--load", "--input-data", planted.inputs, "--requests", 20]
    run("rehearse", models, "--model", "pipeline", *run.page(), says="output subsets: fault in")
    run("rehearse", models, "--model", "strange", "--json", statuses=(0, 1, 2))
    pipeline = [models, "--model", "pipeline"]
    run("reduce", *pipeline, "--out", run.shared / "report", "--keep-names", says="REPORT")
    run("bisect", "--repo", *pipeline, "--stand-ins", "--fault", "subsets", "--versions", "2.51")
    step = shutil.copytree(planted.step, planted.home / "unsafe" / planted.step.name)
    run(
        "probe", "--serve", step.parent, statuses=[2], says="Nothing was started"
    )  # its name would reach a shell
    run("probe", "--serve", planted.served, *load, "--json", statuses=(1, 2), says="may not read")
    header = ["--header", f"x-tenant: {planted.header}"]
    metrics = ["--metrics-url", server.metrics_url + planted.query]
    run("probe", "--url", server.url, "--model", "echoing", *load, *header, *run.page(), statuses=(1, 2))
    run("probe", "--url", server.url, *metrics, "--json", statuses=(0, 2))
    run("probe", "--url", f"http://{server.http.address}/{planted.query}", statuses=(0, 2))
    run("reproduce", "output-subset", "--url", server.url, *header, statuses=[2])
    run("stacks", "--pid", server.process.pid, "--json", statuses=(0, 2))
    runs = sorted((run.shared / "runs").iterdir())
    run("show", *runs, *run.page())
    run("show", *runs, "--json")


def notebooks(run, planted, server):
    folder = planted.home
    # The site cannot know a parameter's value in a cell's source, so that one line is not typed.
    *pasted, echo = planted.log.read_text().split("\n")
    (folder / "echo.log").write_text(f"\n{echo}")
    seven = {"ERROR": "\n".join(pasted), "REPOSITORY": planted.repository}
    seven |= {"WRITE_COPY": True, "URL": f"http://{server.http.address}/{planted.query}"}
    fifteen = {"URL": server.url, "MODEL": "echoing", "SEND_LOAD": True, "INPUT_DATA": planted.inputs}
    fourteen = {"RESPONSES": planted.capture, "TRACES": planted.trace, "REPOSITORY": planted.repository}
    copies = [
        with_settings("07_your_deployment.ipynb", folder, "\nERROR += open('echo.log').read()", **seven),
        with_settings("14_your_sequences.ipynb", folder, **fourteen),
        with_settings("15_your_server.ipynb", folder, **fifteen),
    ]
    run("report", *copies, "--out", run.shared / "site", statuses=[0])
    run("refresh", copies[1], statuses=[0])
    outputs = [cell.get("outputs") for cell in nbformat.read(copies[1], 4).cells]
    run.printed["the refreshed outputs"] = str(outputs)


def test_a_marker_would_be_noticed(tmp_path, monkeypatch):
    planted = Planted(tmp_path, monkeypatch)
    found = planted.leaks("".join(f"{file}{text_of(file)}" for file in tmp_path.rglob("*") if file.is_file()))
    assert found == {planted.places[word] for word in planted.secrets} - {"a header"}
    subprocess.run(["bash", "-c", f"echo {COMMAND}"], check=True, capture_output=True)
    assert planted.ran.exists()


@pytest.mark.live
@pytest.mark.notebook
def test_no_marker_is_run_and_no_secret_one_is_shared(tmp_path, monkeypatch):
    planted = Planted(tmp_path, monkeypatch)
    run = Commands(planted, tmp_path / "shared")
    with casebook.start_triton(planted.served, metrics=True) as server, ThreadPoolExecutor() as pool:
        site = pool.submit(notebooks, run, planted, server)  # which takes as long as all the rest
        read_only(run, planted)
        live(run, planted, server)
        site.result()

    assert run.used | TAKE_NOTHING_OF_THE_READERS == {name for names in _GROUPS.values() for name in names}
    assert not planted.ran.exists()
    for page in [*run.shared.rglob("*.html"), *run.shared.rglob("*.svg")]:
        assert not re.search("<img onerror", re.sub("(?s)<!--.*?-->", "", page.read_text("utf-8"))), page
    assert run.found() == {}
    assert not run.astray, "\n".join(run.astray)
    pages = {
        page.parent.name.split("-")[3]: text_of(page) for page in run.shared.glob("site/*-runs/*/*.html")
    }
    assert "torch" in pages["deployment"] and "with the fix" in pages["deployment"]
    assert "may not read" in pages["server"]
