"""Responses of a decoupled model arrive in another order than they were sent."""

from functools import partial

from triton_casebook.engine.case import Case, Plan
from triton_casebook.ordering import draw_crossings, draw_lateness
from triton_casebook.ordering.history import judge_counter
from triton_casebook.ordering.workloads import counter_load
from triton_casebook.runs import Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_plan = partial(Plan, checker=judge_counter, is_race=True)
_ONE_THREAD = partial(
    counter_load, clients=1, requests=800, threads=1, skip_every=None, slow_every=None, rounds=3
)
OLD_WRITER, NEW_WRITER = "2.48", "2.49"
"""The wheels on either side of the change to the server's stream writer."""


def _pictures(run: Run) -> list[Picture]:
    seen = {t.name: t.history for t in run.trials if t.role != "control" and t.status.endswith("seen")}
    worst = max(run.trials, key=lambda trial: trial.faults, default=None)
    whole_run = [draw_lateness(worst.history)] if worst and worst.faults else []
    return [draw_crossings(seen), *whole_run] if seen else []


CASE = Case(
    name="reordering",
    family="order",
    matrix_label="Server reorders\na stream",
    notebook="01_response_reordering",
    title="Streamed responses arrive out of order",
    symptom="A decoupled model numbers its responses 1, 2, 3, 4, 5, and the client receives 1, 2, 3, 5, 4.",
    cause=(
        f"Triton keeps order only within one request. Up to {OLD_WRITER} its gRPC writer lets "
        "responses to different requests overtake each other, and on any version the model's own threads can."
    ),
    fix=advice("sender-race"),
    affected=f"{KNOWN_FAULTS['stream-reordering'].affected}; with several sending threads, any release",
    version=OLD_WRITER,
    decisive="one thread",
    models=partial(Models.bundled, "reordering"),
    pictures=_pictures,
    plans=[
        _plan("within one request", "control", partial(counter_load, requests=1, replies=200)),
        _plan("as reported", "fault", partial(counter_load, rounds=4), fault="sender-race"),
        _plan("one thread", "fault", _ONE_THREAD, fault="stream-reordering"),
        _plan(
            "one thread, old writer",
            "fault",
            _ONE_THREAD,
            fault="stream-reordering",
            version=OLD_WRITER,
            in_reproduce=False,
        ),
        _plan("resequencer", "fix", partial(counter_load, fix="resequencer"), cure="resequence"),
        _plan(
            "one sender",
            "fix",
            partial(counter_load, fix="one sender"),
            cost="Sends take turns, and all carry the first request's id.",
        ),
        _plan(
            "upgrade and one thread",
            "fix",
            partial(counter_load, threads=1),
            cure="one-sender",
            version=NEW_WRITER,
            or_newer=True,
        ),
    ],
)
