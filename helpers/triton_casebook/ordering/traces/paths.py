"""The slowest path of a request: the chain of steps that its end had to wait for."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from graphlib import CycleError
from typing import TYPE_CHECKING

from triton_casebook.ordering.traces.requests import UNFINISHED, Call

if TYPE_CHECKING:
    from triton_casebook.configs.flow import Flow


def slowest_path(call: Call, flow: "Flow | None") -> list[Call]:
    """First step first. With no ``flow``, who waited for whom is inferred from the times alone."""
    if not call.steps:
        return []
    last = max(call.steps, key=lambda step: (step.state == UNFINISHED, step.end))
    path = _by_wiring(call, last, flow) if flow else _by_time(call, last)
    return path[::-1]


def slowest_calls(call: Call, flows: Mapping[str, "Flow"]) -> list[Call]:
    """The path, with each inner ensemble followed by its own."""
    found, pending = [], [call]
    while pending:
        found.append(pending.pop())
        pending += reversed(slowest_path(found[-1], flows.get(found[-1].model)))
    return found[1:]


def fits(call: Call, flow: "Flow") -> bool:
    """Whether the config could be the one that the traced server ran."""
    try:
        return bool(flow.order) and {step.model for step in call.steps} <= {step.model for step in flow.steps}
    except CycleError:
        return False


def step_indexes(call: Call, flow: "Flow") -> dict[Call, int]:
    """A trace names a step only by its model. The steps that share one are matched in order of starting."""
    steps_of: dict[str, list[int]] = defaultdict(list)
    for index in flow.order:
        steps_of[flow.steps[index].model].append(index)
    started: Counter[str] = Counter()
    indexes = {}
    for step in call.steps:
        choices = steps_of[step.model]
        indexes[step] = choices[min(started[step.model], len(choices) - 1)]
        started[step.model] += 1
    return indexes


def _by_wiring(call: Call, last: Call, flow: "Flow") -> list[Call]:
    indexes = step_indexes(call, flow)
    calls_of: dict[int, list[Call]] = defaultdict(list)
    for step, index in indexes.items():
        calls_of[index].append(step)
    path = [last]
    while True:
        start = path[-1].start
        feeders = [step for parent in flow.parents[indexes[path[-1]]] for step in calls_of[parent]]
        done = [step for step in feeders if step.answered <= start]
        streaming = [step for step in feeders if step.start <= start]
        if done:
            path.append(max(done, key=lambda step: step.answered))
        elif streaming:
            path.append(max(streaming, key=lambda step: step.start))
        else:
            return path


def _by_time(call: Call, last: Call) -> list[Call]:
    """Each step is taken to have waited for the one that answered last before it started."""
    by_answer = sorted(
        (step for step in call.steps if step.state != UNFINISHED), key=lambda step: step.answered
    )
    answers = [step.answered for step in by_answer]
    uses = Counter(step.model for step in call.steps)
    single = [step for step in call.steps if uses[step.model] == 1]
    path = [last]
    while True:
        current = path[-1]
        place = bisect_right(answers, current.start)
        before = by_answer[place - 1] if place else None
        if uses[current.model] > 1 and (before is None or before.model == current.model):
            before = _streaming_into(current, single) or before
        if before is None or before.start >= current.start:
            return path
        path.append(before)


def _streaming_into(step: Call, candidates: list[Call]) -> Call | None:
    """A decoupled step starts the next one for each of its responses, while it is still computing."""
    for candidate in reversed(candidates[-20:]):
        if candidate.compute and candidate.compute[0] <= step.start <= candidate.end:
            return candidate
    return None
