"""What a server's counters say about requests that wait: for ever, for a slot, or in a long queue."""

from collections.abc import Iterator

from triton_casebook.checking.registry import rule
from triton_casebook.configs.findings import counted, listed
from triton_casebook.probe.findings import Remark
from triton_casebook.probe.rules.counters import COUNTERS, FEWEST_REQUESTS, Models
from triton_casebook.probe.rules.layout import (
    behind_a_stream,
    idle_seconds,
    sequence_slots,
    streamed_steps,
)
from triton_casebook.probe.rules.wording import KEEP_THE_EVIDENCE, duration
from triton_casebook.probe.traffic import Traffic
from triton_casebook.versions import RELEASE_CHANGES, Version, advice
from triton_casebook.versions.cures import Condition

_NOTICEABLE_WAIT = 0.01
_DEEP_QUEUE = 10


@rule("requests-stuck", "warning", COUNTERS)
def requests_stuck(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """Requests were pending and none finished, for 10 s and five times the model's usual time. Needs metrics.

    With a shorter `--watch`, 2 s can be enough for a model whose usual time is known. It is not proof of a
    deadlock: one unusually slow request looks the same. A request that hangs with none queued behind it is
    not pending, and does not show.
    """
    if not _is_stuck(model):
        return
    message = (
        f"{counted(model.pending, 'request')} waited to start, and none finished in "
        f"{duration(model.stalled_seconds)}. "
    )
    if model.latest.computed:
        message += f"One usually takes {duration(model.latest.mean_compute)}, so the model seems to hang."
    else:
        message += "It has never finished one, so this is a hang or a model that takes longer than that."
    others = [name for name, other in models.items() if other is not model and _is_stuck(other)]
    if others:
        message += f" The same holds for {listed(others)}."
    if RELEASE_CHANGES["pending-metric-leak"].holds_in(release):
        message += " In this release a refused request also stays counted as pending."
    fix = f"{KEEP_THE_EVIDENCE} If a request can take that long, give a longer --watch. See notebook 17."
    yield Remark(message, fix)


def _is_stuck(model: Traffic) -> bool:
    """A slot that a silent sequence holds comes free at the idle limit, so it explains no longer stall."""
    if model.config.HasField("sequence_batching"):
        return model.is_stalled and model.stalled_seconds > idle_seconds(model.config) + 1
    return model.is_stalled


@rule("sequence-slots-held", "warning", COUNTERS)
def sequence_slots_held(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """Requests to a model that keeps state wait far longer than they compute, or are waiting now.

    A sequence that sends no END keeps its slot until it idles out. More sequences than slots look the same.
    """
    if not model.config.HasField("sequence_batching") or _is_stuck(model):
        return
    idle = idle_seconds(model.config)
    counts = model.latest
    waited = counts.mean_queue - model.batching_delay
    if model.is_stalled:
        seen = (
            f"{counted(model.pending, 'request')} waited to start, and none finished in "
            f"{duration(model.stalled_seconds)}. Unless the model hangs, no slot is free."
        )
    elif model.is_passed_over:
        seen = (
            f"For {duration(model.watched_seconds)}, {counted(model.pending, 'request')} waited to start "
            "while the model was mostly idle. Their sequences wait for a slot."
        )
    elif waited >= max(_NOTICEABLE_WAIT, 3 * counts.mean_compute) and counts.queue_seconds >= min(
        idle / 2, 1
    ):
        seen = f"Requests wait {duration(counts.mean_queue)} on average and compute for "
        seen += f"{duration(counts.mean_compute)}, as they do when no slot is free."
    else:
        return
    message = (
        f"{seen} The model has {counted(sequence_slots(model.config), 'slot')}, and a sequence that sends "
        f"no END holds one for {duration(idle)}."
    )
    yield Remark(message, "Send END with every sequence, also after an error, or add slots. See notebook 10.")


@rule("step-backlog", "warning", COUNTERS)
def step_backlog(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """A step after a decoupled one has ten requests or more in its queue: now, or on average.

    Each holds its tensors in the server's memory. Only the metrics show whether the queue is growing.
    """
    for index, step in streamed_steps(model, models):
        counts = step.latest
        if growth := _growth(step):
            seen = f"Its queue {growth}."
        elif step.pending >= _DEEP_QUEUE * step.requests_a_run:
            seen = f"It has {step.pending:,} requests waiting."
        elif _is_usually_deep(step):
            seen = f"Its requests wait {duration(counts.mean_queue)} on average and compute for "
            seen += f"{duration(counts.mean_compute)}."
        else:
            continue
        steps = [each.model_name for each in model.config.ensemble_scheduling.step]
        given: list[Condition] = ["model-in-two-steps"] if len(set(steps)) < len(steps) else []
        fix = advice("stream-backlog", release, given=given)
        message = f"A decoupled step sends faster than '{step.config.name}' works. {seen}"
        yield Remark(f"{message} All of them are held in memory.", f"{fix} See notebook 13.", steps=(index,))


def _is_usually_deep(model: Traffic) -> bool:
    """Time in the queue over time computing is about the number of requests ahead."""
    counts = model.latest
    return counts.mean_queue >= max(0.1, _DEEP_QUEUE * counts.mean_compute + model.batching_delay)


def _growth(model: Traffic) -> str | None:
    """How the queue grew, if it did."""
    if not model.is_growing:
        return None
    samples = model.samples
    seconds = duration(samples[-1].seconds - samples[0].seconds)
    return f"grew from {samples[0].pending:,} to {samples[-1].pending:,} requests in {seconds}"


@rule("queue-growing", "warning", COUNTERS)
def queue_growing(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """Requests arrived faster than they finished, all through the watch. Needs metrics.

    A burst looks the same, so confirm it with a longer `--watch`.
    """
    if (growth := _growth(model)) and not behind_a_stream(model, models):
        fix = "Add instances or batching, or send fewer requests. See notebook 13."
        yield Remark(f"Its queue {growth}. The model is working, but slower than requests arrive.", fix)


@rule("queue-dominates", "warning", COUNTERS)
def queue_dominates(model: Traffic, models: Models, release: Version) -> Iterator[Remark]:
    """On average a request waits over 10 ms, and over twice as long as it computes.

    The batcher's own `max_queue_delay_microseconds` is not counted.
    """
    counts, config = model.latest, model.config
    if config.ensemble_scheduling.step or config.HasField("sequence_batching"):
        return
    if _is_usually_deep(model) and behind_a_stream(model, models):  # it is reported as a backlog
        return
    waited = counts.mean_queue - model.batching_delay
    if counts.computed >= FEWEST_REQUESTS and waited >= max(_NOTICEABLE_WAIT, 2 * counts.mean_compute):
        message = (
            f"Over {counts.computed:,} requests, each waited {duration(counts.mean_queue)} in the queue and "
            f"computed for {duration(counts.mean_compute)}, on average."
        )
        could_batch = config.max_batch_size > 1 and not config.HasField("dynamic_batching")
        batching = " or dynamic_batching" if could_batch else ""
        yield Remark(message, f"Add instances{batching}, or send fewer requests at once.")
