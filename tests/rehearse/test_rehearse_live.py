import dataclasses

import pytest

from check.builders import ensemble, step_config, write_repository
from rehearse.deployments import AWKWARD, chain, checkout, fork, tokens
from support import cli_json, skip_if_short_of_cores
from triton_casebook import open_run, start_triton
from triton_casebook.rehearse import rehearse
from triton_casebook.rehearse.judging import judge_answers
from triton_casebook.rehearse.loads import Load, send
from triton_casebook.rehearse.preparation import prepare
from triton_casebook.servers.pause import why_no_pause

pytestmark = pytest.mark.live


def test_an_awkward_healthy_checkout_gives_right_answers(tmp_path):
    run = rehearse(checkout(tmp_path, **AWKWARD))
    assert run.verdict == "not-reproduced" and "could not be judged" in " ".join(run.conclusion.not_seen), run
    assert run["ordinary requests"].total == 48 and not any("hf_abc" in text for text in run.files.values())


def test_a_step_with_one_sequence_slot_is_not_starved(tmp_path):
    step = step_config(more="sequence_batching { max_sequence_idle_microseconds: 60000000 }")
    run = rehearse(checkout(tmp_path, e=ensemble("IN", "OUT", "IN > m > OUT"), m=step))
    assert run["ordinary requests"].status == "no fault seen", run


def test_the_command_shows_fault_and_fix_and_runs_no_code(tmp_path):
    path = chain(tmp_path / "models", 3, 1)
    (path / "acme_step" / "1").mkdir()
    (path / "acme_step" / "1" / "model.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (path / "acme" / "1").mkdir()
    found = cli_json("rehearse", path, "--model", "acme", "--html", tmp_path / "page.html", status=1)
    assert "acme, reproduced: output subsets" in found["conclusion"]["headline"]
    assert found["verdict"] == "reproduced" and not (tmp_path / "ran").exists()
    results = {trial["role"]: (trial["faults"], trial["total"]) for trial in found["trials"]}
    assert results == {"control": (0, 48), "fault": (20, 20), "fix": (0, 20)}
    assert {name: each["replaces"] for name, each in found["stand_ins"].items()} == {"acme_step": "tensorrt"}
    assert "output-subset" in [finding["code"] for finding in found["findings"]]
    stored, page = open_run(found["run_dir"]), (tmp_path / "page.html").read_text()
    assert len(stored.pictures()) == 2 and "Stand-ins were used" in str(stored)
    assert "Stand-ins were used" in page and "passthrough" in page and str(tmp_path) not in page


def test_crossed_wires_and_wrong_versions_are_seen(tmp_path):
    steps = ("IN > m > A", "IN > n > B", "A B > m > OUT")
    path = checkout(tmp_path, e=ensemble("IN", "OUT", *steps), m=step_config(), n=step_config())
    stand_ins = prepare(path, "e").stand_ins
    crossed = ensemble("IN", "OUT", *steps[:2], "B A > m > OUT")
    models = stand_ins.models()
    models |= {"crossed": dataclasses.replace(models["e"], text=str(crossed))}
    newer = dataclasses.replace(stand_ins, versions={"n": (2,)})
    with start_triton(models) as server:
        sent = [
            send(server, *each, Load()) for each in ((stand_ins, "e"), (stand_ins, "crossed"), (newer, "e"))
        ]
    outcomes = [set(judge_answers(Load(), each, "").history["outcome"]) for each in sent]
    assert outcomes == [{"ok"}, {"fault"}, {"fault"}]


def test_a_shuffled_stream_is_put_in_order(tmp_path):
    run = rehearse(tokens(tmp_path))
    assert run["shuffled responses"].faults and run["shuffled responses, fixed"].status == "no fault seen", (
        run
    )
    assert "arrived as" in run["shuffled responses"].example and "Timing is steered" in str(run)


def test_a_hazard_of_a_release_that_cannot_be_started_is_no_pass(tmp_path):
    run = rehearse(tokens(tmp_path, "instance_group { kind: KIND_CPU } dynamic_batching { }"), triton="25.06")
    assert run.verdict == "inconclusive" and "shuffled-responses" in run.reason and "ran on 24.10" in str(run)


def test_requests_that_the_configs_cannot_serve(tmp_path):
    pipeline = ensemble("IN MORE", "OUT", "IN MORE > m > t", "t > n > OUT", batch=4)
    pipeline.inputs["MORE"] += " optional: true"
    run = rehearse(checkout(tmp_path, e=pipeline, m=step_config(batch=4, required="ab"), n=step_config()))
    assert [(trial.role, trial.faults) for trial in run.trials] == [("control", 0), *[("fault", 10)] * 2], run
    assert any("no cure for unbatched-step" in said for said in run.conclusion.not_seen)


def test_a_full_batch_meets_the_clients_limit(tmp_path):
    form = "data_type: TYPE_FP32 dims: [1000]"
    path = checkout(
        tmp_path, e=ensemble("IN", "OUT", "IN > m > OUT", form=form, batch=8), m=step_config(form, 8)
    )
    run = rehearse(path, limit=20_000)
    assert "larger than max" in run["full batch over the limit"].example, run
    assert run["full batch over the limit, fixed"].status == "no fault seen"


def test_what_will_not_load_is_refused_in_tritons_words(tmp_path):
    path = write_repository(
        tmp_path, e=ensemble("IN", "OUT", "IN > gone > t", "t > m > OUT"), m=step_config()
    )
    run = rehearse(path, "e")
    assert run.verdict == "reproduced" and "gone" in run.trials[0].example, run
    assert "missing-model in 'e'" in run.conclusion.headline and len(run.trials) == 1
    assert "not in this repository" in str(run)


@pytest.mark.parametrize("pause", [True, False])
def test_the_join_race_is_provoked_and_cured_and_spoils_no_other_trial(tmp_path, monkeypatch, pause):
    if pause and why_no_pause():
        pytest.skip(why_no_pause())
    if not pause:
        monkeypatch.setattr("triton_casebook.servers.pause.why_no_pause", lambda: "there is no compiler")
    run = rehearse(fork(tmp_path), triton="23.05")
    skip_if_short_of_cores(run.folder)
    race = run["join race at 'join'"]
    assert run.server["version"] == "2.33.0" and race.faults and ("pauses" in race.facts) == pause, run
    assert {trial.status for trial in run.trials if trial.role != "fault"} == {"no fault seen"}, run


def test_bisect_takes_stand_ins_for_another_backend(tmp_path):
    found = cli_json(
        "bisect", "--repo", chain(tmp_path, 2, 1), "--model", "acme", "--versions", "2.51", status=1
    )
    assert found["last_bad"] == "2.51.0" and "Stand-ins were used" in found["notes"][0]
