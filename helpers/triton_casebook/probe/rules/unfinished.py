"""What to do next about a trial that decided nothing. An error's own reading comes from ``explain``."""

import re
from collections.abc import Sequence

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.configs.findings import listed
from triton_casebook.configs.flow import Flow
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.findings import ORDER, SEQUENCES, SIZE, SUBSETS
from triton_casebook.probe.rules.wording import KEEP_THE_EVIDENCE, what_to_do
from triton_casebook.runs import Trial
from triton_casebook.runs.checkers import DIED, FEWEST_TO_CLEAR_A_RACE
from triton_casebook.runs.trial import ERROR, OK, UNFINISHED
from triton_casebook.versions import Version


def next_step(
    trial: Trial, bounds: Bounds, config: ModelConfig, trials: Sequence[Trial], release: Version
) -> str:
    history = trial.history
    if trial.failure == DIED:
        return "Give the end of the server's log to `triton-casebook explain`, then restart the server."
    if trial.failure:
        return "Deal with that, then run it again."
    errors = history[history["outcome"] == ERROR]
    if len(errors):
        status, error = errors.iloc[0][["status", "detail"]]
        has_passed = any((each.history["outcome"] == OK).any() for each in trials)
        read = _starved_step(error, config) or what_to_do(f"{status}: {error}", release)
        return " ".join(filter(None, [read, _about_the_load(status, trial, bounds, has_passed, bool(read))]))
    if (history["outcome"] == UNFINISHED).any():
        return _for_silence(trial)
    if trial.doubt:
        return _for_doubt(trial, bounds)
    return "The model sent no response. If it needs real inputs to send any, give them with --input-data."


def _starved_step(error: str, config: ModelConfig) -> str | None:
    """For a step that was called without some of its inputs: who should have supplied them."""
    found = re.search(r"in ensemble .* expected .{1,40} inputs but got \d+ inputs for model '(.+?)'", error)
    if not found:
        return None
    flow, missing = Flow.of(config), error.partition("missing required input(s)")[2]
    tensors = [
        tensor
        for step in flow.steps
        for own, tensor in step.reads.items()
        if step.model == found[1] and (f"'{own}'" in missing or not missing)
    ]
    writers = dict.fromkeys(flow.steps[flow.writer[name]].model for name in tensors if name in flow.writer)
    optional = [each.name for each in config.input if each.optional and each.name in tensors]
    if optional:
        return (
            f"'{found[1]}' requires {listed(optional)}, which the ensemble calls optional. Make them agree."
        )
    return (
        f"{listed(writers) or 'An earlier step'} left out an output that '{found[1]}' needs. Have it return "
        "every output that its config declares."
    )


def _about_the_load(status: str, trial: Trial, bounds: Bounds, has_passed: bool, is_read: bool) -> str:
    """What the load adds to the error's own reading."""
    if status in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        return "Give the header that it asks for with --header or TRITON_HEADERS."
    if trial.name == SIZE and bounds.max_bytes:
        return "If the model is not meant for so large an input, a lower --max-bytes stops the search sooner."
    if trial.name == SUBSETS:
        return "The same inputs pass when all outputs are asked for."
    if has_passed:
        return "Other requests passed, so it fails at times: under load, or on some inputs."
    if bounds.input_data:
        return "" if is_read else "The model failed on your inputs. Check them against what it expects."
    hint = "If the generated inputs are the cause, give real ones with --input-data."
    return hint if not is_read or status in ("INTERNAL", "FAILED") else ""


def _for_silence(trial: Trial) -> str:
    waiting = trial.history[trial.history["outcome"] == UNFINISHED]
    answered = set(trial.history["request"][trial.history["outcome"] == OK]) if trial.name == ORDER else set()
    had_responses = (
        waiting["responses"].any() if "responses" in waiting else answered & set(waiting.get("request", ()))
    )
    if had_responses:
        return (
            "Responses came, but the request never ended. A decoupled model must send the FINAL flag on "
            "every path (notebook 11). If it only pauses for that long, raise --timeout."
        )
    if trial.name == SEQUENCES:
        return "Sequences with no END may hold every slot (notebook 10). To wait, raise --timeout."
    if trial.name == SIZE:
        return "So large an input takes longer. Raise --timeout, or lower --max-bytes."
    is_stream = trial.name == ORDER or "responses" in waiting
    hang = "it hangs or ends without the FINAL flag" if is_stream else "it hangs"
    return (
        f"{KEEP_THE_EVIDENCE} If the model is only that slow, raise --timeout. If not, {hang} (notebook 17)."
    )


def _for_doubt(trial: Trial, bounds: Bounds) -> str:
    if "relayed" in trial.history:
        return "Give inputs that make a longer stream with --input-data, and the server's own --direct-url."
    if trial.facts.get("cache_hits"):
        return "Turn response_cache off on a staging server."
    if trial.facts.get("lacked_cores") and trial.total >= FEWEST_TO_CLEAR_A_RACE:
        return "Run it where the server has two cores to spare."
    if trial.name == ORDER and bounds.counter and trial.history["number"].nunique() < 2 < trial.total:
        return f"{bounds.counter!r} never changed. Give --counter an output that rises with each response."
    if trial.name in (SUBSETS, SIZE):
        return "Raise --requests and --seconds."
    sent = trial.history["request"].nunique() if trial.name == ORDER else trial.total
    if sent >= bounds.requests:
        return (
            f"Send more: raise --requests, to {max(FEWEST_TO_CLEAR_A_RACE, 2 * bounds.requests):,} or above."
        )
    return f"The model is too slow for {bounds.seconds:g} s to be enough. Raise --seconds."
