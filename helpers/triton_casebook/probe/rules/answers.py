"""What the comparison of answers says."""

from collections.abc import Iterator

from triton_casebook.answers import checker
from triton_casebook.checking.registry import Topic, rule
from triton_casebook.configs.findings import listed
from triton_casebook.configs.flow import Flow
from triton_casebook.probe.findings import ANSWERS, STEPS, Remark
from triton_casebook.probe.rules.trials import Loaded, cure_for_disorder

COMPARED = Topic(
    3, "Findings from comparing answers", "[answers.md](answers.md) has the method and its limits."
)
_LESSON = "See notebook 16."
_REAL_INPUTS = "Give real inputs that get different answers, with --input-data."
_NEXT_STEPS = {
    "cache": "Turn response_cache off on a staging server, or use --serve, which starts no cache.",
    "varies": (
        "Make it repeatable with --input-data, such as by a fixed seed or a temperature of 0. "
        "If other clients use this server, their requests may be the cause: probe a quiet one."
    ),
    "varies-untested": "Give several inputs, and raise --seconds and {count}.",
    "few": "Raise {count} and --seconds, to see whether it recurs.",
    "tipped": "Probe a model that returns the scores behind it, such as the step before.",
    "describes": "If it is meant to, nothing. If it is a label: " + _REAL_INPUTS,
    "precision": "If the model computes in FP16, BF16 or TF32, that may be all. If not, look for padding.",
    "longer": "If they are padding that your clients ignore, nothing.",
    "-inf": "If that is not meant, look for a log of zero, or an overflow.",
    "unfit": "Give real inputs with --input-data.",
    "counter": "If it does number them, name it with --counter.",
    "one-input": "Give --input-data at least two different entries, and better 24.",
    "ignores": _REAL_INPUTS,
    "short": "Raise {count} and --seconds, with a --concurrency above 1.",
    "unbatched": "Raise --concurrency, or max_queue_delay_microseconds for a test. Probe a step by itself.",
    "refused": "Have the model take several rows, or lower max_batch_size.",
    "unlike": "Give --input-data some entries of equal shape.",
}


def _remarks(loaded: Loaded, kind: str, fix: str) -> Iterator[Remark]:
    """The first output that has a fault of this kind. The worst fault of an ensemble also names its step."""
    faults = [fault for trial in loaded.named(ANSWERS) for fault in trial.facts.get("faults", ())]
    own = [each for each in faults if each["kind"] == kind]
    parts, steps = [each["says"] for each in own[:1]], []
    if len(own) > 1:
        parts.append(f"So too in {listed(each['output'] for each in own[1:])}.")
    for facts in (trial.facts for trial in loaded.named(STEPS) if trial.facts.get("sought") == kind):
        steps = facts["path"][:1]
        if steps:
            label = Flow.of(loaded.config).label(steps[0])
            step = f"Step {label}" if len(facts["path"]) == 1 else f"'{facts['model']}', inside step {label},"
            says = next((each for each in facts["faults"] if each["kind"] == kind), facts["faults"][0])[
                "says"
            ]
            parts = [f"{step} is the first to go wrong.", *parts, f"Called by itself: {says}"]
        elif own and facts["is_whole"]:
            parts.append("No step showed it when called by itself, so it may arise between them.")
        elif own:
            parts.append(
                f"Its step was not found. These did not show it: {listed(facts['passed']) or 'none'}."
            )
    if parts:
        tensors = tuple(each["output"] for each in own if each["output"])
        yield Remark(" ".join(parts), fix, steps=tuple(steps), tensors=tensors)


@rule("crossed-answers", "error", COMPARED)
def crossed_answers(loaded: Loaded) -> Iterator[Remark]:
    """A request got the answer of another input, or a stream got some of another's responses."""
    fix = (
        "Look for a request's data kept in `self`, in a global or under `request_id()`, "
        "which is empty unless the client sets it, and for a batch that is split back in another order."
    )
    return _remarks(loaded, checker.CROSSED, f"{fix} {_LESSON}")


@rule("answer-depends-on-company", "error", COMPARED)
def answer_depends_on_company(loaded: Loaded) -> Iterator[Remark]:
    """An answer is steady alone, and changes by more than rounding in a batch or beside other requests."""
    fix = (
        "Look for padding that is not masked, a sum, mean or setting taken over the whole batch, "
        "rows split back wrongly, and data that requests share."
    )
    return _remarks(loaded, checker.MOVED, f"{fix} {_LESSON}")


