"""Pictures of the join race."""

import textwrap
from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.ensembles.race.scheduler import Scheduler
from triton_casebook.graphs.drawing import draw_ensemble
from triton_casebook.runs import Trial
from triton_casebook.runs.trial import FAULT, percent
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, FAINT, GOOD, INK, MUTED, PAPER

_MODEL_NOTE = "A model of the scheduler, written from Triton's source. Not a measurement."


def draw_graph(config: ModelConfig) -> Picture:
    """The ensemble, with whatever the scheduler model says a race can lose."""
    bad = next((ending for ending in Scheduler.start(config).endings() if ending.missing), None)
    if bad is None:
        return draw_ensemble(config, title=f"{config.name}: no order of events starts a step twice")
    title = f"{' and '.join(bad.missing)} are outputs, and also the inputs of the join"
    return draw_ensemble(config, title=title, guilty_tensors=bad.missing, guilty_steps=_twice(bad))


def _twice(state: Scheduler) -> list[int]:
    return [step for step, count in Counter(state.runs).items() if count > 1]


def outcome(state: Scheduler) -> str:
    if state.pending and _twice(state):
        return f"after {state.label(state.log[-1])}, the join has started twice"
    if state.pending:
        return f"after {state.label(state.log[-1])}" if state.log else "the first steps are running"
    return (
        f"unexpected deadlock, {' and '.join(state.missing)} gone"
        if state.missing
        else "the request succeeds"
    )


def draw_state(state: Scheduler) -> Picture:
    """One moment on the graph: each tensor's references, and each step's starts."""
    steps = state.config.ensemble_scheduling.step
    stored = {name for move in state.log for name in steps[move.step].output_map.values()}
    stored |= {tensor.name for tensor in state.config.input}
    notes: dict[str | int, str] = {}
    for index, step in enumerate(steps):
        notes[index] = f"starts: {state.runs.count(index)}"
        for name in (*step.input_map.values(), *step.output_map.values()):
            absent = "erased" if name in stored else "not yet"
            notes[name] = f"refs: {state.references[name]}" if name in state.references else absent
    lost = [o.name for o in state.config.output if o.name in stored and o.name not in state.references]
    title = f"Scheduler model: {outcome(state)}"
    return draw_ensemble(
        state.config, title=title, guilty_tensors=lost, guilty_steps=_twice(state), notes=notes
    )


def draw_interleavings(start: Scheduler, *orders: Sequence[str]) -> Picture:
    """For each order of moves, the join's inputs and starts after every move."""
    steps = start.config.ensemble_scheduling.step
    produced = {name for step in steps for name in step.output_map.values()}
    join = max(range(len(steps)), key=lambda index: len(produced & set(steps[index].input_map.values())))
    stories = [[start.after(*order[: n + 1]) for n in range(len(order))] for order in orders]
    doubled = any(_twice(story[-1]) for story in stories)
    title = "When both branches store before either looks, the join starts twice and uses up the outputs"
    alt = " ".join(
        f"{', '.join(order)}: {_ending(story[-1])}." for order, story in zip(orders, stories, strict=True)
    )
    size = (8, 1.1 + 2.2 * len(orders))
    with drawing(
        title if doubled else "In these orders the join starts once", alt, size, _MODEL_NOTE
    ) as picture:
        for axes, story in zip(
            picture.figure.subplots(len(orders), squeeze=False)[:, 0], stories, strict=True
        ):
            _draw_story(axes, story, join)
    return picture


def _ending(state: Scheduler) -> str:
    while state.pending:
        state = state.after(state.pending[0])
    return outcome(state)


