"""One way of saying an error, written so that it still matches after the text has been pasted about.

A pattern is a regular expression in lower case, with no ``|`` outside brackets, and with these additions:

* A space is any short gap, so that wrapped text matches. It does not reach into a log's next record.
* ``'`` is any quotation mark, escaped or not, or none.
* ``…`` is a stretch of the same line.
* ``~`` makes the rest optional, since a pasted message is often cut off.
* ``{model}``, ``{actual}`` and the other keys of ``FIELDS`` capture a value.
"""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

AROUND = 2000
"""The characters of context that a hit keeps on each side."""

LONGEST_REST = 200

_NAME = r"[^\s'\"`,\\]{1,200}"
_NUMBER = r"\d{1,19}(?!\d)"
_SHAPE = r"\[[-\d,\s]{0,120}\]"
NAME_FIELDS = ("model", "instance", "name", "other", "path")
FIELDS = {
    **dict.fromkeys([*NAME_FIELDS, "got", "want", "value"], _NAME),
    **dict.fromkeys(["actual", "limit", "n", "m", "line"], _NUMBER),
    **dict.fromkeys(["shape", "wanted"], _SHAPE),
    "rest": rf"(?:[^\n\\|]|\\[^n\n]){{1,{LONGEST_REST}}}",
}
_GAP = r"(?:\s{1,20}+(?![iwe]\d{4}\s\d\d:)|%20|\\n)"
_QUOTE = r"(?:\\{0,3}['\"`])?"
NOT_LETTERS = bytes(set(range(256)) - set(string.ascii_letters.encode()))
_NO_LETTER = re.compile(r"\\[^a-z][?*]?|\\d(?:\{[\d,]+\}|[+*?])?")
_CLASS = re.compile(r"\[[^\]]*\]")
_BRACKETED = re.compile(r"\([^()]*\)")
_NOT_LITERAL = re.compile(r"\\[a-z]|\[[^\]]*\]|\{\w+\}|.\{[\d,]+\}|.[?*]|[….+]")


@dataclass
class Hit:
    """One match. ``lead``, ``trail``, ``above`` and ``below`` are in lower case; the rest keep their own."""

    wording: "Wording"
    fields: dict[str, str]
    line: int
    words: str
    before: str
    after: str
    offset: int = 0

    @classmethod
    def of(
        cls,
        wording: "Wording",
        match: re.Match[str],
        text: str,
        shift: int = 0,
        line: int = 1,
        text_offset: int = 0,
    ) -> "Hit":
        """``match`` was made on ``folded(text[shift:])``."""
        start, stop = shift + match.start(), shift + match.end()
        named = (name for name, got in match.groupdict().items() if got)
        fields = {name: text[shift + match.start(name) : shift + match.end(name)] for name in named}
        before, after = text[max(0, start - AROUND) : start], text[stop : stop + AROUND]
        return cls(wording, fields, line, text[start:stop], before, after, text_offset + start)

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

    def quote(self, most_after: int = 110) -> str:
        lead, trail = self.before.rpartition("\n")[2], self.after.partition("\n")[0]
        lead = f"…{lead[-110:]}" if len(lead) > 110 else lead
        trail = f"{trail[:most_after]}…" if len(trail.rstrip(" |")) > most_after else trail
        return " ".join(f"{lead}{self.words}{trail}".split())


class Wording:
    """A pattern, and its ``cue``: letters that every match holds in a row, whatever lies between them."""

    def __init__(self, pattern: str) -> None:
        self.source = pattern

    @cached_property
    def cue(self) -> str:
        certain = self.source.partition("~")[0]
        if "\\" in certain:
            certain = _NO_LETTER.sub("-", certain)
        if "[" in certain:
            certain = _CLASS.sub("…", certain)
        while "(" in certain:
            certain = _BRACKETED.sub("…", certain)
        stretches = (each.encode().translate(None, NOT_LETTERS) for each in _NOT_LITERAL.split(certain))
        return max(stretches, key=len).decode()

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        source = self.source.replace(" ", _GAP).replace("'", _QUOTE).replace("…", r"[^\n]{0,300}?")
        source = source.replace("~", "(?:") + ")?" * source.count("~")
        return re.compile(
            re.sub(r"\{([a-z]+)\}", lambda found: f"(?P<{found[1]}>{FIELDS[found[1]]})", source)
        )

    def hits(self, text: str) -> Iterator[Hit]:
        """The matches in a short text. A log goes through ``explain.scan``."""
        return (Hit.of(self, match, text) for match in self.pattern.finditer(folded(text)))


class ExactWording(Wording):
    """A plain regular expression, in which case matters. It has no cue, but one of these ``starts``."""

    def __init__(self, pattern: str, starts: Sequence[str]) -> None:
        super().__init__(pattern)
        self.starts = starts

    cue = ""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source)


def folded(text: str) -> str:
    """In lower case, with every character in its place, which ``str.lower`` does not promise."""
    return text.encode("ascii", "replace").lower().decode()
