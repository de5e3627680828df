"""From a text to its diagnoses: scan it, count the repeats, add the advice."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field, replace

from triton_casebook.explain import ensemble_errors, size_advice
from triton_casebook.explain.results import Diagnosis, Explanation, Reading
from triton_casebook.explain.scan import Hit, Wording, scan
from triton_casebook.explain.size_wordings import SIZE_WORDINGS
from triton_casebook.explain.source import Source, text_blocks

MOST_DIAGNOSES = 100
MOST_SIZES = 20
_WORDINGS = [*SIZE_WORDINGS, *ensemble_errors.ENSEMBLE_WORDINGS]
# Python's RpcError and a proxy's error page each say one error several times.
_ECHO = re.compile(r"debug_error_string|debugexception|caused by:|<h1>|response: |<title>")
_ECHO_LINES = 4


@dataclass
class _Tally:
    first_line: int
    example: str
    count: int = 0
    sizes: Counter[int] = field(default_factory=Counter)

    def add(self, size: int | None) -> None:
        self.count += 1
        if size is not None:
            self.sizes[size] += 1
            if len(self.sizes) > MOST_SIZES:  # keep both ends of the range
                del self.sizes[min(sorted(self.sizes)[1:-1], key=self.sizes.__getitem__)]


def explain(source: Source, *, repo: str | os.PathLike[str] | None = None) -> Explanation:
    """Diagnose an error or a log, given as text, bytes, a ``Path``, an open file or any iterable of lines.

    It is read as a stream, in constant memory. With ``repo``, a model repository, a size is decoded into
    model and batch, and an ensemble's error is narrowed to the causes possible there.
    """
    repository = None
    if repo is not None:
        from triton_casebook.explain.repository import Repository  # protobuf is slow to import

        repository = Repository(repo)
    tallies, left_out = _count(source)
    diagnoses, notes = [], []
    for reading, tally in tallies.items():
        diagnosis = _diagnose(reading, tally)
        if repository:
            diagnosis = repository.narrow(diagnosis)
            if diagnosis.hops:  # the likeliest may have changed
                diagnosis = replace(
                    diagnosis, summary=_diagnose(reading._replace(hops=tuple(diagnosis.hops)), tally).summary
                )
        if reading.code == "failed-to-poll" and not (repository and repository.errors_of(reading.model)):
            notes.append(
                f'"failed to poll" hides why {reading.model!r} does not load. The reason is in the '
                "server's log; for an ensemble, triton-casebook check REPOSITORY finds it too."
            )
        else:
            diagnoses.append(diagnosis)
    if left_out:
        notes.append(f"Only the first {MOST_DIAGNOSES} distinct errors are shown; {left_out:,} are left out.")
    return Explanation(diagnoses, notes)


def _count(source: Source) -> tuple[dict[Reading, _Tally], int]:
    tallies: dict[Reading, _Tally] = {}
    latest: dict[Wording, Hit] = {}
    left_out = 0
    for wording, hit in scan(text_blocks(source), _WORDINGS):
        if _is_echo(hit, latest.get(wording)) or not (reading := wording.read(hit)):
            continue
        latest[wording] = hit
        key = reading._replace(actual=None)
        if key not in tallies:
            if len(tallies) == MOST_DIAGNOSES:
                left_out += 1
                continue
            tallies[key] = _Tally(hit.line, hit.quote())
        tallies[key].add(reading.actual)
    return tallies, left_out


def _is_echo(hit: Hit, counted: Hit | None) -> bool:
    if counted is None or hit.line - counted.line > _ECHO_LINES or hit.fields != counted.fields:
        return False
    marker = _ECHO.search(hit.lead)
    # Two records that each sit on one line are two errors, although each holds the marker.
    return bool(marker and (hit.line == counted.line or marker[0] not in counted.lead + counted.trail))


def _diagnose(reading: Reading, tally: _Tally) -> Diagnosis:
    reading = reading._replace(actual=max(tally.sizes, default=None))
    if reading.hops:
        summary = size_advice.size_summary(reading, min(tally.sizes, default=None))
        candidates, remarks = size_advice.size_candidates(reading), size_advice.size_remarks(reading)
    else:
        summary = ensemble_errors.ensemble_summary(reading)
        candidates, remarks = ensemble_errors.ensemble_candidates(reading), []
    return Diagnosis(
        family="size" if reading.hops else "deadlock",
        code=reading.code,
        summary=summary,
        certain=reading.certain,
        candidates=candidates,
        count=tally.count,
        first_line=tally.first_line,
        example=tally.example,
        actual_bytes=reading.actual,
        limit_bytes=reading.limit,
        sizes=dict(sorted(tally.sizes.items())),
        model=reading.model or None,
        remarks=remarks,
    )
