"""JSON, JSON Lines, and dicts as Python prints them."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from triton_casebook.errors import CasebookError
from triton_casebook.ordering.arrivals.records import Records, from_values, require_few_enough
from triton_casebook.view.json_values import BadJson, json_values

BETWEEN_VALUES = re.compile(r"[\s,]*+")
_BETWEEN_LINES = re.compile(r"(?:[\s,]++|(?:#|//)[^\n{]*+(?!\{))*+")  # a comment with no response in it
_COMMENT = re.compile(r"^(?:#|//)", re.MULTILINE)
_OPENING = re.compile(r"""\{\s*+["'][^"'\n]{0,100}["']""")
_MOST_BAD_LINES = 100  # the parser counts the lines before each


def from_json(text: str, name: str) -> Records:
    if last_object := _OPENING.match(text, max(text.rfind("{"), 0)):  # it opens as each response does
        require_few_enough(text.count(last_object[0]), name)
    records, first = Records(name, "line"), None
    for count, (line, value) in enumerate(_values(text, records)):
        first = None if count else value
        records.add(line, value)
    if (responses := _list_inside(first)) is not None:
        around, records = records, from_values(responses, name)
        records.problem, records.problems = (
            around.problem or records.problem,
            around.problems + records.problems,
        )
    if comments := len(_COMMENT.findall(text)):
        records.passed_over["of comment"] = comments
    return records


def _values(text: str, records: Records) -> Iterator[tuple[int, Any]]:
    """Each value with its line. A line that is none is a doubt, and reading goes on after it."""
    line, counted_to, position, bad_lines = 1, 0, 0, 0
    while position < len(text):
        try:
            if not text.startswith(("{'", "[{'"), position):
                for offset, value in json_values(text, _BETWEEN_LINES, position):
                    line += text.count("\n", counted_to, offset)
                    counted_to = offset
                    yield line, value
                return
            start, reason = position, "it is no dict of plain values"
        except BadJson as error:
            start, reason = error.offset, str(error)
        line += text.count("\n", counted_to, start)
        counted_to, position = start, (text.find("\n", start) + 1) or len(text)
        if (value := _printed(text[start:position])) is not None:
            yield line, value
            continue
        bad_lines += 1
        is_a_line_by_itself = text.startswith(("{", "\n"), position) or position == len(text)
        if bad_lines > _MOST_BAD_LINES or not (
            records.places or is_a_line_by_itself and position < len(text)
        ):
            raise CasebookError(
                f"{records.name} is not valid JSON: {reason}. Correct or remove line {line:,}."
            )
        is_cut = position == len(text) and text[start] == "{"
        records.unread(line, text[start:position], "is cut short" if is_cut else "is not JSON")


def _printed(line: str) -> Any:
    try:
        return ast.literal_eval(line.strip()) if line.startswith(("{'", "[{'")) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _list_inside(document: Any) -> list[Any] | None:
    """A JSON document is a list of responses, or an object with one such list."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict) or "outputs" in document:
        return None
    lists = [value for value in document.values() if isinstance(value, list) and len(value) > 1]
    if len(lists) != 1:
        return None
    is_one_response = any(type(value) is int for value in document.values())  # with its counter and its ids
    return lists[0] if isinstance(lists[0][0], dict) or not is_one_response else None
