"""What several entries and readers need: the text around a match, and shapes."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from triton_casebook.wording import Hit

Values = dict[str, Any]
"""What a message says: the fields of its pattern, and whatever its entry reads around them."""
Read = Callable[[Hit], Values]


_NUMPY_TYPES = {
    "BYTES": "object",
    "BOOL": "bool",
    "FP16": "np.float16",
    "FP32": "np.float32",
    "FP64": "np.float64",
}


def by_words(choices: Mapping[str, Values], lines: int = 0) -> Read:
    """The values of the first pattern that is on the message's line, or so many lines from it."""

    def read(hit: Hit) -> Values:
        said = around(hit, lines)
        return next((dict(values) for words, values in choices.items() if re.search(words, said)), {})

    return read


def preceded_by(pattern: str) -> Read:
    """Values that come before the telling words: the named groups of ``pattern``, at its last match."""

    def read(hit: Hit) -> Values:
        found = list(re.finditer(pattern, hit.before.rpartition("\n")[2][-400:]))
        return {name: text for name, text in found[-1].groupdict().items() if text} if found else {}

    return read


def around(hit: Hit, lines: int = 0) -> str:
    return hit.above(lines) + hit.words.lower() + hit.below(lines)


def dims(text: str | None) -> list[int] | None:
    return None if text is None else [int(number) for number in re.findall(r"-?\d{1,19}", text)]


def written(shape: list[int]) -> str:
    return f"[{','.join(map(str, shape))}]"


def fits(shape: list[int], wanted: list[int]) -> bool:
    return len(shape) == len(wanted) and not differences(shape, wanted)


def differences(shape: list[int], wanted: list[int]) -> list[int]:
    """The dimensions, counted from 0, in which two shapes of one rank disagree."""
    return [axis for axis, (got, want) in enumerate(zip(shape, wanted, strict=True)) if want not in (-1, got)]


def numpy_cast(hit: Hit) -> Values:
    wanted = hit.fields.get("want", "").upper().removeprefix("TYPE_").rstrip(".")
    numpy_type = _NUMPY_TYPES.get(wanted) or (f"np.{wanted.lower()}" if "INT" in wanted else "")
    return {"cast": f"with array.astype({numpy_type})"} if numpy_type else {}
