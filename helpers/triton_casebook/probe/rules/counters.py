"""What a server's counters say about one model. These rules need no request of ours."""

from collections import Counter
from collections.abc import Iterator, Mapping

from triton_casebook.checking.registry import Topic, rule
from triton_casebook.configs.findings import counted, listed
from triton_casebook.configs.flow import Flow
from triton_casebook.probe.findings import Remark
from triton_casebook.probe.rules.layout import (
    keeps_state,
    parts_of,
)
from triton_casebook.probe.rules.wording import duration
from triton_casebook.probe.traffic import Traffic
from triton_casebook.runs.trial import percent
from triton_casebook.versions import KNOWN_FAULTS, Version, advice

COUNTERS = Topic(
    1,
    "Findings from counters",
    "Counters run from when the model was loaded, so an old incident still shows, and a reload hides one.",
)
Models = Mapping[str, Traffic]

FEWEST_REQUESTS = 8


@rule("failures-counted", "warning", COUNTERS)
def failures_counted(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """Triton has counted failed requests. Under 1% of all, or if all were cancelled, it is a note.

    The count is no census. It leaves out requests that are refused before they are queued, such as for a
    missing START flag. On 2.51 it also leaves out errors that a Python model returns without raising, and
    it can count one failure of an ensemble twice.
    """
    counts = model.latest
    if not counts.failed:
        return
    share = counts.failed / counts.finished
    message = (
        f"Triton has counted {counted(counts.failed, 'failure')} and {counts.succeeded:,} successful "
        f"requests ({percent(share)} failed)."
    )
    if counts.reasons:
        message += f" By reason: {', '.join(f'{name} {n:,}' for name, n in counts.reasons.items())}."
    is_minor = share < 0.01 or list(counts.reasons) == ["CANCELED"]
    fix = "Give the error that your clients get to `triton-casebook explain`, or send a load with --load."
    yield Remark(f"{message} {_likely_cause(model, models)}".rstrip(), fix, "info" if is_minor else None)


def _likely_cause(model: Traffic, models: Models) -> str:
    steps = parts_of(model, models)[1:]
    if failing := [step.config.name for step in steps if step.latest.failed]:
        return f"Of its steps, {listed(failing)} failed too."
    if keeps_state(steps):
        return "No step counted one. That fits a step that refuses requests for a missing START flag."
    if steps:
        return 'No step counted one. That fits "unexpected deadlock", or an error that a step returned.'
    if list(model.latest.reasons) == ["REJECTED"]:
        return "They timed out in its queue, or found it full."
    if model.config.backend == "python" and "BACKEND" in (model.latest.reasons or ["BACKEND"]):
        return "In a Python model that is usually an exception, or a full /dev/shm (notebook 12)."
    return ""


@rule("no-batching", "warning", COUNTERS)
def no_batching(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """A model that can take batches runs one item at a time. It is a note if no request waits for that."""
    counts, config = model.latest, model.config
    if config.max_batch_size < 2 or config.ensemble_scheduling.step or config.HasField("sequence_batching"):
        return
    # Failed requests count as executions, and bring no items.
    if counts.computed < FEWEST_REQUESTS or counts.items >= 1.1 * max(1, counts.executions - counts.failed):
        return
    message = (
        f"It ran {counts.executions:,} times for {counted(counts.items, 'item')}, although max_batch_size is "
        f"{config.max_batch_size}."
    )
    is_waiting = counts.mean_queue >= max(0.001, counts.mean_compute / 2)
    waits = f" Requests wait {duration(counts.mean_queue)} on average." if is_waiting else ""
    if not config.HasField("dynamic_batching"):
        cause, fix = "Without dynamic_batching, Triton never joins requests.", "Add dynamic_batching {}."
    elif is_waiting and counts.mean_queue > 2 * model.batching_delay:
        cause = "Triton joins only requests whose inputs have the same shapes."
        fix = "Pad the inputs to one shape, or set allow_ragged_batch."
    else:
        cause = "Requests arrive too far apart to be joined."
        fix = "Lower max_queue_delay_microseconds." if is_waiting else "Nothing, at this rate of requests."
    yield Remark(f"{message}{waits} {cause}", fix, None if is_waiting else "info")


@rule("extra-join-runs", "warning", COUNTERS)
def extra_join_runs(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """A join step has run more often than its ensemble, and than a step that feeds it.

    That is the mark of the join race, before 2.36 and if the ensemble has failures. Otherwise it is a note:
    calls from elsewhere look the same.
    """
    if any(part.config.model_transaction_policy.decoupled for part in parts_of(model, models)):
        return  # a step after a decoupled one rightly runs once for each response
    flow = Flow.of(model.config)
    uses = Counter(step.model for step in flow.steps)
    for index, step in enumerate(flow.steps):
        feeders = [models.get(flow.steps[parent].model) for parent in flow.parents[index]]
        if len(feeders) < 2 or uses[step.model] > 1 or step.model not in models or None in feeders:
            continue
        # Under traffic the counters move. Reading the join first can only understate its excess.
        runs = models[step.model].earlier.finished
        requests, failures = model.latest.finished, model.latest.failed
        if runs <= max(requests, min(feeder.latest.finished for feeder in feeders if feeder)):
            continue
        message = (
            f"The join step '{step.model}' has run {runs:,} times for {requests:,} requests to the "
            f"ensemble, of which {failures:,} failed. "
        )
        if failures and KNOWN_FAULTS["join-race"].affects(release):
            message += "That is the mark of the join race, unless the step is also called from elsewhere."
            yield Remark(message, f"{advice('join-race', release)} See notebook 02.", steps=(index,))
        else:
            message += "The join race does not fit, so the step is probably also called from elsewhere."
            yield Remark(message, "Nothing, if that is so.", "info", steps=(index,))
