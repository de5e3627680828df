"""What is decided before a server starts."""

import ast
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from check.builders import ensemble, step_config, write_repository
from rehearse.deployments import AWKWARD, chain, checkout, fork, tokens
from support import cli
from triton_casebook import CasebookError, Models, open_run
from triton_casebook.engine.bisection import BAD, GOOD, UNSURE, Bisection
from triton_casebook.ensembles import check
from triton_casebook.rehearse.answers import Question, build
from triton_casebook.rehearse.bisecting import needs_stand_ins
from triton_casebook.rehearse.judging import why_wrong
from triton_casebook.rehearse.preparation import prepare
from triton_casebook.rehearse.rehearsal import _without_version_folders
from triton_casebook.rehearse.releases import nearest_release
from triton_casebook.versions import parse_version

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return prepare(checkout(tmp_path_factory.mktemp("awkward"), **AWKWARD), None)


def test_stand_ins_keep_what_affects_scheduling(awkward):
    configs = awkward.stand_ins.configs
    assert list(configs) == ["pipeline", "tokens", "inner", "engine", "head"]
    assert {config.backend for config in awkward.stand_ins.plain.values()} == {"python"}
    assert configs["engine"].instance_group[0].count == 2
    assert configs["engine"].sequence_batching.oldest.max_candidate_sequences == 8
    assert configs["tokens"].input[0].HasField("reshape") and configs["tokens"].input[1].optional
    assert awkward.stand_ins.versions["tokens"] == (2, 3)
    assert not any("hf_" in model.text for model in awkward.stand_ins.models().values())


def test_open_tensors_come_from_the_wiring_and_are_reported(awkward):
    specs, assumed = awkward.stand_ins.specs, awkward.stand_ins.assumed
    assert specs["head"]["outputs"] == {"out": ["float16", [1, 3]]}
    assert specs["tokens"]["outputs"] == {"ids": ["int64", [16]], "length": ["int32", []]}
    assert {config.max_batch_size for config in awkward.stand_ins.configs.values()} == {4}
    assert "'out' FP16 [-1, 3]" in " ".join(assumed["head"]) and "BF16" in " ".join(assumed["tokens"])
    assert "Stand-ins were used" in awkward.notes()[0] and "--set" in awkward.notes()[-1]


def test_stand_ins_parse_in_the_oldest_python_of_a_server(awkward):
    files = awkward.stand_ins.models()["head"].files
    assert [ast.parse(files[name], feature_version=(3, 8)) for name in files if name.endswith(".py")]


def test_values_fill_a_template(tmp_path):
    path = tokens(tmp_path, "instance_group { kind: KIND_CPU count: ${count} }")
    unfilled = prepare(path, "llm")
    assert not unfilled.survey.hazards() and "shuffled-responses" in unfilled.gaps.questions()[0].says
    assert [hazard.code for hazard in prepare(path, "llm", values={"count": 3}).survey.hazards()] == [
        "shuffled-responses"
    ]
    with pytest.raises(CasebookError, match=r"No config has a placeholder 'cuont'.*\$\{count\}"):
        prepare(path, "llm", values={"cuont": 3})


@pytest.mark.parametrize(
    ("wanted", "started"),
    [("2.35", "2.33"), ("23.07", "2.36"), ("2.37", "2.36"), ("22.02", "2.28"), ("25.06", "2.51")],
)
def test_the_nearest_release_has_the_same_faults(wanted, started):
    assert nearest_release(parse_version(wanted)).short == started


def test_the_release_decides_which_hazards_there_are(tmp_path):
    path = fork(tmp_path)
    for triton, release, has_race in (
        (None, "2.33", True),
        ("23.05", "2.33", True),
        ("24.08", "2.49", False),
    ):
        prepared = prepare(path, "fork", triton)
        codes = [hazard.code for hazard in prepared.survey.hazards()]
        assert (prepared.releases.started.short, "join-race" in codes) == (release, has_race)


def test_an_error_that_stand_ins_hide_is_left_open(tmp_path):
    misspelt = step_config().replace('backend: "python"', 'platform: "onnxruntime_onxx"')
    prepared = prepare(checkout(tmp_path, m=misspelt, e=ensemble("IN", "OUT", "IN > m > OUT")), "e")
    assert [finding.code for finding in prepared.gaps.left_open] == ["invalid-backend"]


def test_a_finding_that_a_comment_silences_is_still_rehearsed(tmp_path):
    config = chain(tmp_path, 2, 1) / "acme" / "config.pbtxt"
    config.write_text("# triton-casebook: ignore output-subset\n" + config.read_text())
    assert "output-subset" not in [finding.code for finding in check(tmp_path).findings]
    assert "output-subset" in [finding["code"] for finding in prepare(tmp_path, "acme").findings_json()]


def test_no_two_requests_or_responses_are_alike(tmp_path):
    stand_ins = prepare(tokens(tmp_path), "llm").stand_ins
    answers = [each["OUT"] for seed in range(20) for each in build(stand_ins, "llm", Question(), seed)[1]]
    assert len(set(answers)) == len(answers) == 160


