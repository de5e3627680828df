"""Several JSON values in one text, as JSON Lines and Triton's traces have them."""

import json
import re
from collections.abc import Iterator
from typing import Any

_decode = json.JSONDecoder(strict=False).raw_decode


class BadJson(ValueError):
    """``offset`` is where the value that cannot be read begins."""

    def __init__(self, offset: int, reason: str) -> None:
        super().__init__(reason)
        self.offset = offset


def json_values(text: str, between: re.Pattern[str], offset: int = 0) -> Iterator[tuple[int, Any]]:
    """Each JSON value from ``offset`` on, with its own. ``between`` matches what may stand around them."""
    while True:
        if gap := between.match(text, offset):
            offset = gap.end()
        if offset == len(text):
            return
        try:
            value, end = _decode(text, offset)
        except json.JSONDecodeError as error:
            raise BadJson(offset, f"{error.msg}, at line {error.lineno}, column {error.colno}") from None
        except (ValueError, RecursionError):
            raise BadJson(offset, "a value is too long or too deeply nested") from None
        yield offset, value
        offset = end
