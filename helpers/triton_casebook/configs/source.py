"""The text of one config file, read as far as it can be: its outline, its values and its placeholders."""

import bisect
import re
from dataclasses import dataclass, field
from functools import cached_property

from google.protobuf import text_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.syntax import BadSyntax, Block, Field, Scalar, outline
from triton_casebook.configs.values import plain_config
from triton_casebook.configs.words import UnknownWord, is_attempt_at, unknown_field, unknown_value

MAX_BYTES = 1024 * 1024

FieldPath = tuple[str | int, ...]  # such as ("input", 0, "dims")

_ORDINARY_WORD = re.compile(r"[\w.+-]+")
_BARE_PLACEHOLDER = re.compile(r"(?!TRUE$|FALSE$)_*[A-Z][A-Z0-9_]*")
_STRING_PLACEHOLDER = re.compile(r"\$\{|\{\{|\A(?:\$\w+|@\w+@|\{\w+\}|<[A-Z_]+>|%s)\Z")
_PYTHON_ONLY_NUMBER = re.compile(r"\+\d[\d_.]*|-?\d+_[\d_.]+")
_MOST_UNKNOWN_WORDS = 20


def is_placeholder(text: str) -> bool:
    """Whether a quoted string is still waiting for a template to fill it."""
    return _STRING_PLACEHOLDER.search(text) is not None


@dataclass
class Source:
    """``placeholders`` are the values that a template leaves open. The schema lacks ``unknown_words``."""

    text: str
    encoding: str = "utf-8"
    stated: frozenset[str] = frozenset()  # the top-level fields, also those that are set to their default
    placeholders: list[Scalar] = field(default_factory=list)
    unknown_words: list[UnknownWord] = field(default_factory=list)
    open_paths: set[FieldPath] = field(default_factory=set)  # the fields whose values could not be read

    def parse(self) -> ModelConfig:
        """Note the placeholders and return the values that can be read. Raises ``BadSyntax``."""
        root = outline(self.text)
        self.stated = frozenset(entry.name for entry in root.fields)
        if "ensemble_scheduling" in self.stated:  # few others need theirs again, and outlines are bulky
            self.root = root
        if (config := plain_config(root)) is not None:
            return config
        skipped: list[Field] = []
        self._survey(root, ModelConfig.DESCRIPTOR, (), skipped)
        pieces, position = [], 0
        for gap in skipped:  # spaces in their place keep every line and column
            pieces += [self.text[position : gap.start], re.sub(r"[^\n]", " ", self.text[gap.start : gap.end])]
            position = gap.end
        readable = "".join([*pieces, self.text[position:]]).encode(errors="replace").decode()
        try:
            return text_format.Parse(readable, ModelConfig())
        except text_format.ParseError as error:
            line, column = error.GetLine() or 1, error.GetColumn() or 1
            reason = re.sub(r"^\d+:\d+ : ('.*': )?", "", str(error), flags=re.DOTALL)
            raise BadSyntax(self._line_starts[line - 1] + column - 1, reason[:200].rstrip(".")) from None
        except (ValueError, TypeError, OverflowError) as error:
            raise BadSyntax(0, str(error)[:200]) from None

    @cached_property
    def root(self) -> Block:
        return outline(self.text) if self.stated else Block(0, 0, [])

    def _survey(self, block: Block, schema: Descriptor, path: FieldPath, skipped: list[Field]) -> None:
        counts: dict[str, int] = {}
        for entry in block.fields:
            declared = schema.fields_by_name.get(entry.name)
            if declared is None:
                skipped.append(entry)
                if len(self.unknown_words) < _MOST_UNKNOWN_WORDS:
                    word = unknown_field(entry.start, entry.name, schema)
                    self.unknown_words.append(word)
                    if word.meant:  # so that one slip is not also reported as a missing field
                        self.open_paths.add((*path, word.meant))
            elif [item for item in entry.items if isinstance(item, Scalar) and self._is_open(item, declared)]:
                self.open_paths.add((*path, entry.name))
                skipped.append(entry)
            elif declared.message_type:
                for item in entry.items:
                    index = counts[entry.name] = counts.get(entry.name, -1) + 1
                    if isinstance(item, Block):
                        self._survey(item, declared.message_type, (*path, entry.name, index), skipped)

    def _is_open(self, value: Scalar, declared: FieldDescriptor) -> bool:
        word = value.text
        if value.quoted:
            if is_placeholder(word):
                self.placeholders.append(value)
            return False
        if word.lstrip("-").isdigit() or (declared.enum_type and word in declared.enum_type.values_by_name):
            return False
        if _PYTHON_ONLY_NUMBER.fullmatch(word):
            raise BadSyntax(value.start, f"Triton reads no '_' and no leading '+' in a number: {word[:40]}")
        if declared.enum_type and is_attempt_at(word, declared.enum_type):
            if len(self.unknown_words) < _MOST_UNKNOWN_WORDS:
                self.unknown_words.append(unknown_value(value.start, word, declared.enum_type))
            return True
        if _ORDINARY_WORD.fullmatch(word) and not _BARE_PLACEHOLDER.fullmatch(word):
            return False
        self.placeholders.append(value)
        return True

    def leaves_open(self, path: FieldPath) -> bool:
        if not self.open_paths:
            return False
        inside_one = any(path[:depth] in self.open_paths for depth in range(len(path)))
        return inside_one or path in self._around_open

    @cached_property
    def _around_open(self) -> set[FieldPath]:
        return {gap[:depth] for gap in self.open_paths for depth in range(len(gap) + 1)}

    def find(self, path: FieldPath) -> Scalar | Block:
        """The item at ``path``, or the nearest one around it. A name with no index means its first item."""
        node: Scalar | Block = self.root
        for name, index in zip(path, (*path[1:], 0), strict=False):
            if isinstance(name, str):
                items = node.items(name) if isinstance(node, Block) else []
                index = index if isinstance(index, int) else 0
                if index >= len(items):
                    break
                node = items[index]
        return node

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]
