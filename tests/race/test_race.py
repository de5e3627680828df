import os
import statistics
import subprocess

import pytest

import triton_casebook as casebook
from support import COMMAND, cli_json
from triton_casebook.cases import get_case
from triton_casebook.ensembles import check_configs, race
from triton_casebook.load.cores import has_two_free_cores
from triton_casebook.servers.host import usable_cores

MODELS = get_case("ensemble-deadlock").models()
GRAPHS = ["reported", "one_branch", "rewritten", "passed_through"]
two_cores = pytest.mark.skipif(usable_cores() < 2, reason="the race needs two cores")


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
@two_cores
def test_reproduce():
    """At 3% or more a request, 1,500 requests miss the race once in 10**19 runs."""
    run = cli_json("reproduce", "ensemble-deadlock")
    assert (run["verdict"], run["server"]["version"]) == ("reproduced", "2.33.0")
    assert [trial["role"] for trial in run["trials"]] == ["control", "fault", "fix", "fix", "fix"]
    for trial in run["trials"]:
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


@pytest.mark.live
def test_one_core_is_never_a_pass():
    core = {min(os.sched_getaffinity(0))}
    script = (
        "import triton_casebook as c;"
        "case = c.open_case('ensemble-deadlock', triton='2.36', only=['race widened']);"
        "case.run('race widened', rounds=1).verify(); print(case.result.verdict, case.result.reason)"
    )
    done = subprocess.run(
        [COMMAND[0], "-c", f"import os; os.sched_setaffinity(0, {core}); {script}"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout.startswith("inconclusive") and "two cores" in done.stdout, done.stderr
