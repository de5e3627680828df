"""Watch a server's counters for long enough to tell a slow model from one that finishes nothing."""

import dataclasses
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import mean
from typing import Any, NamedTuple

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.errors import CasebookError
from triton_casebook.probe.counters import Counters, read_metrics, read_statistics
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.triton import CallFailed
from triton_casebook.view.progress import ProgressBar

_EVERY = 0.25
_FOR_A_TREND, _FOR_A_STALL, _AT_MOST = 3.0, 10.0, 60.0
_SHORTEST_STALL = 2.0
_TIMES_USUAL = 5
_LEAST_GROWTH = 5  # requests, or batches where the batcher joins them


class Sample(NamedTuple):
    """Both counts come from the metrics, and so from one replica."""

    seconds: float
    pending: int
    finished: int


@dataclass
class Traffic:
    """One model's counters, and its pending requests over time if the metrics have them."""

    config: ModelConfig
    earlier: Counters = field(default_factory=Counters)
    latest: Counters = field(default_factory=Counters)
    samples: list[Sample] = field(default_factory=list)

    @property
    def pending(self) -> int:
        return self.samples[-1].pending if self.samples else 0

    @property
    def was_pending(self) -> bool:
        return any(sample.pending for sample in self.samples)

    @property
    def batching_delay(self) -> float:
        """The seconds for which the config itself may hold a request back."""
        sequences = self.config.sequence_batching
        batchers = (self.config.dynamic_batching, sequences.direct, sequences.oldest)
        return float(max(batcher.max_queue_delay_microseconds for batcher in batchers) / 1e6)

    @property
    def stalled_seconds(self) -> float:
        """For how long, up to the last sample, requests were pending and none finished."""
        stalled = 0.0
        for sample in reversed(self.samples):
            if not sample.pending or sample.finished != self.samples[-1].finished:
                break
            stalled = self.samples[-1].seconds - sample.seconds
        return stalled

    @property
    def too_long(self) -> float:
        """A stall of this many seconds is no longer explained by the model's own pace."""
        usual = self.latest.mean_compute + self.batching_delay
        return max(_TIMES_USUAL * usual, _SHORTEST_STALL if self.latest.computed else _FOR_A_STALL)

    @property
    def is_stalled(self) -> bool:
        """One slow request at the end of a long watch is no stall."""
        return self.stalled_seconds >= max(self.too_long, min(_FOR_A_STALL, self.watched_seconds / 2))

    @property
    def watched_seconds(self) -> float:
        return self.samples[-1].seconds - self.samples[0].seconds if self.samples else 0.0

    @property
    def is_undecided(self) -> bool:
        """Requests waited and none finished, but the watch was short for this model."""
        if not self.pending or self.is_stalled or self.samples[-1].finished != self.samples[0].finished:
            return False
        return self.stalled_seconds >= self.watched_seconds / 2

    @property
    def is_passed_over(self) -> bool:
        """Requests waited all through the watch, although the model worked for under half of it."""
        if self.watched_seconds < _SHORTEST_STALL or not all(sample.pending for sample in self.samples):
            return False
        finished = self.samples[-1].finished - self.samples[0].finished
        return 0 < finished * (self.latest.mean_compute + self.batching_delay) < self.watched_seconds / 2

    @property
    def requests_a_run(self) -> int:
        """How many one execution may take from the queue. With no batcher, max_batch_size joins none."""
        has_batcher = self.config.HasField("dynamic_batching") or self.config.HasField("sequence_batching")
        return max(1, self.config.max_batch_size) if has_batcher else 1

    @property
    def rise(self) -> float:
        """By how much the queue rose, if it did through each third of the watch while requests finished."""
        samples, third = self.samples, len(self.samples) // 3
        if not third or self.is_stalled or samples[-1].finished == samples[0].finished:
            return 0
        parts = (samples[:third], samples[third:-third], samples[-third:])
        early, middle, late = (mean(sample.pending for sample in part) for part in parts)
        return late - early if early < middle < late else 0

    @property
    def is_growing(self) -> bool:
        return self.rise >= _LEAST_GROWTH * self.requests_a_run

    def needs_watching(self, seconds: float) -> bool:
        if not self.pending:
            return False
        has_finished_one = self.samples[-1].finished != self.samples[0].finished
        if has_finished_one and self.stalled_seconds < min(self.too_long, seconds / 2):
            may_be_growing = self.rise >= 1 and not self.is_growing
            return seconds < (_FOR_A_STALL if may_be_growing else _FOR_A_TREND)
        return self.stalled_seconds < max(self.too_long, _FOR_A_STALL) and seconds < _AT_MOST


@dataclass
class Watch:
    models: dict[str, Traffic]
    statistics_failure: str | None = None
    metrics_failure: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            name: {
                **dataclasses.asdict(each.latest),
                "is_ensemble": bool(each.config.ensemble_scheduling.step),
                "samples": [sample._asdict() for sample in each.samples] if each.was_pending else [],
            }
            for name, each in self.models.items()
        }


def watch_counters(
    server: Triton,
    configs: Mapping[str, ModelConfig],
    metrics: Endpoint | None = None,
    seconds: float | None = None,
) -> Watch:
    """Sample the metrics for ``seconds``; by default, only for as long as pending requests need it."""
    found = Watch({name: Traffic(config) for name, config in configs.items()})
    earlier = _statistics(server, found)
    metered = _sample(metrics, found, seconds) if metrics else {}
    latest = _statistics(server, found)
    for name, traffic in found.models.items():
        from_metrics = metered.get(name, Counters())
        traffic.earlier = earlier.get(name, Counters())
        traffic.latest = dataclasses.replace(
            latest.get(name, from_metrics), pending=from_metrics.pending, reasons=from_metrics.reasons
        )
    return found


def _statistics(server: Triton, found: Watch) -> dict[str, Counters]:
    if found.statistics_failure is None:
        try:
            return read_statistics(server)
        except CallFailed as error:
            found.statistics_failure = error.details or error.code.name
    return {}


def _sample(metrics: Endpoint, found: Watch, seconds: float | None) -> dict[str, Counters]:
    began: float | None = None
    metered: dict[str, Counters] = {}
    with ProgressBar("Watching pending requests", "seconds") as bar:
        while True:
            try:
                metered = read_metrics(metrics)
            except CasebookError as error:
                found.metrics_failure = str(error)
                return metered
            if found.models and not metered.keys() & found.models.keys():
                found.metrics_failure = "they name none of these models"
                return {}
            began = began or time.monotonic()
            elapsed = round(time.monotonic() - began, 3)
            for name, traffic in found.models.items():
                traffic.latest = metered.get(name, Counters())
                if traffic.latest.pending is not None:
                    traffic.samples.append(Sample(elapsed, traffic.latest.pending, traffic.latest.finished))
            if seconds is None and not any(each.needs_watching(elapsed) for each in found.models.values()):
                return metered
            if seconds is not None and elapsed >= seconds:
                return metered
            bar.update(int(elapsed), int(max(seconds or _FOR_A_STALL, elapsed)))
            time.sleep(_EVERY)
