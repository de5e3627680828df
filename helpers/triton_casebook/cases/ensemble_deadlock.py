"""Server issue 7280: "unexpected deadlock" on some requests to an ensemble."""

from functools import partial

from triton_casebook.engine.case import Case, Plan
from triton_casebook.ensembles import race
from triton_casebook.runs import Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture


def _should_pass(name: str, role: str, ensemble: str, cost: str = "", version: str | None = None) -> Plan:
    workload = partial(race.widened_load, ensemble=ensemble, rounds=1)
    return Plan(name, role, workload, race.judge_race, [ensemble], is_race=True, cost=cost, version=version)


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
        _should_pass("one branch exposed", "control", "one_branch"),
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
        Plan(
            "race widened",
            "fault",
            race.widened_load,
            race.judge_race,
            ["reported"],
            "join-race",
            is_race=True,
        ),
        Plan(
            "one core",
            "control",
            partial(race.widened_load, total=300, rounds=1),
            race.judge_race,
            ["reported"],
            is_race=True,
            in_reproduce=False,
            cores=1,
        ),
        _should_pass(
            "reporter's rewrite",
            "fix",
            "rewritten",
            "Workaround. You change model C so that it copies both scores.",
        ),
        _should_pass(
            "pass-through steps",
            "fix",
            "passed_through",
            "Workaround. No model changes; one more step and one copy for each exposed score.",
        ),
        _should_pass(
            "upgrade to 2.36", "fix", "reported", "The fix. A server upgrade; no config changes.", "2.36"
        ),
    ],
)
