"""Play a clip to its end, or leave in the middle and see what the server goes on doing."""

import dataclasses
import time
from collections.abc import Callable

import pandas as pd

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.runs import Evidence
from triton_casebook.runs.trial import OK
from triton_casebook.servers import Models, Triton
from triton_casebook.sizes.backlog.checkers import DELIVERED, NOT_WORKED, WORKED
from triton_casebook.sizes.backlog.clip import Clip, require_room, usual_frame_bytes
from triton_casebook.sizes.backlog.player import play
from triton_casebook.versions import RELEASE_CHANGES

_BOUNDED = "video_bounded"
_LONGEST_BACKLOG_SECONDS = 45


def play_clip(
    server: Triton,
    model: str = "video",
    frames: int = 80,
    frame_bytes: int | None = None,
    pace_ms: int = 2,
    work_ms: int = 15,
) -> Evidence:
    """One request for ``frames`` frames. The decoder pauses ``pace_ms`` before each, and the detector takes
    ``work_ms`` over it."""
    clip = Clip(frames, usual_frame_bytes(server) if frame_bytes is None else frame_bytes, pace_ms, work_ms)
    _prepare(server, model, clip)
    facts = {"model": model, **clip.settings(), "is_unbounded": model == "video"}
    return Evidence(play(server, model, clip), "frames", facts)


def bounded_models(limit: int = 4) -> Models:
    """The ensemble as ``video_bounded``, with its steps. Older servers refuse it."""
    opening = "ensemble_scheduling {\n"
    models = Models.bundled("stream-backlog").edited("video", 'name: "video"', f'name: "{_BOUNDED}"')
    models = models.edited("video", opening, f"{opening}  max_inflight_requests: {limit}\n")
    return (models | {_BOUNDED: models["video"]}).only(_BOUNDED)


def abandon_clip(
    server: Triton,
    model: str = "video",
    check_cancel: bool = False,
    leave_after: int = 15,
    frames: int = 80,
    pace_ms: int = 2,
    work_ms: int = 15,
) -> Evidence:
    """Cancel after ``leave_after`` results. Then a second client asks for one frame, which queues behind all
    that is left, and its result tells how much each model did in between."""
    change = RELEASE_CHANGES["request-cancellation"]
    if not change.holds_in(server.release):
        raise NotRunnable(
            f"Triton {server.version} cannot cancel a request; that came in {change.first_in.short}"
        )
    clip = Clip(frames, usual_frame_bytes(server), pace_ms, work_ms, check_cancel)
    if leave_after not in range(1, frames):
        raise CasebookError(f"leave_after must be from 1 to {frames - 1}, not {leave_after!r}.")
    _prepare(server, model, clip)
    runs_before = _detector_runs(server)
    began = time.monotonic()
    delivered = play(server, model, clip, leave_after=leave_after)
    if (delivered["outcome"] != OK).any():
        return Evidence(delivered, "frames")
    left_s = time.monotonic() - began
    readings: list[tuple[float, int]] = []

    def read_counter() -> None:
        readings.append((time.monotonic() - began, _detector_runs(server) - runs_before))

    read_counter()
    follower = _play_one_frame(server, model, clip, read_counter)
    if (follower["outcome"] != OK).any():
        return Evidence(follower, "frames")
    first, following = delivered.iloc[0], follower.iloc[0]
    readings.append((max(readings[-1][0], left_s + following["done_s"]), frames))
    facts = {
        "model": model,
        **clip.settings(),
        "left_s": round(left_s, 3),
        "worked_at_leaving": max(readings[0][1], len(delivered)),
        "frames_made": int(min(following["made_so_far"] - first["made_so_far"], frames)),
        "next_client_waited_s": round(following["done_s"], 3),
    }
    worked = following["worked_so_far"] - first["worked_so_far"]
    return Evidence(_fates(delivered, frames, worked, readings), "frames", facts)


def _fates(
    delivered: pd.DataFrame, frames: int, worked: int, readings: list[tuple[float, int]]
) -> pd.DataFrame:
    """A row for each frame. One that nobody received is timed by the first reading that counts it."""
    rows = []
    for frame in range(frames):
        if frame < len(delivered):
            fate, done_s = DELIVERED, delivered["done_s"].iloc[frame]
        elif frame < worked:
            fate, done_s = WORKED, next(seconds for seconds, runs in readings if runs > frame)
        else:
            fate, done_s = NOT_WORKED, float("nan")
        rows.append({"frame": frame, "fate": fate, "done_s": done_s, "outcome": OK, "detail": ""})
    return pd.DataFrame(rows)


def _prepare(server: Triton, model: str, clip: Clip) -> None:
    """One frame goes first. It warms the models, and waits out whatever an interrupted trial left queued."""
    require_room(server, clip)
    last = _play_one_frame(server, model, clip).iloc[-1]
    if last["outcome"] != OK:
        raise CasebookError(f"a clip of one frame failed: {last['detail']}")


def _play_one_frame(
    server: Triton, model: str, clip: Clip, tick: Callable[[], object] = lambda: None
) -> pd.DataFrame:
    one = dataclasses.replace(clip, frames=1, pace_ms=0, work_ms=0, check_cancel=False)
    return play(server, model, one, patience=_LONGEST_BACKLOG_SECONDS, tick=tick, is_aside=True)


def _detector_runs(server: Triton) -> int:
    return int(server.statistics("detect").execution_count)
