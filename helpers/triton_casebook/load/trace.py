"""Read the files that Triton writes with ``--trace-config level=TIMESTAMPS``."""

import glob
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton_casebook.errors import CasebookError
from triton_casebook.view.decoding import read_text
from triton_casebook.view.json_values import BadJson, json_values

if TYPE_CHECKING:
    import pandas as pd

MOST_BYTES = 256 * 2**20
"""Of all the files together, unpacked."""
HOW_TO_TRACE = (
    "--trace-config triton,file=trace.json --trace-config triton,log-frequency=1 "
    "--trace-config level=TIMESTAMPS --trace-config rate=1"
)

_ABOUT = ("model_name", "request_id", "parent_id")
_ROTATED = re.compile(r"(?P<base>.+)\.(?P<index>\d+)(?:\.gz)?")
_TRACE_NAME = re.compile(r".*(?:trace.*|\.json)(?:\.\d+)?(?:\.gz)?", re.IGNORECASE)
_OUR_OUTPUTS = (".html", ".png", ".svg", ".pdf")
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\ufeff\x1a\x00]*+")
_NEXT_RECORD = re.compile(r'\{\s*"id"\s*:')
# Triton writes request ids and string tensors into its JSON without escaping them.
_REQUEST_ID = re.compile(r'"request_id":"(.{0,1024}?)"(?=(?:,"parent_id":\d+)?\},\{"id":)', re.DOTALL)
_TENSOR_DATA = re.compile(r'"data":".*?(?=","shape":"|\Z)', re.DOTALL)


@dataclass(slots=True, eq=False)
class Span:
    """One request to one model. An ensemble's step, or a call by BLS, has its caller as ``parent_id``."""

    id: int
    model_name: str | None = None
    request_id: str | None = None
    parent_id: int | None = None
    stamps: dict[str, int] = field(default_factory=dict)  # the first of each name, in nanoseconds
    last: int = 0  # the latest stamp of all. A stream repeats some for each response.


@dataclass
class Traces:
    """Ids start again with each server, so ``servers`` has the spans of each apart, by id."""

    servers: list[dict[int, Span]] = field(default_factory=lambda: [{}])
    files: list[Path] = field(default_factory=list)
    cut_short: list[Path] = field(default_factory=list)


def read_trace(*files: str | Path) -> "pd.DataFrame":
    """A row for each traced request, by its id: ``model_name``, ``request_id``, ``parent_id``, and a column
    for each timestamp, such as ``COMPUTE_START``, in milliseconds from the earliest.

    An ensemble's steps have its id as their ``parent_id``. A timestamp that was never reached is empty.
    """
    import pandas as pd

    traces = read_spans(files)
    if traces.cut_short:
        raise _not_a_trace(traces.cut_short[0], "it ends in the middle of a record")
    if len(traces.servers) > 1:
        raise CasebookError(
            "These files use the same ids for different requests. Read one server's at a time."
        )
    spans = traces.servers[0]
    zero = min((ns for span in spans.values() for ns in span.stamps.values()), default=0)
    rows = []
    for span in spans.values():
        times = {name: (ns - zero) / 1e6 for name, ns in span.stamps.items()}
        rows.append({name: getattr(span, name) for name in _ABOUT} | times)
    table = pd.DataFrame(rows, pd.Index(list(spans), name="id"), None if rows else list(_ABOUT))
    return table.astype({"parent_id": "Int64"}).sort_index()


def read_spans(paths: Iterable[str | os.PathLike[str]]) -> Traces:
    """Each path is a file, a folder or a pattern. ``trace.json`` brings ``trace.json.0`` and the rest."""
    traces, size = Traces(files=_find_files(paths)), 0
    for file in traces.files:
        text = read_text(file, file.name, MOST_BYTES)
        size += len(text)
        if size > MOST_BYTES:
            raise CasebookError(
                f"The trace files hold more than {MOST_BYTES // 2**20} MiB. Give fewer of them."
            )
        spans, is_whole = _parse(text, file)
        if not is_whole:
            traces.cut_short.append(file)
        if any(_is_another_request(span, traces.servers[-1].get(span.id)) for span in spans.values()):
            traces.servers.append({})
        for span in spans.values():
            _merge(span, into=traces.servers[-1].setdefault(span.id, span))
    return traces


