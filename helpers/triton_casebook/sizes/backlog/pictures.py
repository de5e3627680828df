"""Queue depth and memory over time, their growth with the clip, and work done for a client that has left."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from triton_casebook.errors import CasebookError
from triton_casebook.runs import Trial
from triton_casebook.sizes.backlog.checkers import DEEP, waiting_at
from triton_casebook.sizes.backlog.clip import MIB
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import ACCENT, BAD, FIX, GOOD, INK, MUTED, WARN


def _require(trials: tuple[Trial, ...], fact: str) -> None:
    if not trials:
        raise CasebookError("Nothing to draw: give at least one trial.")
    for trial in trials:
        if fact not in trial.facts:
            raise CasebookError(f"This picture cannot be drawn of {trial.name}: {trial.finding}.")


def _styles(trials: tuple[Trial, ...]) -> list[dict[str, Any]]:
    faulty = cycle([(BAD, "-"), (WARN, (0, (6, 1.5)))])
    others = cycle([(GOOD, "--"), (FIX, ":"), (ACCENT, "-.")])
    chosen = [next(faulty if trial.faults else others) for trial in trials]
    return [{"color": colour, "linestyle": dashes, "linewidth": 2} for colour, dashes in chosen]


def _name(trial: Trial) -> str:
    return f"{trial.name} (inconclusive)" if trial.status == "inconclusive" else trial.name


def draw_backlog(*trials: Trial, notes: Sequence[str] = ()) -> Picture:
    """Frames waiting and the server's memory, on one time axis. ``notes`` are those of their run."""
    _require(trials, "peak_waiting")
    worst = max(trials, key=lambda trial: trial.facts["peak_waiting"])
    has_memory = worst.facts["peak_grown_bytes"] is not None
    title = f"With “{worst.name}”, up to {worst.facts['peak_waiting']} of {worst.total} frames waited at once"
    if has_memory:
        title += f" and the server grew by {max(worst.facts['peak_grown_bytes'], 0) / MIB:.0f} MiB"
    if others := [trial.facts["peak_waiting"] for trial in trials if trial is not worst]:
        title += f". Otherwise the longest queue was {max(others)}"
    alt = "Lines over time. " + " ".join(
        f"{t.name}: a queue of up to {t.facts['peak_waiting']}." for t in trials
    )
    note = "The queue is counted from the two models' time stamps. " + (
        "Memory is the resident size of the tritonserver process, read as each result arrives."
        if has_memory
        else "An attached server's memory cannot be seen from here."
    )
    with drawing(title, alt, (8, 5.4 if has_memory else 3.8), " ".join([*notes, note])) as picture:
        panels = picture.figure.subplots(2 if has_memory else 1, sharex=True, squeeze=False)[:, 0]
        for trial, style in zip(trials, _styles(trials), strict=True):
            history = trial.history
            times = np.linspace(0, history["taken_s"].max(), 200)
            times = np.union1d(times, [history["made_s"][history["waiting"].idxmax()]])
            panels[0].plot(times, waiting_at(history, times), label=_name(trial), **style)
            if has_memory:
                panels[1].plot(history["done_s"], history["grown_bytes"] / MIB, **style)
        panels[0].axhline(DEEP, color=MUTED, linewidth=0.8, label=f"over {DEEP} counts as a backlog")
        panels[0].set(ylabel="frames waiting", ylim=(-1, 1.1 * max(worst.facts["peak_waiting"], 2 * DEEP)))
        panels[0].legend(loc="upper right", fontsize=9)
        if has_memory:
            panels[1].set_ylabel("memory grown (MiB)")
            panels[1].set_ylim(top=max(panels[1].get_ylim()[1], 2 * DEEP * worst.facts["frame_bytes"] / MIB))
        panels[-1].set_xlabel("time since the request (s)")
    return picture


def draw_growth(*trials: Trial) -> Picture:
    """The longest queue against the length of the clip, beside what the shortest clip's speeds predict."""
    _require(trials, "peak_waiting")
    facts = sorted((trial.facts for trial in trials), key=lambda each: each["frames"])
    frames, peaks = [each["frames"] for each in facts], [each["peak_waiting"] for each in facts]
    share_waiting = max(0, 1 - facts[0]["make_ms"] / max(facts[0]["take_ms"], 0.01))
    predicted = [share_waiting * length for length in frames]
    title = f"{frames[0]} frames made a queue of {peaks[0]}, and {frames[-1]} frames a queue of {peaks[-1]}"
    alt = " ".join(f"{length} frames: a queue of {peak}." for length, peak in zip(frames, peaks, strict=True))
    has_memory = facts[0]["peak_grown_bytes"] is not None
    note = "Labels give the server's growth. It is less where memory freed by an earlier clip was reused."
    with drawing(title, alt, (8, 3.8), note if has_memory else "") as picture:
        axes = picture.figure.subplots()
        axes.plot(frames, predicted, "--", color=MUTED, label="predicted from the shortest clip's two speeds")
        axes.plot(frames, peaks, "o", color=BAD, markersize=8, label="measured")
        for each in facts:
            if each["peak_grown_bytes"] is not None:
                point = (each["frames"], each["peak_waiting"])
                grown = f"{each['peak_grown_bytes'] / MIB:+.0f} MiB"
                axes.annotate(grown, point, (8, -12), textcoords="offset points", size=9)
        axes.set(xlim=(0, 1.15 * frames[-1]), ylim=(0, 1.15 * max(*peaks, *predicted)))
        axes.set(xlabel="frames in the clip", ylabel="longest queue (frames)")
        axes.legend(loc="upper left")
    return picture


def draw_wasted_work(*trials: Trial) -> Picture:
    """What the detector did after the client cancelled."""
    _require(trials, "worked_after_leaving")
    first, last = trials[0].facts, trials[-1].facts
    share = f"{first['worked_after_leaving']} of the {first['left_to_do']}"
    title = f"After the client cancelled, the detector worked on {share} frames left"
    if len(trials) > 1:
        title += f". With “{trials[-1].name}”: {last['worked_after_leaving']} of {last['left_to_do']}"
    alt = " ".join(
        f"{t.name}: {t.facts['worked_after_leaving']} frames after the cancellation." for t in trials
    )
    note = "Counted from the detector's statistics. A dot marks when the next client got its one frame."
    with drawing(title, alt, (8, 4.2), note) as picture:
        axes = picture.figure.subplots()
        for trial, style in zip(trials, _styles(trials), strict=True):
            facts = trial.facts
            done = trial.history.dropna(subset="done_s")
            times = [*(done["done_s"] - facts["left_s"])]
            counts = [*(done["frame"] + 1 - facts["worked_at_leaving"]).clip(lower=0)]
            times.append(max(facts["next_client_waited_s"], times[-1]))
            counts.append(counts[-1])
            axes.plot(times, counts, label=_name(trial), marker="o", markevery=[-1], **style)
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set(xlabel="time since the client cancelled (s)", ylabel="frames worked on since then")
        most = max(trial.facts["left_to_do"] for trial in trials)
        axes.set(xlim=(-0.05, max(axes.get_xlim()[1], 0.5)), ylim=(-3, 1.1 * most + 1))
        axes.legend(loc="upper left", bbox_to_anchor=(0.06, 1), fontsize=9)
    return picture
