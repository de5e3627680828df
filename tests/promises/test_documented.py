"""What the README and docs/ showed at the last release still works: names, arguments, flags and JSON keys."""

import inspect
import json
import pkgutil
from pathlib import Path

import pytest

import triton_casebook as casebook
from support import cli
from triton_casebook.bundled import EXAMPLE_REPOSITORY
from triton_casebook.ensembles import check, fix
from triton_casebook.explain import explain
from triton_casebook.ordering import analyse_order
from triton_casebook.probe import probe
from triton_casebook.rehearse import rehearse
from triton_casebook.sizes import largest_passing
from triton_casebook.sizes.shm import shm_needed

DOCUMENTED = json.loads((Path(__file__).parent / "documented.json").read_text())
RUN_KEYS = "case server verdict reason trials not_run provenance run_dir subject findings notes conclusion"
RUN_MEMBERS = "case verdict reason server trials subject findings notes folder to_json pictures conclusion"
TRIAL_MEMBERS = "name role total faults rate example status ran history facts notes verify shows_fault"
SIZE_ERROR = "Received message larger than max (4817136 vs. 4194304)"


def parameters(function):
    """Each as ``[name, kind, is required]``."""
    found = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, each.default is each.empty] for each in found]


def broken_calls(then, now):
    """The ways in which a call that suited the parameters ``then`` could fail ``now``."""
    kinds = {name: kind for name, kind, _ in now}
    problems = []
    for place, (name, kind, _) in enumerate(then):
        if kind == "POSITIONAL_OR_KEYWORD":
            if [each[:2] for each in now[place : place + 1]] != [[name, kind]]:
                problems.append(f"{name} has moved or gone")
        elif kind == "KEYWORD_ONLY":
            if name not in kinds and "VAR_KEYWORD" not in kinds.values():
                problems.append(f"{name} has gone")
        elif kind not in kinds.values():
            problems.append(f"it takes no {kind}")
    was_required = {name for name, _, required in then if required}
    for name, kind, required in now:
        if required and not kind.startswith("VAR_") and name not in was_required:
            problems.append(f"{name} is now required")
    return problems


def assert_members(thing, names):
    assert [name for name in names.split() if not hasattr(thing, name)] == []


def assert_keys(found, names):
    assert [name for name in names.split() if name not in found] == []


def printed(*words):
    done = cli(*words, "--json")
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "changed",
    [lambda b, a=1, *, c=2: 0, lambda a, b, *, c=2: 0, lambda a, b=1: 0, lambda a, b=1, *, c=2, d: 0],
)
def test_a_changed_signature_is_noticed(changed):
    then = parameters(lambda a, b=1, *, c=2: 0)
    assert broken_calls(then, parameters(changed))
    assert not broken_calls(then, parameters(lambda a, b=1, e=3, *, d=4, c=2: 0))


@pytest.mark.parametrize("name", DOCUMENTED["names"])
def test_a_name_takes_the_same_arguments(name):
    found, then = pkgutil.resolve_name(name), DOCUMENTED["names"][name]
    assert inspect.isclass(found) if then is None else broken_calls(then, parameters(found)) == []


@pytest.mark.parametrize("command", DOCUMENTED["flags"])
def test_a_command_keeps_its_flags(command):
    words = cli(command, "--help").stdout.replace(",", " ").split()
    assert [flag for flag in DOCUMENTED["flags"][command] if flag not in words] == []


def test_results_keep_their_members(tmp_path):
    run = casebook.open_run("output-subset")
    assert_members(run, RUN_MEMBERS)
    assert_members(run[run.trials[0].name], TRIAL_MEMBERS)
    assert_members(run.conclusion, "tone headline exit_status")
    assert_members(casebook.before_after(run), "figure title alt save")
    assert_members(check(EXAMPLE_REPOSITORY), "conclusion findings errors models unjudged text")
    assert_members(fix(EXAMPLE_REPOSITORY, tmp_path / "fixed"), "conclusion changes unfixed diff")
    assert_members(explain(SIZE_ERROR).diagnoses[0], "next_step conclusion")
    order = analyse_order([1, 3, 2])
    assert_members(order, "conclusion total late share worst example repeated missing buffer_needed")
    search = largest_passing(lambda size: None, 8)
    assert_members(search, "limit largest_passed smallest_refused refusal history other_error")
    pools = shm_needed(EXAMPLE_REPOSITORY)
    assert_members(pools, "at_load full_batch rising worst recommended docker kubernetes unknown")


@pytest.mark.slow
def test_json_keeps_its_keys(tmp_path):
    checked = printed("check", EXAMPLE_REPOSITORY, "--triton", "23.04")
    assert_keys(checked, "findings unjudged ignored remarks conclusion")
    assert_keys(checked["conclusion"], "tone headline")
    finding = "code severity model file line column message fix versions tensors steps subsets"
    assert_keys(checked["findings"][0], finding)
    assert_keys(printed("fix", EXAMPLE_REPOSITORY, "--out", tmp_path / "fixed"), "changes unfixed diff")
    explained = printed("explain", SIZE_ERROR)
    assert_keys(explained, "diagnoses notes triton unrecognised harmless conclusion")
    assert_keys(
        explained["diagnoses"][0],
        "family topic code summary place next advice certain candidates evidence hops actual_bytes "
        "limit_bytes count first_line example sizes model remarks decoded in_repository",
    )
    assert_keys(explained["diagnoses"][0]["candidates"][0], "name meaning test change notebook")
    assert_keys(printed("show", "reordering"), RUN_KEYS)
    assert_keys(printed("export-models", tmp_path / "exported"), "models gpu_models compose")
    (tmp_path / "numbers.txt").write_text("1\n3\n2\n")
    ordered = printed("order", tmp_path / "numbers.txt")
    assert_keys(ordered, "conclusion total late share worst example repeated missing series notes")


@pytest.mark.live
def test_live_results_keep_their_members_and_keys():
    with casebook.open_case("output-subset") as session:
        assert_members(session, "server run explore result summary close")
        server = session.server("chain")
        assert_members(server, "url version device client http_client model config statistics log stop notes")
        assert_members(probe(server.url), "conclusion findings not_seen pictures write_page")
        probed = printed("probe", "--url", server.url, "--model", "chain", "--load", "--requests", 20)
    assert_keys(probed, "server model models findings not_seen counters trials not_run run_dir conclusion")
    assert_members(casebook.open_run(probed["run_dir"]), RUN_MEMBERS)
    assert_keys(printed("show", probed["run_dir"]), RUN_KEYS)
    assert_keys(printed("reproduce", "output-subset"), RUN_KEYS)
    assert_keys(printed("bisect", "output-subset", "--versions", "2.51"), "results last_bad first_good")
    rehearsal = rehearse(EXAMPLE_REPOSITORY, triton="2.51")
    assert_members(rehearsal, f"{RUN_MEMBERS} stand_ins diff write_page")
    assert_keys(rehearsal.to_json(), f"{RUN_KEYS} stand_ins")
