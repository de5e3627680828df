"""A config inside free text. A verbose log prints the whole of it, in several spellings and escapings."""

import re
from collections.abc import Callable

from triton_casebook.privacy import allowed
from triton_casebook.privacy.credentials import SECRET, is_distinctive

_GAP = r"(?:[\s:,;{<\[]|\\++[nrt]){0,200}+"
_END_OF_NAME = r"""(?:\\*+["'])?"""


def _quoted(name: str) -> str:
    """A string however often it was escaped. It ends at the quote that began it, or with its line."""
    quote = f"(?P={name}_quote)"
    return rf"""(?P<{name}_quote>\\*+["'])(?P<{name}>(?:(?!{quote})(?:\\++.|[^\\\n]))*+)"""


_STRING_VALUE = re.compile(rf"string_?[vV]alue{_END_OF_NAME}{_GAP}{_quoted('value')}")
_KEY_BEFORE = re.compile(r"""["']([\w.-]++)\\*+["'](?:\\++[nrt]|\W|value)*+\Z""")
_KEY_AFTER = re.compile(r"""\\*+["']\s*+[}>][\s,;]*+key\W++([\w.-]++)""")
_MAPS = "parameters|metric_?[tT]ags"
_TEXT_ENTRY = re.compile(
    rf"(?:{_MAPS}){_GAP}key{_GAP}{_quoted('key')}(?P=key_quote){_GAP}value(?:[\s:]|\\++n)*+{_quoted('value')}"
)
_JSON_MAP = re.compile(rf"""(?:{_MAPS})\\*+["']\s*+:\s*+\{{""")
_JSON_ENTRY = re.compile(
    rf"(?:[\s,]|\\++[nrt])*+{_quoted('key')}(?P=key_quote): ?{_quoted('value')}(?P=value_quote)"
)


def without_parameters(text: str, is_name: Callable[[str], bool], hide: Callable[[str, str], None]) -> str:
    """Withhold the values of parameters and tags, and pass each to ``hide`` with its key."""
    if not any(word in text for word in ("string_value", "stringValue", "parameters", "metric")):
        return text
    entries = [(found["key"], found) for found in _TEXT_ENTRY.finditer(text)]
    for opening in _JSON_MAP.finditer(text):
        position = opening.end()
        while found := _JSON_ENTRY.match(text, position):
            entries.append((found["key"], found))
            position = found.end()
    for found in _STRING_VALUE.finditer(text):
        before = text[max(found.start() - 300, 0) : found.start()]
        named = _KEY_AFTER.match(text, found.end()) or _KEY_BEFORE.search(before)
        key = named[1] if named else ""
        # Advice and lessons write `value { string_value: "true" }` on one line, which no server does.
        if not before.endswith("{ ") or is_distinctive(key, found["value"]):
            entries.append((key, found))

    parts, position = [], 0
    for key, found in sorted(entries, key=lambda entry: entry[1].start("value")):
        value = found["value"]
        if found.start("value") >= position and not (allowed.is_shared(key, value) or is_name(value)):
            hide(key, value)
            parts += [text[position : found.start("value")], SECRET]
            position = found.end("value")
    return "".join([*parts, text[position:]])
