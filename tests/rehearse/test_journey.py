"""The reader's own notebooks with their settings filled in. The cells run in this process."""

import functools
import re
import sys
from dataclasses import dataclass

import nbformat
import pytest
from bs4 import BeautifulSoup
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import triton_casebook.rehearse
from check.builders import ensemble, step_config, write_repository
from rehearse.deployments import chain
from triton_casebook import start_triton
from triton_casebook.bundled import NOTEBOOKS
from triton_casebook.report.settings import reworded
from triton_casebook.view import options
from triton_casebook.view.figures import Picture

ERROR = "Received message larger than max (5649472 vs. 4194304)"
FLAG = re.compile(r"(?<![\w-])--(triton|model|url|metrics-url|load|input-data|counter|out)\b(?!-)")
COMMAND = re.compile(r"`(triton-casebook|check|probe) [^`]*`")
NO_URL = "not a URL"


@dataclass
class Ran:
    names: dict
    shown: str
    errors: list
    page: BeautifulSoup | None

    @property
    def opening(self):
        return self.page.select_one(".casebook-card b").text


@pytest.fixture
def run_all(monkeypatch, tmp_path):
    """It stops before the lesson or the exercises. Figures are made, but not rendered, which is slow."""
    monkeypatch.setenv("TRITON_CASEBOOK_QUIET", "1")
    monkeypatch.setenv("TRITON_CASEBOOK_RUNS", str(tmp_path / "runs"))
    monkeypatch.setattr(options, "_names", {})
    monkeypatch.setattr(Picture, "render", lambda picture: b"")

    def run(number, **settings):
        shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
        shell.display_formatter.active_types = ["text/plain", "text/html"]
        errors = []
        with capture_output() as captured:
            for cell in nbformat.read(next(NOTEBOOKS.glob(f"{number}_*")), 4).cells:
                tags = cell.metadata.get("tags", ())
                if cell.source.startswith(("## The lesson", "## The same from")):
                    break
                if cell.cell_type == "code" and (error := shell.run_cell(cell.source).error_in_exec):
                    assert "raises-exception" in tags and isinstance(error, triton_casebook.CasebookError), (
                        error
                    )
                    errors.append(str(error))
                if "settings" in tags:
                    assert {shell.user_ns[name] for name in re.findall(r"(?m)^\w+", cell.source)} <= {
                        None,
                        False,
                    }
                    shell.user_ns.update(settings)
        html = "".join(output.data.get("text/html", "") for output in captured.outputs)
        shown = (
            captured.stdout
            + BeautifulSoup(
                html.replace("</code>", "`").replace('<code class="ticked">', "`"), "html.parser"
            ).text
        )
        pages = [BeautifulSoup(page.read_text("utf-8"), "html.parser") for page in tmp_path.rglob("*.html")]
        return Ran(shell.user_ns, shown, errors, next(iter(pages), None))

    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # a shell puts its own there
    yield run
    InteractiveShell.clear_instance()


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """A reader's settings. Equal rehearsals run only once."""
    folder = tmp_path_factory.mktemp("reader")
    served = write_repository(
        folder / "served", acme=ensemble("IN", "OUT", "IN > live > OUT"), live=step_config()
    )
    with start_triton(served) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            triton_casebook.rehearse, "rehearse", functools.cache(triton_casebook.rehearse.rehearse)
        )
        repository = str(chain(folder / "my models", 2, 1))
        yield {
            "ERROR": ERROR,
            "REPOSITORY": repository,
            "TRITON": "24.10",
            "MODEL": "acme",
            "URL": server.url,
        }


@pytest.mark.live
@pytest.mark.parametrize(
    "given",
    ["ERROR", "ERROR TRITON", "REPOSITORY", "URL", "URL MODEL ERROR", "ERROR REPOSITORY TRITON MODEL URL"],
)
def test_with_anything_set_it_shows_only_that(run_all, mine, given):
    ran = run_all("07", **{name: mine[name] for name in given.split()})
    assert not ran.errors and not FLAG.search(COMMAND.sub("", ran.shown.replace("triton-casebook ", "`")))
    for text in (ran.shown, ran.page.text):
        assert "product_tagger" not in text and "step failed" not in text
        assert ("5,649,472" in text) == ("ERROR" in given)
        assert ("Stand-ins were used" in text) == ("REPOSITORY" in given)
        assert ("no request was sent" in text) == ("URL" in given)
    assert not (ran.names["fixed"] or ran.names["reduced"]) and ("METRICS_URL" in ran.shown) == (
        "URL" in given
    )


