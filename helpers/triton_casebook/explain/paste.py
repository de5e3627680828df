"""Give a pasted text its own lines back. That needs all of it in view, so a long log is left as it is."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, pairwise

from triton_casebook.explain.catalogue import ENTRIES

_LONGEST = 1 << 16
_USUAL_WIDTHS = (80, 100, 120, 132)
_LEAST_WIDTH = 60
_GLOG = r"[IWE]\d{4} \d\d:\d\d:\d\d"
_RECORD_STARTS = re.compile(
    rf"(?:\S{{1,60}} {{1,9}}\| )?(?:{_GLOG}|\d{{4}}-\d\d-\d\d[ T]\d\d:|error: |Traceback |  File \")"
)
_INNER_RECORD = re.compile(rf"(?<=[^\s|\]]) +(?={_GLOG}|error: creating server)")
_WHOLE_LINE = re.compile(r"^\|.* \|$|-\+$|\S {3,}\S+ {3,}\S")  # a row of a table


def restored(blocks: Iterable[str]) -> Iterator[str]:
    blocks = iter(blocks)
    text = ""
    for block in blocks:
        text += block
        if len(text) > _LONGEST:
            break
    yield from chain([text], blocks) if len(text) > _LONGEST else [_restore(text)]


def _restore(text: str) -> str:
    if "\\_" in text:  # Markdown's escape
        text = text.replace("\\_", "_")
    lines = text.replace("\r\n", "\n").split("\n")
    if all(line.startswith(">") for line in lines if line):
        lines = [line.removeprefix(">").removeprefix(" ") for line in lines]
    if not any(lines[1:]):
        return "\n".join([_unflattened(lines[0]), *lines[1:]])
    width = _wrapped_at(lines)
    return "\n".join(_unwrapped(lines, width) if width else lines)


def _unflattened(line: str) -> str:
    """A log on one line, as in a JSON string or a web page. Triton's own \\n, inside one record, stays."""
    if re.search(rf"\\n(?:{_GLOG}|error: |\| |\+--|terminate called| +what\(\))|{_GLOG}[^\"]*\\n", line):
        return line.replace("\\n", "\n")
    return _INNER_RECORD.sub("\n", line) if re.search(_GLOG, line) else line


def _wrapped_at(lines: list[str]) -> int | None:
    """A terminal cuts every long line at its width, so several end there, one of them inside a word."""
    width = max(map(len, lines))
    cuts = {(line, following) for line, following in pairwise(lines) if _is_cut(line, following, width)}
    between_words = [pair for pair in pairwise(lines) if _is_cut_between_words(*pair, width)]
    if width < _LEAST_WIDTH or len(between_words) >= len(cuts):
        return None
    if width in _USUAL_WIDTHS:
        return width
    kinds_of_line = {re.sub(r"\d", "", line) for line, _ in cuts}
    splits_a_word = any(re.fullmatch(r"\w[a-z_]", line[-1] + following[0]) for line, following in cuts)
    return width if len(kinds_of_line) > 1 and splits_a_word else None


def _is_cut(line: str, following: str, width: int) -> bool:
    if len(line) != width or not following or _WHOLE_LINE.search(line):
        return False
    starts_alike = line[:12] == following[:12]
    starts_a_sentence = not line.endswith(" ") and re.match(r"[A-Z][a-z]+ [a-z]", following)
    if starts_alike or starts_a_sentence or _RECORD_STARTS.match(following):
        return False
    last, first = line.rpartition(" ")[2].lower(), following.partition(" ")[0].lower()
    return last + first in _known_words() or not {last, first} <= _known_words()


@cache
def _known_words() -> set[str]:
    return {word for entry in ENTRIES.values() for word in entry.example.lower().split()}


def _is_cut_between_words(line: str, following: str, width: int) -> bool:
    """Patterns match across such a break as it is."""
    next_word = following.partition(" ")[0]
    is_full = len(line) < width <= len(line) + len(next_word)
    return is_full and not _RECORD_STARTS.match(following)


def _unwrapped(lines: list[str], width: int) -> list[str]:
    """A piece moves up to the start of its line, and leaves an empty one, so that line numbers hold."""
    whole = list(lines)
    start = 0
    for number, (line, following) in enumerate(pairwise(lines), 1):
        if _is_cut(line, following, width):
            whole[start] += following
            whole[number] = ""
        else:
            start = number
    return whole
