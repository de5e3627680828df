"""Send requests together to models that call other models, and record what each instance is waiting for."""

import dataclasses
import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from triton_casebook.errors import CasebookError
from triton_casebook.hangs.waits import Event, WaitGraph, read_events
from triton_casebook.load import Calls, infer_request, read_outputs
from triton_casebook.load.unary import Call
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import matching, with_doubt, with_faults
from triton_casebook.runs.trial import OK, UNFINISHED, WRONG_ANSWER
from triton_casebook.servers.triton import Triton
from triton_casebook.versions import RELEASE_CHANGES

_WORK_SECONDS = 0.15
_TRIES = 4  # each with twice the work of the one before
_LOOKS_AT_A_CYCLE = 30  # counted, not timed: a machine that stalls must not shorten the wait
_PATIENCE_SECONDS = 30.0
_MOST_TOGETHER = 32
_REFUSAL = "Request timeout expired"
_LIMITER_IS_ON = re.compile(r"rate_limit\s*\|\s*EXEC_COUNT")


def send_together(
    server: Triton,
    groups: Sequence[Sequence[str]],
    *,
    calls: int = 1,
    work: float = _WORK_SECONDS,
    patience: float = _PATIENCE_SECONDS,
    watch: float = 0.3,
) -> Evidence:
    """Send each group of requests at once, a request for each name in it, until a group goes unanswered.

    Each request makes ``calls`` nested calls, and each model first works for ``work`` seconds. Clients give
    up after ``patience`` seconds, or soon after the log shows a cycle; the server is then watched for
    ``watch`` more.
    """
    if not groups or not all(1 <= len(group) <= _MOST_TOGETHER for group in groups) or calls < 0:
        raise CasebookError(f"Send groups of 1 to {_MOST_TOGETHER} requests, with 0 or more nested calls.")
    have_met = True
    with Calls(server, sum(map(len, groups)), read=_visits) as recorder:
        load = _Load(server, recorder, calls)
        for group in groups:
            have_met &= any(load.send(group, work * 2**attempt, patience) for attempt in range(_TRIES))
            if not load.is_answered():
                break
    return Evidence(recorder.history(), facts={"have_met": have_met, **load.facts(watch)})


def _visits(response: Any) -> dict[str, int]:
    return {"visits": read_outputs(response)["VISITS"].item()}


def rising_load(
    server: Triton, model: str = "recursive", least: int = 1, most: int = 5, **settings: Any
) -> Evidence:
    """``least`` requests at once, then one more, and so on up to ``most``, until some go unanswered."""
    return send_together(server, [[model] * count for count in range(least, most + 1)], **settings)


def stuck_in_a_cycle(evidence: Evidence, log: str) -> Evidence:
    """The fault is an unanswered request whose every wait ends in a cycle. A time-out alone is not."""
    if "events" not in evidence.facts:
        return evidence
    facts, history = evidence.facts, evidence.history
    # The bound at work gives an answer, if not a result.
    refused = matching(history, _REFUSAL) & bool(facts["bounded"])
    wrong = (history["outcome"] == OK) & (history.get("visits") != facts["calls"] + 1)
    history = history.assign(outcome=history["outcome"].mask(refused, OK))
    evidence = dataclasses.replace(evidence, history=history, facts={**facts, "refused": int(refused.sum())})
    evidence = with_faults(evidence, wrong, WRONG_ANSWER, "it passed through too few or too many models")
    if not facts["have_met"]:
        doubt = "the requests never ran at the same time, so they could not block each other"
        evidence = with_doubt(evidence, doubt)
    graph = WaitGraph.of(facts)
    stuck = (history["outcome"] == UNFINISHED) & history["request"].isin(graph.stuck)
    return with_faults(evidence, stuck, "cycle", f"No answer and no error: {graph.describe_cycle()}")