@given(st.permutations(range(6)))
def test_only_the_sent_order_is_right(order):
    expected = [{"OUT": number} for number in range(6)]
    wrong = why_wrong([expected[index] for index in order], expected)
    numbers = ", ".join(str(index + 1) for index in order)
    assert wrong == (None if order == sorted(order) else f"the responses of one request arrived as {numbers}")


def test_a_missing_or_foreign_answer_is_named():
    expected = [{"A": 1, "B": 2}]
    assert "lacks 'B'" in why_wrong([{"A": 1}], expected)
    assert why_wrong([{"A": 1, "B": 3}], expected).startswith("'B' did not come from")
    crossed = [{"A": 1, "B": 4}, {"A": 3, "B": 2}]
    assert why_wrong(crossed, [*expected, {"A": 3, "B": 4}]).startswith("'B' arrived out of order")
    assert "0 of its 1" in why_wrong([], expected, any_order=True)


def test_bisect_takes_stand_ins_only_where_it_must(tmp_path):
    python = write_repository(tmp_path / "python", m=step_config(), e=ensemble("IN", "OUT", "IN > m > OUT"))
    assert not needs_stand_ins(python, "e") and needs_stand_ins(chain(tmp_path / "checkout"), "acme")


@pytest.mark.parametrize(
    ("verdicts", "tone", "status"),
    [
        ([BAD, GOOD], "fault", 0),
        ([GOOD, GOOD], "good", 0),
        ([UNSURE, GOOD], "unsure", 0),
        ([UNSURE], "unsure", 2),
    ],
)
def test_a_bisection_ticks_only_if_every_release_answered(verdicts, tone, status):
    results = [
        {"version": f"2.{40 + n}.0", "verdict": each, "finding": ""} for n, each in enumerate(verdicts)
    ]
    found = Bisection("case", "trial", results)
    assert (found.card().tone, found.to_json()["conclusion"]["tone"]) == (tone, tone)
    assert found.conclusion.exit_status == status


@pytest.mark.parametrize(
    ("configs", "settings", "said"),
    [
        ({}, {"model": "nope"}, "no model 'nope'. The ensembles are 'e'"),
        ({"f": ensemble("IN", "OUT", "IN > m > OUT")}, {"model": None}, "Name the model"),
        ({"m": "input { name: "}, {}, "Syntax error"),
        ({"m": 'backend: "onnxruntime"'}, {"model": "m"}, "leaves its tensors to auto-complete"),
        ({"m": step_config("data_type: TYPE_FP32 dims: [99999, 99999]")}, {"model": "m"}, "smaller dims"),
        ({}, {"outputs": ["IN"]}, "no output 'IN'"),
    ],
)
def test_bad_input_gets_its_cause(tmp_path, configs, settings, said):
    path = checkout(tmp_path, **{"m": step_config(), "e": ensemble("IN", "OUT", "IN > m > OUT"), **configs})
    with pytest.raises(CasebookError, match=said):
        prepare(path, **{"model": "e", **settings})


def test_a_step_named_like_a_path_gets_no_folder(tmp_path):
    prepared = prepare(checkout(tmp_path, e=ensemble("IN", "OUT", "IN > ../up > OUT")), "e")
    assert list(prepared.stand_ins.models()) == ["e"] and prepared.refusals


def test_the_command_explains_a_bad_setting(tmp_path):
    done = cli("rehearse", chain(tmp_path), "--set", "count")
    assert done.returncode == 2 and "NAME=VALUE" in done.stderr


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not here")
@pytest.mark.slow
def test_public_configs_get_stand_ins_that_check_accepts_as_it_accepts_them():
    checked = check(CORPUS)
    sound = [model for model in checked.ensembles if "/qa/" not in str(model.file) and not model.ignored]
    assert len(sound) > 25
    for model in sound:
        prepared = prepare(model.file, model.name)
        assert not prepared.refusals and build(prepared.stand_ins, "e", Question(), 0)[1], model.file


def test_right_answers_do_not_clear_a_cycle_of_calls(tmp_path):
    Models.bundled("bls-deadlock").only("planner", "retriever").write(tmp_path / "models")
    prepared = prepare(tmp_path / "models", "planner")
    assert [(each.code, each.severity) for each in prepared.gaps.left_open] == [("bls-cycle", "info")]


def test_a_lone_model_needs_no_name(tmp_path):
    assert prepare(write_repository(tmp_path, m=step_config()), None).stand_ins.name == "m"


@pytest.mark.parametrize("more, trials", [("", 2), ("dynamic_batching { preferred_batch_size: 99 }", 0)])
def test_another_refusal_is_not_taken_for_a_missing_version_folder(tmp_path, more, trials):
    write_repository(tmp_path, m=step_config(more=more), e=ensemble("IN", "OUT", "IN > m > OUT"))
    shutil.rmtree(tmp_path / "e/1")
    prepared = prepare(tmp_path, None)
    assert prepared.missing_version_folders and len(_without_version_folders(prepared)) == trials


def test_a_rehearsal_counts_its_notes_as_check_does():
    said = {"model": "m", "message": "Said.", "fix": "Mend it."}
    findings = [{**said, "code": "cycle", "severity": "error"}]
    findings += [{**said, "code": "message-size", "severity": "info"}] * 5
    text = repr(replace(open_run("output-subset"), findings=findings))
    assert text.count("Mend it.") == 1 and "Notes: 5 message-size." in text
