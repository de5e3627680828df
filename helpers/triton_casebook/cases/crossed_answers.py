"""A model gives one client another's answer, or lets its company change an answer."""

from functools import partial

from triton_casebook.answers import judge_answers
from triton_casebook.answers.pictures import draw_distances, draw_owners
from triton_casebook.answers.sentences import sentence_load
from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Run
from triton_casebook.servers import Models
from triton_casebook.versions import KNOWN_FAULTS
from triton_casebook.view.figures import Picture

_DRAWN = (
    (draw_owners, "sorted batch", "order restored"),
    (draw_owners, "words in self", "words kept local"),
    (draw_distances, "padding in the mean", "padding masked"),
)


def _pictures(run: Run) -> list[Picture]:
    judged = {trial.name: trial for trial in run.trials if trial.status.endswith("seen")}
    return [
        draw(*(judged[name] for name in names if name in judged))
        for draw, *names in _DRAWN
        if names[0] in judged
    ]


def _plan(name: str, role: str, model: str, cost: str = "") -> Plan:
    fault = "crossed-answers" if role == "fault" else None
    return Plan(name, role, partial(sentence_load, model=model), judge_answers, [model], fault, cost=cost)


CASE = Case(
    name="crossed-answers",
    family="order",
    matrix_label="Another request's\nanswer",
    notebook="16_crossed_answers",
    title="One client gets another's answer",
    symptom="Answers are right one at a time and wrong under load. Some are another user's, with no error.",
    cause=(
        "The model mixes up requests: it splits a batch back in another order, keeps a request's data "
        "where others write too, or averages over padding. Triton passes on whatever it returns."
    ),
    fix="Mend the model: restore the order, keep each request's data to itself, and mask the padding.",
    affected=KNOWN_FAULTS["crossed-answers"].affected,
    decisive="sorted batch",
    models=partial(Models.bundled, "crossed-answers"),
    pictures=_pictures,
    plans=[
        _plan("one text at a time", "control", "embed"),
        _plan("sorted batch", "fault", "embed_sorted"),
        _plan("words in self", "fault", "speak_shared"),
        _plan("state by request id", "fault", "recall_by_id"),
        _plan("padding in the mean", "fault", "embed_padded"),
        _plan("order restored", "fix", "embed_unsorted", "A fix. One more argsort for each batch."),
        _plan("words kept local", "fix", "speak", "A fix. It costs nothing."),
        _plan(
            "no id, no state",
            "fix",
            "recall",
            "A fix. Clients that want the state must send ids that no other uses.",
        ),
        _plan(
            "padding masked",
            "fix",
            "embed_masked",
            "A fix. Vectors that were stored before must be made again.",
        ),
    ],
)
