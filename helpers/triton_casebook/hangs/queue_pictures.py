"""What became of a document's pieces, and where the overflow begins."""

from typing import Any

from triton_casebook.errors import CasebookError
from triton_casebook.hangs.full_queue import REFUSAL, overflow_threshold
from triton_casebook.hangs.sweep import ANSWERED, FAILED, HUNG, draw_sweep
from triton_casebook.runs import Trial
from triton_casebook.view import palette
from triton_casebook.view.figures import Picture, drawing

_ENDINGS = {
    ANSWERED: ("answered", "o", palette.GOOD),
    HUNG: ("never answered", ">", palette.BAD),
    FAILED: ("failed", "X", palette.WARN),
    None: ("ended for another reason", "s", palette.MUTED),
}


def _end(row: Any) -> str | None:
    if row["status"] == "OK":
        return ANSWERED
    if REFUSAL in row["detail"]:
        return FAILED
    return HUNG if row.get("kind") == "hang" else None


def draw_pieces(trial: Trial) -> Picture:
    """The trial's last request against time, with the step's runs for it and the requests that came later."""
    if "ran_s" not in trial.facts:
        raise CasebookError(f"'{trial.name}' sent no document. Look at the trial's own result.")
    facts, row = trial.facts, trial.history.iloc[-1]
    end, pieces, start = _end(row), row["pieces"], row["sent_s"]
    word, marker, colour = _ENDINGS[end]
    last = facts["left_s"] if end == HUNG else row["done_s"]
    # A run is counted a moment after its answer has gone.
    ran = [*facts["ran_s"], *[last] * pieces][:pieces] if end == ANSWERED else facts["ran_s"]
    title = f"The request was {word}" if end in (ANSWERED, HUNG) else f"The request {word}"
    title += f": {facts['step']} ran {len(ran)} of {pieces} pieces"
    alt = f"A timeline. {len(facts['later_s'])} later requests of one piece were answered."
    note = f"{trial.server_label}, max_queue_size {facts['queue'] or 'not set'}. "
    note += "The runs are read from Triton's statistics while the client waits."
    lanes = [f"request for {pieces} pieces", f"pieces that {facts['step']} ran", "later requests"]
    lanes = lanes if facts["later_s"] else lanes[:2]
    with drawing(title, alt, (8, 1.5 + 0.5 * len(lanes)), note) as picture:
        axes = picture.figure.subplots()

        def label(text: str, seconds: float, lane: int, ink: str) -> None:
            axes.annotate(
                text, (seconds - start, lane), (10, 0), textcoords="offset points", va="center", color=ink
            )

        axes.plot([0, last - start], [0, 0], color=colour, lw=3, marker=marker, markevery=[1], markersize=10)
        label(word, last, 0, colour)
        axes.plot([each - start for each in ran], [1] * len(ran), "s", color=palette.INK, markersize=8)
        if len(ran) < pieces:
            label(f"the other {pieces - len(ran)} never ran", max(ran, default=start), 1, palette.BAD)
        for sent, done in facts["later_s"]:
            axes.plot(
                [sent - start, done - start],
                [2, 2],
                color=palette.GOOD,
                lw=3,
                marker="o",
                markevery=[1],
                markersize=10,
            )
        if facts["later_s"]:
            label("answered", facts["later_s"][-1][1], 2, palette.GOOD)
        axes.set_yticks(range(len(lanes)), lanes)
        axes.set(xlim=(0, 1.3 * (facts.get("left_s", last) - start)), ylim=(len(lanes) - 0.5, -0.5))
        axes.set_xlabel("Seconds since the request was sent")
    return picture


def draw_overflows(*trials: Trial) -> Picture:
    """For trials with different queues: which documents were answered, against the predicted threshold."""
    queues = [trial.facts["queue"] for trial in trials]
    predicted = [overflow_threshold(trial.facts["queue"], trial.facts["instances"]) for trial in trials]
    ends = [{row["pieces"]: end for _, row in t.history.iterrows() if (end := _end(row))} for t in trials]
    note = "Each server got longer and longer documents, until one was not answered."
    return draw_sweep("overflow", ("max_queue_size", "Pieces in the document"), queues, predicted, ends, note)
