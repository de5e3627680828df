"""The before/after figure that every run has."""

import textwrap
from collections import Counter

from triton_casebook.runs.record import Record
from triton_casebook.runs.run import PARTS, Run
from triton_casebook.runs.trial import Trial, percent
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, GOOD, MUTED, PAPER
from triton_casebook.view.text import plain_text

_ORDER = {"control": 0, "fault": 1, "fix": 2}


def before_after(run: Record) -> Picture:
    """The fault rate of every trial on one axis: controls, then faults, then fixes."""
    trials = sorted(run.trials, key=lambda trial: _ORDER[trial.role])
    alt = "Bar chart of the fault rate by trial. " + "; ".join(f"{t.name}: {_label(t)}" for t in trials) + "."
    widest = max([100 * trial.rate for trial in trials] + [0]) or 1
    note = " ".join(run.notes)
    height = 1.5 + 0.46 * max(len(trials), 1) + len(note) / 700
    with drawing(_title(run), alt, (8, height), note) as picture:
        axes = picture.figure.subplots()
        for row, trial in enumerate(trials):
            share = 100 * trial.rate
            axes.barh(row, share, height=0.6, color=BAD, hatch="//", edgecolor=PAPER)
            colour = {"fault": BAD, "clear": GOOD}.get(trial.question.answer, MUTED)
            axes.annotate(
                _label(trial), (share, row), (6, 0), textcoords="offset points", va="center", color=colour
            )
            if row and trial.role != trials[row - 1].role:
                axes.axhline(row - 0.5, color=MUTED, linewidth=0.6, linestyle=":")
        parts = {role: f"{part.upper()}  " if isinstance(run, Run) else "" for role, part in PARTS.items()}
        labels = [textwrap.fill(f"{parts[t.role]}{plain_text(t.name)}"[:80], 36) for t in trials]
        axes.set_yticks(range(len(trials)), labels, fontsize=9.5)
        axes.set_xlim(0, widest * 1.65)
        axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, widest * 1.65)])
        axes.set_ylim(max(len(trials), 1) - 0.5, -0.5)
        units = {trial.unit for trial in trials if trial.ran}
        axes.set_xlabel(f"{(units.pop() if len(units) == 1 else 'tries').capitalize()} with the fault (%)")
    return picture


def _label(trial: Trial) -> str:
    if trial.question.answer == "suspected":
        return "? it failed in another way"
    mark = {"fault seen": "✗", "no fault seen": "✓"}.get(trial.status)
    return f"{mark} {trial.faults:,} of {trial.total:,}" if mark else trial.status


def _title(run: Record) -> str:
    if run.verdict == "not-reproduced" and any(t.question.answer == "suspected" for t in run.trials):
        return "The fault did not appear, but another took its place"
    if run.verdict != "reproduced":
        return "The run is inconclusive" if run.verdict == "inconclusive" else "The fault did not appear"
    seen = [trial for trial in run.trials if trial.role == "fault" and trial.status == "fault seen"]
    worst = max(seen, key=lambda trial: trial.rate, default=None)
    up_to = "up to " if len({percent(trial.rate) for trial in seen}) > 1 else ""
    title = f"The fault hit {up_to}{percent(worst.rate)} of {worst.unit}" if worst else "The fault appeared"
    fixes = Counter(trial.status for trial in run.trials if trial.role == "fix" and trial.ran)
    return f"{title}; {_of_fixes(fixes)}" if fixes else title


def _of_fixes(statuses: Counter[str]) -> str:
    total = statuses.total()
    if statuses["no fault seen"] == total:
        return "with the fix, none" if total == 1 else f"none in {total} trials with a fix"
    undecided = statuses["inconclusive"]
    if not undecided:
        return f"{statuses['no fault seen']} of {total} fixes removed it"
    words = {
        "no fault seen": "removed it",
        "fault seen": "failed",
        "inconclusive": "was inconclusive" if undecided == 1 else "were inconclusive",
    }
    if len(statuses) == 1:
        return f"{'the fix' if total == 1 else f'all {total} fixes'} {words['inconclusive']}"
    counts = [f"{statuses[status]} {said}" for status, said in words.items() if statuses[status]]
    return f"of {total} fixes, {', '.join(counts)}"