def _find_files(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    listings: dict[Path, dict[str, list[Path]]] = {}
    found: list[Path] = []
    for path in (Path(os.path.expanduser(path)) for path in paths):
        if os.path.isdir(path):
            named = [each for each in path.iterdir() if _TRACE_NAME.fullmatch(each.name) and each.is_file()]
            files = [each for each in named if each.suffix not in _OUR_OUTPUTS]
        else:
            if path.parent not in listings:
                listings[path.parent] = _rotated_files(path.parent)
            files = [path] if os.path.exists(path) else []
            files += listings[path.parent].get(path.name, [])
            files = files or [Path(match) for match in glob.glob(str(path))]
        if not files:
            raise _not_a_trace(path, "no such trace file was found")
        found += files
    once = {os.path.realpath(file): file for file in found}
    return sorted(once.values(), key=_in_order_of_writing)


def _rotated_files(folder: Path) -> dict[str, list[Path]]:
    """By the name that the server was given."""
    rotated: dict[str, list[Path]] = {}
    for file in folder.glob("*"):
        if parts := _ROTATED.fullmatch(file.name):
            rotated.setdefault(parts["base"], []).append(file)
    return rotated


def _in_order_of_writing(file: Path) -> tuple[str, float]:
    parts = _ROTATED.fullmatch(str(file))
    return (parts["base"], int(parts["index"])) if parts else (str(file), float("inf"))


def _parse(text: str, file: Path, repaired: bool = False) -> tuple[dict[int, Span], bool]:
    """The spans, and whether the text ends between records. A running server's file often does not."""
    spans: dict[int, Span] = {}
    try:
        for _, record in json_values(text, _BETWEEN_RECORDS):
            _add(record, spans, file)
    except BadJson as error:
        is_last_record = text[error.offset] == "{" and not _NEXT_RECORD.search(text, error.offset + 1)
        is_ours = spans or _NEXT_RECORD.match(text, error.offset)
        if is_last_record and is_ours and (repaired or not text.rstrip().endswith("}]")):
            return _without_half_written(spans), False
        if not repaired:
            text = _TENSOR_DATA.sub('"data":"', text)
            text = _REQUEST_ID.sub(lambda found: f'"request_id":{json.dumps(found[1])}', text)
            return _parse(text, file, repaired=True)
        raise _not_a_trace(file, str(error)) from None
    return spans, True


def _without_half_written(spans: dict[int, Span]) -> dict[int, Span]:
    """The last request of a file that is cut short would seem unfinished, or to have lost its steps."""
    if not spans:
        return spans
    last = spans[next(reversed(spans))]
    root = last.id
    while root in spans and (parent := spans[root].parent_id) and parent < root:
        root = parent
    if root in spans and "REQUEST_END" in last.stamps:
        return spans
    family = {root}
    for key in sorted(spans):
        if spans[key].parent_id in family:
            family.add(key)
    return {key: span for key, span in spans.items() if key not in family}


def _add(record: Any, spans: dict[int, Span], file: Path) -> None:
    try:
        key = int(record["id"])
        span = spans.get(key) or spans.setdefault(key, Span(key))
        if record.get("model_name"):
            span.model_name = str(record["model_name"])
        if record.get("request_id"):
            span.request_id = str(record["request_id"])
        if record.get("parent_id"):
            span.parent_id = int(record["parent_id"])
        for stamp in record.get("timestamps") or ():
            name, ns = str(stamp["name"]), int(stamp["ns"])
            if not 0 <= ns < 2**64:
                raise ValueError(ns)
            if ns == 0 and name != "REQUEST_START":  # how Triton writes a moment that it never took
                continue
            if span.stamps.setdefault(name, ns) != ns and name == "REQUEST_START":
                raise _not_a_trace(file, f"id {key} starts twice, so it joins the files of several servers")
            span.last = max(span.last, ns)
    except (ValueError, LookupError, TypeError, OverflowError):
        is_otel = isinstance(record, dict) and "resourceSpans" in record
        reason = "it is an OpenTelemetry export" if is_otel else f"it holds {repr(record)[:80]}"
        raise _not_a_trace(file, reason) from None


def _is_another_request(span: Span, known: Span | None) -> bool:
    starts = {each.stamps.get("REQUEST_START") for each in (span, known) if each} - {None}
    return len(starts) > 1


def _merge(span: Span, into: Span) -> None:
    if span is not into:
        for name in _ABOUT:
            setattr(into, name, getattr(into, name) or getattr(span, name))
        into.stamps = span.stamps | into.stamps
        into.last = max(into.last, span.last)


def _not_a_trace(file: Path, reason: str) -> CasebookError:
    return CasebookError(
        f"{file.name or file} is not a whole Triton trace: {reason}. Give the files that a server writes "
        f"when it is started with {HOW_TO_TRACE}"
    )
