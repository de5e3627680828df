"""Find all that a config's text holds beyond its structure, even where it does not parse.

The text may be protobuf's, JSON, a template or a few lines of one. Whatever is not recognised is withheld,
so a mistake in the text, or in reading it here, hides more and never less.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from triton_casebook.privacy import allowed
from triton_casebook.privacy.credentials import SECRET

_PLACEHOLDER = (
    r"\$\{[^{}\n]{0,200}\}|\$\([^()\n]{0,200}\)|\$\w+|\{\{[^{}\n]{0,200}\}\}|\{\w{1,200}\}"
    r"|<\w{1,200}>|@\w{1,200}@|%\(\w{1,200}\)[sd]|%[sd]"
)
_WORD = rf"(?:[\w.+-]++|{_PLACEHOLDER}|(?<=_)#\w++)++"
_TOKEN = re.compile(
    r"\s*+(?:(?P<comment>(?:#|//|/\*).*)|(?P<statement>\{%(?:(?!%\}).)*+(?:%\})?)"
    r"""|(?P<string>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|(?P<unclosed>["'].*)"""
    rf"|(?P<word>{_WORD})|(?P<mark>\S))"
)
_HASH_VALUE = re.compile(r"#\w++(?=[ \t\r]*+(?:[,\]}]|$|\w+ ?:))", re.MULTILINE)
_COLON = re.compile(r"\s*+:")
_NEW_NAME = re.compile(r"[A-Za-z_]++\d{0,2}(?=\s*+[:{\[<]| ?= ?[^=\s])")
# Text that lacks its quotes: one word if what follows can follow a value, else up to a closing bracket.
_UNQUOTED = re.compile(
    rf"{_WORD}(?=[ \t\r]*+(?:[}}>\],;](?![^\s}}>\],;])|$)|[ \t]++(?:#|\w++ ?[:{{\[]))"
    r"|.(?:[ \t\r]*+(?![}>][}>\],;]{0,8}(?!\S))\S)*+",
    re.MULTILINE,
)
_CONSTANT = re.compile(
    r"[\d.eE+-]+|(?:TYPE|KIND|FORMAT|CONTROL|PRIORITY|BATCH)_[A-Z\d_]+|REJECT|DELAY|true|false"
)
_DIRECTIVE = re.compile(
    r"(?i)#\s*+triton-casebook\s*+:\s*+ignore\b(?:[ ,=:\[\]]++(?:[a-z]++(?:-[a-z]++)*+\b)?)*+"
)
_AWAITS_FILLING = re.compile(r"\$\{|\{\{|\A(?:\$\w+|@\w+@|\{\w+\}|<[A-Z_]+>|%s)\Z")
_IS_PLACEHOLDER = re.compile(rf"[\w.+-]*+(?:{_PLACEHOLDER})[\w.+-]*+|[A-Z_][A-Z\d_]*+|#\w++")

Span = tuple[int, int]


@dataclass
class Piece:
    """A value or a comment. Protobuf joins neighbouring strings, so a value may have several spans."""

    spans: list[Span]
    instead: str | None
    """What to write in place of the first span. None for a name, which is shared."""
    value: str = ""
    """As written, without its quotes. Empty where an echo of it need not be hidden, as for a comment."""
    keys: list[str] = field(default_factory=list)
    """The key of its entry in a map, or else its field. Several where braces are missing."""
    is_parameter: bool = False


@dataclass
class _Block:
    name: str
    parent: "_Block | None" = None
    is_list: bool = False
    is_free: bool = False
    """Inside a map of free text."""
    is_foreign: bool = False
    """Inside a field that the schema lacks."""
    keys: list[str] = field(default_factory=list)


def pieces(text: str) -> list[Piece]:
    """In the order of the text. What lies between them is brackets, known fields, numbers and constants."""
    return _Walk(text if "\n" in text else text.replace("\r", "\n")).pieces


class _Walk:
    def __init__(self, text: str) -> None:
        self.pieces: list[Piece] = []
        self._text, self._schema = text, _schema()
        self._block = _Block("")
        self._field = ""  # the one whose value comes next
        self._is_json = False  # whether that field's name had quotes
        self._is_lost = False  # after stray quotes or words, until a known field starts a line
        self._last_string: Piece | None = None
        position = 0
        while token := _TOKEN.match(text, position):
            kind = token.lastgroup or ""
            start, end = token.span(kind)
            if kind not in ("string", "comment"):
                self._last_string = None
            position = getattr(self, f"_{kind}")(start, end) or end

    def _owner(self) -> str:
        return self._field or (self._block.name if self._block.is_list else "")

    def _kind(self, name: str) -> str:
        return self._schema.get(name, ("", ""))[1]

    def _takes_constants(self, name: str) -> bool:
        return self._kind(name) == "constant" and not self._block.is_free

    def _plain(self, name: str) -> str:
        """``maxBatchSize`` is ``max_batch_size``."""
        return self._schema.get(name, (name,))[0]

    def _comment(self, start: int, end: int) -> int:
        text, owner = self._text, self._owner()
        is_after_mark = text[max(start - 2, 0) : start].rstrip(" ").endswith((":", ",", "["))
        is_value_due = owner and is_after_mark and self._kind(owner) not in ("map", "message")
        if is_value_due and (hashed := _HASH_VALUE.match(text, start)):  # a template's, as in "dims: [#size]"
            if not self._takes_constants(owner):
                self.pieces.append(Piece([hashed.span()], "#withheld"))
            return hashed.end()
        end -= text[end - 1] == "\r"
        directive = _DIRECTIVE.search(text, start, min(end, start + 1000))
        mark = text[start : start + (1 if text[start] == "#" else 2)]
        self.pieces.append(Piece([(start, end)], directive[0].rstrip() if directive else f"{mark} ..."))
        return end

    def _statement(self, start: int, end: int) -> None:
        self.pieces.append(Piece([(start, end)], "{% ... %}"))

    def _string(self, start: int, end: int) -> None:
        value, quote = self._text[start + 1 : end - 1], self._text[start]
        if _COLON.match(self._text, end) and (self._block.name or not self._owner() or self._is_json):
            self.pieces.append(Piece([(start, end)], None))
            self._field, self._is_json, self._last_string = value, True, None
        elif piece := self._last_string:
            piece.spans.append((start, end))
            piece.value += value
        else:
            instead = "${withheld}" if _AWAITS_FILLING.search(value) else SECRET
            self._last_string = self._value(start, end, value, f"{quote}{instead}{quote}")

    def _unclosed(self, start: int, end: int) -> None:
        end -= self._text[end - 1] == "\r"
        self._field, self._is_lost = "", True  # the rest of the line may hold more than this field's value
        self._withhold(start, end, self._text[start + 1 : end], self._text[start] + SECRET)

    def _word(self, start: int, end: int) -> int | None:
        text, word = self._text, self._text[start:end]
        if self._field and not (word in self._schema and _COLON.match(text, end) and not self._block.is_free):
            return self._unquoted(start, end)
        if word in self._schema or (
            _NEW_NAME.match(text, start) and (word.islower() or not self._block.is_free)
        ):
            self.pieces += [] if word in self._schema else [Piece([(start, end)], None)]
            self._field, self._is_json = word, False
            self._is_lost &= not (word in self._schema and text[start - 1] == "\n")
            return None
        return None if allowed.PLAIN_PLACEHOLDER.fullmatch(word) else self._unquoted(start, end)

    def _unquoted(self, start: int, end: int) -> int:
        if not self._is_structure(self._owner()):
            end = _UNQUOTED.match(self._text, start).end()  # type: ignore[union-attr]
        word = self._text[start:end]
        self._is_lost |= not self._owner() and not _IS_PLACEHOLDER.fullmatch(word)
        instead = "${withheld}" if _IS_PLACEHOLDER.fullmatch(word) else "withheld"
        self._value(start, end, word, f'"{SECRET}"' if self._is_json else instead)
        return end

    def _mark(self, start: int, end: int) -> int | None:
        mark, block = self._text[start], self._block
        if mark in "{<[":
            self._open(is_list=mark == "[")
        elif mark in "}>]":
            self._block, self._field = block.parent or block, ""
        elif mark in ",;":
            self._field = ""
        elif mark not in ":=\ufeff" and not self._is_structure(self._owner()):
            return self._unquoted(start, end)
        return None

    def _open(self, is_list: bool) -> None:
        around, owner = self._block, self._owner()
        name = self._plain(owner)
        is_map_key = self._is_json and self._kind(around.name) == "map"
        is_known = name in self._schema or name in ("", "config") or is_map_key
        self._block = _Block(
            name,
            around,
            is_list,
            is_free=around.is_free or name in allowed.MAPS_OF_FREE_TEXT or name == "string_value",
            is_foreign=around.is_foreign or not is_known,
            keys=[owner] if is_map_key and self._field else around.keys if name == "value" else [],
        )
        self._field = ""

    def _is_structure(self, owner: str) -> bool:
        name, block = self._plain(owner), self._block
        if block.is_free:
            return name == "key" and not self._is_json
        if block.name in allowed.MAPS_OF_NAMES or self._takes_constants(name):
            return bool(name)
        is_label = name == "name" and block.name in allowed.LABELLED_FREELY
        return name in allowed.NAMES and not is_label and not block.is_foreign

    def _value(self, start: int, end: int, value: str, instead: str) -> Piece:
        owner = self._owner()
        if self._is_lost and owner != "key" and self._is_structure(owner):
            piece = Piece([(start, end)], instead)  # probably a name, so its echoes stay
            self.pieces.append(piece)
        elif self._is_structure(owner):
            piece = Piece([(start, end)], None, value, [self._plain(owner)])
            if owner == "key":
                self._block.keys.append(value)
            if not self._takes_constants(self._plain(owner)) or not _CONSTANT.fullmatch(value):
                self.pieces.append(piece)
        else:
            piece = self._withhold(start, end, value, instead)
        self._field = ""
        return piece

    def _withhold(self, start: int, end: int, value: str, instead: str) -> Piece:
        name = self._plain(self._owner())
        keys = self._block.keys if name in ("string_value", "value") else [name]  # the key may yet come
        self.pieces.append(Piece([(start, end)], instead, value, keys, name == "string_value"))
        return self.pieces[-1]


@cache
def _schema() -> dict[str, tuple[str, str]]:
    """For each field, in JSON's spelling too: its name and ``map``, ``message``, ``text`` or ``constant``."""
    from tritonclient.grpc.model_config_pb2 import ModelConfig

    found: dict[str, tuple[str, str]] = {}
    for declared in _fields(ModelConfig.DESCRIPTOR):
        if declared.message_type:
            kind = "map" if declared.message_type.GetOptions().map_entry else "message"
        else:
            kind = "text" if declared.type == declared.TYPE_STRING else "constant"
        for spelling in (declared.name, declared.json_name):
            if found.get(spelling, ("", "constant"))[1] in ("constant", "message"):  # one name, several uses
                found[spelling] = declared.name, kind
    return found


def _fields(message: Any) -> Iterator[Any]:
    for declared in message.fields:
        yield declared
        if declared.message_type:
            yield from _fields(declared.message_type)
