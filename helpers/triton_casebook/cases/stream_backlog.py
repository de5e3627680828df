"""Server issues 7315 and 8597: a fast step fills the server's memory in front of a slow one."""

from collections.abc import Callable
from functools import partial
from typing import Any

from triton_casebook.engine.case import Case, Plan
from triton_casebook.runs import Evidence, Run
from triton_casebook.servers import Models
from triton_casebook.sizes import backlog
from triton_casebook.sizes.backlog.checkers import judge_backlog, judge_wasted_work
from triton_casebook.sizes.backlog.workloads import abandon_clip, bounded_models, play_clip
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES, advice
from triton_casebook.view.figures import Picture

_ENSEMBLE, _LOOP = ["video"], ["decode_and_detect", "detect"]
_CANCELLING = RELEASE_CHANGES["request-cancellation"].span.words()


def _pictures(run: Run) -> list[Picture]:
    sound = [trial for trial in run.trials if trial.role != "control" and not trial.problem]
    played = [trial for trial in sound if "peak_waiting" in trial.facts]
    abandoned = [trial for trial in sound if "worked_after_leaving" in trial.facts]
    pictures = [backlog.draw_backlog(*played)] if played else []
    return pictures + ([backlog.draw_wasted_work(*abandoned)] if abandoned else [])


def _played(name: str, role: str, workload: Callable[..., Evidence], models: list[str], **more: Any) -> Plan:
    fault = "stream-backlog" if role == "fault" else None
    return Plan(name, role, workload, judge_backlog, models, fault, **more)


def _abandoned(name: str, role: str, clip: dict[str, Any], models: list[str], **more: Any) -> Plan:
    workload = partial(abandon_clip, model=models[0], **clip)
    return Plan(name, role, workload, judge_wasted_work, models, **more)


CASE = Case(
    name="stream-backlog",
    family="size",
    matrix_label="Backlog behind\na fast step",
    notebook="13_stream_backlog",
    title="The server's memory climbs while it streams",
    symptom="Memory grows with a stream's length, and the work goes on after the client has left.",
    cause="An ensemble queues every response of a decoupled step for the next step, however far behind that "
    "one is. A cancellation reaches neither the running producer nor the queue.",
    fix=advice("stream-backlog"),
    affected=KNOWN_FAULTS["stream-backlog"].affected,
    decisive="slow detector",
    models=lambda: Models.bundled("stream-backlog") | bounded_models(),
    pictures=_pictures,
    plans=[
        _played("fast detector", "control", partial(play_clip, work_ms=0), _ENSEMBLE),
        _played("slow detector", "fault", play_clip, _ENSEMBLE),
        _abandoned("client gives up", "fault", {}, _ENSEMBLE),
        _abandoned(
            "both steps check",
            "fault",
            {"check_cancel": True, "pace_ms": 0, "leave_after": 40},
            _ENSEMBLE,
            in_reproduce=False,
        ),
        _played(
            "paced by the clock",
            "fix",
            partial(play_clip, pace_ms=22),
            _ENSEMBLE,
            cure="pace-producer",
            cost="Workaround. The detector idles part of the time, and if it slows down the backlog is back.",
        ),
        _played(
            "paced by the detector",
            "fix",
            partial(play_clip, model="decode_and_detect"),
            _LOOP,
            cure="pace-producer",
            cost="Fix. Python code replaces the ensemble, and the two steps no longer overlap.",
        ),
        _abandoned(
            "clock-paced, and checks",
            "fix",
            {"check_cancel": True, "pace_ms": 22},
            _ENSEMBLE,
            cost="Workaround. The detector stops, but the decoder still runs to the end of the clip.",
            in_reproduce=False,
        ),
        _abandoned(
            "detector-paced, and checks",
            "fix",
            {"check_cancel": True},
            _LOOP,
            cost=f"Fix. One is_cancelled() call for each frame. It needs gRPC, and Triton {_CANCELLING}.",
        ),
        _played(
            "max_inflight_requests",
            "fix",
            partial(play_clip, model="video_bounded"),
            ["video_bounded"],
            cure="inflight-limit",
            needs="max-inflight-requests",
        ),
    ],
)
