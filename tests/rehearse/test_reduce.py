import re
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from check.builders import ensemble, step_config
from rehearse.deployments import AWKWARD, chain, checkout
from support import cli, cli_json, eventually
from triton_casebook import CasebookError, start_triton
from triton_casebook.bundled import DATA
from triton_casebook.ensembles import check, check_configs, fix
from triton_casebook.rehearse import reduce
from triton_casebook.rehearse.preparation import prepare
from triton_casebook.rehearse.reducing import edits
from triton_casebook.rehearse.reducing.renaming import renamed
from triton_casebook.rehearse.reducing.search import Search
from triton_casebook.servers.pause import why_no_pause


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return prepare(checkout(tmp_path_factory.mktemp("awkward"), **AWKWARD), None).stand_ins


def run_client(folder, url):
    return subprocess.run(
        [sys.executable, folder / "client.py", url], capture_output=True, text=True, timeout=90
    )


def test_renaming_leaves_no_name_and_keeps_the_wiring(awkward):
    anonymous = renamed(awkward)
    quoted = set(re.findall(r'"([^"]*)"', "".join(model.text for model in anonymous.models().values())))
    assert {re.sub(r"_\d+$", "", name).lower() for name in quoted} <= {
        *("ensemble", "python", "inner", "model", "input", "output", "tensor")
    }
    assert not check_configs(anonymous.configs.values()).errors
    assert anonymous.versions["model_1"] == (2, 3)


@settings(max_examples=25)
@given(st.data())
def test_any_edit_shrinks_and_leaves_the_original_alone(awkward, data):
    draft = dict(awkward.configs)
    for _ in range(4):
        before = str(draft)
        smaller = edits.apply(draft, data.draw(st.sampled_from(list(edits.edits(draft)))))
        assert str(draft) == before and (smaller is None or edits.size(smaller) < edits.size(draft))
        draft = smaller or draft


def test_nothing_is_overwritten(tmp_path):
    path = chain(tmp_path / "models")
    for out, said in ((tmp_path, "already exists"), (path / "report", "never changed")):
        with pytest.raises(CasebookError, match=said):
            reduce(path, out=out)
    done = cli("reduce", path, "--out", tmp_path / "out", "--fault", "join-race")
    assert done.returncode == 2 and "It has 'output-subset'" in done.stderr


@pytest.mark.live
def test_thirteen_steps_end_as_two_and_the_client_tells_fault_from_fix(tmp_path):
    out = tmp_path / "report"
    found = cli_json("reduce", chain(tmp_path / "models"), "--model", "acme", "--out", out)
    assert (found["verdict"], found["steps_before"], found["steps_after"]) == ("reproduced", 13, 2)
    assert found["tensors_after"] == 3 and found["is_minimal"]
    files = {path: path.read_text() for path in out.rglob("*") if path.is_file()}
    assert not [path for path, text in files.items() if re.search(f"acme|{tmp_path}", text + path.name)]
    assert (
        "unexpected deadlock" in files[out / "REPORT.md"] and "| 2.51.0 | shows" in files[out / "REPORT.md"]
    )
    with start_triton(fix(out / "models", tmp_path / "fixed").out) as server:
        assert run_client(out, server.url).returncode == 0
    assert run_client(out, server.url).returncode == 2


@pytest.mark.live
def test_a_healthy_ensemble_has_nothing_to_reduce(tmp_path):
    path = checkout(tmp_path / "models", e=ensemble("IN", "OUT", "IN > m > OUT"), m=step_config())
    result = reduce(path, out=tmp_path / "out")
    assert (result.verdict, result.conclusion.exit_status) == ("not-reproduced", 1)
    assert result.live_trials == 1 and not (tmp_path / "out").exists()


@pytest.mark.live
def test_an_interrupt_leaves_the_best_so_far(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "_step", interrupt)  # it comes after the first gain
    with pytest.raises(KeyboardInterrupt):
        reduce(chain(tmp_path / "models", 4, 2), out=tmp_path / "out", keep_names=True)
    (kept,) = check(tmp_path / "out" / "models").ensembles
    assert (kept.name, len(kept.flow.steps)) == ("acme", 2)
    assert "was not verified" in (tmp_path / "out" / "REPORT.md").read_text()


@pytest.mark.live
def test_out_of_time_it_still_verifies_what_it_has(tmp_path):
    result = reduce(chain(tmp_path / "models", 3, 1), out=tmp_path / "out", seconds=0.001)
    assert (result.verdict, result.steps_after, result.is_minimal) == ("reproduced", 3, False)
    assert "time ran out" in str(result)


@pytest.mark.live
def test_the_races_client_puts_the_log_level_back(tmp_path):
    if why_no_pause():
        pytest.skip(why_no_pause())
    steps = dict.fromkeys(["left", "right", "join"], step_config())
    joined = ensemble("IN", "A B OUT", "IN > left > A", "IN > right > B", "A B > join > OUT")
    path = checkout(tmp_path / "models", e=joined, **steps)
    result = reduce(path, out=tmp_path / "out", fault="join-race", seconds=0.001)
    assert result.verdict == "reproduced", result
    assert (result.out / "pause.c").exists() == result.verified[0].was_paused

    def level():
        return server.call("LogSettings").settings["log_verbose_level"].uint32_param

    with start_triton(result.out / "models", "2.33", pause=True, args=["--log-verbose=2"]) as server:
        assert run_client(result.out, server.url).returncode == 1 and level() == 2
    with start_triton(result.out / "models") as server:
        for how in (signal.SIGINT, signal.SIGTERM):
            answered = server.statistics("ensemble").inference_count
            with subprocess.Popen([sys.executable, result.out / "client.py", server.url]) as client:
                eventually(lambda n=answered: server.statistics("ensemble").inference_count > n + 5)
                assert level() == 1
                client.send_signal(how)
            assert level() == 0


@pytest.mark.live
@pytest.mark.parametrize(
    ("name", "said"), [("output-subset", "unexpected deadlock"), ("nested-subset-crash", "no longer answers")]
)
def test_the_published_reports_hold(name, said):
    with start_triton(DATA / "reports" / name / "models") as server:
        done = run_client(DATA / "reports" / name, server.url)
    assert done.returncode == 1 and said in done.stdout, done
