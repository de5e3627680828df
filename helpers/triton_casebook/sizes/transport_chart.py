"""Latency against payload size, for each way of moving a tensor."""

import pandas as pd
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, StrMethodFormatter

from triton_casebook.errors import CasebookError
from triton_casebook.runs import Trial
from triton_casebook.sizes.transports import CUDA_SHM, GRPC, HTTP, SYSTEM_SHM
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import ACCENT, FAINT, FIX, GOOD, WARN

_LINES = {GRPC: (GOOD, "o-"), HTTP: (WARN, "s--"), SYSTEM_SHM: (FIX, "^-."), CUDA_SHM: (ACCENT, "D:")}
_PANELS = {"call_s": "The infer call alone", "total_s": "From numpy to numpy, with the client's copies"}


def median_ms(*trials: Trial, column: str = "total_s") -> pd.DataFrame:
    """Median milliseconds: a row for each payload size, a column for each trial that ran."""
    timed = [trial for trial in trials if trial.total]
    return pd.DataFrame({t.name: 1000 * t.history.groupby("payload_bytes")[column].median() for t in timed})


def draw_transports(*trials: Trial) -> Picture:
    medians = median_ms(*trials).dropna(how="all")
    if medians.empty:
        reasons = "; ".join(trial.conclusion.headline for trial in trials)
        raise CasebookError(f"No transport was timed, so there is nothing to draw. {reasons}")
    largest = medians.iloc[-1].dropna()
    size = _bytes(medians.index[-1])
    title = f"At {size}, {largest.idxmin()} takes {largest.min():.3g} ms from numpy to numpy"
    if len(largest) > 1:
        title += f"; {largest.idxmax()} takes {largest.max() / largest.min():.1f} times as long"
    alt = f"Two log-log line charts. At {size}: " + ", ".join(f"{k} {v:.3g} ms" for k, v in largest.items())
    first = next(trial for trial in trials if trial.total)
    repeats = first.history.groupby("payload_bytes").size().max()
    alt += f". Medians of {repeats}."
    note = f"Medians of {repeats}, one request at a time, with the model on: {first.server['device']}. "
    if left_out := first.facts.get("left_out"):
        note += f"Left out, for lack of room in /dev/shm: {', '.join(map(_bytes, left_out))}. "
    note += " ".join(f"Not run: {trial.name}, as {trial.not_run}." for trial in trials if not trial.ran)
    note += "".join(f" Cut short by a failure: {trial.name}." for trial in trials if trial.problem)
    with drawing(title, alt, (9, 4.8), note) as picture:
        panels = picture.figure.subplots(1, 2, sharey=True)
        for axes, (column, heading) in zip(panels, _PANELS.items(), strict=True):
            table = median_ms(*trials, column=column)
            for name in table:
                colour, style = _LINES[name]
                axes.plot(table.index, table[name], style, color=colour, label=name)
            axes.set(
                xscale="log", yscale="log", title=heading, xlabel="Tensor size, each way", xticks=table.index
            )
            axes.xaxis.set(
                major_formatter=FuncFormatter(lambda n, _: _bytes(n).replace(" ", "\n")),
                minor_formatter=NullFormatter(),
            )
            axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))  # a span under a decade needs labels too
            axes.tick_params(axis="x", which="minor", length=0)
            axes.grid(color=FAINT)
        panels[0].set_ylabel("Round trip (ms)")
        panels[0].legend(loc="upper left")
    return picture


def _bytes(count: float) -> str:
    return f"{count / 2**20:g} MiB" if count >= 2**20 else f"{count / 2**10:g} KiB"
