"""Tokens against time, and what JSON costs beside binary tensors."""

from triton_casebook.errors import CasebookError
from triton_casebook.runs import Trial
from triton_casebook.sizes.proxy.sending import BINARY, JSON, WAYS
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, GOOD, INK, MUTED, PAPER


def _require_whole(trial: Trial, column: str) -> None:
    if column not in trial.history or trial.problem or trial.doubt:
        raise CasebookError(f"'{trial.name}' has nothing whole to draw. Look at the trial's own result.")


def draw_tokens(*trials: Trial) -> Picture:
    """A panel for each trial of ``stream_tokens``: when each token was made, and when it arrived."""
    for trial in trials:
        _require_whole(trial, "made_s")
    came = [trial.history["done_s"] - trial.history["sent_s"] for trial in trials]
    held = [times.min() for trial, times in zip(trials, came, strict=True) if trial.faults]
    prompt = [times.min() for trial, times in zip(trials, came, strict=True) if not trial.faults]
    title = f"The tokens arrived as they were made, the first after {max(prompt, default=0):.2f} s"
    if held:
        title = f"All tokens came at the end, after {min(held):.2f} s"
        title += f"; with a fix, the first came after {max(prompt):.2f} s" if prompt else ""
    alt = "Tokens against time. " + "; ".join(
        f"{trial.name}: from {times.min():.2f} to {times.max():.2f} s"
        for trial, times in zip(trials, came, strict=True)
    )
    with drawing(title, f"{alt}.", (max(8, 3.2 * len(trials)), 3.6)) as picture:
        panels = picture.figure.subplots(1, len(trials), sharex=True, sharey=True, squeeze=False)[0]
        for axes, trial, times in zip(panels, trials, came, strict=True):
            numbers, made = range(1, trial.total + 1), trial.history["made_s"]
            marker, colour, mark = ("X", BAD, "✗") if trial.faults else ("o", GOOD, "✓")
            axes.hlines(numbers, made, times, color=colour, linestyle=":")
            axes.plot(made, numbers, "s", color=MUTED, fillstyle="none", markersize=11, label="made")
            axes.plot(times, numbers, marker, color=colour, markersize=7, label="arrived")
            axes.set(title=f"{mark} {trial.name}", xlabel="Seconds since the request", yticks=numbers)
            axes.legend(loc="upper left")
        panels[0].set(ylabel="Token", xlim=(0, None))
    return picture


def draw_encodings(trial: Trial) -> Picture:
    """For a trial of ``compare_encodings``: the bytes and the median time of one request, each way."""
    _require_whole(trial, "encoding_s")
    history = trial.history.assign(call_s=trial.history["done_s"] - trial.history["sent_s"])
    usual = history.groupby("way")[["request_bytes", "encoding_s", "call_s"]].median().loc[list(WAYS)]
    megabytes, encoding, call = usual["request_bytes"] / 1e6, usual["encoding_s"] * 1e3, usual["call_s"] * 1e3
    total = encoding + call
    title = (
        f"As JSON, the image takes {megabytes[JSON] / megabytes[BINARY]:.1f} times the bytes "
        f"and {total[JSON] / total[BINARY]:.0f} times as long"
    )
    alt = "; ".join(f"{way}: {megabytes[way]:.2f} MB, {total[way]:.0f} ms" for way in WAYS)
    note = (
        f"{trial.facts['values']:,} FP32 values, straight to {trial.server_label}. "
        f"Times are medians of {trial.total // len(WAYS)}."
    )
    with drawing(title, f"Two bar charts. {alt}.", (9, 3), note) as picture:
        sizes, times = picture.figure.subplots(1, 2, sharey=True)
        sizes.bar_label(sizes.barh(WAYS, megabytes, 0.6, color=GOOD), fmt="%.2f", padding=3)
        sizes.axvline(2**20 / 1e6, color=BAD, linestyle="--", label="nginx's default limit")
        sizes.set(xlabel="Megabytes in the request", xlim=(0, 1.15 * megabytes.max()))
        times.barh(
            WAYS, encoding, 0.6, color=MUTED, hatch="//", edgecolor=PAPER, label="encoding, in the client"
        )
        bars = times.barh(WAYS, call, 0.6, left=encoding, color=GOOD, label="the call")
        times.bar_label(bars, [f"{each:.0f}" for each in total], padding=3, color=INK)
        times.set(xlabel="Milliseconds", xlim=(0, 1.15 * total.max()))
        sizes.invert_yaxis()
        for axes in (sizes, times):
            axes.legend(loc="lower right")
    return picture
