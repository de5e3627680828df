"""What a load says about the proxies between us and the server."""

from collections.abc import Iterator

from triton_casebook.checking.registry import rule
from triton_casebook.probe import checkers
from triton_casebook.probe.findings import DIRECTLY, RESPONSES, SIZE, Remark
from triton_casebook.probe.rules.trials import TRIALS, Loaded
from triton_casebook.probe.rules.wording import duration, what_to_do
from triton_casebook.probe.timing import flows, is_bunched, typical
from triton_casebook.runs import Trial


@rule("gateway-timeout", "warning", TRIALS)
def gateway_timeout(loaded: Loaded) -> Iterator[Remark]:
    """A proxy gave up on a request before the model had answered it."""
    for trial in loaded.trials:
        if len(cut := trial.of_kind(checkers.CUT_OFF)):
            first = cut.iloc[0]
            message = f"A proxy cut a request off after {duration(first['done_s'] - first['sent_s'])}"
            otherwise = "Raise the proxy's read time-out above the model's slowest answer."
            fix = what_to_do(first["detail"], loaded.release) or otherwise
            yield Remark(f"{message}: {first['detail']}. The model may only be slow.", fix)
            return


@rule("stream-held-back", "warning", TRIALS)
def stream_held_back(loaded: Loaded) -> Iterator[Remark]:
    """A stream's responses all arrived together at its end, and a proxy is the cause.

    That is known if the stream came compressed, or if it flows when it is asked for at `--direct-url`.
    """
    for trial in loaded.named(RESPONSES):
        is_compressed = trial.has_fault(checkers.HELD_BACK)
        flows_directly = any(flows(each.history) for each in loaded.named(RESPONSES + DIRECTLY))
        if is_compressed or (flows_directly and is_bunched(trial.history).any()):
            cause = "It came compressed, which a proxy did." if is_compressed else "Asked directly, it flows."
            fix = (
                "Have the proxy neither compress nor buffer text/event-stream. In nginx, take that type "
                "out of gzip_types. See notebook 18."
            )
            yield Remark(f"A stream's responses all arrived at its end. {cause}", fix)


@rule("stream-timing", "info", TRIALS)
def stream_timing(loaded: Loaded) -> Iterator[Remark]:
    """The time to a stream's first response, and the longest gap after it, for a request that is alone."""
    for trial in loaded.named(RESPONSES):
        if "first_s" in trial.history and trial.history["first_s"].notna().any():
            yield Remark(f"{_timing(trial)[0].upper()}{_timing(trial)[1:]}.", "Nothing, if that is its pace.")


@rule("proxy-changes", "info", TRIALS)
def proxy_changes(loaded: Loaded) -> Iterator[Remark]:
    """What differs between the URL and `--direct-url`: failures, timing, and the largest request."""
    differences = []
    for name, describe in ((RESPONSES, _timing), (SIZE, _size)):
        for through, direct in zip(loaded.named(name), loaded.named(name + DIRECTLY), strict=False):
            differences.append(f"Through the proxy, {describe(through)}. Directly, {describe(direct)}.")
    if differences:
        yield Remark(
            " ".join(differences), "What fails only through the proxy is the proxy's. See notebook 18."
        )


def _timing(trial: Trial) -> str:
    history = trial.history
    answered = history[history["status"] == "OK"]
    if answered.empty:
        return f"no request was answered ({history['detail'].iloc[0]})"
    failed = f", and {len(history) - len(answered):,} failed" if len(answered) < len(history) else ""
    seconds = typical(answered)
    if "first" not in seconds:
        return f"an answer took {duration(seconds['whole'])}{failed}"
    said = f"the first response came after {duration(seconds['first'])}"
    if "gap" in seconds:
        said += f", the last after {duration(seconds['whole'])}"
        said += f", and the longest gap was {duration(seconds['gap'])}"
    return said + failed


def _size(trial: Trial) -> str:
    sizes = trial.history["request_bytes"]
    refused = sizes[trial.history["is_refused"]] if "is_refused" in trial.history else sizes[:0]
    if len(refused):
        return f"a request of {refused.min():,} bytes was refused"
    return f"none of up to {sizes.max():,} bytes was refused for its size"
