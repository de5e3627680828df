"""What a trace shows, as a verdict, a card, pictures, a page and JSON."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from triton_casebook.configs.findings import counted, joined, listed
from triton_casebook.errors import CasebookError
from triton_casebook.ordering.traces.paths import slowest_calls
from triton_casebook.ordering.traces.requests import (
    ENDED,
    NOT_COMPUTED,
    REJECTED,
    STATES,
    UNFINISHED,
    Call,
    Request,
    duration,
    length,
)
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude
from triton_casebook.view.options import option
from triton_casebook.view.page import Heading, write_page

if TYPE_CHECKING:
    from triton_casebook.configs.flow import Flow
    from triton_casebook.configs.model import ParsedModel
    from triton_casebook.view.figures import Picture

_MOST_LISTED, _MOST_IN_JSON, _MOST_GRAPHS, _MOST_PANELS = 8, 1000, 4, 40
_BLIND_SPOT = (
    "Triton writes a trace once it lets go of the request, and records no error in it. So a request that "
    "still hangs is absent, and one that failed may look like any other."
)
_MEANINGS = {
    UNFINISHED: "A request with no end was dropped, as when its queue is full, or its trace is incomplete.",
    NOT_COMPUTED: "A request ends with no compute when it times out in a queue, is cancelled or is answered "
    "from the response cache. An ensemble that could start no step does too.",
    REJECTED: "A request that reached no model was refused for its form. Its client has the error.",
}


@dataclass(frozen=True, repr=False)
class TraceResult(ShownAsCard):
    """``requests`` are those that did not end normally, then the rest from the slowest down."""

    requests: list[Request]
    ensembles: "dict[str, ParsedModel]"  # those of the reader's repository that match the trace
    files: int
    gaps: list[str]  # what is known to be missing from the files
    notes: list[str]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(request.state for request in self.requests)

    @cached_property
    def _flows(self) -> "dict[str, Flow]":
        return {name: model.flow for name, model in self.ensembles.items()}

    @property
    def _slowest(self) -> Request | None:
        return next((request for request in self.requests if request.state == ENDED), None)

    @property
    def conclusion(self) -> Conclusion:
        """Never a tick: a trace cannot show that nothing hung or failed."""
        total = counted(len(self.requests), "traced request")
        questions = []
        if unfinished := self.counts[UNFINISHED]:
            models = listed(dict.fromkeys(each.worst.model for each in self.requests[:unfinished]), 3)
            says = f"{unfinished:,} of {total} never finished, in {models}"
            questions.append(Question("a request with no end", "fault", says))
        if odd := self.counts[NOT_COMPUTED] + self.counts[REJECTED]:
            says = f"{odd:,} of {total} ended without being computed in full"
            questions.append(Question("a request with no compute", "suspected", says))
        if self.gaps:
            ended = "" if unfinished else f"{total} ended, but "
            questions.append(Question("every trace", "not-seen", f"{ended}some traces are missing"))
        slowest = duration(self.requests[0].milliseconds)
        return conclude("", questions, f"{total} ended; the slowest took {slowest}")

    def slowest_path(self, request: Request | None = None) -> list[str]:
        """The models that ``request`` had to wait for, in order. By default it is the slowest that ended."""
        request = request or self._slowest
        return [call.model for call in slowest_calls(request.root, self._flows)] if request else []

    @cached_property
    def models(self) -> dict[str, dict[str, Any]]:
        """For each model that computed: its calls, and their median and longest times in milliseconds."""
        calls: dict[str, list[Call]] = defaultdict(list)
        for request in self.requests:
            for _, call in request.root.walk():
                if call.compute:
                    calls[call.model].append(call)
        summaries: dict[str, dict[str, Any]] = {}
        for model, each in calls.items():
            summary = summaries[model] = {"calls": len(each)}
            for part in ("queue", "compute"):
                times = [length(getattr(call, part)) or 0.0 for call in each]
                summary[f"{part}_ms"] = {"median": median(times), "max": max(times)}
        return summaries

    def card(self) -> Card:
        lines = [_MEANINGS[state] for state in _MEANINGS if self.counts[state]]
        if self._slowest and (path := self.slowest_path()):
            shown = " → ".join(path if len(path) <= 12 else [*path[:8], "…", *path[-3:]])
            lines.append(f"Slowest path of {self._slowest.label}: {shown}.")
        lines += [*self.gaps, *self.notes, _BLIND_SPOT]
        rows = [(each.label, duration(each.milliseconds), each.outcome) for each in self._pick(_MOST_LISTED)]
        table = Table(("Request", "Time", "Outcome"), rows)
        details = [("Queue and compute times by model", self.times_table())] if self.models else []
        return Card(self.conclusion.headline, self.conclusion.tone, lines, table, details)

    def times_table(self) -> Table:
        rows = []
        for model, summary in self.models.items():
            times = [
                summary[part][which] for part in ("queue_ms", "compute_ms") for which in ("median", "max")
            ]
            rows.append([model, f"{summary['calls']:,}", *map(duration, times)])
        return Table(("Model", "Calls", "Queue, median", "longest", "Compute, median", "longest"), rows)

    def _pick(self, most: int) -> list[Request]:
        """Up to a third of the places are kept for the slowest requests that ended."""
        odd = len(self.requests) - self.counts[ENDED]
        kept_for_ended = min(self.counts[ENDED], most // 3)
        first = self.requests[: min(odd, most - kept_for_ended)]
        return first + self.requests[odd : odd + most - len(first)]

    def draw_timeline(self, most: int = 6) -> "Picture":
        """Each step's wait and work, for at most ``most`` requests."""
        from triton_casebook.ordering.traces.pictures import draw_requests

        if not 1 <= most <= _MOST_PANELS:
            raise CasebookError(f"A timeline holds from 1 to {_MOST_PANELS} requests, not {most}.")
        return draw_requests(self._pick(most), self._flows, self.conclusion.headline, len(self.requests))

    def draw_paths(self) -> list["Picture"]:
        """On each ensemble's graph: its first unfinished request, and its slowest. It needs ``repo``."""
        from triton_casebook.ordering.traces.pictures import draw_path

        if not self.ensembles:
            raise CasebookError(
                f"There is no graph to draw on. Give the traced ensemble's config with {option('repo')}."
            )
        chosen: dict[tuple[str, bool], Call] = {}
        for request in self.requests:
            for _, call in request.root.walk():
                if call.steps and call.model in self.ensembles:
                    chosen.setdefault((call.model, request.state == ENDED), call)
        calls = list(chosen.values())[:_MOST_GRAPHS]
        return [draw_path(call, self.ensembles[call.model]) for call in calls]

    def write_page(self, path: str | os.PathLike[str], most: int = 6) -> Path:
        """One self-contained HTML file."""
        blocks: list[object] = [self, Heading("Timeline"), self.draw_timeline(most)]
        if self.ensembles:
            blocks.append(Heading("On the graph"))
            try:
                blocks += self.draw_paths()
            except CasebookError as error:  # too large to draw
                blocks.append(str(error))
        names = filter(None, (request.root.span.model_name for request in self.requests))
        models = joined(list(dict.fromkeys(names)), 3) or "rejected requests"
        return write_page(path, f"Triton's trace of {models}", blocks)

    def to_json(self) -> dict[str, Any]:
        return {
            "conclusion": self.conclusion.to_json(),
            "files": self.files,
            "total": len(self.requests),
            **{state.replace(" ", "_"): self.counts[state] for state in STATES},
            "slowest_path": self.slowest_path(),
            "models": self.models,
            "requests": [self._request_json(request) for request in self._pick(_MOST_IN_JSON)],
            "notes": [*self.gaps, *self.notes, _BLIND_SPOT],
        }

    def _request_json(self, request: Request) -> dict[str, Any]:
        calls = [
            {
                "id": call.span.id,
                "parent_id": call.span.parent_id,
                "model": call.span.model_name,
                "state": call.state,
                "start_ms": length((request.start, call.start)),
                "queue_ms": length(call.queue),
                "compute_ms": length(call.compute),
            }
            for _, call in request.root.walk()
        ]
        return {
            "id": request.root.span.id,
            "request_id": request.root.span.request_id,
            "model": request.root.span.model_name,
            "state": request.state,
            "total_ms": request.milliseconds,
            "slowest_path": self.slowest_path(request),
            "calls": calls,
        }
