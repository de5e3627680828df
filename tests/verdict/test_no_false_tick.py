"""Each kind of result gets a tick from whole evidence, and none once any part is broken or withheld."""

import ast
import dataclasses
import json
import shutil
from pathlib import Path

import grpc
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import probe_models
import triton_casebook as casebook
from triton_casebook import ensembles, ordering
from triton_casebook.cases import all_cases
from triton_casebook.engine.bisection import Bisection
from triton_casebook.engine.session import judged
from triton_casebook.probe import probe
from triton_casebook.runs import Evidence, Run, Trial
from triton_casebook.runs.examination import Examination
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter
from triton_casebook.servers.triton import CallFailed, Triton
from triton_casebook.view.conclusion import ANSWERS, Question, conclude

SOURCE = Path(casebook.__file__).parent
SERVER = {"name": "triton", "version": "2.51.0"}
MADE = provenance()


def is_tick(make):
    try:
        return make().conclusion.tone == "good"
    except casebook.CasebookError:
        return False


@given(st.lists(st.builds(Question, st.just("q"), st.sampled_from(ANSWERS), st.just("s"), st.booleans())))
def test_only_clear_answers_make_a_tick_and_a_fault_outranks_all(questions):
    answers, conclusion = {each.answer for each in questions}, conclude("it", questions)
    assert (conclusion.tone == "good") == (answers == {"clear"})
    assert (conclusion.tone == "fault") == ("fault" in answers)
    assert (conclusion.exit_status == 1) == any(q.answer == "fault" and not q.is_expected for q in questions)


def test_nothing_else_makes_a_conclusion_and_no_recorder_a_fault():
    for path in SOURCE.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        called = {getattr(node.func, "id", None) for node in nodes if isinstance(node, ast.Call)}
        assert "Conclusion" not in called or path.name == "conclusion.py", path
        assert path.parent.name != "load" or "FAULT" not in {getattr(node, "id", None) for node in nodes}, (
            path
        )


def with_row(trial, outcome, row):
    history = trial.history.copy()
    history.loc[row % len(history), "outcome"] = outcome
    return dataclasses.replace(trial, history=history)


BREAKS = {
    "an error": lambda trial, row: with_row(trial, "error", row),
    "no answer": lambda trial, row: with_row(trial, "unfinished", row),
    "no row": lambda trial, row: dataclasses.replace(trial, history=trial.history[:0]),
    "a dead server": lambda trial, row: dataclasses.replace(trial, failure="it died"),
    "a doubt": lambda trial, row: dataclasses.replace(trial, doubt="too few"),
}


@pytest.mark.parametrize("kind", [Run, Examination])
@given(data=st.data(), units=st.lists(st.sampled_from(["requests", "subsets"]), min_size=1, max_size=4))
def test_any_broken_trial_costs_the_tick(kind, data, units):
    history = pd.DataFrame({"outcome": ["ok"] * 3, "detail": ""})
    roles = ["fault", *(data.draw(st.sampled_from(["control", "fault", "fix"])) for _ in units[1:])]
    trials = [Trial(f"t{n}", roles[n], history, unit, SERVER) for n, unit in enumerate(units)]
    assert is_tick(lambda: kind("c", MADE, trials))
    place, how = data.draw(st.integers(0, len(trials) - 1)), data.draw(st.sampled_from(list(BREAKS)))
    broken = [*trials[:place], BREAKS[how](trials[place], data.draw(st.integers(0, 2))), *trials[place + 1 :]]
    assert not is_tick(lambda: kind("c", MADE, broken))
    assert not is_tick(lambda: kind("c", MADE, [dataclasses.replace(t, not_run="no") for t in trials]))
    assert not is_tick(lambda: kind("c", MADE, []))


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_no_checker_clears_a_trial_that_recorded_nothing_or_only_failures(case):
    for plan in case.plans:
        for outcomes in ([], ["error"], ["unfinished"]):
            history = pd.DataFrame({"outcome": outcomes, "detail": "something else"})
            assert Trial("t", plan.role, **vars(judged(plan, Evidence(history), ""))).status == "inconclusive"


