"""Find wordings in a stream of text, each with a little of the text around it.

One pass of an Aho-Corasick automaton finds the cues in a block, and each pattern runs only near its own.
So the time depends on the length of a log, and hardly on the number of wordings.
"""

import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from triton_casebook.explain.tidy import tidied
from triton_casebook.wording import AROUND, NOT_LETTERS, ExactWording, Hit, Wording, folded

_MARGIN = 2 * AROUND  # held back at the end of a block: more than any match with what follows it
_PIECE = 1024  # a cue's place is known to within so many characters
_REACH = 1000  # no match extends further than this from its cue
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())


_MOST_QUIET = 20_000


class _Found(NamedTuple):
    start: int
    wording: Wording
    match: re.Match[str]
    shift: int


class Scanner:
    def __init__(self, wordings: Iterable[Wording]) -> None:
        by_cue: dict[str, list[Wording]] = {}
        self._order = {wording: place for place, wording in enumerate(wordings)}
        for wording in self._order:
            by_cue.setdefault(wording.cue, []).append(wording)
        exact = [each for each in by_cue.pop("", []) if isinstance(each, ExactWording)]
        self._exact = [wording for wording in exact for _ in wording.starts]
        starts = [start.encode() for wording in exact for start in wording.starts]
        self._starts = BytesAhoCorasick(starts, matchkind=MatchKind.LeftmostFirst)
        self._with_cue = list(by_cue.values())
        self._cues = BytesAhoCorasick([cue.encode() for cue in by_cue], implementation=Implementation.DFA)

    def scan(self, blocks: Iterable[str], sift: Callable[[str, int], str]) -> Iterator[Hit]:
        """Every match once, in order, however the text is cut into blocks.

        ``sift`` is given each block with the number of its first line, and returns what is to be searched.
        """
        text, dropped = "", 0  # ``dropped`` characters came before ``text``
        start, line = 0, 1  # the text before ``start`` is searched already, and ``line`` is its line
        quiet: set[bytes] = set()
        for block in chain(tidied(blocks), [None]):
            if block:
                text += _without_routine(sift(block, line + text.count("\n", start)), self._has_a_cue, quiet)
            end = len(text) if block is None else len(text) - _MARGIN
            if end <= start:
                continue
            for found in self._matches(text, start, end):
                line += text.count("\n", start, found.start)
                start = found.start
                yield Hit.of(found.wording, found.match, text, found.shift, line, dropped)
            line += text.count("\n", start, end)
            kept = max(0, end - AROUND)
            text, start, dropped = text[kept:], end - kept, dropped + kept

    def _has_a_cue(self, raw: bytes) -> bool:
        letters = raw.translate(_LOWER, NOT_LETTERS)
        return bool(self._starts.find_matches_as_indexes(raw) or self._cues.find_matches_as_indexes(letters))

    def _matches(self, text: str, start: int, end: int) -> list[_Found]:
        raw = text.encode("ascii", "replace")
        found = [
            _Found(place, self._exact[number], match, 0)
            for number, place, _ in self._starts.find_matches_as_indexes(raw)
            if place >= start and (match := self._exact[number].pattern.match(text, place))
        ]
        for cue, stretches in self._stretches(raw).items():
            for first, last in stretches:
                lowered = folded(text[first : last + _REACH])
                found += [
                    _Found(first + match.start(), wording, match, first)
                    for wording in self._with_cue[cue]
                    for match in wording.pattern.finditer(lowered, max(0, start - first))
                    if first + match.start() < last
                ]
        inside = (each for each in found if each.start < end)
        return sorted(inside, key=lambda each: (each.start, self._order[each.wording]))

    def _stretches(self, raw: bytes) -> dict[int, list[tuple[int, int]]]:
        """For each cue in the text, the stretches in which a match that holds it may start."""
        cues = self._cues.find_matches_as_indexes(raw.translate(_LOWER, NOT_LETTERS), overlapping=True)
        if not cues:
            return {}
        pieces = (raw[at : at + _PIECE].translate(None, NOT_LETTERS) for at in range(0, len(raw), _PIECE))
        piece_ends = list(accumulate(map(len, pieces)))
        stretches: dict[int, list[tuple[int, int]]] = {}
        for cue, place, _ in cues:
            piece_start = bisect_right(piece_ends, place) * _PIECE
            first, last = max(0, piece_start - _REACH), piece_start + _PIECE
            known = stretches.setdefault(cue, [])
            if known and first <= known[-1][1]:
                first = known.pop()[0]
            known.append((first, last))
        return stretches


def _without_routine(block: str, has_a_cue: Callable[[bytes], bool], quiet: set[bytes]) -> str:
    """A block with no cue keeps only its ends, as context, and its count of lines.

    A verbose log has few kinds of line, once their numbers are gone. ``quiet`` holds those that had no cue.
    """
    first, last = block.find("\n", _MARGIN), block.rfind("\n", 0, -_MARGIN)
    if not 0 < first < last:
        return block
    raw = block.encode("ascii", "replace")
    kinds = raw.translate(None, b"0123456789abcdef").split(b"\n")
    if not quiet.issuperset(kinds):
        new = {kind: line for kind, line in zip(kinds, raw.split(b"\n"), strict=True) if kind not in quiet}
        if has_a_cue(b"\n".join(new.values())):
            return block
        if len(quiet) < _MOST_QUIET:
            quiet.update(kind for kind in new if len(kind) < _PIECE // 2)
    ends = block.count("\n", 0, first) + block.count("\n", last)
    return block[:first] + "\n" * (len(kinds) - 1 - ends) + block[last:]
