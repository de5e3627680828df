import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import triton_casebook as casebook
from support import cli, cli_json
from triton_casebook.bundled import DATA
from triton_casebook.cases import CASE_NAMES
from triton_casebook.runs import Run, Trial, read_run
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter

TEXTS = st.sampled_from(["", "NA", "nan", "007", ' "a",\r\n b ', "\r"]) | st.text(
    st.characters(min_codepoint=1, codec="utf-8")
)
ROWS = st.tuples(
    st.integers(-(2**63), 2**63 - 1), st.floats(), st.none() | st.integers(0, 9), st.booleans(), TEXTS
)


@settings(max_examples=40)
@given(st.lists(ROWS, min_size=1, max_size=5), st.text(max_size=8))
def test_a_history_comes_back_as_it_was(rows, name):
    history = pd.DataFrame(rows, columns=["n", "seconds", "maybe", "flag", "detail"]).assign(outcome="ok")
    history["maybe"] = history["maybe"].astype("Int64")
    folder = RunWriter(
        Run("case", provenance(), [Trial(name, "fault", history)], {f"logs/{name}": "x"})
    ).save()
    reopened = read_run(folder)
    pd.testing.assert_frame_equal(reopened[name].history, history, check_exact=True)
    assert reopened.files == {f"logs/{name}": "x"}


@pytest.mark.parametrize("case", CASE_NAMES)
@pytest.mark.slow
def test_each_shipped_run_opens_with_its_pictures(case):
    run = casebook.open_run(DATA / "runs" / case)
    assert (run.case, run.verdict) == (case, "reproduced")
    pictures = run.pictures()
    assert len(pictures) > 1 and all(each.render().startswith(b"\x89PNG") for each in pictures)
    assert any(name.startswith("logs/") for name in run.files)
    local_path = re.compile(r"/(?:home|root|Users|work|tmp)/")
    assert not [name for name, text in run.files.items() if local_path.search(text)]


def test_a_run_in_format_1_opens_whole():
    """This folder never changes: it stands for the runs that users have stored."""
    run = casebook.open_run(Path(__file__).with_name("format-1"))
    widened = run["race widened"]
    assert run.verdict == "reproduced" and len(run.trials) == 5 and len(run.pictures()) == 3
    assert widened.total == 500 and widened.faults == widened.facts["join_runs"] - 500 > 0


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copytree(DATA / "runs/ensemble-deadlock", tmp_path / "a run"))


def test_show_gives_the_json_of_reproduce_and_a_page(copy, tmp_path):
    shown = cli_json("show", copy, "--html", tmp_path / "page.html")
    assert (shown["verdict"], shown["run_dir"], shown["server"]["version"]) == (
        "reproduced",
        str(copy),
        "2.33.0",
    )
    assert all({"name", "role", "total", "faults", "example"} <= set(trial) for trial in shown["trials"])
    assert (tmp_path / "page.html").read_text().count("<img") == 3


def edit(folder, change):
    manifest = json.loads((folder / "run.json").read_text())
    change(manifest)
    (folder / "run.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda run: edit(run, lambda m: m.update(format_version=99)), "format 99.*Upgrade"),
        (lambda run: edit(run, lambda m: m.pop("trials")), "damaged.*trials"),
        (lambda run: edit(run, lambda m: m["trials"][0].update(role=5)), "damaged"),
        (lambda run: edit(run, lambda m: m["trials"][0]["history"].update(path="../x")), "not in the folder"),
        (lambda run: (run / "run.json").write_text('{"form'), "damaged"),
        (lambda run: (run / "run.json").unlink(), "not a stored run"),
        (lambda run: next(run.glob("histories/*")).write_bytes(b""), "checksum"),
        (lambda run: shutil.rmtree(run / "logs"), "damaged.*logs/"),
    ],
)
def test_a_newer_or_damaged_run_gets_a_clear_error(copy, damage, said):
    damage(copy)
    with pytest.raises(casebook.CasebookError, match=said):
        casebook.open_run(copy)


def test_show_exits_2_for_what_is_no_run(tmp_path):
    done = cli("show", tmp_path, "--json")
    assert (done.returncode, done.stdout) == (2, "") and "not a stored run" in done.stderr


def test_a_name_that_is_no_case_lists_the_cases():
    with pytest.raises(casebook.CasebookError, match="no case has that name.*ensemble-deadlock"):
        casebook.open_run("deadlock")
