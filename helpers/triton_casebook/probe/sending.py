"""The trials of ``probe --load``: which a model gets, in what order, and when it gets none."""

import functools
from collections.abc import Callable, Mapping

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.checking.checker import CheckResult
from triton_casebook.engine.case import Case, Plan
from triton_casebook.engine.session import Session
from triton_casebook.errors import CasebookError
from triton_casebook.ordering.history import judge_stream
from triton_casebook.probe import checkers, comparing
from triton_casebook.probe.direct import sent_directly
from triton_casebook.probe.echoes import Echoes
from triton_casebook.probe.findings import (
    AFTERWARDS,
    ANSWERS,
    DEADLOCK,
    ORDER,
    RESPONSES,
    SEQUENCES,
    SIZE,
    STEPS,
    SUBSETS,
)
from triton_casebook.probe.inputs import samples
from triton_casebook.probe.loads import Loads
from triton_casebook.probe.requests import is_decoupled
from triton_casebook.runs import Evidence, Trial
from triton_casebook.runs.checkers import Checker, in_turn
from triton_casebook.runs.examination import is_broken
from triton_casebook.runs.trial import ERROR, OK, UNFINISHED
from triton_casebook.servers import Models
from triton_casebook.view.text import plain_text


def own_case(
    loads: Loads, models: Models | None = None, decisive: str = ORDER, echoes: Echoes | None = None
) -> Case:
    """A user's model as a case, so that it runs, is stored and is bisected like the others."""

    def plan(
        name: str, role: str, workload: Callable[..., Evidence], checker: Checker, is_race: bool = False
    ) -> Plan:
        checker = in_turn(checker, echoes.removed) if echoes else checker
        return Plan(name, role, workload, checker, is_known=False, is_race=is_race)

    plans = [
        plan(RESPONSES, "fault", loads.responses, checkers.judge_responses),
        plan(DEADLOCK, "fault", loads.deadlock, checkers.judge_deadlock, is_race=True),
        plan(ORDER, "fault", loads.order, judge_stream, is_race=True),
        plan(SUBSETS, "fault", loads.subsets, checkers.judge_subsets),
        plan(ANSWERS, "fault", functools.partial(comparing.answers, bounds=loads), checkers.judge_compared),
        plan(STEPS, "fault", functools.partial(comparing.steps, bounds=loads), checkers.judge_compared),
        plan(SIZE, "fault", loads.size, checkers.judge_size),
        plan(SEQUENCES, "fault", loads.in_sequences, checkers.judge_responses),
        plan(AFTERWARDS, "fault", loads.afterwards, checkers.judge_afterwards),
    ]
    plans += [sent_directly(each) for each in plans if each.name in (RESPONSES, SIZE)]
    return Case("probe", plans=plans, decisive=decisive, models=functools.partial(Models, models))


def require_sendable(configs: Mapping[str, ModelConfig], checked: CheckResult, loads: Loads) -> None:
    config = configs[loads.model]
    samples(config, loads.input_data)
    outputs = [output.name for output in config.output]
    if loads.counter is not None and loads.counter not in outputs:
        raise CasebookError(
            plain_text(f"The model has no output {loads.counter!r}. It has: {', '.join(outputs)}.")
        )
    keeps_state = any(each.HasField("sequence_batching") for each in configs.values())
    if keeps_state and not loads.sequences:
        raise CasebookError(
            "The model keeps state by sequence, and a made-up sequence could disturb a real one. "
            "Probe it without a load, or allow some with --sequences N: each takes a slot for a moment."
        )
    if loads.sequences and not keeps_state:
        raise CasebookError("The model has no sequence_batching. Leave --sequences out.")
    for finding in checked.findings:
        if finding.code == "nested-output-subset":
            raise CasebookError(
                f"No load was sent. {finding.model!r} asks an inner ensemble for outputs that it cannot give "
                "(nested-output-subset), and such a request can crash Triton. Probe it without a load, "
                "and cure that first with `triton-casebook fix`."
            )


def send_first(session: Session, loads: Loads, latency: float | None) -> Trial:
    """The gentlest trial. It also times the model."""
    return session.run(SEQUENCES if loads.sequences else RESPONSES, latency=latency)


def send_rest(session: Session, loads: Loads, first: Trial, configs: list[ModelConfig]) -> None:
    """A trial that does not apply gets no row. Once a request goes unanswered, only one more is sent."""
    if not first.ran:
        return
    latency, last = first.facts.get("latency_seconds"), first
    # A stream that lacks an output can still be judged for order.
    is_judgeable = is_decoupled(configs) and first.has_fault(checkers.OUTPUT_MISSING)
    always_fails = first.faults == first.total and not is_judgeable
    has_deadlocked = first.has_fault(checkers.DEADLOCKED)
    for name in (ANSWERS,) if first.name == SEQUENCES else (DEADLOCK, ORDER, SUBSETS, ANSWERS, SIZE):
        if is_broken(last) or _went_unanswered(last):
            break
        # Triton promises no order between requests, so order is judged only by a counter that was named.
        if loads.does_not_apply(name, configs) or (name == ORDER and not loads.counter):
            continue
        if always_fails and not (name == DEADLOCK and has_deadlocked):
            session.skip(name, "no request got a whole answer. Cure that first")
        elif has_deadlocked and name == ORDER:
            session.skip(name, "requests that fail leave gaps in the order. Cure the deadlock first")
        else:
            last = session.run(name, latency=latency)
            has_deadlocked |= name == DEADLOCK and bool(last.faults)
            if name == ANSWERS and last.facts.get("faults") and not last.problem:
                last = _find_step(session, configs, last, latency) or last
    if first.total and (first.history["outcome"] == ERROR).all() and not first.failure:
        _find_step(session, configs, first, latency)
    was_answered = first.name == RESPONSES and first.history["outcome"].iloc[:1].eq(OK).any()
    if _went_unanswered(last) and not last.failure and was_answered:
        session.run(AFTERWARDS, latency=latency)


def _find_step(
    session: Session, configs: list[ModelConfig], seen: Trial, latency: float | None
) -> Trial | None:
    """Call an ensemble's steps one by one: after wrong answers, or if one refuses another's output."""
    if not configs[0].ensemble_scheduling.step or any(each.HasField("sequence_batching") for each in configs):
        return None
    if seen.name == ANSWERS:
        numbers = seen.history["input"].unique().tolist()
        return session.run(STEPS, latency=latency, numbers=numbers, kind=seen.facts["faults"][0]["kind"])
    is_refused = seen.history["detail"].str.contains(checkers.STEP_REFUSED).any()
    return session.run(STEPS, latency=latency) if is_refused else None


def _went_unanswered(trial: Trial) -> bool:
    return bool((trial.history["outcome"] == UNFINISHED).any())
