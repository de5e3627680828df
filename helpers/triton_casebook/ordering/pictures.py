"""Pictures of disorder. Each takes histories and needs no server."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter

from triton_casebook.errors import CasebookError
from triton_casebook.ordering.analysis import analyse_order
from triton_casebook.ordering.disorder import Disorder
from triton_casebook.runs.trial import percent
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, GOOD, MUTED
from triton_casebook.view.text import plain_text

_WINDOW = 24  # responses in one panel of crossing lines
_CELLS = (240, 40)  # across and up, in the picture of a whole run
_THOUSANDS = "{x:,.0f}"
_IN_ORDER = {"color": GOOD, "linewidth": 1.1, "marker": "o", "markersize": 4}
_LATE = {"color": BAD, "linewidth": 2.0, "marker": "X", "markersize": 7, "linestyle": (0, (4, 1))}


def draw_crossings(histories: Any, number: str | None = None, within: str | None = "series") -> Picture:
    """Send order above arrival order, a line for each response.

    It takes whatever ``analyse_order`` takes or returns. A mapping of those gives a panel for each label.
    """
    panels = {label: _judged(history, number, within) for label, history in _labelled(histories).items()}
    title = _finding(panels)
    alt = "Each line joins a response's place in the send order to its place on arrival. Late ones cross."
    note = (
        f"A panel shows up to {_WINDOW} neighbouring responses of one series, from where it first gets "
        "as disordered as the whole run. Send order is the order of the numbers. Counts cover the whole run."
    )
    if all(found.total <= _WINDOW and np.ptp(found.series) == 0 for found in panels.values()):
        note = "Every response is shown. Send order is the order of the numbers."
    extra_title_lines = len(title) // 74
    with drawing(title, alt, (8, 1.35 + 1.45 * len(panels) + 0.2 * extra_title_lines), note) as picture:
        grid = picture.figure.subplots(len(panels), squeeze=False)[:, 0]
        for axes, (label, found) in zip(grid, panels.items(), strict=True):
            _cross(axes, _typical_stretch(found))
            if label:
                caveat = ", inconclusive" if found.conclusion.tone == "unsure" else ""
                count = f"{found.late:,} of {found.total:,} late{caveat}"
                axes.set_title(f"{plain_text(label)}: {count}", fontweight="bold")
        keys = [Line2D([], [], label="in order", **_IN_ORDER), Line2D([], [], label="late", **_LATE)]  # type: ignore[arg-type]
        grid[-1].legend(handles=keys, ncols=2, loc="upper right", bbox_to_anchor=(1, 0), borderpad=0)
        grid[-1].set_xlabel("response number, earliest at the left", loc="left", color=MUTED)
    return picture


def draw_lateness(history: Any) -> Picture:
    """A whole run, of any length: where the late responses fell, and how far behind each was."""
    found = _judged(history)
    late = np.flatnonzero(found.behind)
    worst = max(found.worst, 1)
    width = ceil(found.total / min(_CELLS[0], ceil(found.total / 12)))  # of one cell, in responses
    height = -(-worst // _CELLS[1])  # rounded up, in whole numbers since a counter may be huge
    across, up = ceil(found.total / width), (worst - 1) // height + 1
    rows, columns = (found.behind[late] - 1) // height, late // width
    cells = rows * across + columns
    counts = np.bincount(cells, minlength=across * up).reshape(up, across)
    edges = np.minimum(np.arange(across + 1) * width, found.total)

    title = f"{found.late:,} of {found.total:,} responses were late, by up to {found.worst:,} places"
    title = title if found.conclusion.tone == "fault" else found.conclusion.headline
    alt = "Above, the share of late responses along the run. Below, how far behind they were."
    note = (
        f"Single responses are not drawn: a column pools {width:,} arrivals from all series. The lower panel "
        f"leaves out the {found.total - found.late:,} that were in order."
    )
    with drawing(title, alt, (8, 4.8), note) as picture:
        top, bottom = picture.figure.subplots(2, sharex=True, height_ratios=(1, 2.2))
        top.stairs(counts.sum(axis=0) / np.diff(edges), edges, color=BAD, fill=True)
        top.set(ylabel="late", ylim=(0, None if found.late else 1))
        top.yaxis.set_major_formatter(PercentFormatter(1))
        mesh = bottom.pcolormesh(
            edges,
            np.arange(up + 1) * float(height) + 0.5,
            np.ma.masked_equal(counts, 0),
            cmap="cividis_r",
            norm=LogNorm(1, max(counts.max(), 2)),
        )
        bar = picture.figure.colorbar(
            mesh, ax=bottom, label="responses in a cell", format=_THOUSANDS, pad=0.02
        )
        if counts.max() < 100:
            bar.set_ticks([tick for tick in (1, 2, 5, 10, 20, 50) if tick <= max(counts.max(), 2)])
        bar.ax.yaxis.set_minor_locator(NullLocator())
        bottom.set(xlabel="place in the arrival order (responses)", ylabel="behind by (numbers)")
        for axis in (bottom.xaxis, bottom.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
            axis.set_major_formatter(StrMethodFormatter(_THOUSANDS))
    return picture


def draw_disorder_by_load(sweeps: Mapping[str, Mapping[int, pd.DataFrame]]) -> Picture:
    """The share of late responses against requests in flight. ``sweeps[label][in_flight]`` is a history."""
    shares, tones = {}, []
    for label, sweep in sweeps.items():
        judged = {load: _judged(history) for load, history in sweep.items()}
        shares[label] = pd.Series({load: found.share for load, found in judged.items()}).sort_index()
        tones += [found.conclusion.tone for found in judged.values()]
    if not shares or any(line.empty for line in shares.values()):
        raise CasebookError("Nothing to draw: give at least one history for each label.")
    label, line = max(shares.items(), key=lambda item: item[1].max())
    title = "No response was late at any load"
    if line.any():
        title = f"{label}: {line.iloc[0]:.0%} late with {line.index[0]} in flight, "
        title += f"{line.max():.0%} with {line.idxmax()}"
    if "unsure" in tones:
        title += f", but {tones.count('unsure')} of {len(tones)} runs were inconclusive"
    with drawing(title, "A line for each set-up: late responses against requests in flight.") as picture:
        axes = picture.figure.subplots()
        for index, (label, line) in enumerate(shares.items()):
            style = {"marker": "Xos^Dv"[index % 6], "linestyle": ("-", "--", ":")[index % 3]}
            style["color"] = BAD if line.any() else GOOD
            axes.plot(line.index, line, label=label, clip_on=False, markersize=7, **style)  # type: ignore[arg-type]
        axes.set_xscale("log", base=2)
        axes.set_xticks(sorted({load for line in shares.values() for load in line.index}))
        axes.xaxis.set_major_formatter(StrMethodFormatter(_THOUSANDS))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set(xlabel="requests in flight on a stream", ylabel="late responses", ylim=(0, 1))
        axes.grid(axis="y", alpha=0.3)
        axes.legend(loc="upper left")
    return picture


def _labelled(histories: Any) -> Mapping[str, Any]:
    if not isinstance(histories, Mapping):
        return {"": histories}
    if not histories:
        raise CasebookError("Nothing to draw: no trial ran.")
    return {str(label): history for label, history in histories.items()}


def _judged(history: Any, number: str | None = None, within: str | None = "series") -> Disorder:
    found = analyse_order(history, number, within)
    if not found.total:
        reason = found.doubt or "look at its errors"
        raise CasebookError(f"Nothing to draw: there is no numbered response; {reason}.")
    return found


def _finding(panels: Mapping[str, Disorder]) -> str:
    if len(panels) == 1:
        return next(iter(panels.values())).conclusion.headline
    tones = [found.conclusion.tone for found in panels.values()]
    faulty = {label: found for label, found in panels.items() if found.conclusion.tone == "fault"}
    if not faulty and "unsure" in tones:
        return f"{tones.count('unsure')} of the {len(panels)} runs were inconclusive"
    if not faulty:
        return f"Every response arrived in order in all {len(panels)} runs"
    label = max(faulty, key=lambda label: faulty[label].share)
    rest = f"; {tones.count('good')} of the {len(panels)} runs had none" if "good" in tones else ""
    if len(panels) == 2 and "good" in tones:
        rest = f"; “{[*panels][tones.index('good')]}”: none"
    return f"“{label}”: {percent(faulty[label].share)} of responses were late{rest}"


def _typical_stretch(found: Disorder) -> pd.DataFrame:
    """Consecutive numbers of one series, in arrival order, with about the run's share of late ones."""
    first_late = np.argmax(found.behind > 0)
    chosen = found.series == found.series[first_late]
    numbers, late = found.numbers[chosen], found.behind[chosen] > 0
    by_number = np.argsort(numbers, kind="stable")
    size = min(_WINDOW, len(numbers))
    late_in_window = np.convolve(late[by_number], np.ones(size, int), "valid")
    typical = min(ceil(found.share * size), late_in_window.max())
    start = int(np.argmax(late_in_window >= typical))
    in_order_at_start = int(np.argmax(late[by_number][start:]))
    start += (in_order_at_start + 1) // 2  # bring the disorder to the middle
    start = min(start, len(numbers) - size)
    shown = by_number[start : start + size]
    if late[shown].any() and np.all(np.diff(shown) > 0):
        # They were all overtaken from far ahead, so nothing would cross. Show what overtook them.
        last_late = shown[late[shown]][-1]
        shown = np.append(shown[:-1], np.argmax(numbers[:last_late]))
    shown = np.unique(shown)
    return pd.DataFrame({"number": numbers[shown], "late": late[shown]})


def _cross(axes: Axes, stretch: pd.DataFrame) -> None:
    sent = stretch["number"].rank(method="first").to_numpy() - 1
    digits = len(str(stretch["number"].abs().max()))
    for arrived, (number, late) in enumerate(stretch.itertuples(index=False)):
        style = _LATE if late else _IN_ORDER
        axes.plot([sent[arrived], arrived], [1, 0], zorder=2 + late, **style)  # type: ignore[arg-type]
        text = str(number) if digits <= 3 else f"…{number % 100:02d}"
        font = {"ha": "center", "fontsize": 8.5, "fontweight": "bold" if late else "normal"}
        axes.text(sent[arrived], 1.12, text, font, va="bottom")
        axes.text(arrived, -0.14, text, font, va="top")
    if digits > 3:
        lowest, highest = stretch["number"].min(), stretch["number"].max()
        axes.set_title(f"numbers {lowest} to {highest}", loc="right", fontsize=9, color=MUTED)
    axes.set(xlim=(-0.7, len(stretch) - 0.3), ylim=(-0.45, 1.42), xticks=[])
    axes.set_yticks([1, 0], ["sent", "arrived"])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
