"""What the trials of a load say."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.checking.registry import Topic, rule
from triton_casebook.configs.findings import Finding, joined, listed
from triton_casebook.configs.flow import Flow
from triton_casebook.probe import checkers
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.findings import (
    AFTERWARDS,
    ANSWERS,
    DEADLOCK,
    ORDER,
    RESPONSES,
    SEQUENCES,
    SIZE,
    STEPS,
    SUBSETS,
    Remark,
)
from triton_casebook.probe.rules.layout import idle_seconds
from triton_casebook.probe.rules.unfinished import next_step
from triton_casebook.probe.rules.wording import KEEP_THE_EVIDENCE, duration, what_to_do
from triton_casebook.runs import Trial
from triton_casebook.runs.examination import is_broken
from triton_casebook.runs.trial import FAULT, OK, UNFINISHED, empty_history
from triton_casebook.versions import KNOWN_FAULTS, Version, advice

TRIALS = Topic(2, "Findings from a load")


@dataclass(frozen=True)
class Loaded:
    """A model after a load."""

    trials: Sequence[Trial]
    bounds: Bounds
    configs: Mapping[str, ModelConfig]
    release: Version
    from_configs: Sequence[Finding] = ()

    @property
    def config(self) -> ModelConfig:
        return self.configs[self.bounds.model]

    def named(self, *names: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.name in names and trial.total]

    def plain_requests(self) -> pd.DataFrame:
        """Every request that asked for all outputs and had the usual size."""
        histories = [trial.history for trial in self.named(RESPONSES, SEQUENCES, DEADLOCK)]
        return pd.concat(histories, ignore_index=True) if histories else empty_history()


def _with(history: pd.DataFrame, kind: str) -> "pd.Series[str]":
    return history["detail"][history["kind"] == kind] if "kind" in history else history["detail"][:0]


@rule("model-hung", "error", TRIALS)
def model_hung(loaded: Loaded) -> Iterator[Remark]:
    """The model answered at first, left a request of the load unanswered, and then answered no more.

    The load stops there. Only one request follows, the same as the first.
    """
    for trial in loaded.named(AFTERWARDS):
        if trial.faults:
            last = loaded.trials[-2]
            waiting = last.history[last.history["outcome"] == UNFINISHED]
            at_once = int(waiting["in_flight"].iloc[0]) if "in_flight" in waiting else 1
            company = f", with {at_once} in flight" if at_once > 1 else ""
            message = (
                f"This load has left the model hung. A request of '{last.name}' never ended{company}. "
                f"Then the first request, which had passed, got {trial.example}. "
                "Your clients may now hang too."
            )
            yield Remark(message, f"{KEEP_THE_EVIDENCE} See notebook 17.")


@rule("output-missing", "warning", TRIALS)
def output_missing(loaded: Loaded) -> Iterator[Remark]:
    """Triton answered with success, but without an output that was asked for.

    For a decoupled model, no response of a request had it. A model may leave an output out on purpose.
    """
    history = loaded.plain_requests()
    lacking = _with(history, checkers.OUTPUT_MISSING)
    if lacking.empty:
        return
    absent = {name for text in set(lacking) for name in text.removeprefix(checkers.LACKS).split(", ")}
    names = [output.name for output in loaded.config.output if output.name in absent]
    message = f"{len(lacking):,} of {len(history):,} requests succeeded without {listed(names)}."
    flow = Flow.of(loaded.config)
    steps = tuple(dict.fromkeys(flow.writer[name] for name in names if name in flow.writer))
    if steps:
        sources = [
            f"'{own}' of '{flow.steps[index].model}'"
            for index in steps
            for own, tensor in flow.steps[index].writes.items()
            if tensor in names
        ]
        message += f" The ensemble takes that from {joined(sources)}."
    fix = f"Have the {'step' if steps else 'model'} return that output, or take it out of the config."
    yield Remark(message, fix, steps=steps, tensors=tuple(names))


@rule("no-response", "warning", TRIALS)
def no_response(loaded: Loaded) -> Iterator[Remark]:
    """A decoupled model ended a request without any response. Some models rightly do so for some inputs."""
    history = loaded.plain_requests()
    if count := len(_with(history, checkers.NO_RESPONSE)):
        sources = [name for name, each in loaded.configs.items() if each.model_transaction_policy.decoupled]
        sources = [name for name in sources if not loaded.configs[name].ensemble_scheduling.step]
        fix = f"Check that {listed(sources)} sends a response before the FINAL flag."
        if not loaded.bounds.input_data:
            fix += " If it has nothing to say to the generated inputs, give real ones with --input-data."
        yield Remark(f"{count:,} of {len(history):,} requests ended with no response and no error.", fix)


@rule("deadlock-seen", "warning", TRIALS)
def deadlock_seen(loaded: Loaded) -> Iterator[Remark]:
    """Requests failed with "unexpected deadlock". It is an error if all did. A load can miss a race."""
    history = loaded.plain_requests()
    count = len(_with(history, checkers.DEADLOCKED))
    if not count:
        return
    message = f'{count:,} of {len(history):,} requests failed with "unexpected deadlock".'
    if count == len(history):
        fix = "A step probably omits an output that its config declares. Check each step's code."
        yield Remark(message, fix, "error")
    elif KNOWN_FAULTS["join-race"].affects(loaded.release):
        yield Remark(message, f"{advice('join-race', loaded.release)} See notebook 02.")
    else:
        fix = "A step probably omits an output at times. Check each step's code, and its error paths."
        yield Remark(f"{message} This release does not have the join race.", fix)


@rule("subset-failure-seen", "warning", TRIALS)
def subset_failure_seen(loaded: Loaded) -> Iterator[Remark]:
    """Some subsets of the outputs fail five times in a row. With over six outputs, not all are tried."""
    for trial in loaded.named(SUBSETS):
        failing = trial.history["outputs"][trial.history["outcome"] == FAULT]
        if broken := [f"[{', '.join(json.loads(names))}]" for names in failing]:
            message = (
                f"{len(broken)} of {trial.total} subsets of the outputs fail every time: {joined(broken)}."
            )
            if loaded.config.response_cache.enable:
                message += " The response cache hides this for inputs that it has seen."
            yield Remark(message, f"{advice('output-subset', loaded.release)} See notebook 05.")


@rule("reordering-seen", "warning", TRIALS)
def reordering_seen(loaded: Loaded) -> Iterator[Remark]:
    """Responses arrived after a later one. It is judged only with `--counter`: Triton promises order
    only within one request."""
    for trial in loaded.named(ORDER):
        if trial.faults:
            judged_by = trial.facts.get("judged_by", "order")
            message = (
                f"{trial.faults:,} of {trial.total:,} {trial.unit} arrived after a later one, judged by "
                f"{judged_by}. The first: {trial.example}."
            )
            yield Remark(message, cure_for_disorder(loaded, judged_by.endswith("within each request")))


def cure_for_disorder(loaded: Loaded, is_within_request: bool) -> str:
    if is_within_request and (cures := _cures_for_steps(loaded)):
        return f"{' '.join(cures)} See notebook 06."
    if is_within_request:
        return "The model sends them out of order. Number and send from one thread. See notebook 01."
    if not any(config.model_transaction_policy.decoupled for config in loaded.configs.values()):
        return (
            "Triton kept the requests' order, so the model gave out its numbers in another. Use one instance."
        )
    fault = (
        "stream-reordering" if KNOWN_FAULTS["stream-reordering"].affects(loaded.release) else "sender-race"
    )
    return f"Triton promises no order between requests. {advice(fault, loaded.release)} See notebook 01."


def _cures_for_steps(loaded: Loaded) -> list[str]:
    """What ``check`` advises for the steps that can shuffle on this release, as they are set now."""
    return list(dict.fromkeys(each.fix for each in loaded.from_configs if each.code == "shuffled-responses"))


@rule("start-flag-seen", "warning", TRIALS)
def start_flag_seen(loaded: Loaded) -> Iterator[Remark]:
    """A request was refused with "must specify the START flag", although its sequence began with one."""
    history = loaded.plain_requests()
    refused = _with(history, checkers.REFUSED_START)
    if refused.empty:
        return
    message = f"{len(refused):,} of {len(history):,} requests were refused for a missing START flag."
    limits = [
        idle_seconds(config) for config in loaded.configs.values() if config.HasField("sequence_batching")
    ]
    if not limits:
        yield Remark(
            message, "The model calls one that keeps state. Check the flags that it sets (notebook 10)."
        )
        return
    # Triton's idle clock runs from one request's arrival to the next one's.
    gap = float(history["sent_s"].diff()[refused.index].min())
    if gap >= 0.9 * min(limits):
        message += (
            f" Requests came {duration(gap)} apart, and a sequence idles out after {duration(min(limits))}."
        )
        fix = "Raise max_sequence_idle_microseconds above the longest pause, wait and compute time together."
    else:
        message += " They came within the idle limit, so they probably reached another replica, or a reload."
        fix = "Keep each sequence on one server: one gRPC stream, or a balancer that routes by sequence."
    yield Remark(message, f"{fix} See notebook 10.")


@rule("shm-exhausted", "warning", TRIALS)
def shm_exhausted(loaded: Loaded) -> Iterator[Remark]:
    """A Python model's shared-memory pool could not grow. It is an error if requests of the usual size fail.

    The search for the largest message stops there, because a pool keeps what it has taken.
    """
    plain, cure = loaded.plain_requests(), f"{advice('shm-exhaustion', loaded.release)} See notebook 12."
    if len(failed := _with(plain, checkers.SHM_FULL)):
        message = (
            f"{len(failed):,} of {len(plain):,} requests failed because /dev/shm is full: {failed.iloc[0]}"
        )
        yield Remark(message, cure, "error")
        return
    for trial in loaded.named(SIZE):
        for last in trial.of_kind(checkers.SHM_FULL).itertuples():
            yield Remark(
                f"A request of {last.request_bytes:,} bytes filled /dev/shm. The model's pool keeps what "
                f"it took, so other models may fail until it is reloaded. {_largest_passed(trial)} "
                f"{last.detail}",
                cure,
            )


def _largest_passed(trial: Trial) -> str:
    history = trial.history
    passed = history[(history["outcome"] == OK) & ~history["is_refused"]].nlargest(1, "request_bytes")
    if passed.empty:
        return "No request passed."
    sent = passed["request_bytes"].item()
    if trial.facts["is_padding"]:
        return f"A request of {sent:,} bytes reached Triton."
    return f"A request of {sent:,} bytes passed, with a response of {passed['response_bytes'].item():,}."


@rule("largest-message", "warning", TRIALS)
def largest_message(loaded: Loaded) -> Iterator[Remark]:
    """The largest request that got through. It is a note if none was refused that the model could take.

    It shows the limits of the server and of proxies, not those of your client.
    """
    for trial in loaded.named(SIZE):
        if "is_refused" not in trial.history or trial.has_fault(checkers.SHM_FULL):
            continue
        refused = trial.history[trial.history["is_refused"]].nsmallest(1, "request_bytes")
        if len(refused):
            error = refused["detail"].item()
            message = f"A request of {refused['request_bytes'].item():,} bytes was refused on its way. "
            message += f"{_largest_passed(trial)} The error: {error}"
            if trial.faults:
                yield Remark(message, what_to_do(error, loaded.release) or "Raise the limit of that hop.")
            else:
                yield Remark(message, "Nothing: a full batch of this model is smaller.", "info")
        elif not trial.problem:
            yield Remark(f"{_largest_passed(trial)} None was refused for its size.", "Nothing.", "info")


@rule("load-inconclusive", "info", TRIALS)
def load_inconclusive(loaded: Loaded) -> Iterator[Remark]:
    """A trial met another error, or had too little evidence. It is a warning if that ended the load."""
    for trial in loaded.trials:
        if trial.problem or (trial.status == "inconclusive" and trial.name not in (ANSWERS, STEPS)):
            fix = next_step(trial, loaded.bounds, loaded.config, loaded.trials, loaded.release)
            left = "did not finish" if trial.faults else "was inconclusive"
            message = f"The trial '{trial.name}' {left}: {trial.problem or trial.doubt}"
            yield Remark(message, fix, "warning" if is_broken(trial) else None)
