"""What one release shows is not passed off for another, and what is not seen costs the tick."""

import pytest

from check.builders import ensemble, step_config, write_repository
from rehearse.deployments import chain, checkout, fork, limited, ordered, queued, tokens
from support import cli_json
from triton_casebook import Models, start_triton
from triton_casebook.ensembles import fix
from triton_casebook.rehearse import reduce, rehearse
from triton_casebook.rehearse.preparation import prepare
from triton_casebook.rehearse.rehearsal import _scenes

CPU = "instance_group { kind: KIND_CPU }"
PRESERVED = "dynamic_batching { preserve_ordering: true }"


def healthy(folder, step=None):
    write_repository(folder, e=ensemble("IN", "OUT", "IN > m > OUT"), m=step or step_config())
    return folder


def without_a_config(folder):
    return checkout(folder, e=ensemble("IN", "OUT", "IN > elsewhere > OUT"))


def exiting(folder):
    code = "import os\nclass TritonPythonModel:\n    def execute(self, requests):\n        os._exit(1)\n"
    (healthy(folder) / "m/1/model.py").write_text(code)
    return folder


def unsafely_named(folder):
    return healthy(folder, step_config(more='instance_group { kind: KIND_CPU name: "a;b" }'))


UNSEEN = {
    "a step with no config": (without_a_config, None),
    "a template": (lambda path: tokens(path, "instance_group { count: ${count} }"), None),
    "a fault in the models' code": (exiting, None),
    "a name that Triton refuses": (unsafely_named, None),
    "a release that decides": (lambda path: tokens(path, f"{CPU} dynamic_batching {{ }}"), None),
    "pooled callbacks": (lambda path: tokens(path, f"{CPU} dynamic_batching {{ }}"), "25.06"),
    "ordering ignored": (lambda path: tokens(path, f"instance_group {{ count: 3 }} {PRESERVED}"), "26.06"),
    "a cured stream": (lambda path: tokens(path, f"{CPU} {PRESERVED}"), "26.06"),
    "an ordered stream": (ordered, "26.06"),
    "an ordered stream, on any release": (ordered, None),
    "an in-flight limit": (limited, "26.06"),
    "a queue too long to fill": (lambda path: queued(path, 100_000), None),
}


@pytest.mark.parametrize("gap", UNSEEN)
def test_what_cannot_be_shown_is_asked_and_not_seen(tmp_path, gap):
    make, triton = UNSEEN[gap]
    prepared = prepare(make(tmp_path), None, triton)
    assert not prepared.hazards and {each.answer for each in prepared.gaps.questions()} == {"not-seen"}


def test_whole_evidence_leaves_no_gap(tmp_path):
    assert not prepare(healthy(tmp_path / "a"), None, "26.06").gaps.questions()
    assert not prepare(tokens(tmp_path / "b", f"{CPU} {PRESERVED}"), None, "24.10").gaps.questions()


@pytest.mark.parametrize(("triton", "is_tried"), [("24.10", True), ("25.03", True), ("26.06", False)])
def test_a_cure_is_tried_only_where_a_pass_would_prove_it(tmp_path, triton, is_tried):
    prepared = prepare(tokens(tmp_path), None, triton)
    *_, cure = _scenes(prepared)
    assert cure.plan.role == "fix" if is_tried else "26.06 has a fault that 24.10 lacks" in cure.says
    assert "2.51" not in " ".join(prepared.notes())


@pytest.mark.parametrize(("triton", "is_kept"), [(None, False), ("26.06", False), ("24.10", True)])
def test_the_inflight_limit_is_left_out_unless_the_readers_release_refuses_it(tmp_path, triton, is_kept):
    prepared = prepare(limited(tmp_path), None, triton)
    assert ("max_inflight" in prepared.stand_ins.models()["llm"].text) == is_kept == bool(prepared.refusals)


@pytest.mark.live
def test_a_gap_costs_a_live_rehearsal_its_tick_also_when_reopened(tmp_path):
    found = cli_json("rehearse", unsafely_named(tmp_path))
    assert [trial["status"] for trial in found["trials"]] == ["no fault seen"]
    for result in (found, cli_json("show", found["run_dir"])):
        assert result["conclusion"]["tone"] == "unsure" and "unsafe-name in 'm'" in result["not_seen"][0]


def faults(run):
    assert run.verdict == "reproduced" and not any(trial.problem for trial in run.trials), run
    return {trial.role: bool(trial.faults) for trial in run.trials}


@pytest.mark.live
def test_a_full_queue_hangs_a_stream_and_fix_cures_it(tmp_path):
    run = rehearse(queued(tmp_path))
    assert faults(run) == {"control": False, "fault": True, "fix": False}
    assert "full queue of 'decode'" in run.conclusion.headline and run.trials[1].has_fault("hang")


@pytest.mark.live
@pytest.mark.parametrize("make", [ordered, limited, queued, tokens])
def test_the_installed_server_shows_each_hazard_and_ticks_the_fixed_copy(current, tmp_path, make):
    run = rehearse(make(tmp_path / "models"))
    assert run.server["version"] > "2.51" and faults(run)["fault"] and not faults(run)["fix"]
    fixed = fix(tmp_path / "models", tmp_path / "fixed", triton=run.server["version"])
    assert rehearse(fixed.out).conclusion.tone == "good"


@pytest.mark.live
def test_bisect_gives_the_inflight_limit_only_to_the_release_that_has_it(current, tmp_path):
    with start_triton(Models.bundled("start").only("double")) as server:
        newest = server.version
    options = ["--model", "llm", "--fault", "deadlock", "--versions", f"2.51,{newest}"]
    found = cli_json("bisect", "--repo", limited(tmp_path), *options, status=1)
    assert [each["verdict"] for each in found["results"]] == ["not-reproduced", "reproduced"]


@pytest.mark.live
def test_reduce_takes_the_installed_server_and_a_named_release_its_wheel(current, tmp_path):
    result = reduce(chain(tmp_path / "chain", 2, 1), out=tmp_path / "report", also=["24.10"])
    assert [each.status for each in result.verified] == [1, 1] and result.verified[1].name == "24.10"
    assert "installed on this machine" in (result.out / "REPORT.md").read_text()
    assert prepare(fork(tmp_path / "fork"), None, "23.04").releases.name == "23.04"
