"""The wait-for graph and the checker, on logs written by hand."""

import itertools

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triton_casebook import hangs
from triton_casebook.hangs import WaitGraph, waits
from triton_casebook.runs import Evidence, Trial


def events(*lines):
    """Each line is an instance, whose letter is its model, an action, a request and perhaps a callee."""
    padded = [[*line.split(), "-", "-"][:4] for line in lines]
    return waits.read_events("".join(f"wait-for: {each[0][0]} {' '.join(each)}\n" for each in padded))


CROSSED = ("a0 takes 1", "b0 takes 2", "a0 calls 1.1 b", "b0 calls 2.1 a")


def test_lines_are_found_among_others_and_a_half_written_one_is_left():
    log = "I1225 model.cc] hello wait-for: a a_0 takes 1 -\nnoise\nwait-for: a a_0 calls 1.1 retr"
    assert waits.read_events(log) == [("a", "a_0", "takes", "1", "-")]


def test_crossed_calls_are_a_cycle_and_a_later_request_is_its_victim():
    graph = WaitGraph.replay(events(*CROSSED), {"1": "a", "2": "b", "3": "a"})
    assert graph.kind == waits.DEADLOCK and {"1", "2", "3"} <= graph.stuck
    assert {wait.waiter for wait in graph.cycle} == {"a0", "b0", "1.1", "2.1"}
    assert (
        graph.describe_cycle()
        == "a0 waits for call 1.1, which needs b0, which waits for call 2.1, which needs a0"
    )


@pytest.mark.parametrize(
    ("lines", "bounded", "kind"),
    [
        ((*CROSSED, "b1 starts"), (), waits.UNKNOWN),
        ((*CROSSED, "b1 takes 3"), (), waits.WORKING),
        (CROSSED, ("b",), waits.UNKNOWN),
        (CROSSED[:3], (), waits.WORKING),
        ((*CROSSED, "b0 finishes 2"), (), waits.UNKNOWN),
        (("a0 takes 1", "a0 calls 1.1 b", "b0 takes 1.1"), (), waits.WORKING),
        (("a0 takes 1", "a0 calls 1.1 b", "b0 takes 1.1", "b0 finishes 1.1"), (), waits.NO_FINAL),
        (("a0 takes 1", "a0 calls 1.1 c"), (), waits.UNKNOWN),
    ],
)
def test_one_way_out_is_no_deadlock(lines, bounded, kind):
    graph = WaitGraph.replay(events(*lines), {"1": "a"}, bounded=bounded)
    assert (graph.kind, graph.stuck, graph.cycle) == (kind, set(), [])


def test_the_rate_limiter_closes_a_cycle_only_with_a_starved_request():
    logged = events("a1 starts", "b0 starts", "a0 takes 1", "a0 calls 1.1 b")
    two, limited = {"1": "a", "2": "a"}, {"a": {"R": 1}, "b": {}}
    assert {"1", "2"} <= WaitGraph.replay(logged, two, limited).stuck
    assert not WaitGraph.replay(logged, {"1": "a"}, limited).stuck
    assert not WaitGraph.replay(logged, two).stuck
    assert not WaitGraph.replay(logged, two, limited | {"c": {"R": 2}}).stuck  # then there are two of R
    assert "1" in WaitGraph.replay(logged, {"1": "a"}, {"a": {"R": 1}, "b": {"R": 1}}).stuck


@given(st.dictionaries(st.sampled_from("abcde"), st.sampled_from("abcde")), st.sets(st.sampled_from("abcde")))
def test_stuck_is_what_remains_when_all_that_can_finish_has(calls, bounded):
    blocked = dict(calls)
    while free := [model for model, callee in blocked.items() if callee not in blocked or callee in bounded]:
        del blocked[free[0]]
    assert WaitGraph.from_calls(calls, list(bounded)).stuck & set("abcde") == set(blocked)


@pytest.mark.parametrize(("instances", "calls"), [(1, 1), (3, 1), (2, 2), (3, 2), (4, 2), (2, 3), (7, 3)])
def test_the_threshold_is_the_fewest_requests_that_can_hold_every_instance(instances, calls):
    def can_hang(requests):
        holdings = itertools.product(range(1, calls + 1), repeat=requests)
        return any(sum(held) == instances for held in holdings)

    assert hangs.hang_threshold(instances, calls) == next(filter(can_hang, itertools.count(1)))


def judged(lines):
    history = pd.DataFrame({"request": ["1", "2"], "outcome": "unfinished", "detail": ""})
    facts = {"events": events(*lines), "unanswered": {"1": "a", "2": "b"}, "resources": {}, "bounded": []}
    facts |= {"calls": 1, "have_met": True}
    evidence = hangs.stuck_in_a_cycle(Evidence(history, facts=facts | {"events_at_timeout": len(lines)}), "")
    return Trial("hang", "fault", **vars(evidence))


def test_a_time_out_is_the_fault_only_with_a_cycle():
    assert judged(CROSSED).status == "fault seen"
    assert hangs.draw_waits(judged(CROSSED)).title.startswith("Deadlock")
    for lines in (CROSSED[:3], ()):
        assert (judged(lines).status, judged(lines).faults) == ("inconclusive", 0)
    assert hangs.draw_waits(judged(CROSSED[:3])).title.startswith("No cycle")
