"""Pictures of streamed text: the garbled sentence, the instances at work, and what a fix does and costs."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.patches import Patch, Rectangle

from triton_casebook.configs.findings import counted
from triton_casebook.errors import CasebookError
from triton_casebook.ordering.analysis import analyse_order
from triton_casebook.ordering.tokens import BATCHERS
from triton_casebook.runs import Run, Trial
from triton_casebook.runs.trial import FAULT as LATE
from triton_casebook.view.cards import Card, Table
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, FAINT, GOOD, INK, MUTED, PAPER

_MOST_TOKENS = 14
_BARS: Mapping[bool, dict[str, Any]] = {
    False: {"facecolor": "#CFE5F3", "edgecolor": GOOD},
    True: {"facecolor": "#FBE3D2", "edgecolor": BAD, "hatch": "//"},
}


def _one_request(history: pd.DataFrame) -> pd.DataFrame:
    """The last request with a late token, or else the last. The first also pays for warming up."""
    tokens = history[history["number"].notna()]
    if tokens.empty or "word" not in tokens:
        raise CasebookError("Nothing to show: the history has no tokens. Look at its errors.")
    late = tokens[tokens["outcome"] == LATE]
    candidates = tokens if late.empty else late
    return tokens[tokens["series"] == candidates["series"].iloc[-1]]


def show_sentence(history: pd.DataFrame) -> Card:
    """One request's text as it was generated and as it was received, with late words in brackets."""
    tokens = _one_request(history)
    late = tokens["outcome"] == LATE
    rows = [
        ["generated", " ".join(tokens.sort_values("number")["word"])],
        ["received", " ".join(tokens["word"].where(~late, "[" + tokens["word"] + "]"))],
    ]
    judged = analyse_order(history).conclusion
    if not late.any() and judged.tone != "good":
        return Card(judged.headline, judged.tone, table=Table(["", "Text"], rows))
    if not late.any():
        return Card(f"All {len(tokens)} words arrived in order", "good", table=Table(["", "Text"], rows))
    headline = f"{late.sum()} of {len(tokens)} words arrived late"
    return Card(headline, "fault", table=Table(["", "Text, with late words in brackets"], rows))


def draw_timeline(history: pd.DataFrame) -> Picture:
    """When each instance worked on each token of one request. It needs a traced history."""
    if "start_ms" not in history:
        raise CasebookError("This history has no spans. Draw the one from the traced trial.")
    tokens = _one_request(history)
    shown = tokens[tokens["number"] < _MOST_TOKENS]
    lanes, zero = sorted(shown["instance"].unique()), shown["start_ms"].min()
    late = shown[shown["outcome"] == LATE]
    title = f"No token was overtaken on {len(lanes)} instance(s)"
    if len(late):
        slow = late.iloc[0]
        fast = tokens[tokens["number"] > slow["number"]].iloc[0]
        title = (
            f"“{fast['word']}” overtook “{slow['word']}”: {fast['end_ms'] - fast['start_ms']:.1f} ms of work "
            f"against {slow['end_ms'] - slow['start_ms']:.1f} ms"
        )
    alt = "A lane for each instance, with a bar for each token that it worked on. Late tokens are hatched."
    note = (
        f"The first {len(shown)} of {len(tokens)} tokens of one request. Bars run from COMPUTE_START to "
        "COMPUTE_END in Triton's trace. The trace names no instance, so the model reports its own."
    )
    with drawing(title, alt, (8, 2.1 + 0.75 * len(lanes)), note) as picture:
        axes = picture.figure.subplots()
        for token in shown.to_dict("records"):
            lane, start = lanes.index(token["instance"]), token["start_ms"] - zero
            width = token["end_ms"] - token["start_ms"]
            axes.barh(lane, width, 0.7, start, **_BARS[token["outcome"] == LATE])
            label = f"{token['number']}\n{token['word'][:16]}"
            backing = (
                {"facecolor": PAPER, "edgecolor": "none", "pad": 1.2} if token["outcome"] == LATE else None
            )
            axes.text(
                start + width / 2, lane, label, ha="center", va="center", size=9, color=INK, bbox=backing
            )
        axes.set_yticks(range(len(lanes)), lanes)
        axes.set(ylim=(len(lanes) - 0.5, -0.5), xlabel="time since the first token's work began (ms)")
        keys = [Patch(label="arrived in order", **_BARS[False]), Patch(label="arrived late", **_BARS[True])]
        axes.legend(handles=keys, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0)
    return picture


