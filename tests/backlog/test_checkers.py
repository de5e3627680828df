"""The checkers on worked-out histories, and the cap on memory."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.runs import Evidence, Trial
from triton_casebook.servers import Models
from triton_casebook.sizes import backlog
from triton_casebook.sizes.backlog import checkers, clip
from triton_casebook.sizes.backlog.checkers import judge_backlog, judge_wasted_work
from triton_casebook.sizes.backlog.workloads import bounded_models


def played(make_ms, take_ms, *, pace_ms, work_ms, frames=80, is_unbounded=True):
    """``make_ms`` and ``take_ms`` are what happened; ``pace_ms`` and ``work_ms`` are what was asked for."""
    made = np.arange(frames) * make_ms / 1000
    taken = np.maximum(made, np.arange(frames) * take_ms / 1000) + 1e-4
    history = pd.DataFrame({"made_s": made, "taken_s": taken, "done_s": taken, "grown_bytes": np.nan})
    facts = {"frames": frames, "pace_ms": pace_ms, "work_ms": work_ms, "is_unbounded": is_unbounded}
    evidence = Evidence(history.assign(outcome="ok", detail=""), "frames", facts)
    return Trial("a clip", "fault", **vars(judge_backlog(evidence, "")))


@pytest.mark.parametrize(
    "speeds, settings, status",
    [
        ((3, 16), {"pace_ms": 2, "work_ms": 15}, "fault seen"),
        ((23, 16), {"pace_ms": 22, "work_ms": 15}, "no fault seen"),
        ((16, 16), {"pace_ms": 2, "work_ms": 15, "is_unbounded": False}, "no fault seen"),
        ((3, 16), {"pace_ms": 2, "work_ms": 15, "is_unbounded": False}, "fault seen"),  # a bound that failed
        ((20, 16), {"pace_ms": 2, "work_ms": 15}, "inconclusive"),  # other work slowed the decoder
        ((23, 60), {"pace_ms": 22, "work_ms": 15}, "inconclusive"),  # or the detector
        ((3, 16), {"pace_ms": 2, "work_ms": 15, "frames": 10}, "inconclusive"),
    ],
)
def test_only_a_clip_that_went_as_planned_decides(speeds, settings, status):
    trial = played(*speeds, **settings)
    assert trial.status == status
    assert "MiB" not in backlog.draw_backlog(trial).title  # no memory was read


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 50)), min_size=1), st.integers(0, 100))
def test_the_queue_is_the_frames_made_and_not_yet_taken(frames, time):
    history = pd.DataFrame([(made, made + wait) for made, wait in frames], columns=["made_s", "taken_s"])
    assert checkers.waiting_at(history, time) == sum(made <= time < made + wait for made, wait in frames)


@pytest.mark.parametrize(
    "at_leaving, worked, status, faults",
    [
        (15, 80, "fault seen", 65),
        (15, 16, "no fault seen", 0),
        (15, 60, "inconclusive", 0),
        (75, 80, "inconclusive", 0),
        (75, 75, "inconclusive", 0),
    ],
)
def test_work_after_a_cancellation(at_leaving, worked, status, faults):
    fates = (
        [checkers.DELIVERED] * 10 + [checkers.WORKED] * (worked - 10) + [checkers.NOT_WORKED] * (80 - worked)
    )
    history = pd.DataFrame({"frame": range(80), "fate": fates, "outcome": "ok", "detail": ""})
    evidence = judge_wasted_work(Evidence(history, facts={"worked_at_leaving": at_leaving}), "")
    trial = Trial("a clip", "fault", **vars(evidence))
    assert (trial.status, trial.faults) == (status, faults)


def test_the_cap_follows_a_containers_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(clip, "_CGROUP", tmp_path)
    files = {"max": 400 * clip.MIB, "current": 380 * clip.MIB, "stat": f"inactive_file {80 * clip.MIB}\n"}
    for name, content in files.items():
        (tmp_path / f"memory.{name}").write_text(str(content))
    ours = SimpleNamespace(process=True)
    clip.require_room(ours, clip.Clip(50, clip.MIB, 0, 0))
    with pytest.raises(NotRunnable, match="51 MiB, and the cap on this machine is 50 MiB"):
        clip.require_room(ours, clip.Clip(51, clip.MIB, 0, 0))
    (tmp_path / "memory.max").write_text("max\n")
    clip.require_room(ours, clip.Clip(51, clip.MIB, 0, 0))
    with pytest.raises(NotRunnable):
        clip.require_room(ours, clip.Clip(513, clip.MIB, 0, 0))


@pytest.mark.parametrize("settings", [(0, 1, 0, 0), (1.5, 1, 0, 0), (1, 1, -1, 0), (2000, 1, 0, 1000)])
def test_a_clip_out_of_bounds_is_refused(settings):
    with pytest.raises(CasebookError, match="must be a whole number|could take over"):
        clip.Clip(*settings)


def test_the_bounded_ensemble_differs_in_one_field_and_is_not_exported():
    models = bounded_models()
    assert set(models) == {"decode", "detect", "video_bounded"}
    assert "  max_inflight_requests: 4\n" in models["video_bounded"].text
    assert models["video_bounded"].config.name == "video_bounded"
    assert not [model for model in Models.bundled("stream-backlog").values() if "inflight" in model.text]
