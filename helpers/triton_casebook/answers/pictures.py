"""A judged comparison, drawn: whose answer came, how far answers moved, and the rate by concurrency."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from triton_casebook.answers import checker, measures
from triton_casebook.answers.outputs import FULL_ROUNDING, ROUNDING
from triton_casebook.runs import Trial
from triton_casebook.runs.trial import FAULT, OK, percent
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, FAINT, GOOD, MUTED, WARN
from triton_casebook.view.text import plain_text

_LEAST_DISTANCE = 1e-8


def _answers(trial: Trial) -> pd.DataFrame:
    history = trial.history[trial.history["outcome"].isin([OK, FAULT])]
    is_wrong = history["kind"].isin(checker.BY_COMPARISON) if "kind" in history else False
    return history.assign(is_wrong=is_wrong, is_alone=(history["in_flight"] == 1) & (history["rows"] == 1))


def _label(trial: Trial) -> str:
    wrong, name = _answers(trial)["is_wrong"], plain_text(trial.name)[:40]
    if trial.status == "inconclusive":
        return f"? {name}: not judged"
    return f"{'✗' if trial.faults else '✓'} {name}: {wrong.sum():,} of {len(wrong):,} wrong"


def pictures_of(trial: Trial) -> list[Picture]:
    """The one that shows its fault, if any does."""
    if trial.has_fault(checker.CROSSED):
        return [draw_owners(trial)]
    has_floats = any(each["type"].startswith(("FP", "BF")) for each in trial.facts.get("outputs", ()))
    return [draw_distances(trial)] if trial.has_fault(checker.MOVED) and has_floats else []


def draw_owners(*trials: Trial) -> Picture:
    """Who asked, against whose answer came. A sound model fills only the diagonal."""
    first = _answers(trials[0])
    crossed, wrong = int(first["owner"].notna().sum()), int(first["is_wrong"].sum())
    title = f"{crossed:,} of {len(first):,} answers were another input's"
    if not crossed:
        title = f"{wrong:,} of {len(first):,} answers were wrong, and none was another input's"
    if not wrong:
        title = (
            "Each input got its own answer"
            if trials[0].status == "no fault seen"
            else "No answer was found wrong"
        )
    alt = (
        "The input that was sent, against the input whose answer came. "
        + "; ".join(map(_label, trials))
        + "."
    )
    note = "A mark's area grows with its number of answers."
    with drawing(title, alt, (max(6.6, 4.4 * len(trials)), 5.1), note) as picture:
        panels = picture.figure.subplots(1, len(trials), squeeze=False)[0]
        for axes, trial in zip(panels, trials, strict=True):
            answers = _answers(trial)
            numbers = sorted(set(answers["input"]))
            place = {number: index for index, number in enumerate(numbers)}
            nobody = len(numbers) + 0.5
            came = (
                answers["owner"]
                .map(place)
                .fillna(nobody)
                .where(answers["is_wrong"], answers["input"].map(place))
            )
            counts = (
                pd.DataFrame({"asked": answers["input"].map(place), "came": came})
                .value_counts()
                .reset_index()
            )
            area = 14 + 1300 / max(12, len(numbers)) * counts["count"] / counts["count"].max()
            kinds = (counts["came"] == counts["asked"], counts["came"] == nobody)
            axes.plot([-1, len(numbers)], [-1, len(numbers)], color=FAINT, zorder=0)
            for rows, marker, colour in zip(
                (*kinds, ~(kinds[0] | kinds[1])), "o^X", (GOOD, WARN, BAD), strict=True
            ):
                axes.scatter(
                    counts["asked"][rows],
                    counts["came"][rows],
                    area[rows],
                    colour,
                    marker=marker,
                    linewidths=0,
                )
            step = 1 + len(numbers) // 13
            ticks, labels = list(range(len(numbers)))[::step], list(map(str, numbers))[::step]
            axes.set_xticks(ticks, labels)
            axes.set_yticks([*ticks, nobody], [*labels, "nobody's"])
            axes.set(xlim=(-0.7, len(numbers) - 0.3), ylim=(-0.7, nobody + 0.7), xlabel="Input that was sent")
            axes.set_title(_label(trial), fontsize=10)
        panels[0].set_ylabel("Input whose answer came")
        marks = {"its own": ("o", GOOD), "another's": ("X", BAD), "wrong, and nobody's": ("^", WARN)}
        handles = [
            Line2D([], [], marker=marker, color=colour, linestyle="") for marker, colour in marks.values()
        ]
        panels[0].legend(
            handles,
            marks,
            loc="upper left",
            bbox_to_anchor=(-0.2, -0.13),
            ncols=3,
            columnspacing=0.6,
            handletextpad=0.1,
        ).set_in_layout(True)
    return picture


def draw_distances(*trials: Trial) -> Picture:
    """How far each answer in company is from the answer alone, against how much longer its company was."""
    first = _answers(trials[0])
    moved = first["distance"][first["is_wrong"]]
    title = (
        f"Company moved an answer by up to {percent(moved.max())} of its size"
        if len(moved)
        else "No answer was found to have moved"
    )
    alt = "Each answer's distance from the answer alone, against the length of its company. "
    note = f"Each mark is an answer in company. One that is closer than {_LEAST_DISTANCE:g} is drawn there."
    with drawing(
        title, alt + "; ".join(map(_label, trials)) + ".", (max(7, 4.4 * len(trials)), 4.2), note
    ) as picture:
        panels = picture.figure.subplots(1, len(trials), squeeze=False, sharex=True, sharey=True)[0]
        for axes, trial in zip(panels, trials, strict=True):
            answers = _answers(trial)
            answers["longer"] = answers.groupby("turn")["input_bytes"].transform("max") / answers[
                "input_bytes"
            ].clip(1)
            answers = answers[~answers["is_alone"]]
            for is_wrong, marker, colour in ((False, "o", GOOD), (True, "X", BAD)):
                shown = answers[answers["is_wrong"] == is_wrong]
                distances = shown["distance"].clip(_LEAST_DISTANCE)
                axes.scatter(shown["longer"], distances, 26, colour, marker=marker, linewidths=0, alpha=0.6)
            rounding = max(ROUNDING.get(each["type"], FULL_ROUNDING) for each in trial.facts["outputs"])
            axes.axhline(rounding, color=MUTED, linestyle="--", linewidth=1)
            axes.annotate(
                "rounding stays below",
                (1, rounding),
                (0, 3),
                ("axes fraction", "data"),
                "offset points",
                ha="right",
                color=MUTED,
            )
            axes.set(
                yscale="log",
                ylim=(_LEAST_DISTANCE / 4, 5),
                xlabel="Longest input in its company (times its own)",
            )
            axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axes.set_title(_label(trial), fontsize=10)
        panels[0].set_ylabel("Distance from the answer alone")
    return picture


def rates_by_concurrency(trials: Sequence[Trial]) -> "pd.Series[float]":
    """The share of wrong answers among requests of one row, by the number in flight."""
    answers = pd.concat(map(_answers, trials))
    single = answers[answers["is_alone"] | (answers["phase"] == measures.TOGETHER)]
    return single.groupby("in_flight")["is_wrong"].mean()


def draw_rates(sweeps: Mapping[str, Sequence[Trial]]) -> Picture:
    """A line for each name, from its trials at several concurrencies."""
    rates = {name: rates_by_concurrency(trials) for name, trials in sweeps.items()}
    hidden = sum(each.get(1) == 0 and each.max() > 0 for each in rates.values())
    title = f"{hidden} of these {len(rates)} models are right alone and wrong under load"
    alt = "The share of wrong answers against the requests in flight. " + " ".join(
        f"{name}: " + ", ".join(f"{percent(rate)} at {level}" for level, rate in each.items()) + "."
        for name, each in rates.items()
    )
    with drawing(title, alt, (8, 4), "Requests of one row, sent in bursts.") as picture:
        axes = picture.figure.subplots()
        for place, (name, each) in enumerate(rates.items()):
            axes.plot(
                each.index, 100 * each, marker="oXs^Dv"[place % 6], label=plain_text(name), clip_on=False
            )
        axes.set(xlabel="Requests in flight", ylabel="Wrong answers (%)", ylim=(0, 100))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xticks(sorted({level for each in rates.values() for level in each.index}))
        axes.legend(loc="center left", bbox_to_anchor=(1.01, 0.5))
    return picture
