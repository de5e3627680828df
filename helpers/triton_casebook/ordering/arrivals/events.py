"""A saved stream of server-sent events."""

import io
import re

from sseclient import SSEClient

from triton_casebook.ordering.arrivals.documents import BETWEEN_VALUES
from triton_casebook.ordering.arrivals.records import Records, require_few_enough
from triton_casebook.ordering.sse import END_MARK
from triton_casebook.view.json_values import BadJson, json_values

_STARTS_AS_EVENTS = re.compile(r"(?:\s++|(?::|event:|id:|retry:)[^\n]*+)*+data:(?![,;|\t])")
_JSON_EVENT = re.compile(r'^data: ?\{ ?"[^"\n]', re.MULTILINE)
# The library drops any other line in silence, so those are looked for here.
_OTHER_LINE = re.compile(r"^(?!data:|event:|id:|retry:|:)[^\n]*+(?<!^)", re.MULTILINE)
_FROM_CURL = re.compile(r"[<>*] .*|[<>]|[{}] \[\d+ bytes data\]")  # with -v
_FROM_HTTP = re.compile(r"HTTP/[\d.]+ [12]\d\d.*|[A-Za-z][\w-]*: .*")  # with -i
_TROUBLE = re.compile(r"(?i)^(?:curl: |error|< HTTP/\S+ [45])|^\* .*(?:timed out|transfer closed|reset|fail)")


def looks_like_events(text: str) -> bool:
    """A table's cell may read ``data:`` too, but not in its first line, and not before a JSON object."""
    return bool(_STARTS_AS_EVENTS.match(text) or ("data:" in text and _JSON_EVENT.search(text)))


def from_events(text: str, name: str) -> Records:
    require_few_enough(text.count("\ndata:") + text.startswith("data:") - text.count(END_MARK), name)
    records = Records(name, "event")
    place = 0
    for event in SSEClient(io.BytesIO(text.encode(errors="replace"))).events():
        data = event.data.rstrip().removesuffix(END_MARK)
        if event.event.endswith(("error", "failed")):
            place += 1
            records.failed(place, data)
            continue
        try:
            # A capture made with grep has lost its blank lines, so one event may hold them all.
            for _, value in json_values(data.replace(f"\n{END_MARK}\n", "\n"), BETWEEN_VALUES):
                place += 1
                records.add(place, value)
        except BadJson:
            place += 1
            records.doubt(f"event {place:,} of {name} is cut short or is not JSON")
    _account_for_other_lines(text, records)
    if re.search(r"^event: ?\S*error\s*+\Z", text[-200:], re.MULTILINE):
        records.doubt(f"{name} ends in an error event")
    return records


def _account_for_other_lines(text: str, records: Records) -> None:
    line, counted_to = 1, 0
    end_of_headers = -1
    for found in _OTHER_LINE.finditer(text):
        line += text.count("\n", counted_to, found.start())
        counted_to, other = found.start(), found[0].rstrip()
        if other.startswith("HTTP/") and found.start() > end_of_headers:
            end_of_headers = (text.find("\n\n", found.start()) + 1) or len(text)
        is_header = found.start() < end_of_headers and _FROM_HTTP.fullmatch(other)
        if (is_header or _FROM_CURL.fullmatch(other)) and not _TROUBLE.search(other) and "data:" not in other:
            records.passed_over["about the connection"] += 1
        elif other:
            records.unread(line, other, "is no event")
