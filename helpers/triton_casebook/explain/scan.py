"""Find known wordings in a stream of text, each with a little of the text around it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from triton_casebook.explain.results import Reading

_AROUND = 700  # characters of context on each side of a match
_MARGIN = 4000  # held back at the end of a block: more than any match with its context
# What a chat or a web page does to pasted text. Without its NULs, UTF-16 is legible with no byte-order mark.
_RETYPED = {"\xa0": " ", "\u202f": " ", "\u2018": "'", "\u2019": "'", "\u200b": "", "\0": ""}
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,30}m")


@dataclass
class Hit:
    """One match. The context is in lower case; ``fields`` keep their own."""

    fields: dict[str, str]
    line: int
    words: str
    before: str
    after: str

    @cached_property
    def lead(self) -> str:
        """What precedes the match on its line."""
        return self.before.rpartition("\n")[2].lower()

    @cached_property
    def trail(self) -> str:
        """What follows the match on its line."""
        return self.after.partition("\n")[0].lower()

    def above(self, lines: int) -> str:
        """The lead, with so many lines before it."""
        return "\n".join(self.before.rsplit("\n", lines + 1)[-lines - 1 :]).lower()

    def below(self, lines: int) -> str:
        """The trail, with so many lines after it."""
        return "\n".join(self.after.split("\n", lines + 1)[: lines + 1]).lower()

    def number(self, name: str) -> int | None:
        return int(self.fields[name]) if name in self.fields else None

    def quote(self) -> str:
        lead, trail = self.before.rpartition("\n")[2], self.after.partition("\n")[0]
        lead = f"…{lead[-110:]}" if len(lead) > 110 else lead
        trail = f"{trail[:110]}…" if len(trail) > 110 else trail
        return " ".join(f"{lead}{self.words}{trail}".split())


class Wording:
    """One way of saying an error, and the function that reads it (``None``: not ours after all).

    ``pattern`` is in lower case and begins with a literal, which lets the search skip ahead. A space stands
    for any short gap, so that wrapped text matches. ``{actual}`` and ``{limit}`` are numbers, and ``{model}``
    and ``{name}`` are names.
    """

    def __init__(self, pattern: str, read: Callable[[Hit], Reading | None]) -> None:
        # The longest plain word ahead of any optional part is in every match.
        self.cue = max(re.split(r"[^a-z0-9_-]", re.split(r"[(\\{\[]", pattern)[0]), key=len)
        pattern = pattern.replace(" ", r"(?:\s{1,20}|%20)")
        pattern = re.sub(r"\{(actual|limit)\}", r"(?P<\1>\\d{1,19})(?!\\d)", pattern)
        self.source = re.sub(r"\{(model|name)\}", r"(?P<\1>[^\\s'\",\\\\]{1,200})", pattern)
        self.read = read

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)


def _plain(block: str) -> str:
    for mark, plain in _RETYPED.items():
        block = block.replace(mark, plain)
    return _COLOURS.sub("", block)


def scan(blocks: Iterable[str], wordings: Sequence[Wording]) -> Iterator[tuple[Wording, Hit]]:
    """Every match once, in order, however the text is cut into blocks."""
    text, start, line = "", 0, 1  # the text before ``start`` is searched already, and ``line`` is its line
    for block in chain(blocks, [None]):
        text += _plain(block or "")
        end = len(text) if block is None else len(text) - _MARGIN
        if end <= start:
            continue
        lowered = text.encode("ascii", "replace").lower().decode()  # str.lower() can change the length
        matches = [
            (match, wording)
            for wording in wordings
            if wording.cue in lowered
            for match in wording.pattern.finditer(lowered, start)
            if match.start() < end
        ]
        for match, wording in sorted(matches, key=lambda pair: pair[0].start()):
            line += text.count("\n", start, match.start())
            start, stop = match.span()
            fields = {name: text[slice(*match.span(name))] for name, got in match.groupdict().items() if got}
            before, after = text[max(0, start - _AROUND) : start], text[stop : stop + _AROUND]
            yield wording, Hit(fields, line, text[start:stop], before, after)
        line += text.count("\n", start, end)
        kept = max(0, end - _AROUND)
        text, start = text[kept:], end - kept
