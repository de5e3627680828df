"""The before/after figure that every run has."""

import textwrap

from triton_casebook.runs.run import Run
from triton_casebook.runs.trial import Trial, percent
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import FAULT, GOOD, MUTED, PAPER

_ORDER = {"control": 0, "fault": 1, "fix": 2}


def before_after(run: Run) -> Picture:
    """The fault rate of every trial on one axis: controls, then faults, then fixes."""
    trials = sorted(run.trials, key=lambda trial: _ORDER[trial.role])
    alt = "Bar chart of the fault rate by trial. " + "; ".join(f"{t.name}: {_label(t)}" for t in trials) + "."
    widest = max([100 * trial.rate for trial in trials] + [0]) or 1
    with drawing(_title(run), alt, (8, 1.5 + 0.46 * max(len(trials), 1))) as picture:
        axes = picture.figure.subplots()
        for row, trial in enumerate(trials):
            share = 100 * trial.rate
            axes.barh(row, share, height=0.6, color=FAULT, hatch="//", edgecolor=PAPER)
            colour = {"fault seen": FAULT, "no fault seen": GOOD}.get(trial.status, MUTED)
            axes.annotate(
                _label(trial), (share, row), (6, 0), textcoords="offset points", va="center", color=colour
            )
            if row and trial.role != trials[row - 1].role:
                axes.axhline(row - 0.5, color=MUTED, linewidth=0.6, linestyle=":")
        labels = [textwrap.fill(f"{t.role.upper()}  {t.name}"[:80], 36) for t in trials]
        axes.set_yticks(range(len(trials)), labels, fontsize=9.5)
        axes.set_xlim(0, widest * 1.65)
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, widest * 1.65)])
        axes.set_ylim(max(len(trials), 1) - 0.5, -0.5)
        units = {trial.unit for trial in trials if trial.ran}
        axes.set_xlabel(f"{(units.pop() if len(units) == 1 else 'tries').capitalize()} with the fault (%)")
    return picture


def _label(trial: Trial) -> str:
    mark = {"fault seen": "✗", "no fault seen": "✓"}.get(trial.status)
    return f"{mark} {trial.faults:,} of {trial.total:,}" if mark else trial.status


def _title(run: Run) -> str:
    if run.verdict != "reproduced":
        return "The run is inconclusive" if run.verdict == "inconclusive" else "The fault did not appear"
    worst = max((trial for trial in run.trials if trial.role == "fault"), key=lambda trial: trial.rate)
    fixes = [trial for trial in run.trials if trial.role == "fix" and trial.ran]
    held = sum(trial.status == "no fault seen" for trial in fixes)
    title = f"The fault hit {percent(worst.rate)} of {worst.unit}"
    if not fixes:
        return title
    if held == len(fixes):
        return f"{title}; with {'the fix' if held == 1 else f'any of {held} fixes'}, none"
    return f"{title}; {held} of {len(fixes)} fixes showed none"
