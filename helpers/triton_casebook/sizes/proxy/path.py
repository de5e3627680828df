"""The path from client to model, with the limit that a live search found at each hop."""

from typing import Any, NamedTuple

import pandas as pd
from matplotlib.patches import FancyBboxPatch

from triton_casebook.errors import CasebookError
from triton_casebook.runs import Trial
from triton_casebook.runs.trial import OK
from triton_casebook.sizes.proxy.checkers import TOO_LARGE, TRITONS_LIMIT
from triton_casebook.sizes.proxy.sending import JSON
from triton_casebook.view.figures import Picture, drawing
from triton_casebook.view.palette import BAD, FAINT, GOOD, INK, MUTED

_REFUSALS = {"nginx": TOO_LARGE, "Triton": TRITONS_LIMIT}
_LEFT = {"Client": 0.0, "nginx": 1.9, "Triton": 4.55, "Python model": 7.2}
_WIDTHS = {"Client": 1.35, "nginx": 2.1, "Triton": 2.1, "Python model": 1.75}
_PARSED, _WHOLE = ("gets a tensor,\nnot the text", MUTED), ("✓ got it whole,\nby shared memory", GOOD)


class Limit(NamedTuple):
    passed: int
    refused_above: bool

    @property
    def words(self) -> str:
        said = "✗ refuses over\n" if self.refused_above else "✓ no limit found\nup to "
        return f"{said}{self.passed:,} bytes"


def _limit(rows: pd.DataFrame, hop: str) -> Limit:
    """What a later hop refused is not this hop's limit."""
    passed = max(rows["request_bytes"][rows["outcome"] == OK], default=0)
    return Limit(int(passed), bool((rows["kind"] == _REFUSALS[hop]).any()))


def draw_path(trial: Trial) -> Picture:
    """For a trial of ``find_limits``."""
    if "hop" not in trial.history or trial.problem:
        raise CasebookError(f"'{trial.name}' did not measure every hop. Look at the trial's own result.")
    history = trial.history
    limits = {key: _limit(rows, key[0]) for key, rows in history.groupby(["hop", "way"], sort=False)}
    ways = list(history["way"].unique())
    refusing = [(limit.passed, hop) for (hop, _), limit in limits.items() if limit.refused_above]
    title = f"No hop refused anything, up to {history['request_bytes'].max():,} bytes"
    if refusing:
        title = f"The narrowest hop is {min(refusing)[1]}, at about {min(refusing)[0] / 2**20:.3g} MiB"
    alt = "; ".join(
        f"{hop}, {way}: {' '.join(each.words.split()[1:])}" for (hop, way), each in limits.items()
    )
    note = (
        f"nginx has {trial.facts['directives'] or 'its defaults.'} {trial.server_label} was also measured "
        "with no proxy in front. The JSON was padded with blanks. gRPC puts 5 more bytes before a message."
    )
    with drawing(
        title, f"The path from client to model. {alt}.", (9.3, 1.5 + 0.75 * len(ways)), note
    ) as picture:
        axes = picture.figure.add_subplot(xlim=(-0.1, 9.05), ylim=(len(ways) - 0.35, -1.15))
        axes.set_axis_off()
        for party, left in _LEFT.items():
            size = (_WIDTHS[party], len(ways) + 0.5)
            axes.add_patch(FancyBboxPatch((left, -1), *size, "round,pad=0.03", fc=FAINT, ec=MUTED))
            _write(axes, party, -0.72, party, INK, "bold")
        for lane, way in enumerate(ways):
            _write(axes, "Client", lane, way, INK)
            for hop in _REFUSALS:
                limit = limits[hop, way]
                _write(axes, hop, lane, limit.words, *((BAD, "bold") if limit.refused_above else (GOOD,)))
            _write(axes, "Python model", lane, *(_PARSED if way == JSON else _WHOLE))
            for source, target in zip(_LEFT, list(_LEFT)[1:], strict=False):
                start = (_LEFT[source] + _WIDTHS[source] + 0.04, lane)
                axes.annotate(
                    "",
                    (_LEFT[target] - 0.04, lane),
                    start,
                    arrowprops={"arrowstyle": "-|>", "color": MUTED, "lw": 1.6},
                )
    return picture


def _write(axes: Any, party: str, lane: float, text: str, colour: str, weight: str = "normal") -> None:
    middle = _LEFT[party] + _WIDTHS[party] / 2
    axes.text(middle, lane, text, ha="center", va="center", color=colour, fontweight=weight)
