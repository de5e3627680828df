"""A pattern of the catalogue as the words that a reader would search for."""

import re

_MOST_FORMS = 24
_ESCAPED = re.compile(r"\\x[0-9a-f]{2}|\\[^a-zA-Z]")
_HIDDEN = 0xE000  # an escaped character waits in Unicode's private area, where it means nothing to a pattern
_REPEAT = r"(?:\{[\d,]+\}\??|[*+]\??|\?)"
_GROUP = re.compile(rf"\((\?(?::|<?[=!]))?([^()]*)\)({_REPEAT})?")
_STEPS = [
    (r"\\[bAZ]|[$^~]", ""),
    (rf"\\[snW]{_REPEAT}?", " "),
    (rf"\\[dwS]{_REPEAT}?|\.{_REPEAT}|\{{[a-z]+\}}", "…"),
    (rf"(.){_REPEAT}", r"\1"),
    (r"'?…(?:[ ']*…)*'?", "…"),
    (r" +", " "),
]


def spelt(pattern: str) -> list[str]:
    """One form for each choice in it, with … for whatever varies."""
    hidden = _ESCAPED.sub(lambda found: chr(_HIDDEN + ord(_unescaped(found[0]))), pattern)
    forms = [re.sub(rf"\[([^\]]*)\]({_REPEAT})?", _one_of, hidden)]
    while any(_GROUP.search(form) for form in forms):
        forms = list(dict.fromkeys(each for form in forms for each in _choices(form)))[:_MOST_FORMS]
    for old, new in _STEPS:
        forms = [re.sub(old, new, form) for form in forms]
    shown = {_HIDDEN + code: code for code in range(128)}
    return list(dict.fromkeys(form.translate(shown).strip() for form in forms))


def _unescaped(escape: str) -> str:
    return chr(int(escape[2:], 16)) if len(escape) == 4 else escape[1]


def _one_of(found: re.Match[str]) -> str:
    members, repeat = found[1], found[2]
    if members.startswith("^") or repeat not in (None, "?") or re.search(r"\\[dw]|\w-\w", members):
        return "…"
    return " " if r"\s" in members else chr(_HIDDEN + ord(members[0]) % _HIDDEN)


def _choices(form: str) -> list[str]:
    """With its first innermost group written out."""
    found = _GROUP.search(form)
    if not found:
        return [form]
    kind, choices, repeat = found.groups()
    texts = [""] if kind not in (None, "?:") else choices.split("|") + [""] * (repeat == "?")
    return [form[: found.start()] + text + form[found.end() :] for text in texts]
