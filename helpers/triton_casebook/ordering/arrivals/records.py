"""Responses as rows of named fields, with an account of all in their source that is no response."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub

MOST_RESPONSES = 2_000_000
BARE = "number"
"""The field of a response that is only a number."""
NO_VALUE = {"", "na", "n/a", "nan", "null", "nil", "none", "<na>"}

_DEEPEST, _LONGEST_NAME, _LONGEST_PROBLEM = 6, 200, 300
_ERROR_FIELD = re.compile(r"(?i)err|errors?|error[_ ]?(?:message|msg)|exception")
_KIND_FIELD = re.compile(r"(?i)type|object|status|outcome|finish_reason")
_FAILURE = re.compile(r"(?i)(?:\w+\.)?(?:error|failed|unfinished)")
_NO_ERROR = NO_VALUE | {"0", "0.0", "false", "no", "ok", "-", "[]", "{}"}


def require_few_enough(count: int, name: str) -> None:
    if count > MOST_RESPONSES:
        raise CasebookError(f"{name} has more than {MOST_RESPONSES:,} responses. Give a part of it.")


@dataclass
class Records:
    """``fields[name][row]`` is a value. A field that a row lacks takes no room."""

    name: str
    place_word: str = "item"
    fields: dict[str, dict[int, Any]] = field(default_factory=lambda: defaultdict(dict))
    places: list[int] = field(default_factory=list)  # of each row in its source, from 1
    problem: str = ""
    """The first error in the source, or the first part of it that could not be read."""
    problems: int = 0
    passed_over: Counter[str] = field(default_factory=Counter)
    """What is known to hold no response, such as a comment, by what it is."""
    notes: list[str] = field(default_factory=list)
    _tells_of_errors: dict[Any, bool] = field(default_factory=dict)  # by a field's name

    def where(self, row: int) -> str:
        return f"{self.place_word} {self.places[row]:,} of {self.name}"

    def doubt(self, problem: str) -> None:
        self.problem = (
            self.problem or scrub(problem[:10_000])[:_LONGEST_PROBLEM]
        )  # it may become a figure's title
        self.problems += 1

    def unread(self, line: int, text: str, why: str = "is no response") -> None:
        self.doubt(f"line {line:,} of {self.name} {why}: {text.strip()}")

    def failed(self, place: int, error: object) -> None:
        self.doubt(f"{self.place_word} {place:,} of {self.name} is an error: {error}")

    def add(self, place: int, response: Any) -> None:
        row = len(self.places)
        require_few_enough(row + 1, self.name)
        if not isinstance(response, Mapping):
            self._set(row, BARE, response, _DEEPEST - 2)
        elif error := self.error_in(response):
            self.failed(place, error)
            return
        else:
            for key, value in response.items():
                self._set(row, str(key), value, 1)
        self.places.append(place)

    def error_in(self, response: Mapping[Any, Any]) -> object:
        for key, value in response.items():
            if (tells := self._tells_of_errors.get(key)) is None:
                tells = bool(_ERROR_FIELD.fullmatch(str(key)) or _KIND_FIELD.fullmatch(str(key)))
                self._tells_of_errors[key] = tells
            if not tells:
                continue
            if _KIND_FIELD.fullmatch(key):
                if _FAILURE.fullmatch(str(value)):
                    return response.get("message") or response
            elif str(value).strip().lower() not in _NO_ERROR:
                return value
        return None

    def _set(self, row: int, name: str, value: Any, depth: int) -> None:
        """Nested fields get dotted names. A tensor of the inference protocol goes by its own name."""
        if type(value) in (str, int):  # nearly every value, and far quicker to tell than a Mapping
            self.fields[name[:_LONGEST_NAME]][row] = value
            return
        if isinstance(value, np.ndarray):
            value = value.tolist()
        if depth > _DEEPEST or value is None:
            return
        if isinstance(value, Mapping):
            for key, inner in value.items():
                self._set(row, f"{name}.{key}", inner, depth + 1)
        elif name == "outputs" and isinstance(value, list) and all(map(_is_tensor, value)):
            for tensor in value:
                self._set(row, str(tensor["name"]), tensor["data"], depth + 1)
        elif isinstance(value, list | tuple) and len(value) == 1:
            self._set(row, name, value[0], depth + 1)
        else:
            self.fields[name[:_LONGEST_NAME]][row] = value


def _is_tensor(value: object) -> bool:
    return isinstance(value, Mapping) and "name" in value and "data" in value


def from_values(values: Iterable[Any], name: str = "the list") -> Records:
    records = Records(name)
    for place, value in enumerate(values, 1):
        records.add(place, value)
    return records
