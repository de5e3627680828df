"""Change the text of an HTML fragment, and leave its markup as it is."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from html.parser import HTMLParser

from triton_casebook.privacy import scrub
from triton_casebook.view.text import CODE_CLASS, html_text

_TEXT_ATTRIBUTES = {"alt", "aria-label", "data-column", "href", "title", "xlink:href", "xlink:title"}


@dataclass
class _Piece:
    """A tag or a stretch of text, and where it starts in the source."""

    start: int
    kind: str  # text, raw (a comment, or the inside of a style or script), open, close or other
    value: str = ""
    attributes: list[tuple[str, str | None]] = field(default_factory=list)
    source: str = ""


class _Pieces(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", html))]
        self.found: list[_Piece] = []
        self.feed(html)
        self.close()
        ends = [piece.start for piece in self.found[1:]] + [len(html)]
        for piece, end in zip(self.found, ends, strict=False):
            piece.source = html[piece.start : end]

    def _add(self, kind: str, value: str = "") -> _Piece:
        line, column = self.getpos()
        self.found.append(_Piece(self._line_starts[line - 1] + column, kind, value))
        return self.found[-1]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._add("open", tag).attributes = attrs

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self._add("close", tag)

    def handle_data(self, data: str) -> None:
        self._add("raw" if self.cdata_elem in ("style", "script") else "text", data)

    def handle_comment(self, data: str) -> None:
        self._add("raw", data)

    unknown_decl = handle_comment

    def handle_decl(self, decl: str) -> None:
        self._add("other")

    def handle_pi(self, data: str) -> None:
        self._add("other")


def scrub_html(html: str, clean: Callable[[str], str] = scrub) -> str:
    """Apply ``clean`` to the text of ``html`` as it was written, so that escaping hides no secret."""
    pieces = _Pieces(html).found
    _mark_our_own_tags(pieces)
    parts: list[str] = []
    stretch: list[_Piece] = []
    for piece in [*pieces, _Piece(len(html), "other")]:
        if piece.kind == "text":
            stretch.append(piece)
            continue
        parts += [_cleaned_text(stretch, clean), _cleaned_markup(piece, clean)]
        stretch = []
    return "".join(parts)


def _mark_our_own_tags(pieces: list[_Piece]) -> None:
    """``html_text`` writes tags for backticks and dollars. They count as text: a secret may hold either."""
    in_code = False
    for index, piece in enumerate(pieces):
        if piece.source == f'<code class="{CODE_CLASS}">' or (in_code and piece.source == "</code>"):
            in_code = not in_code
            piece.kind, piece.value = "text", "`"
        elif [each.source for each in pieces[index : index + 3]] == ["<span>", "$", "</span>"]:
            for tag in (piece, pieces[index + 2]):
                tag.kind, tag.value = "text", ""


def _cleaned_text(stretch: list[_Piece], clean: Callable[[str], str]) -> str:
    text = "".join(piece.value for piece in stretch)
    source = "".join(piece.source for piece in stretch)
    cleaned = clean(text) if text else text
    if cleaned == text:
        return source
    # Only text that had our tags gets them back: backticks in a <pre> are just backticks.
    return html_text(cleaned) if len(stretch) > 1 else escape(cleaned)


def _cleaned_markup(piece: _Piece, clean: Callable[[str], str]) -> str:
    if piece.kind == "raw" and (cleaned := clean(piece.value)) != piece.value:
        return piece.source.replace(piece.value, escape(cleaned, quote=False))
    attributes = [
        (name, clean(value) if value and _is_text(name, value) else value) for name, value in piece.attributes
    ]
    if attributes == piece.attributes:
        return piece.source
    written = (name if value is None else f'{name}="{escape(value)}"' for name, value in attributes)
    return f"<{piece.value} {' '.join(written)}{'/' if piece.source.endswith('/>') else ''}>"


def _is_text(attribute: str, value: str) -> bool:
    """An embedded image is not: a stretch of its base64 may look like a key."""
    return attribute in _TEXT_ATTRIBUTES and not value.startswith("data:image/")
