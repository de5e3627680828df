"""Tell a capture's form by its content, and hand it to the reader of that form."""

import re
from itertools import islice

from triton_casebook.errors import CasebookError
from triton_casebook.ordering.arrivals.documents import from_json
from triton_casebook.ordering.arrivals.events import from_events, looks_like_events
from triton_casebook.ordering.arrivals.records import MOST_RESPONSES, Records, from_values, require_few_enough
from triton_casebook.ordering.arrivals.tables import from_table

_HEAD = 4096  # characters
_BINARY = re.compile(r"[\0-\6]")
# With 2>&1, curl writes its progress meter into the capture, wherever the stream then stands.
_METER_HEAD = re.compile(r"% Total +% Received.{0,99}(\n) *+Dload +Upload.*")
_METER = re.compile(r"(?:\r|^) *+\d{1,3}(?: ++[\d.:-]++[kMGTP]?){7,11}+", re.MULTILINE)
_OPENING_FENCE = re.compile(r"\A\s*+```\w*+ *+(?=\n)")
_JSON_START = re.compile(r"""(?:\s++|(?:#|//)[^\n]*+)*+(?:\{\s*+["'}]|\[\s*+(?:["{\[\]\d-]|null))""")
_JSON_LINE = re.compile(r"""^\{ ?["']\w++["']:.*\}$""", re.MULTILINE)  # as under a shell's prompt
_PRINTED_ARRAY = re.compile(
    r"\s*+(?:array\(|tensor\()?\[(?P<inside>(?:[\s\d.,+\[\]()-]++|np\.\w++)*+)(?:dtype=[\w.]++\))?\s*+"
)
_ONE_LINE_OF_NUMBERS = re.compile(r"\s*+(?:[+-]?\d++(?:\.0*+)?[ \t,;]*+)++\s*+")
_NUMBER = re.compile(r"(?<![\w.])[+-]?\d[\d.]*+")
_GROUPED_NUMBER = re.compile(r"[+-]?\d{1,3}(?:,\d{3})++(?!\d)|[+-]?\d[\d.]*+")
_SEVERAL_IN_A_ROW = re.compile(r"\d\.?[\s,]++[+-]?\d")


def from_text(text: str, name: str) -> Records:
    if "\0" in text[:4]:  # UTF-32, or UTF-16 with no mark
        text = text.replace("\0", "").lstrip("\ufffd")
    if _BINARY.search(text, 0, _HEAD):
        raise CasebookError(f"{name} is not text. Save it as CSV or JSON Lines.")
    text = text.replace("\r\n", "\n").replace("\ufeff", "").removesuffix("\x1a")
    has_meter = "% Total" in text and _METER_HEAD.search(text)
    if has_meter:
        text = _METER.sub("", _METER_HEAD.sub(r"\1", text))
    text = text.replace("\r", "\n")
    if _OPENING_FENCE.match(text) and text.rstrip().endswith("\n```"):  # copied from a chat or a report
        text = _OPENING_FENCE.sub("", text).rstrip().removesuffix("```")
    records = _read(text, name)
    if has_meter:
        records.notes.append("curl's progress meter was passed over.")
    return records


def _read(text: str, name: str) -> Records:
    if looks_like_events(text):
        return from_events(text, name)
    if (array := _PRINTED_ARRAY.fullmatch(text)) and array["inside"].rstrip(" \n,)").endswith("]"):
        return _from_array(text, name)
    if _JSON_START.match(text) or len(_JSON_LINE.findall(text, 0, _HEAD)) > 1:
        return from_json(text, name)
    if _ONE_LINE_OF_NUMBERS.fullmatch(text):
        has_thousands = re.search(r"\d[ \t;]|, ", text.strip()) or re.fullmatch(
            r"\s*+\d{1,3},0\d\d\s*+", text
        )
        if not has_thousands and re.search(r",0\d\d", text) and not text.lstrip().startswith("00"):
            raise CasebookError(f"In {name}, a comma may part numbers or thousands. Write one number a line.")
        return _from_numbers(_GROUPED_NUMBER if has_thousands else _NUMBER, text, name)
    return from_table(text, name)


def _from_array(text: str, name: str) -> Records:
    """A list or an array of one row or one column, as JSON, Python, numpy or torch prints it."""
    if "..." in text:
        raise CasebookError(f"The array in {name} was printed with a part left out. Print its .tolist().")
    if re.search(r"\][\s,]*+\[", text) and _SEVERAL_IN_A_ROW.search(text):
        raise CasebookError(f"{name} has several rows of several numbers. Save it as CSV, with a header.")
    return _from_numbers(_NUMBER, text, name)


def _from_numbers(number: re.Pattern[str], text: str, name: str) -> Records:
    if len(text) > MOST_RESPONSES:
        require_few_enough(sum(1 for _ in islice(number.finditer(text), MOST_RESPONSES + 1)), name)
    return from_values((found[0] for found in number.finditer(text)), name)
