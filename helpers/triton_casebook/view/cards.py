"""Results as HTML and as text: the verdict first, detail folded, every string escaped.

Styles are inline and inherit the page's colours, so a card survives dark themes and code hosts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from triton_casebook.view.palette import FAULT, GOOD, MUTED, WARN

_TONES = {"fault": ("✗", FAULT), "good": ("✓", GOOD), "unsure": ("?", WARN), "plain": ("•", MUTED)}
_CELL = "text-align:left;padding:3px 10px;vertical-align:top;max-width:none"


@dataclass(frozen=True)
class Table:
    """A small table of text."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[object]) -> str:
            inner = "".join(f'<{tag} style="{_CELL}">{html_text(cell)}</{tag}>' for cell in cells)
            return f"<tr>{inner}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return (
            '<div style="overflow-x:auto"><table style="margin:6px 0;table-layout:auto">'
            f"<thead>{line('th', self.header)}</thead><tbody>{body}</tbody></table></div>"
        )

    def __repr__(self) -> str:
        lines = [[plain_text(cell) for cell in row] for row in [self.header, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


@dataclass(frozen=True)
class Card:
    """A headline, a few lines, an optional table, and ``(summary, text)`` details that fold away."""

    headline: str
    tone: str = "plain"  # fault, good, unsure or plain
    lines: Sequence[str] = ()
    table: Table | None = None
    details: Sequence[tuple[str, str]] = ()

    def _repr_html_(self) -> str:
        mark, colour = _TONES[self.tone]
        parts = [f"<div><b>{mark} {html_text(self.headline)}</b></div>"]
        parts += [f'<div style="overflow-wrap:anywhere">{html_text(line)}</div>' for line in self.lines]
        if self.table:
            parts.append(self.table._repr_html_())
        parts += [
            f"<details><summary>{html_text(summary)}</summary>"
            f'<pre style="white-space:pre-wrap;overflow-wrap:anywhere">{escape(text)}</pre></details>'
            for summary, text in self.details
        ]
        style = f"border-left:5px solid {colour};padding:6px 12px;line-height:1.5;min-width:0"
        return f'<div class="casebook-card" style="{style}">{"".join(parts)}</div>'

    def __repr__(self) -> str:
        lines = [f"{_TONES[self.tone][0]} {self.headline}", *(f"  {line}" for line in self.lines)]
        return "\n".join([*map(plain_text, lines), *([repr(self.table)] if self.table else [])])


class ShownAsCard:
    """Gives a class that has ``card()`` its notebook and text forms. Dataclasses need ``repr=False``."""

    def card(self) -> Card:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return self.card()._repr_html_()

    def __repr__(self) -> str:
        return repr(self.card())


def html_text(value: object) -> str:
    """Escape for HTML. Each ``$`` gets an element of its own, so that MathJax finds no pair."""
    return escape(str(value)).replace("$", "<span>$</span>")


def plain_text(value: object) -> str:
    """One line with no control characters, safe to print to a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(value))