def _draw_story(axes: Axes, story: list[Scheduler], join: int) -> None:
    steps = story[0].config.ensemble_scheduling.step
    tensors = sorted(steps[join].input_map.values())
    wanted = {output.name for output in story[0].config.output}
    for column, state in enumerate(story):
        stored = {name for move in state.log for name in steps[move.step].output_map.values()}
        cells = []
        for name in tensors:
            count = state.references.get(name, 0)
            erased = name in stored and not count
            text = f"{'●' * count} {count}" if count else "0, erased" if erased else "not yet"
            cells.append((text, erased and name in wanted))
        starts = state.runs.count(join)
        for row, (text, bad) in enumerate([*cells, (str(starts), starts > 1)]):
            axes.barh(row, 0.94, 0.86, column - 0.47, color=BAD if bad else FAINT)
            colour = PAPER if bad else MUTED if text == "not yet" else INK
            label, weight = (f"✗ {text}", "bold") if bad else (text, "normal")
            axes.text(column, row, label, ha="center", va="center", color=colour, fontweight=weight)
    failed = bool(_twice(story[-1]))
    heading = f"{'✗' if failed else '✓'} {_ending(story[-1])}"
    axes.set_title(heading, color=BAD if failed else GOOD, fontweight="bold")
    axes.set_xticks(range(len(story)), [f"{n}. {s.label(s.log[-1])}" for n, s in enumerate(story, 1)])
    rows = [*(f"references to {name}" for name in tensors), f"starts of {steps[join].model_name}"]
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlim=(-0.5, len(story) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def draw_rates(*trials: Trial) -> Picture:
    """The failure rate at each concurrency of each trial."""
    rows = [
        (_label(trial, level), int((part["outcome"] == FAULT).sum()), len(part))
        for trial in trials
        if "in_flight" in trial.history
        for level, part in trial.history.groupby("in_flight", sort=False)
    ]
    rates = [faults / total for _, faults, total in rows]
    undecided = [trial for trial in trials if not trial.status.endswith("seen")]
    if any(rates):
        verb = "peak at" if len(rows) > 1 else "are"
        title = f"Failures {verb} {percent(max(rates))} of requests: {rows[int(np.argmax(rates))][0]}"
    elif undecided:
        title = f"No verdict: {undecided[0].name} is {undecided[0].status}"
    else:
        title = "No request failed"
    note = " ".join(textwrap.shorten(trial.conclusion.headline, 200) + "." for trial in undecided)
    alt = "Bar chart. " + "; ".join(f"{name}: {faults} of {total}" for name, faults, total in rows)
    with drawing(title, alt, (8, 1.4 + 0.42 * len(rows) + 0.3 * len(undecided)), note) as picture:
        axes = picture.figure.subplots()
        bars = axes.barh(range(len(rows)), 100 * np.array(rates), 0.6, color=BAD, hatch="//", edgecolor=PAPER)
        axes.bar_label(bars, [f"{faults:,} of {total:,}" for _, faults, total in rows], padding=5)
        axes.set_yticks(range(len(rows)), [name for name, *_ in rows])
        axes.invert_yaxis()
        widest = 125 * max([*rates, 0.01])
        axes.set(xlim=(0, widest), xlabel='Requests that failed with "unexpected deadlock" (%)')
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, widest)])
    return picture


def _label(trial: Trial, level: object) -> str:
    suffix = f", {level} in flight"
    return trial.name.removesuffix(suffix) + suffix


def draw_extra_runs(*trials: Trial) -> Picture:
    """What the client counted beside what Triton counted."""
    counted = [trial for trial in trials if "join_runs" in trial.facts]
    failures = [trial.faults for trial in counted]
    extra = [trial.facts["join_runs"] - trial.total for trial in counted]
    title = "Failures and extra runs of the join differ"
    if not counted:
        title = "No trial got as far as Triton's counters"
    elif not any([*failures, *extra]):
        title = "With no failure seen, there is nothing to compare"
    elif failures == extra:
        title = f"{sum(failures):,} failed requests, and exactly {sum(extra):,} extra runs of the join"
    alt = "; ".join(
        f"{t.name}: {f} failures, {e} extra runs" for t, f, e in zip(counted, failures, extra, strict=True)
    )
    with drawing(title, alt, (8, 1.8 + 0.65 * len(counted))) as picture:
        axes = picture.figure.subplots()
        rows = np.arange(len(counted))
        for shift, values, colour, hatch, label in (
            (-0.19, failures, BAD, "//", "failures seen by the client"),
            (0.19, extra, GOOD, "", "extra runs in Triton's statistics"),
        ):
            bars = axes.barh(
                rows + shift, values, 0.36, color=colour, hatch=hatch, edgecolor=PAPER, label=label
            )
            axes.bar_label(bars, padding=4)
        axes.set_yticks(rows, [trial.name for trial in counted])
        axes.invert_yaxis()
        axes.set(xlim=(0, 1.15 * max([*failures, *extra, 1])), xlabel="Count (requests or runs)")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0.2)
    return picture
