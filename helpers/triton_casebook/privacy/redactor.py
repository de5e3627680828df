"""The one redaction of free text, for stored runs, pages, the site and committed notebooks."""

import functools
import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick

from triton_casebook.privacy import paths, surroundings
from triton_casebook.privacy.credentials import SECRET, is_distinctive, secret_parts, without_credentials
from triton_casebook.privacy.dumps import without_parameters

_SHORTEST = 4  # anything shorter would match ordinary text
_LONGEST_WORD = 12  # a secret of letters or of digits up to this length is replaced only as a whole word
_LONGEST = 1000  # of a longer value, only the parts are looked for
_SYSTEM_FOLDERS = ("/", "/usr", "/usr/local", "/tmp", "/dev/shm", "/opt/tritonserver")
# gRPC's connection errors quote the address that a host name led to.
_RESOLVED_ADDRESS = re.compile(r"ipv[46]:(?!127\.|\[::1\]|%5B::1)[\w.:%\[\]]{1,100}:\d+")

_hidden: dict[str, str] = {}
_kept = {
    *("control", "fault", "error", "unfinished", "warning", "info", "probe", "triton"),
    *("reproduced", "not-reproduced", "inconclusive", "requests", "responses", "true", "false"),
    *(
        SECRET,
        "${withheld}",
        "withheld",
        "/dev/shm",
        "/opt/tritonserver",
        "/models",
        "/tmp",
        "config.pbtxt",
        "model.py",
    ),
}
_additions = 0

Replacements = tuple[tuple[str, str], ...]


def hide(text: str, placeholder: str = SECRET) -> None:
    """From now on, ``scrub`` writes ``placeholder`` for ``text``, however it is escaped."""
    global _additions
    _additions += _hidden.get(text) != placeholder
    _hidden[text] = placeholder


def hide_value(name: str, written: str) -> None:
    """Hide the echoes of a withheld value, unless it is a plain word or number with a harmless ``name``."""
    for value in {written, _unescaped(written), _unescaped(_unescaped(written))}:
        if is_distinctive(name, value):
            for text in (value, *secret_parts(value)):
                if _SHORTEST <= len(text) <= _LONGEST and text not in _hidden and text not in _kept:
                    hide(text)


def _unescaped(text: str) -> str:
    if "\\" not in text or "\\" * 20 in text:  # CUnescape is quadratic in a run of backslashes
        return text
    from google.protobuf.text_encoding import CUnescape

    try:
        return json.loads(f'"{text}"') if re.search(r"\\[^nrtx0-7\\'\"]", text) else CUnescape(text).decode()
    except ValueError:
        return text


def keep(*names: str) -> None:
    """Names of models or tensors. They stay, even if a header or a parameter has one as its value."""
    global _additions
    _additions += not _kept.issuperset(names)
    _kept.update(names)


def scrub(text: str) -> str:
    """Free text without secrets, the folders around a model, or the names of the user and of machines."""
    return Redactor()(text) if text else text