def test_a_run_that_was_cut_short_says_so_and_one_that_lacks_a_file_does_not_open():
    history = pd.DataFrame({"outcome": ["ok"], "detail": ""})
    writer = RunWriter(Run("c", MADE, [Trial("t", "fault", history, server=SERVER)], {"logs/a.log": "x"}))
    killed = casebook.open_run(writer.save(is_whole=False))
    assert "cut short" in killed.conclusion.headline and killed.verdict == "inconclusive"
    folder = writer.save()
    assert is_tick(lambda: casebook.open_run(folder))
    for file in [path for path in folder.rglob("*") if path.is_file()]:
        content = file.read_bytes()
        file.write_bytes(content[: len(content) // 2])
        assert not is_tick(lambda: casebook.open_run(folder)), file
        file.write_bytes(content)


@given(st.lists(st.sampled_from(["not-reproduced", "inconclusive"]), min_size=1, max_size=4))
def test_a_bisection_needs_an_answer_from_every_release(verdicts):
    results = [{"version": f"2.4{n}.0", "verdict": each, "finding": ""} for n, each in enumerate(verdicts)]
    assert is_tick(lambda: Bisection("c", "t", results)) == ("inconclusive" not in verdicts)


@given(st.integers(1, 8), st.sampled_from(["", "oops", '{"error": "it broke"}', '{"seq": ', "```"]))
def test_order_accounts_for_every_line(tmp_path_factory, place, replacement):
    file, lines = tmp_path_factory.mktemp("order") / "capture", [json.dumps({"seq": n}) for n in range(10)]
    file.write_text("\n".join(lines))
    assert is_tick(lambda: ordering.analyse_order(file))
    file.write_text("\n".join([*lines[:place], replacement, *lines[place + 1 :]]))
    assert not is_tick(lambda: ordering.analyse_order(file))


@pytest.mark.parametrize("damage", [None, b"\0\xff{", b"${whole}"])
def test_check_and_fix_need_every_file(tmp_path, damage):
    whole = tmp_path / "whole"
    casebook.Models.bundled("output-subset").only("heads").write(whole)
    works = [lambda path: ensembles.check(path, deployed=True)]
    works.append(lambda path: ensembles.fix(path, path.with_suffix(".fixed"), deployed=True))
    assert all(is_tick(lambda work=work: work(whole)) for work in works)
    files = [path for path in whole.rglob("*") if path.name in ("config.pbtxt", "model.py")]
    for number, file in enumerate(files):
        copy = shutil.copytree(whole, tmp_path / f"copy{number}")
        target = copy / file.relative_to(whole)
        target.write_bytes(damage) if damage else target.unlink()
        assert not any(is_tick(lambda work=work, copy=copy: work(copy)) for work in works), file


@pytest.mark.live
def test_a_probe_needs_every_answer_of_the_server(monkeypatch):
    def examined(**settings):
        return probe(server.url, "echo", **{"load": True, "requests": 30, **settings})

    with probe_models.serve(probe_models.MODELS.only("echo")) as server:
        assert is_tick(lambda: examined(metrics_url=server.metrics_url))
        assert not is_tick(lambda: examined(metrics_url=server.metrics_url, load=False))
        assert not is_tick(lambda: examined(metrics_url=server.http.address))
        call = Triton.call
        for withheld in ("ServerReady", "ModelReady", "ModelConfig", "ModelStatistics"):

            def refusing(self, method, *rest, withheld=withheld, **fields):
                if method == withheld:
                    raise CallFailed(method, grpc.StatusCode.UNAVAILABLE, "withheld")
                return call(self, method, *rest, **fields)

            with monkeypatch.context() as patch:
                patch.setattr(Triton, "call", refusing)
                assert not is_tick(examined), withheld
        monkeypatch.setenv("TRITON_CASEBOOK_RUNS", "/dev/null/runs")
        assert not is_tick(examined)
