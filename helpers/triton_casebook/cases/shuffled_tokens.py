"""A step with several instances shuffles the streamed tokens of one request."""

from functools import partial

from triton_casebook.engine.case import Case, Plan
from triton_casebook.ordering import draw_crossings, draw_settings, draw_throughput, draw_timeline
from triton_casebook.ordering.tokens import TRACE_FLAGS, judge_tokens, token_load, traced_token_load
from triton_casebook.runs import Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture

_TIMED = ("three instances", "preserve_ordering", "one instance", "resequencer")


def _pictures(run: Run) -> list[Picture]:
    seen = [trial for trial in run.trials if trial.role != "control" and trial.status.endswith("seen")]
    plain = [trial for trial in seen if "start_ms" not in trial.history]
    timelines = [draw_timeline(trial.history) for trial in seen if trial not in plain]
    if not plain:
        return timelines
    has_table = any("batcher" in trial.facts for trial in plain)
    settings = [draw_settings({"this run": run})] if has_table else []
    timed = [trial for trial in plain if trial.name in _TIMED] or plain
    return [*settings, draw_crossings({t.name: t.history for t in timed}), *timelines, draw_throughput(timed)]


def _plan(name: str, role: str, model: str, cure: str | None = None, resequence: bool = False) -> Plan:
    fault = "shuffled-tokens" if role == "fault" else None
    workload = partial(token_load, model=model, resequence=resequence)
    return Plan(name, role, workload, judge_tokens, [model], fault, cure, is_race=True)


CASE = Case(
    name="shuffled-tokens",
    family="order",
    matrix_label="Tokens shuffled\nin one request",
    notebook="06_shuffled_tokens",
    title="Streamed text comes out scrambled",
    symptom="The words of one streamed answer arrive in the wrong order, and nothing reports an error.",
    cause=(
        "An ensemble makes each streamed token a request of its own to the next step. That step's instances "
        "work side by side, and a quick token overtakes a slow one."
    ),
    fix=advice("shuffled-tokens", model="that step", given=()),
    affected=KNOWN_FAULTS["shuffled-tokens"].affected,
    version="2.51",
    decisive="three instances",
    models=partial(Models.bundled, "shuffled-tokens"),
    pictures=_pictures,
    plans=[
        _plan("generator alone", "control", "generate"),
        _plan("three instances", "fault", "chat"),
        Plan(
            "three instances, traced",
            "fault",
            traced_token_load,
            judge_tokens,
            ["chat"],
            "shuffled-tokens",
            is_race=True,
            in_reproduce=False,
            args=TRACE_FLAGS,
        ),
        _plan("three instances, batcher", "fault", "chat_batched"),
        _plan("preserve_ordering", "fix", "chat_ordered", "preserve-ordering"),
        _plan("one instance, batcher", "fix", "chat_single_batched", "one-instance"),
        _plan("one instance", "fix", "chat_single", "one-instance-no-batcher"),
        _plan("one instance, ordered", "fix", "chat_single_ordered", "one-ordered-instance"),
        _plan("resequencer", "fix", "chat", "resequence", resequence=True),
    ],
)
