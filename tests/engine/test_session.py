"""Servers are reused by content, and a plan's checker names its fault."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import triton_casebook as casebook
from triton_casebook.bundled import DATA
from triton_casebook.engine.case import Case, Plan
from triton_casebook.errors import StartFailed
from triton_casebook.load import Calls, infer_request
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import error_matching, failed_start
from triton_casebook.servers import Model, Models

DOUBLE = Models.bundled("start").only("double")
BROKEN = Models({"double": Model(DOUBLE["double"].text, {"1/model.py": b"import no_such_package"})})
DEADLOCK = error_matching("deadlock", "deadlock")


def too_many(server):
    request = infer_request(server.model("double"), {"X": np.ones((9, 1), np.float32)})
    with Calls(server, 1) as calls:
        calls.ask(request)
    return Evidence(calls.history())


def session(*plans, models=DOUBLE, **settings):
    return casebook.open_case(Case("made-up", plans, models=lambda: models), **settings)


def instances(server):
    return server.config("double").instance_group[0].count


@pytest.mark.live
def test_an_edited_model_is_served_and_an_unchanged_one_is_reused():
    with session(Plan("p", "fault", too_many, DEADLOCK)) as case:
        first = case.server()
        case.models = DOUBLE.edited("double", "count: 1", "count: 2")
        assert instances(case.server()) == 2
        case.models = Models.bundled("start").only("double")
        assert case.server() is first


@pytest.mark.live
def test_an_edited_model_is_uploaded_again():
    with (
        casebook.start_triton(Models(), args=["--model-control-mode=explicit"]) as server,
        session(Plan("p", "fault", too_many, DEADLOCK), url=server.url, upload=True) as case,
    ):
        assert instances(case.server()) == 1
        case.models = DOUBLE.edited("double", "count: 1", "count: 2")
        assert instances(case.server()) == 2


@pytest.mark.live
def test_only_the_checkers_signature_is_a_fault():
    checkers = {
        "named": error_matching("batch-size must be <= 8", "too-many"),
        "another": DEADLOCK,
        "broken": lambda evidence, log: evidence.history["no such column"],
    }
    plans = [Plan(name, "fault", too_many, checker=checker) for name, checker in checkers.items()]
    with session(*plans) as case:
        assert case.run("named").status == "fault seen"
        assert {case.run(name).status for name in ("another", "broken")} == {"inconclusive"}


@pytest.mark.live
def test_a_failed_start_is_a_fault_only_where_it_is_named():
    named = Plan(
        "named", "fault", too_many, checker=failed_start("No module named 'no_such_package'", "x", DEADLOCK)
    )
    other = dataclasses.replace(named, name="other", checker=failed_start("No space left", "x", DEADLOCK))
    with session(named, other, models=BROKEN) as case:
        assert "no_such_package" in case.run("named").example
        with pytest.raises(StartFailed):
            case.run("other")
    assert casebook.open_run(case.result.folder).verdict == "reproduced"


@pytest.mark.live
def test_a_server_of_its_own_is_stopped_after_the_trial():
    servers = []

    def workload(server):
        servers.append(server)
        return Evidence(pd.DataFrame({"outcome": ["ok"], "detail": [""]}))

    with session(Plan("p", "fault", workload, DEADLOCK, own_server=True)) as case:
        assert case.run("p").status == "no fault seen" and not servers[0].is_alive()


@pytest.mark.live
def test_a_trial_with_other_values_is_named_and_judged_for_those():
    def workload(server, calm=False):
        return Evidence(pd.DataFrame({"outcome": ["ok"], "detail": [""]}))

    with session(Plan("stormy", "fault", workload, DEADLOCK, is_race=True)) as case:
        as_planned, calm = case.explore("stormy"), case.explore("stormy", calm=True)
        assert (as_planned.name, as_planned.expected, as_planned.status) == ("stormy", True, "inconclusive")
        assert (calm.name, calm.expected, calm.status) == ("calm = True", None, "no fault seen")
        claimed = [case.explore("stormy", calm=True, label="calm", expected=each) for each in (False, True)]
        assert [trial.status for trial in claimed] == ["no fault seen", "inconclusive"]
        assert {trial.name for trial in claimed} == {"calm"}


def test_a_run_opens_without_later_fields_and_with_unknown_ones(tmp_path):
    folder = shutil.copytree(DATA / "runs/output-subset", tmp_path / "run")
    manifest = json.loads((folder / "run.json").read_text())
    for trial in manifest["trials"]:
        trial.pop("notes", None)
        trial["from a later release"] = 1
    (folder / "run.json").write_text(json.dumps(manifest))
    assert casebook.open_run(folder).verdict == "reproduced"