def scrub_values(value: Any, structure: Collection[str] = ()) -> Any:
    """JSON with each string scrubbed, but for those under the keys ``structure``, which are names."""
    if isinstance(value, dict):
        return {
            key: each if key in structure else scrub_values(each, structure) for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [scrub_values(each, structure) for each in value]
    return scrub(value) if isinstance(value, str) else value


def without_secrets(text: str) -> str:
    """For the reader's own terminal, where a path or a host may be the very fault, and so stays."""
    return without_credentials(_replaced(text, tuple(surroundings.secrets()), (), ()))


def _replaced(text: str, secrets: tuple[str, ...], places: Replacements, names: Replacements) -> str:
    text = without_parameters(text, _kept.__contains__, hide_value)
    state = (_additions, id(_hidden), len(_hidden), len(_kept))
    return _literals(secrets, places, names, state).replaced(text)


class Redactor:
    """Call it on a text. ``folders`` are further places to hide, such as where a notebook ran."""

    def __init__(self, *folders: Path) -> None:
        self._places = (*((str(folder), ".") for folder in folders), *surroundings.places())
        self._names = tuple(surroundings.names().items())
        self._secrets = tuple(surroundings.secrets())

    def __call__(self, text: str) -> str:
        text = _replaced(text, self._secrets, self._places, self._names)
        return _RESOLVED_ADDRESS.sub("<server>", paths.shortened(without_credentials(text)))


class _Rule(NamedTuple):
    """``before`` and ``after`` are patterns for what must stand around the text."""

    instead: str
    before: str = ""
    after: str = ""


class _Literals:
    """Thousands of texts, found in one pass. Of those that overlap, the first and longest wins."""

    def __init__(self, rules: list[tuple[str, _Rule]]) -> None:
        self._rules = [rule for _, rule in rules]
        self._automaton = AhoCorasick([_encodable(text) for text, _ in rules])

    def occurs_in(self, text: str) -> bool:
        return bool(self._automaton.find_matches_as_indexes(_encodable(text)))

    def replaced(self, text: str) -> str:
        matches = self._automaton.find_matches_as_indexes(_encodable(text), overlapping=True)
        parts, position = [], 0
        for index, start, end in sorted(matches, key=lambda match: (match[1], -match[2], match[0])):
            instead, before, after = self._rules[index]
            if start >= position and _pattern(before).match(text, start) and _pattern(after).match(text, end):
                parts += [text[position:start], instead]
                position = end
        return "".join([*parts, text[position:]])


_pattern = functools.cache(re.compile)


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


@functools.lru_cache(maxsize=4)
def _literals(
    secrets: tuple[str, ...], places: Replacements, names: Replacements, state: object
) -> _Literals:
    """``state`` changes with ``_hidden`` and ``_kept``, which may be too large to compare at every call."""
    rules = [
        *(
            rule
            for text, instead in (dict.fromkeys(secrets, SECRET) | _hidden).items()
            for rule in _secret(text, instead)
        ),
        *(rule for place, instead in places for rule in _place(place, instead)),
        *(rule for name, instead in names for rule in _name(name, instead)),
    ]
    found = _Literals(rules)
    kept = [(name, _bounded(name, r"\w")) for name in _kept if name[:1] != "/" and found.occurs_in(name)]
    kept = [(name, rule) for name, rule in kept if name not in dict(names)]
    return _Literals(kept + rules) if kept else found


def _bounded(instead: str, before: str, after: str = "") -> _Rule:
    """Between other characters than these. The letter of an escaped line end is none."""
    return _Rule(instead, rf"(?<!{before})|(?<=\\[nrt])", rf"(?!{after or before})")


def _secret(text: str, instead: str) -> Iterator[tuple[str, _Rule]]:
    if len(text) < _SHORTEST or text in _kept:
        return
    rule = _Rule(instead)
    if (text.isalpha() or text.isdigit()) and len(text) <= _LONGEST_WORD:
        rule = _bounded(instead, "[A-Za-z]" if text.isalpha() else "[0-9]")
    elif text.startswith("/") and text.count("/") == 1:  # "/data" is not the end of "/v2/data"
        rule = _bounded(instead, r"\w")
    yield from ((form, rule) for form in _spellings(text))


def _place(place: str, instead: str) -> Iterator[tuple[str, _Rule]]:
    if os.path.isabs(place):
        for form in {place, os.path.realpath(place)}.difference(_SYSTEM_FOLDERS):
            yield form, _bounded(instead, r"[\w.-]", r"[\w-]")


def _name(name: str, instead: str) -> Iterator[tuple[str, _Rule]]:
    if name not in _kept and not surroundings.is_everyday_word(name):
        yield name, _bounded(instead, r"[\w-]")
        return
    whole = r"(?![\w-])"
    yield name, _Rule(instead, r"(?<![\w-])", r"@|:\d\d")
    yield name, _Rule(instead, r"(?i)(?<=@)|(?<=://)|(?<=(?:user|host)[=:])|(?<=(?:user|host): )", whole)


def _spellings(secret: str) -> set[str]:
    """As it is, and as Python, JSON, protobuf and URLs escape it. A log may quote JSON inside JSON."""
    if secret.isascii() and secret.replace("_", "").replace("-", "").isalnum():
        return {secret}
    as_json = json.dumps(secret)[1:-1]
    as_protobuf = as_json.replace("'", "\\'")
    forms = {secret, repr(secret)[1:-1], as_json, as_protobuf, as_json.replace("/", "\\/")}
    forms.add(re.sub(r"[<>&]", lambda found: f"\\u{ord(found[0]):04x}", as_json))  # as Go's proxies write it
    forms |= {json.dumps(form)[1:-1] for form in forms}
    return forms | {quote(secret, safe="", errors="replace"), quote(secret, errors="replace")}
