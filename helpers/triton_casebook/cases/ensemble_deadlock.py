"""Server issue 7280: "unexpected deadlock" on some requests to an ensemble."""

from functools import partial
from typing import Any

from triton_casebook.engine.case import Case, Plan
from triton_casebook.ensembles import race
from triton_casebook.runs import Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture


def _widened(name: str, role: str, ensemble: str = "reported", pause: bool = True, **settings: Any) -> Plan:
    """Only a trial that should show the fault goes on for more rounds."""
    is_fault = role == "fault"
    workload = partial(race.widened_load, ensemble=ensemble, rounds=3 if is_fault else 1)
    fault = "join-race" if is_fault else None
    return Plan(
        name, role, workload, race.judge_race, [ensemble], fault, is_race=True, pause=pause, **settings
    )


def _pictures(run: Run) -> list[Picture]:
    faults = [trial for trial in run.trials if trial.role == "fault" and "join_runs" in trial.facts]
    return [race.draw_rates(*faults), race.draw_extra_runs(*run.trials)] if faults else []


CASE = Case(
    name="ensemble-deadlock",
    family="deadlock",
    matrix_label="Join started twice\n(race widened)",
    notebook="02_ensemble_deadlock",
    title="An ensemble fails now and then with “unexpected deadlock”",
    symptom="Some requests fail with “unexpected deadlock, at least one output is not set”. A retry works.",
    cause="Two branches finish together and each starts the join step. The second start uses up tensors "
    "that are also ensemble outputs.",
    fix=advice("join-race"),
    affected=KNOWN_FAULTS["join-race"].affected,
    version="2.33",
    decisive="race widened",
    models=partial(Models.bundled, "ensemble-deadlock"),
    pictures=_pictures,
    plans=[
        _widened("one branch exposed", "control", "one_branch"),
        Plan(
            "plain load",
            "fault",
            race.plain_load,
            race.judge_race,
            ["reported"],
            "join-race",
            is_race=True,
            in_reproduce=False,
        ),
        _widened("race widened", "fault"),
        _widened("the installed release", "fault", in_reproduce=False),
        _widened("one core", "control", pause=False, cores=1, in_reproduce=False),
        _widened("one core, held open", "fault", cores=1, in_reproduce=False),
        _widened(
            "reporter's rewrite",
            "fix",
            "rewritten",
            cost="Workaround. You change model C so that it copies both scores.",
        ),
        _widened(
            "pass-through steps",
            "fix",
            "passed_through",
            cure="pass-through-steps",
            cost="Workaround. No model changes; one more step and one copy for each exposed score.",
        ),
        _widened(
            "upgrade to 2.36", "fix", version="2.36", cost="The fix. A server upgrade; no config changes."
        ),
    ],
)
