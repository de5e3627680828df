"""The error lines that no entry knows, and the ordinary lines that only quote an error."""

import re
from collections import Counter
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from triton_casebook.explain.context import owner_of
from triton_casebook.explain.near import around
from triton_casebook.wording import ExactWording, Hit, Wording

MOST_UNKNOWN = 20
"""Of each level."""


class Level(IntEnum):
    LIKELY = 0
    """It only has an error's words."""
    LOGGED = 1
    """Triton logged it as an error. It may be more words about a known one beside it."""
    APART = 2
    """Another program logged it as an error."""
    GRAVE = 3


_LEVELS: dict[Wording, Level] = {
    ExactWording(r"F\d{4} \d\d:\d\d|Z F \d", ["F0", "F1", "Z F "]): Level.GRAVE,
    ExactWording(r"E\d{4} \d\d:\d\d|Z E \d", ["E0", "E1", "Z E "]): Level.LOGGED,
    Wording(r"\| unavailable: "): Level.LOGGED,
    **{Wording(rf"\[{level}\]"): Level.GRAVE for level in ("crit", "critical", "alert", "emerg", "fatal")},
    Wording(r"(?:^|\n|(?<=[\d|\]-]\s))critical(?=[\s:])"): Level.GRAVE,
    **{
        Wording(rf"{key}(?:name)?'[:=] ?'{level}\b"): Level.APART if level == "error" else Level.GRAVE
        for key in ("level", "severity")
        for level in ("error", "(?:critical|fatal|panic)")
    },
    Wording(r"(?<=[\d\]])\s?\[error\](?=\s\d|\[)"): Level.APART,  # nginx and Envoy
    Wording(r"(?<=:\d\d[,.]\d{3})[\s|\[-]{1,4}error\b"): Level.APART,  # Python's logging
    Wording(r"error(?:\]|'[:=]|(?<![\w-]{6})(?= ))"): Level.LIKELY,
    Wording(r"exception(?:\]|:)"): Level.LIKELY,
    Wording(r"failed(?<![\w-]{7})(?: to|:)"): Level.LIKELY,
    Wording("object has no attribute"): Level.LIKELY,
    Wording(r"statuscode\.(?!ok)"): Level.LIKELY,
    Wording("unavailable: "): Level.LIKELY,
    Wording("poll failed for"): Level.LIKELY,
    Wording("load failed for"): Level.LIKELY,
    Wording(r"fatal(?<![\w-]{6})\b"): Level.LIKELY,
}
SIGNS_OF_AN_ERROR = list(_LEVELS)

_WARNING = re.compile(r"\bw\d{4} \d\d:|\[warning\]")
# A traceback's line of code, or its heading.
_SAYS_NOTHING = re.compile(
    r"\A\s*(?:-+>\s*)?(?:\d+\s+)?(?:raise|except|if|elif|return|def|from|import) (?!.*(?:error|exception): )"
    r"|traceback \(most recent call last\):\s*\Z"
)
# Python's RpcError opens with these two lines, and has its message on the third.
_RPC_HEADING = re.compile(r"of RPC that terminated with:$|^status = StatusCode\.\w+$")

_ORDINARY_RECORD = re.compile(
    r"(?:\bi\d{4} \d\d:|z i \d)[^\]]{0,120}\]|\b(?:info|debug)\b|^(?=\W*prompt\W*[:=])"
)
_USERS_TEXT = re.compile(
    r"\b(?:prompt|text|input|question|query|user|content|completion|transcript|answer|reply|output)\w*\W{0,3}[:=]"
)
_ERROR_WORDS = re.compile(r"error|fail|exception|traceback|warn|unable|cannot|could not|invalid|raise")


class UnknownLine(NamedTuple):
    line: int
    text: str
    model: str
    level: Level


class Unknown:
    """The first lines of each level. Lines that differ only in their numbers are kept once."""

    def __init__(self) -> None:
        self.lines: dict[str, UnknownLine] = {}
        self.left_out = 0
        self._kept: Counter[Level] = Counter()

    def keep(self, message: list[Hit]) -> bool:
        """Returns whether there was room for it."""
        signs = [hit for hit in message if hit.wording in _LEVELS]
        signs = [hit for hit in signs if _LEVELS[hit.wording] or _may_be_an_error(hit)]
        if not signs:
            return True
        hit = max(signs, key=lambda each: _LEVELS[each.wording])
        level, text = _LEVELS[hit.wording], hit.quote(most_after=300)
        key = re.sub(r"[\da-f]{8}[\da-f-]*|\d+", "", text)
        if key not in self.lines:
            if self._kept[level] == MOST_UNKNOWN:
                return False
            self._kept[level] += 1
            owner = owner_of(replace(hit, words=hit.words + hit.after.partition("\n")[0], after=""), {})
            self.lines[key] = UnknownLine(hit.line, text, owner.model if owner.is_loading else "", level)
        return True

    def leave_out(self, line: int, size: int | None) -> None:
        self.left_out += 1

    def drop_rpc_heading(self, known_line: int) -> None:
        for key, unknown in list(self.lines.items()):
            if known_line - unknown.line <= 2 and _RPC_HEADING.search(unknown.text):
                del self.lines[key]
                self._kept[unknown.level] -= 1


def is_another_programs(message: list[Hit]) -> bool:
    """Whether it is a record of its own, and not more words about Triton's error beside it."""
    return any(_LEVELS.get(hit.wording, Level.LIKELY) >= Level.APART for hit in message)


def is_warning(hit: Hit) -> bool:
    return bool(_WARNING.search(hit.lead[:100]))


def _may_be_an_error(hit: Hit) -> bool:
    return not (is_warning(hit) or _SAYS_NOTHING.search(around(hit)))


def is_only_quoted(hit: Hit) -> bool:
    """Whether the words lie in a user's text, or in a model's own remark, on a line that reports no error."""
    record = _ORDINARY_RECORD.search(hit.lead)
    if not record or _ERROR_WORDS.search(hit.lead[: record.start()]):
        return False
    said = hit.lead[record.end() :]
    for label in _USERS_TEXT.finditer(said):
        is_closed = re.search(r"""(?<!\\)["'](?:, ?\\?["']|\})""", said[label.end() :])
        if not is_closed and not _ERROR_WORDS.search(said[: label.start()]):
            return True
    is_a_models_remark = "model.py:" in record[0] and re.search(r"[a-z]{2,}:? ", said)
    return bool(is_a_models_remark) and not _ERROR_WORDS.search(said + hit.words.lower()[:20])
