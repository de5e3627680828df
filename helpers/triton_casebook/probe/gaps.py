"""What a probe could not have seen, or failed to do."""

from collections.abc import Iterator, Sequence

from triton_casebook.configs.findings import joined, listed
from triton_casebook.probe.findings import ANSWERS, ORDER, SEQUENCES
from triton_casebook.probe.requests import is_decoupled
from triton_casebook.probe.rules.wording import duration
from triton_casebook.probe.survey import Survey
from triton_casebook.probe.traffic import Watch
from triton_casebook.runs import Trial
from triton_casebook.versions import RELEASE_CHANGES, Version
from triton_casebook.view.conclusion import Question


def gaps(
    found: Survey, watched: Watch, trials: Sequence[Trial], release: Version, has_metrics: bool
) -> Iterator[Question]:
    was_loaded = any(trial.ran for trial in trials)
    if watched.metrics_failure:
        says = (
            f"the metrics could not be read: {watched.metrics_failure}. Their URL is "
            "http://HOST:8002/metrics of this same server, by default."
        )
        yield Question("the metrics", "failed", says)
    unseen = {
        "the models": found.not_seen,
        "the counters": _in_counters(watched, was_loaded),
        "a hang": [] if was_loaded or watched.metrics_failure else _of_hangs(watched, release, has_metrics),
        "sequences": _of_sequences(found, trials),
        "order": _of_order(found, trials) if was_loaded else [],
    }
    for about, reasons in unseen.items():
        yield from (Question(about, "not-seen", reason) for reason in reasons)
    for trial in trials:
        if not trial.ran:
            yield trial.question
    if found.idle:
        says = f"{listed(found.idle)}: in the repository, but not loaded. The log says why."
        yield Question("the models", "not-seen", says)


def _in_counters(watched: Watch, was_loaded: bool) -> Iterator[str]:
    models = watched.models
    unused = [name for name, each in models.items() if not each.latest.finished]
    if watched.statistics_failure and not any(
        each.samples or each.latest.finished for each in models.values()
    ):
        yield f"failures, queues and batching. The statistics could not be read: {watched.statistics_failure}"
    elif unused and not was_loaded:
        which = "" if len(unused) == len(models) else f" of {listed(unused)}"
        yield f"failures, queues and batching{which}. No request has finished since loading."


def _of_hangs(watched: Watch, release: Version, has_metrics: bool) -> Iterator[str]:
    metric = RELEASE_CHANGES["pending-metric"]
    if not metric.holds_in(release):
        yield (
            f"a hang. Triton counts pending requests only from {metric.first_in.short}. "
            "With `--model NAME --load`, a hung model shows."
        )
    elif not has_metrics:
        yield (
            "a hang. Statistics count only finished requests, so a deadlocked model looks idle. "
            "Add `--metrics-url http://HOST:8002/metrics`, or `--load`."
        )
    elif unmetered := [name for name, each in watched.models.items() if not each.samples]:
        yield f"a hang in {listed(unmetered)}. The metrics have no count of pending requests there."
    undecided = [
        f"'{name}' (it needs {duration(each.too_long)})"
        for name, each in watched.models.items()
        if each.is_undecided
    ]
    if undecided:
        yield f"whether {joined(undecided)} is slow or hung. Nothing finished. Give a longer --watch."


def _of_sequences(found: Survey, trials: Sequence[Trial]) -> Iterator[str]:
    stateful = [name for name, config in found.configs.items() if config.HasField("sequence_batching")]
    sent = [trial for trial in trials if trial.name == SEQUENCES]
    if any(trial.status == "no fault seen" and not trial.facts["pause_seconds"] for trial in sent):
        yield "sequences that idle out. Ours had no pause: give your clients' longest as `--pause SECONDS`."
    if stateful and not sent:
        yield (
            f"START-flag errors of {listed(stateful)}. Triton counts them nowhere. Look in your clients' "
            "logs, or try `--model NAME --load --sequences 5 --pause SECONDS`."
        )


def _of_order(found: Survey, trials: Sequence[Trial]) -> Iterator[str]:
    has_several = any(
        trial.history["responses"].max() > 1 for trial in trials if "responses" in trial.history
    )
    is_judged = any(t.name == ORDER or (t.name == ANSWERS and t.status.endswith("seen")) for t in trials)
    if is_decoupled(list(found.configs.values())) and has_several and not is_judged:
        yield "disorder within a request. If an output numbers the responses, name it with --counter."
