"""The load at which a fault began on each of several servers, against the load that was predicted."""

from collections.abc import Mapping, Sequence

from triton_casebook.view import palette
from triton_casebook.view.figures import Picture, drawing

ANSWERED, HUNG, FAILED = "all answered", "hung", "failed"
_MARKS = {ANSWERED: ("o", palette.GOOD), HUNG: ("X", palette.BAD), FAILED: ("v", palette.WARN)}


def draw_sweep(
    fault: str,
    labels: tuple[str, str],
    settings: Sequence[int],
    predicted: Sequence[int],
    ends: Sequence[Mapping[int, str]],
    note: str,
) -> Picture:
    """A column for each server's setting. ``ends`` tells how each load on it ended."""
    began = [min((load for load, end in each.items() if end != ANSWERED), default=None) for each in ends]
    hits = sum(seen == expected for seen, expected in zip(began, predicted, strict=True))
    title = f"The {fault} began where predicted on {hits} of {len(ends)} servers"
    alt = f"{labels[1]} against {labels[0].lower()}. " + " ".join(
        f"With {setting}: predicted {expected}, " + (f"{each[seen]} at {seen}." if seen else f"no {fault}.")
        for setting, expected, seen, each in zip(settings, predicted, began, ends, strict=True)
    )
    with drawing(title, alt, (8, 3.8), note) as picture:
        axes = picture.figure.subplots()
        axes.plot(
            settings, predicted, "s:", color=palette.MUTED, markersize=19, fillstyle="none", label="predicted"
        )
        for end, (marker, colour) in _MARKS.items():
            points = [
                (setting, load)
                for setting, each in zip(settings, ends, strict=True)
                for load in each
                if each[load] == end
            ]
            if points:
                xs, ys = zip(*points, strict=True)
                axes.scatter(xs, ys, s=110, marker=marker, color=colour, label=end, zorder=3)
        tallest = max([*predicted, *(load for each in ends for load in each)])
        axes.set(xticks=settings, yticks=range(1, tallest + 1), ylim=(0.5, tallest + 0.5))
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), labelspacing=1.2)
    return picture
