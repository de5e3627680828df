import statistics
import subprocess

import pandas as pd
import pytest

import triton_casebook as casebook
from support import COMMAND, cli_json, skip_if_short_of_cores
from triton_casebook.cases import get_case
from triton_casebook.ensembles import check_configs, race
from triton_casebook.load.cores import has_two_free_cores
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import could_have_raced
from triton_casebook.servers.host import usable_cores
from triton_casebook.servers.pause import why_no_pause

MODELS = get_case("ensemble-deadlock").models()
GRAPHS = ["reported", "one_branch", "rewritten", "passed_through"]
two_cores = pytest.mark.skipif(usable_cores() < 2, reason="the race needs two cores")


@pytest.fixture
def compiler():
    if why := why_no_pause():
        pytest.skip(why)


def test_the_bad_order_uses_up_both_references():
    start = race.Scheduler.start(MODELS["reported"].config)
    stored = start.after("model_a stores", "model_b stores")
    assert [s.references.get("SCORES_A") for s in (stored, stored.after("model_a looks"))] == [2, 1]
    assert {tuple(end.missing) for end in stored.endings()} == {("SCORES_A", "SCORES_B")}
    assert not start.after("model_a stores", "model_a looks").can_fail()
    with pytest.raises(casebook.CasebookError, match="Possible moves: model_a stores"):
        start.after("model_a looks")


@pytest.mark.parametrize("version", ["2.33", "2.36"])
@pytest.mark.parametrize("graph", GRAPHS)
def test_the_scheduler_model_and_check_agree(graph, version):
    findings = check_configs([each.config for each in MODELS.only(graph).values()], triton=version).findings
    can_fail = race.Scheduler.start(MODELS[graph].config, version).can_fail()
    assert (
        can_fail == any(f.code == "join-race" for f in findings) == ((graph, version) == ("reported", "2.33"))
    )


def test_the_stepper_reaches_the_deadlock_by_its_buttons():
    _, _, moves, view = race.stepper({"reported": MODELS["reported"].config}).children
    for label in ["model_a stores", "model_b stores", "model_a looks", "model_b looks"]:
        next(button for button in moves.children if button.description == label).click()
    while moves.children:
        moves.children[0].click()
    assert "unexpected deadlock, SCORES_A and SCORES_B gone" in view.value


@pytest.mark.live
def test_reproduce(compiler):
    run = cli_json("reproduce", "ensemble-deadlock")
    assert (run["verdict"], run["server"]["version"]) == ("reproduced", "2.33.0")
    assert [trial["role"] for trial in run["trials"]] == ["control", "fault", "fix", "fix", "fix"]
    for trial in run["trials"]:
        assert trial["facts"]["pauses"] and trial["status"].endswith("seen")
        assert trial["facts"]["join_runs"] - trial["total"] == trial["faults"]
        assert (trial["role"] == "fault") == ("unexpected deadlock" in (trial["example"] or ""))
    assert casebook.open_run(run["run_dir"]).to_json() == run


def cores_that_two_processes_get():
    spin = (
        "import time; began, end = time.process_time(), time.monotonic() + 1\n"
        "while time.monotonic() < end: pass\n"
        "print(time.process_time() - began)"
    )
    both = [subprocess.Popen([COMMAND[0], "-c", spin], stdout=subprocess.PIPE) for _ in range(2)]
    return sum(float(process.communicate(timeout=60)[0]) for process in both)


@pytest.mark.live
@two_cores
def test_free_cores_are_recognised():
    """Other tests skip where a trial lacked cores, so this one fails if trials say so on a quiet machine."""
    obtained = []
    while len(obtained) < 10 and not (is_free := has_two_free_cores()):
        obtained.append(cores_that_two_processes_get())
    if not is_free and statistics.median(obtained) < 1.85:
        pytest.skip("the machine is busy")
    assert is_free, obtained


@pytest.mark.parametrize(
    ("tries", "facts", "is_cleared"),
    [
        (30, {"pauses": 90, "lacked_cores": True}, True),
        (30, {"pauses": 30}, False),
        (5, {"pauses": 15}, False),
        (30, {}, False),
        (500, {"lacked_cores": True}, False),
        (500, {"lacked_cores": False}, True),
    ],
)
def test_a_race_is_cleared_by_the_pause_or_by_many_tries_on_two_cores(tries, facts, is_cleared):
    evidence = Evidence(pd.DataFrame({"outcome": ["ok"] * tries, "detail": ""}), facts=facts)
    assert (could_have_raced(evidence, "").doubt is None) == is_cleared


@pytest.mark.live
def test_the_pause_shows_it_on_one_core_and_the_oldest_release_makes_way_for_itself(compiler):
    with casebook.open_case("ensemble-deadlock") as case:
        assert case.explore("one core, held open", version="2.28", total=30).faults
        assert case.explore("one branch exposed", version="2.28", total=30).status == "no fault seen"


@pytest.mark.live
def test_with_no_compiler_the_ticks_and_the_log_widen_it(monkeypatch):
    """At 3% or more a request, 1,500 requests miss the race once in 10**19 runs."""
    monkeypatch.setattr("triton_casebook.servers.pause.why_no_pause", lambda: "there is no compiler")
    with casebook.open_case("ensemble-deadlock", only=["race widened"]) as case:
        server = case.server(pause=True)
        server.call("LogSettings", settings={"log_verbose_level": {"uint32_param": 2}})
        with pytest.raises(KeyboardInterrupt), race.workload.widening(server):
            raise KeyboardInterrupt
        assert server.call("LogSettings").settings["log_verbose_level"].uint32_param == 2
        server.call("LogSettings", settings={"log_verbose_level": {"uint32_param": 0}})
        trial = case.run("race widened")
        assert server.call("LogSettings").settings["log_verbose_level"].uint32_param == 0
    skip_if_short_of_cores(case.result.folder)
    assert trial.faults and trial.facts["tick_us"] and "was not held open" in trial.notes[-1]


@pytest.mark.live
def test_with_no_pause_one_core_is_never_a_pass(monkeypatch):
    monkeypatch.setattr("triton_casebook.load.cores.usable_cores", lambda: 1)
    with casebook.open_case("ensemble-deadlock", triton="2.36", only=["one core"]) as case:
        trial = case.explore("one core", total=300, tick_us=0)
    assert trial.status == "inconclusive" and trial.facts["lacked_cores"]