def draw_settings(runs: Mapping[str, Run]) -> Picture:
    """For each labelled run, the answers that were shuffled, by the step's instances and its batcher."""
    grids = [_by_settings(run) for run in runs.values()]
    if not grids or not all(grids):
        raise CasebookError("Nothing to draw: a run has no trial of an ensemble.")
    servers = [next(iter(grid.values())).server_label for grid in grids]
    kept = [sum(trial.status == "no fault seen" for trial in grid.values()) for grid in grids]
    scores = [f"{kept[at]} of {len(grid)} settings on {servers[at]}" for at, grid in enumerate(grids)]
    title = f"The order was kept with {', and with '.join(scores)}"
    alt = " ".join(
        f"{trial.server_label}, {counted(count, 'instance')}, {batcher}: {_shuffled(trial)}."
        for grid in grids
        for (count, batcher), trial in grid.items()
    )
    note = " ".join(note for run in runs.values() for note in run.notes)
    with drawing(title, alt, (8, 0.9 + 1.7 * len(runs)), note) as picture:
        panels = picture.figure.subplots(len(runs), squeeze=False)[:, 0]
        for axes, grid, server, label in zip(panels, grids, servers, runs, strict=True):
            counts = sorted({count for count, _ in grid})
            for (count, batcher), trial in grid.items():
                x, y = BATCHERS.index(batcher), counts.index(count)
                is_decided = trial.status.endswith("seen")
                style = _BARS[bool(trial.faults)] if is_decided else {"facecolor": FAINT, "edgecolor": MUTED}
                axes.add_patch(Rectangle((x - 0.47, y - 0.43), 0.94, 0.86, **style))
                backing = {"facecolor": PAPER, "edgecolor": "none", "pad": 2.5} if trial.faults else None
                axes.text(x, y, _shuffled(trial), ha="center", va="center", size=9.5, bbox=backing)
            axes.set_xticks(range(len(BATCHERS)), BATCHERS)
            axes.set_yticks(range(len(counts)), [counted(count, "instance") for count in counts])
            axes.set(xlim=(-0.5, len(BATCHERS) - 0.5), ylim=(len(counts) - 0.5, -0.5), frame_on=False)
            axes.tick_params(length=0)
            axes.set_title(f"{server}: {label}", fontweight="bold")
    return picture


def _by_settings(run: Run) -> dict[tuple[int, str], Trial]:
    """The trials that show Triton's own order, with no trace to slow it."""
    return {
        (trial.facts["instances"], trial.facts["batcher"]): trial
        for trial in run.trials
        if "batcher" in trial.facts and not trial.facts["resequenced"] and "start_ms" not in trial.history
    }


def _shuffled(trial: Trial) -> str:
    if not trial.status.endswith("seen"):
        return "? inconclusive"
    mark = "✗" if trial.faults else "✓"
    return f"{mark} {trial.facts['garbled_requests']} of {trial.facts['requests']} answers shuffled"


def draw_throughput(trials: Sequence[Trial]) -> Picture:
    """Responses a second in each trial, and whether they were in order."""
    trials = [trial for trial in trials if trial.facts.get("responses_per_second")]
    if not trials:
        raise CasebookError("Nothing to draw: no trial has a throughput.")
    speeds = {trial.name: trial.facts["responses_per_second"] for trial in trials}
    base = trials[0]
    shares = [f"{speeds[t.name] / speeds[base.name]:.0%} with “{t.name}”" for t in trials[1:]]
    title = (
        f"Throughput against “{base.name}”: {', '.join(shares)}" if shares else f"Throughput of “{base.name}”"
    )
    alt = "; ".join(f"{name}: {speed:,.0f} {base.unit} a second" for name, speed in speeds.items()) + "."
    with drawing(title, alt, (8, 1.5 + 0.5 * len(trials))) as picture:
        axes = picture.figure.subplots()
        for row, trial in enumerate(trials):
            bars = axes.barh(row, speeds[trial.name], 0.6, **_BARS[bool(trial.faults)])
            order = f"✗ {trial.faults:,} of {trial.total:,} late" if trial.faults else "✓ in order"
            order = "? inconclusive" if trial.status == "inconclusive" else order
            axes.bar_label(bars, [f"{speeds[trial.name]:,.0f}   {order}"], padding=6)
        axes.set_yticks(range(len(trials)), [textwrap.fill(name, 24) for name in speeds])
        axes.set(xlim=(0, max(speeds.values()) * 1.5), ylim=(len(trials) - 0.5, -0.5))
        axes.set_xlabel(f"throughput ({base.unit} a second)")
    return picture