@pytest.mark.live
def test_with_nothing_set_the_example_gives_its_error_and_is_cured(run_all):
    ran = run_all("07")
    before, after = (ran.names["rehearsal"][name] for name in ("output subsets", "output subsets, fixed"))
    assert not ran.errors and (before.faults, after.status) == (before.total, "no fault seen")
    assert ran.names["ERROR"].endswith(before.example.partition(": ")[2]) and "this error too" in ran.shown
    assert ran.names["reduced"].steps_after == 2 and ran.names["again"].verdict == "not-reproduced"


@pytest.mark.live
def test_every_switch_on(run_all, mine):
    ran = run_all("07", **mine, UPGRADE_TO="26.06", WRITE_COPY=True, REDUCE=True, SEND_LOAD=True)
    fixed, reduced = ran.names["fixed"], ran.names["reduced"]
    assert not ran.errors and ran.names["again"].conclusion.tone == "good" and reduced.verdict == "reproduced"
    assert (
        fixed.out.name in ran.shown
        and reduced.out.name in ran.shown
        and "from Triton 24.10 to 26.06" in ran.shown
    )
    assert any(trial.ran for trial in ran.names["probed"].run.trials)
    assert ran.opening.startswith("✗") and "my models" not in str(ran.page)


@pytest.mark.live
@pytest.mark.parametrize(
    ("wrong", "lost"),
    [
        ({"TRITON": 2.50}, set()),
        ({"REPOSITORY": "absent"}, {"checked", "rehearsal"}),
        ({"UPGRADE_TO": "soon"}, set()),
        ({"URL": NO_URL}, {"probed"}),
        ({"MODEL": "absent"}, {"rehearsal", "probed"}),
    ],
    ids=lambda value: "+".join(sorted(value)),
)
def test_a_wrong_setting_stops_only_the_steps_that_need_it(run_all, mine, wrong, lost):
    ran = run_all("07", **mine | wrong)
    assert {name for name in ("explained", "checked", "rehearsal", "probed") if not ran.names[name]} == lost
    assert 1 <= len(ran.errors) <= 2 and "This step failed" in ran.page.text


def test_a_clean_check_does_not_head_the_page_of_a_failed_probe(run_all, tmp_path):
    repository = write_repository(tmp_path / "models", m=step_config())
    ran = run_all("07", REPOSITORY=repository, URL=NO_URL)
    assert ran.names["checked"].conclusion.tone == "good"
    assert ran.opening.startswith("? Step 2, the running server: This step failed")


@pytest.mark.live
def test_notebook_15_goes_on_after_a_wrong_setting_and_its_errors_name_settings(run_all, mine):
    ran = run_all("15", URL=mine["URL"], SERVE="absent", SERVER_PID=2**22 + 1)
    assert ran.names["running"] and len(ran.errors) == 2 and ran.page.text.count("This step failed") >= 2
    assert not FLAG.search(ran.shown + "".join(ran.errors))


def test_an_error_names_the_setting(run_all):
    (error,) = run_all("15", URL=NO_URL, SEND_LOAD=True).errors
    assert error.endswith("Name it with MODEL.")


@pytest.mark.parametrize("number", ["14", "15"])
def test_with_nothing_set_nothing_precedes_the_lesson(run_all, number):
    ran = run_all(number)
    assert not ran.errors and ran.page is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "Add `--metrics-url http://HOST:8002/metrics`, or `--load`.",
            'Add `metrics_url="http://HOST:8002/metrics"`, or `SEND_LOAD`.',
        ),
        ("Try `--model NAME --load --sequences 5`.", "Try `MODEL, SEND_LOAD, sequences=5`."),
        ("Run `triton-casebook check --deployed`, with --model-repository.", None),
    ],
)
def test_a_flag_becomes_a_setting_or_a_keyword(monkeypatch, text, said):
    monkeypatch.setattr(options, "_names", {"model": "MODEL", "load": "SEND_LOAD"})
    assert reworded(text) == (said or text)
