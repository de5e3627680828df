"""Whether a message is one that its entry was checked against, or only holds some of the same words.

A pattern is a few telling words, and another error may share them. So the whole clause around a match is
compared with the entry's example and its ``checked`` messages. Only names, numbers and paths may differ.
"""

import re

from triton_casebook.explain.entry import CAUSE, Entry
from triton_casebook.wording import Hit, folded

_MOST_QUOTED = 80
_CLAUSE_END = re.compile(r"""[.:;,!?\]]\s|\s[-|]\s|[|\n{}]|\\n|(?<![\w=(\s])"|\]\s?\\?"|:\s?\\?["']""")
_VALUE = re.compile(
    r"""(?<!\w)(?:\\*["'`])[^\s"'`]*["'`]"""
    r"|(?<=\bfor )\w+(?![\w ])|(?<=\bmodel )\w+(?![\w ])"  # a name that ends its clause
)
_PLAIN_WORD = re.compile(r"""(?<![^\s("'])[a-z]{3,}(?![^\s)"'.,:;!?\\])(?![.:]\w)""")
_SAYS_NOTHING = {
    "the",
    "and",
    "but",
    "for",
    "was",
    "are",
    "has",
    "with",
    "from",
    "this",
    "that",
    "error",
    "model",
}


def unchecked_words(entry: Entry, hit: Hit) -> str:
    """Those that the nearest known message lacks. Only an entry that can be certain is compared."""
    if entry.role != CAUSE or entry.adviser or entry.causes:
        return ""
    known = [folded(text) for text in (entry.example, *entry.checked)]
    known = [text for text in known if hit.wording.pattern.search(text)]
    if not known:
        return " ".join(hit.words.split())[:_MOST_QUOTED]
    words = [word for word in _words(_clause(hit)) if word not in _SAYS_NOTHING]
    lacking = [[word for word in words if not re.search(rf"\b{word}\b", text)] for text in known]
    nearest = min(lacking, key=len)
    return " ".join(nearest)[:_MOST_QUOTED]


def _clause(hit: Hit) -> str:
    """The match with the rest of its clause, and without the values that its pattern takes."""
    words = hit.words
    for value in hit.fields.values():
        words = re.sub(rf"(?<![A-Za-z]){re.escape(value)}(?![A-Za-z])", "…", words)
    lead = _CLAUSE_END.split(hit.before[-300:])[-1]
    is_complete = "rest" in hit.fields or re.search(r"[.:;,]\s?$", hit.words)
    return lead + words + ("" if is_complete else _CLAUSE_END.split(hit.after[:300])[0])


def _words(text: str) -> list[str]:
    return _PLAIN_WORD.findall(_VALUE.sub("…", folded(text.replace("…", "_"))))
