"""Server issues 3406 and 6846: a stateful model's requests fail with "must specify the START flag"."""

from collections.abc import Callable
from functools import partial
from typing import Any

from triton_casebook.engine.case import Case, Plan
from triton_casebook.ordering import sequences
from triton_casebook.ordering.sequences.causes import judge_refusals
from triton_casebook.ordering.sequences.workloads import abandoned_calls, bursts, paused_calls
from triton_casebook.runs import Evidence, Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_BEFORE_AND_AFTER = [
    (sequences.draw_slots, ("long pauses", "longer idle limit")),
    (sequences.draw_arrivals, ("unary calls, widened", "one stream")),
    (sequences.draw_slots, ("END never sent", "always send END")),
]


def _pictures(run: Run) -> list[Picture]:
    judged = {trial.name: trial for trial in run.trials if "causes" in trial.facts and not trial.problem}
    return [
        draw(*(judged[name] for name in names if name in judged))
        for draw, names in _BEFORE_AND_AFTER
        if any(name in judged for name in names)
    ]


def _plan(name: str, role: str, workload: Callable[..., Evidence], model: str, **more: Any) -> Plan:
    fault = "sequence-start" if role == "fault" else None
    cure = "one-stream-a-sequence" if role == "fix" else None  # each fix is one part of it
    return Plan(name, role, workload, judge_refusals, [model], fault, cure, **more)


def _burst(name: str, role: str, workload: Callable[..., Evidence], **more: Any) -> Plan:
    return _plan(name, role, workload, "listener_roomy", is_race=True, **more)


CASE = Case(
    name="sequence-start",
    family="order",
    matrix_label="START refused\nafter a pause",
    notebook="10_sequence_start",
    title="A stateful model fails at random with “must specify the START flag”",
    symptom="Some requests of a sequence fail with “must specify the START flag”, although START was sent.",
    cause="Triton has forgotten the sequence, or has not met it yet: it idled out, it waited for a slot that "
    "an unfinished sequence held, or one unary call overtook another.",
    fix=advice("sequence-start"),
    affected=KNOWN_FAULTS["sequence-start"].affected,
    decisive="long pauses",
    models=partial(Models.bundled, "sequence-start"),
    pictures=_pictures,
    plans=[
        _plan(
            "short pauses",
            "control",
            partial(paused_calls, pauses=(0.1, 0.2, 0.3, 0.4)),
            "listener",
        ),
        _plan("long pauses", "fault", paused_calls, "listener"),
        _burst(
            "unary calls",
            "fault",
            partial(bursts, sequences=100, first_chunk_bytes=320),
            in_reproduce=False,
        ),
        _burst("unary calls, widened", "fault", bursts),
        _plan("END never sent", "fault", abandoned_calls, "listener"),
        _plan(
            "longer idle limit",
            "fix",
            partial(paused_calls, model="listener_patient"),
            "listener_patient",
            cost="Fix for pauses. A caller that vanishes keeps its slot for that much longer.",
        ),
        _burst(
            "one stream",
            "fix",
            partial(bursts, send="stream"),
            cost="Fix for overtaking. It needs gRPC, and a slow answer holds up later ones on its stream.",
        ),
        _burst(
            "wait for each answer",
            "fix",
            partial(bursts, send="wait"),
            cost="Fix for overtaking, on HTTP too. Each chunk costs a round trip.",
            in_reproduce=False,
        ),
        _plan(
            "always send END",
            "fix",
            partial(abandoned_calls, send_end=True),
            "listener",
            cost="Fix for held slots. Every way out of the client needs it, and a crashed client sends none.",
        ),
    ],
)
