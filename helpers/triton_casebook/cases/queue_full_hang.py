"""Server pull request 8631: an ensemble forgets a request when a step's queue is full."""

from functools import partial
from typing import Any

from triton_casebook import hangs
from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Run
from triton_casebook.versions import KNOWN_FAULTS, advice
from triton_casebook.view.figures import Picture


def _documents(name: str, role: str, model: str, pieces: int = 8, **more: Any) -> Plan:
    workload = partial(hangs.send_documents, pieces=[pieces], model=model)
    checker = hangs.hangs_on_overflow if role == "fault" else hangs.forgotten_or_refused
    return Plan(name, role, workload, checker, [model], **more)


def _examined(name: str, workload: "partial[Any]") -> Plan:
    """The notebook explores these for their vital signs. Each has a server of its own, set up alike."""
    return Plan(
        name,
        "control",
        workload,
        hangs.forgotten,
        [workload.keywords["model"]],
        is_known=False,
        in_reproduce=False,
        own_server=True,
        metrics=True,
        args=["--log-verbose=1"],
    )


def _pictures(run: Run) -> list[Picture]:
    sent = [trial for trial in run.trials if "ran_s" in trial.facts and not trial.problem]
    return [hangs.draw_pieces(trial) for trial in sent if trial.role != "control"]


CASE = Case(
    name="queue-full-hang",
    family="deadlock",
    matrix_label="Hang behind\na full queue",
    notebook="17_queue_full_hang",
    title="A request never returns, and the server says it is ready",
    symptom="An ensemble answers short inputs. A long one gets no response and no error, with nothing busy.",
    cause="A streaming step overflows the next step's max_queue_size. The ensemble notes the error, and "
    "never sends it.",
    fix=advice("queue-full-hang"),
    affected=KNOWN_FAULTS["queue-full-hang"].affected,
    decisive="hang on overflow",
    models=hangs.document_models,
    pictures=_pictures,
    plans=[
        _documents("short document", "control", "document", pieces=2),
        _documents("hang on overflow", "fault", "document", fault="queue-full-hang"),
        _documents("queue not bounded", "fix", "document_roomy", cure="larger-queue"),
        _documents(
            "max_inflight_requests",
            "fix",
            "document_limited",
            cure="inflight-within-queue",
            needs="shared-inflight-limit",
        ),
        Plan(
            "any overflow",
            "fault",
            hangs.send_documents,
            hangs.forgotten_or_refused,
            ["document"],
            "step-queue-full",
            in_reproduce=False,
            own_server=True,
        ),
        _examined("full queue", partial(hangs.send_documents, model="document", with_signs=True)),
        _examined("stuck line", partial(hangs.ask_in_vain, model="cache")),
        _examined("dead stub", partial(hangs.ask_in_vain, model="fragile", patience=10)),
        _examined("no free slot", partial(hangs.ask_in_vain, model="dialogue")),
    ],
)
