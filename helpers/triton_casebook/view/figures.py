"""One look for every figure: a title that states the finding, alt text, and an opaque white ground."""

import base64
import io
import signal
import textwrap
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.text import Text

from triton_casebook.view.fonts import font_families
from triton_casebook.view.page import expanded
from triton_casebook.view.palette import ACCENT, BAD, FIX, GOOD, INK, MUTED, PAPER, SKY, WARN
from triton_casebook.view.text import plain_lines, plain_text

_DPI = 120
_NO_GLYPH = "Glyph .* missing|Matplotlib currently does not support"
_STYLE: Any = {
    "text.parse_math": False,  # a "$" in a model's name is text
    "axes.formatter.use_mathtext": False,
    "font.size": 10.5,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=[GOOD, BAD, FIX, WARN, ACCENT, SKY]),
    "figure.facecolor": PAPER,
    "axes.facecolor": PAPER,
    "savefig.facecolor": PAPER,
    "legend.frameon": False,
}


class _Interrupted(KeyboardInterrupt):
    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of a traceback."""
        return ["Interrupted while the figure was drawn. Run the cell again to see it."]


@contextmanager
def _interrupt_held() -> Iterator[None]:
    """matplotlib's compiled code turns an interrupt into other errors, and its callbacks lose it."""
    is_main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    held = [each for each in signals if signal.getsignal(each) is signal.default_int_handler]
    came: list[int] = []
    for each in held:
        signal.signal(each, lambda number, frame: came.append(number))
    try:
        yield
    finally:
        for each in held:
            signal.signal(each, signal.default_int_handler)
        if came:
            raise _Interrupted from None


@contextmanager
def _styled() -> Iterator[None]:
    with _interrupt_held(), matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _NO_GLYPH)  # it is drawn as a box; the alt text has it
        yield


@dataclass(repr=False)
class Picture:
    """A finished figure. It displays in a cell, and ``save`` writes it to a file."""

    figure: Figure
    title: str
    alt: str

    def render(self, kind: str = "png") -> bytes:
        with _styled():
            self._add_fonts()
            drawn = self._draw(kind)
            # Some labels get their text only by being drawn.
            return self._draw(kind) if self._add_fonts() else drawn

    def _draw(self, kind: str) -> bytes:
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format=kind, dpi=_DPI)
        return buffer.getvalue()

    def _add_fonts(self) -> bool:
        """Give each text the further fonts that it needs, and say whether any did."""
        added = False
        for text in self.figure.findobj(Text):
            families = font_families(text.get_text(), text.get_fontfamily())
            if families != text.get_fontfamily():
                text.set_fontfamily(families)
                added = True
        return added

    def save(self, path: str | Path) -> None:
        """Write a PNG, SVG or PDF, as the file's suffix says."""
        expanded(path).write_bytes(self.render(Path(path).suffix.lstrip(".").lower() or "png"))

    def html(self) -> str:
        """A self-contained ``<img>``."""
        return self._image(base64.b64encode(self.render()).decode())

    def _image(self, encoded: str) -> str:
        return f'<img alt="{escape(self.alt)}" style="max-width:100%" src="data:image/png;base64,{encoded}">'

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        # JupyterLab takes alt text only from HTML, and nbconvert only from the PNG's metadata.
        encoded = base64.b64encode(self.render()).decode()
        data = {"image/png": encoded, "text/html": self._image(encoded), "text/plain": repr(self)}
        return data, {"image/png": {"alt": self.alt}}

    def __repr__(self) -> str:
        return f"Figure: {plain_text(self.alt)}"


@contextmanager
def drawing(title: str, alt: str, size: tuple[float, float] = (8, 4), note: str = "") -> Iterator[Picture]:
    """Draw on ``picture.figure`` inside the block. ``note`` goes underneath: say there what is left out.

    Mathtext is off, so a log axis needs a formatter such as ``StrMethodFormatter("{x:g}")``.
    """
    title, alt, note = map(plain_lines, (title, alt, note))
    with _styled():
        figure = Figure(figsize=size, layout="constrained")
        heading = textwrap.fill(title, int(size[0] * 9.2))
        figure.suptitle(heading, x=0.012, ha="left", fontsize=12.5, fontweight="bold")
        if note:
            figure.supxlabel(textwrap.fill(note, int(size[0] * 14.5)), x=0.012, ha="left", fontsize=9)
        yield Picture(figure, title, f"{title}. {alt}")