class _Load:
    def __init__(self, server: Triton, recorder: Calls, calls: int) -> None:
        self._server, self._recorder, self._calls = server, recorder, calls
        self._sent: list[Call] = []
        log = server.log()
        self._earlier_log = len(log)
        self._starts = [event for event in read_events(log) if event.action == "starts"]
        configs = {event.model: server.config(event.model) for event in self._starts}
        self._bounded = [name for name, config in configs.items() if _has_queue_timeout(server, config)]
        self._resources = {
            name: {each.name: each.count for each in config.instance_group[0].rate_limiter.resources}
            for name, config in configs.items()
            if _LIMITER_IS_ON.search(log)
        }

    def _events(self) -> list[Event]:
        return self._starts + read_events(self._server.log()[self._earlier_log :])

    def _unanswered(self) -> dict[str, str]:
        waiting = [each.labels for each in self._sent if not each.is_done]
        return {each["request"]: self._server.model(each["model"]) for each in waiting}

    def send(self, group: Sequence[str], work: float, patience: float) -> bool:
        """Send one group and wait. False means that its requests missed each other, and showed nothing."""
        before = len(self._events())
        sent = [self._send_one(model, len(group), work) for model in group]
        self._wait(sent, patience)
        if not self.is_answered():
            return True
        if not self._starts:  # an attached server's log is out of reach
            return sent[-1].sent_s - sent[0].sent_s < work / 2
        events = self._events()[before:]
        first_call = next((i for i, event in enumerate(events) if event.action != "takes"), len(events))
        instances = Counter(event.model for event in self._starts)
        return first_call >= (Counter(group) & instances).total()

    def _send_one(self, model: str, together: int, work: float) -> Call:
        inputs = {"CALLS": np.array([self._calls], np.int32), "SECONDS": np.array([work], np.float32)}
        request = infer_request(self._server.model(model), inputs)
        request.id = str(len(self._sent) + 1)
        labels = {"request": request.id, "model": model, "together": together}
        self._sent.append(self._recorder.send(request, 10 * _PATIENCE_SECONDS, **labels))
        return self._sent[-1]

    def _wait(self, sent: list[Call], patience: float) -> None:
        until, stuck_looks = self._recorder.now() + patience, 0
        while self._recorder.now() < until and stuck_looks < _LOOKS_AT_A_CYCLE:
            if self._recorder.wait(sent, 0.02):
                return
            unanswered = self._unanswered()
            graph = WaitGraph.replay(self._events(), unanswered, self._resources, self._bounded)
            stuck_looks = stuck_looks + 1 if graph.stuck.issuperset(unanswered) else 0

    def is_answered(self) -> bool:
        return all(each.lets_go_on(_REFUSAL if self._bounded else "") for each in self._sent)

    def facts(self, watch: float) -> dict[str, Any]:
        """The log's events, and what the server says of itself once the clients have gone."""
        facts: dict[str, Any] = {
            "events_at_timeout": len(self._events()),
            "unanswered": self._unanswered(),
            "resources": self._resources,
            "bounded": self._bounded,
            "calls": self._calls,
        }
        if facts["unanswered"] and self._server.is_alive():
            models = sorted({event.model for event in self._starts})
            facts["runs_at_timeout"] = self._finished_runs(models)
            time.sleep(watch)
            facts["runs_later"], facts["watched_s"] = self._finished_runs(models), watch
            ready = self._server.call("ServerReady").ready
            facts["says_ready"] = bool(ready and all(map(self._server.has_model, models)))
        return facts | {"events": [list(event) for event in self._events()]}

    def _finished_runs(self, models: Sequence[str]) -> dict[str, int]:
        return {model: self._server.statistics(model).execution_count for model in models}


def _has_queue_timeout(server: Triton, config: Any) -> bool:
    """A call's own ``timeout`` counts for nothing alone: it can only shorten the queue's default."""
    policy = config.dynamic_batching.default_queue_policy
    is_set = policy.default_timeout_microseconds and policy.timeout_action == policy.REJECT
    return bool(is_set) and RELEASE_CHANGES["prompt-queue-timeout"].holds_in(server.release)