@rule("state-between-requests", "error", COMPARED)
def state_between_requests(loaded: Loaded) -> Iterator[Remark]:
    """An answer depends on what was sent before it, in an unrelated request or sequence."""
    fix = (
        "Keep nothing of a request in `self`, in a reused buffer or under `request_id()`, "
        "which is empty unless the client sets it. State that is meant needs sequence_batching, "
        "kept by `correlation_id()` and reset on START."
    )
    return _remarks(loaded, checker.STATE, f"{fix} {_LESSON}")


@rule("stream-shuffled", "error", COMPARED)
def stream_shuffled(loaded: Loaded) -> Iterator[Remark]:
    """The same request brought the same responses in different orders."""
    return _remarks(loaded, checker.SHUFFLED, cure_for_disorder(loaded, is_within_request=True))


@rule("output-breaks-config", "error", COMPARED)
def output_breaks_config(loaded: Loaded) -> Iterator[Remark]:
    """An output has another type, shape or number of rows than its config declares."""
    fix = "Return what the config declares, with a row for each row of the request, or correct the config."
    return _remarks(loaded, checker.BREAKS_CONFIG, fix)


@rule("output-not-finite", "error", COMPARED)
def output_not_finite(loaded: Loaded) -> Iterator[Remark]:
    """An output holds NaN or infinity."""
    fix = "Look for a division by zero, a row that is all padding, and an overflow, as of FP16 above 65,504."
    if not loaded.bounds.input_data:
        fix += " The inputs were made up: confirm it with --input-data."
    return _remarks(loaded, checker.NOT_FINITE, fix)


@rule("output-cut-short", "error", COMPARED)
def output_cut_short(loaded: Loaded) -> Iterator[Remark]:
    """A zip, gzip or `.npy` file in a string output has lost its last zero bytes. No other format is read."""
    return _remarks(
        loaded,
        checker.CUT_SHORT,
        "Put bytes in an array with `dtype=object`: `np.bytes_` drops trailing zeros.",
    )


@rule("state-never-kept", "error", COMPARED)
def state_never_kept(loaded: Loaded) -> Iterator[Remark]:
    """A Python model declares implicit `state`, and answers each request of a sequence as its first."""
    fix = "Keep the state in the model, by `request.correlation_id()`, and take `state` out of the config."
    return _remarks(loaded, checker.FORGETS, fix)


def _gaps(loaded: Loaded, is_sign: bool) -> Iterator[Remark]:
    count = "--sequences (to 150)" if loaded.bounds.sequences else "--requests"
    for trial in loaded.named(ANSWERS):
        gaps = [each for each in trial.facts.get("gaps", ()) if each["is_sign"] == is_sign]
        if gaps and not trial.problem:
            message = " ".join(f"{each['says'][0].upper()}{each['says'][1:]}." for each in gaps[:6])
            if is_sign and trial.facts["refusal"]:
                message += f" The error: {trial.facts['refusal']}"
            fixes = dict.fromkeys(_NEXT_STEPS[each["why"]].format(count=count) for each in gaps)
            yield Remark(message, " ".join(fixes))


@rule("answers-in-doubt", "warning", COMPARED)
def answers_in_doubt(loaded: Loaded) -> Iterator[Remark]:
    """What was seen is a fault in most models and right in some, or was seen too seldom to be sure."""
    return _gaps(loaded, is_sign=True)


@rule("answers-not-judged", "info", COMPARED)
def answers_not_judged(loaded: Loaded) -> Iterator[Remark]:
    """A wrong answer could be there without showing, so there is no tick. It says why, and what helps."""
    return _gaps(loaded, is_sign=False)


@rule("output-constant", "info", COMPARED)
def output_constant(loaded: Loaded) -> Iterator[Remark]:
    """An output was the same for every input, as a version or an index is. The others were judged."""
    for trial in loaded.named(ANSWERS):
        if trial.status == "no fault seen" and (names := trial.facts["same_for_all"]):
            message = f"{listed(names)}: the same for every input, so a crossed one would look right."
            yield Remark(message, f"Nothing, if that is meant. If not: {_REAL_INPUTS}", tensors=tuple(names))
