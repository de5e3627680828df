"""The case behind a real nginx. Its notebook runs the remaining fixes."""

import os
import resource

import pandas as pd
import pytest

import triton_casebook as casebook
from support import family, is_gone
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.errors import NotRunnable
from triton_casebook.runs import Evidence, Trial
from triton_casebook.runs.checkers import DIED
from triton_casebook.sizes import proxy

CASE, MIB = get_case("proxy-limits"), 2**20


def judged(checker, columns, facts, failure=None):
    history = pd.DataFrame({"outcome": "ok", "detail": "", "digest": "", "expected": "", **columns})
    return Trial("t", "fault", **vars(checker(Evidence(history, facts=facts, failure=failure), "")))


def largest(trial, hop):
    passed = trial.history.query("outcome == 'ok' and hop == @hop")
    return list(passed.groupby("way", sort=False)["request_bytes"].max())


@pytest.mark.parametrize(
    ("checker", "error", "logged"),
    [
        (proxy.body_refused, "[413] Request Entity Too Large", "client intended to send too large body"),
        (proxy.cut_short, "Received http2 header with status: 504", "upstream timed out (110: Connection"),
    ],
)
def test_a_failure_is_the_proxys_only_if_its_log_says_so(checker, error, logged):
    failed = {"outcome": ["error"], "detail": error}
    assert judged(checker, failed, {"proxy_log": [logged]}).status == "fault seen"
    assert judged(checker, failed, {"proxy_log": []}).status == "inconclusive"
    assert judged(checker, {**failed, "detail": "[502] Bad Gateway"}, {"proxy_log": [logged]}).problem


def test_tokens_are_held_back_only_if_they_arrive_in_a_bunch():
    def tokens(arrived, count=3):
        return judged(proxy.held_back, {"made_s": [0.1, 0.5, 0.9], "done_s": arrived}, {"tokens": count})

    assert tokens([0.91, 0.91, 0.92]).faults == 2
    assert tokens([5.1, 5.5, 5.9]).status == "no fault seen"  # a slow start is another matter
    assert tokens([0.1, 0.5, 0.9], count=4).status == "inconclusive"


def test_a_server_that_was_killed_did_not_crash():
    columns = {"outcome": ["error"], "detail": "Connection aborted", "request_bytes": 4_500_000}
    assert judged(proxy.crashed, columns, {"exit_status": 139}, DIED).has_fault("crash")
    assert judged(proxy.crashed, columns, {"exit_status": 137}, DIED).status == "inconclusive"


@pytest.mark.live
def test_every_limit_shows_and_every_fix_holds():
    run = casebook.reproduce("proxy-limits")
    assert (run.verdict, run.conclusion.exit_status) == ("reproduced", 0), run.reason
    for trial in run.trials:
        status = "fault seen" if trial.role == "fault" else "no fault seen"
        assert (trial.status, trial.problem) == (status, None), trial.finding
    assert run["2 MB request"].faults == run["slow answer"].faults == 2
    assert largest(run["each hop's limit"], "nginx") == [MIB, MIB, MIB - 5]
    assert run["long stream"].total == 17


@pytest.mark.live
def test_a_current_release_limits_json_alone_and_still_crashes(current):
    with Session(CASE) as session:
        limits, form = session.run("each hop's limit"), session.run("JSON as a form")
    assert largest(limits, "Triton") == [64 * MIB, 65 * MIB, 65 * MIB]
    assert limits.has_fault("too-large-for-triton") and form.has_fault("crash")


@pytest.mark.live
def test_the_crash_leaves_nothing_and_spares_an_attached_server():
    with casebook.start_triton(CASE.models().only("average")) as server:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TRITON_HTTP_URL", server.http.address)
            with casebook.attach(server.url) as attached, pytest.raises(NotRunnable, match="would kill"):
                proxy.post_json(attached)
        workspace, pid = server.process.workspace, server.process.pid
        ours = [each for each in family(os.getpid())[0] if workspace.shm_prefix in each.cwd()]
        hard = resource.prlimit(pid, resource.RLIMIT_CORE)[1]
        resource.prlimit(pid, resource.RLIMIT_CORE, (hard, hard))  # as after `ulimit -c unlimited`
        assert proxy.post_json(server).facts["exit_status"] == 139
        assert not list(workspace.folder.glob("core*"))
    assert is_gone(ours, [workspace.shm_prefix])


@pytest.mark.live
def test_nginx_stands_in_front_of_an_attached_server_with_only_its_grpc_port():
    names = ["2 MB request", "each hop's limit", "larger body", "compressed events", "JSON as a form"]
    models = CASE.models().prefixed("casebook_")
    with casebook.start_triton(models) as server, Session(CASE, url=server.url) as session:
        trials = [session.run(name) for name in names]
    assert [t.status for t in trials] == ["fault seen", "fault seen", "no fault seen", "not run", "not run"]
    assert largest(trials[1], "Triton") == [2 * MIB] and "nginx" in proxy.draw_path(trials[1]).title
