"""Python models that call each other, or themselves, and wait for ever. Server issue 8358 is one form."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from triton_casebook import hangs
from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_PAIR = ["planner", "retriever"]
_SPLIT = ["planner_split", "retriever_split"]
_BOUNDED = ["planner_bounded", "retriever_bounded"]
_RATE_LIMITER = ["--rate-limit=execution_count"]


def _send(*groups: Sequence[str], **settings: Any) -> "partial[Any]":
    return partial(hangs.send_together, groups=groups, **settings)


_harmless = partial(Plan, checker=hangs.stuck_in_a_cycle)
_may_hang = partial(_harmless, own_server=True)
_hangs = partial(_may_hang, role="fault", fault="bls-deadlock")
# These time out with no cycle, so they come out as inconclusive. The notebook explores them.
_look_alike = partial(_may_hang, role="control", is_known=False, in_reproduce=False)


def _pictures(run: Run) -> list[Picture]:
    return [hangs.draw_waits(trial) for trial in run.trials if trial.faults]


CASE = Case(
    name="bls-deadlock",
    family="deadlock",
    matrix_label="Models that call\neach other",
    notebook="11_bls_deadlock",
    title="Requests hang for good, and the server says that it is ready",
    symptom="Calls to a Python model that calls other models time out, with no error in the log. Health "
    "checks pass, and only a restart helps.",
    cause="A model that waits for a call keeps its instance. When every instance that the call could run on "
    "is waiting too, none can move.",
    fix=advice("bls-deadlock"),
    affected=KNOWN_FAULTS["bls-deadlock"].affected,
    decisive="both at once",
    models=partial(Models.bundled, "bls-deadlock"),
    pictures=_pictures,
    plans=[
        _harmless("one at a time", "control", _send(["planner"], ["retriever"]), models=_PAIR),
        _hangs("both at once", workload=_send(_PAIR), models=_PAIR),
        _hangs("calls itself", workload=hangs.rising_load, models=["recursive"]),
        _hangs(
            "rate limiter",
            workload=_send(["limited_caller"] * 2),
            models=["limited_caller", "lookup"],
            args=_RATE_LIMITER,
        ),
        _look_alike(
            "missing FINAL flag",
            workload=_send(["stream_reader"], patience=1.5, watch=1.5),
            needs="bls-to-decoupled",
            models=["stream_reader", "no_final"],
        ),
        _look_alike(
            "only slow",
            workload=_send(["planner_split"], work=1.0, patience=1.5, watch=1.5),
            models=["planner_split", "lookup"],
        ),
        _harmless(
            "cycle removed",
            "fix",
            _send(_SPLIT),
            models=[*_SPLIT, "lookup"],
            cost="The fix. What both models need moves into a third, which calls nothing.",
        ),
        _may_hang(
            "wait bounded",
            "fix",
            _send(_BOUNDED, _BOUNDED[:1], _BOUNDED[1:]),
            needs="prompt-queue-timeout",
            models=_BOUNDED,
            cost="Workaround. The cycle still forms, and a request in it fails with a time-out.",
        ),
        _may_hang(
            "resource on the callee",
            "fix",
            _send(["free_caller"] * 2),
            models=["free_caller", "limited_lookup"],
            args=_RATE_LIMITER,
            cost="The fix for the rate limiter. The caller's own work is no longer limited.",
        ),
    ],
)
