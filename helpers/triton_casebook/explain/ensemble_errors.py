"""What Triton says about a broken ensemble, and what it means."""

import re
from collections.abc import Callable

from triton_casebook.explain.results import Candidate, Reading
from triton_casebook.explain.scan import Hit, Wording
from triton_casebook.versions import KNOWN_FAULTS

_CHECK = "triton-casebook check REPOSITORY gives the culprit, with its file and line."
_FIX = "triton-casebook fix REPOSITORY --out DIR"
_YOURS = "07_your_deployment"
_NAMED = re.compile(r"(?:ensemble|model directory) (?:\\?'|\\u0027)?([^\s'\\,]{1,200})(?:\\?'|\\u0027|,)")

JOIN_RACE = Candidate(
    "join-race",
    f"a step that joins two branches was started twice ({KNOWN_FAULTS['join-race'].affected})",
    "only some requests fail, a retry passes, and the join step has run more often than its ensemble "
    "(triton-casebook probe).",
    f"upgrade Triton, or expose the joined tensors through pass-through steps: {_FIX}",
    "02_ensemble_deadlock",
)
OUTPUT_SUBSET = Candidate(
    "output-subset",
    f"asking for only some outputs pruned a step that is needed ({KNOWN_FAULTS['output-subset'].affected})",
    "the same request fails every time, and passes when it asks for every output.",
    f"ask for every output, or rewire the ensemble: {_FIX}",
    "05_output_subset_deadlock",
)
OMITTED_OUTPUT = Candidate(
    "omitted-output",
    "a step's model left one of its outputs out of a response",
    "call each step directly with the failing data, and compare what comes back with its output_map.",
    "make the model return every mapped output, or an error, on every path.",
    _YOURS,
)
OPTIONAL_INPUT = Candidate(
    "optional-input",
    "an optional input of the ensemble feeds an input that the step requires",
    "the request passes when it carries every optional input.",
    "make the step's input optional too, or the ensemble's input required.",
    _YOURS,
)

# By code: what Triton means, and what to change. {name} is the tensor or model in the message.
_REFUSALS = {
    "not-written": (
        "no chain of steps leads from the inputs to an output",
        "look upstream of that output for a misspelt tensor, a swapped key and value, a repeated map key "
        "or a cycle. The output that Triton names is seldom the culprit.",
    ),
    "not-used": (
        "no step mentions {name}, which it declares as an input or output",
        "use the name as a value in a step's input_map or output_map, or remove its declaration.",
    ),
    "unused-tensor": (
        "nothing reads the tensor {name}",
        "correct its spelling, declare it as an output, or remove it from the output_map.",
    ),
    "two-writers": ("the tensor {name} is written twice", "give each writer a tensor name of its own."),
    "unknown-key": (
        "a step maps {name}, which its model does not have",
        "a map's key is the model's own name and its value is the ensemble's tensor. Correct or swap them.",
    ),
    "unmapped-input": (
        "a required input of {name} does not get exactly one tensor",
        "give that input one entry in the step's input_map.",
    ),
    "mismatch": (
        "the writer and a reader of the tensor {name} disagree on its type or shape",
        "make data_type and dims agree, counting the batch dimension and any reshape.",
    ),
    "batch-size": (
        "it allows a larger batch than its step {name}",
        "lower the ensemble's max_batch_size, or raise the step's.",
    ),
    "decoupled-join": (
        "one step joins the streams of two decoupled models",
        "keep one decoupled model upstream of any step, or join the streams inside one Python model.",
    ),
    "missing-step": (
        "its step {name} is absent or did not load",
        "correct the step's model_name and model_version, or mend that model first.",
    ),
    "circular": ("ensembles contain each other", "remove one of the steps that close the circle."),
    "incomplete": (
        "it lacks {name}",
        "an ensemble needs steps, and each step needs a model_name, an input_map and an output_map.",
    ),
    "forbidden": (
        "it has a setting that belongs in its steps",
        "move instance_group, optimization and model_warmup to the steps' own configs.",
    ),
    "failed-to-poll": ("its config is refused", "mend the errors found in your repository."),
}


def ensemble_candidates(reading: Reading) -> list[Candidate]:
    if reading.code == "unexpected-deadlock":
        return [JOIN_RACE, OUTPUT_SUBSET, OMITTED_OUTPUT]
    if reading.code == "step-lacks-input":
        return [OPTIONAL_INPUT, OMITTED_OUTPUT]
    meaning, change = _REFUSALS[reading.code]
    return [Candidate("wiring", meaning.format(name=repr(reading.name)), _CHECK, change, _YOURS)]


def ensemble_summary(reading: Reading) -> str:
    subject = f"Ensemble {reading.model!r}" if reading.model else "An ensemble"
    if reading.code == "unexpected-deadlock":
        return f"{subject} ran out of steps before it had every output; no lock is stuck"
    if reading.code == "step-lacks-input":
        return f"{subject} started its step {reading.name!r} without a required input"
    if reading.code == "failed-to-poll":
        subject = f"Model {reading.model!r}"
    return f"{subject} does not load: {ensemble_candidates(reading)[0].meaning}"


def _reader(code: str, *, only_in_ensemble: bool = False) -> Callable[[Hit], Reading | None]:
    def read(hit: Hit) -> Reading | None:
        # Nested ensembles each add a prefix, and the last is the one at fault.
        named = _NAMED.findall(hit.before[len(hit.before) - len(hit.lead) :])
        if only_in_ensemble and "in ensemble" not in hit.lead:
            return None
        model = hit.fields.get("model") or (named[-1] if named else "")
        return Reading(code, model=model, name=hit.fields.get("name", ""))

    return read


def _said(code: str, pattern: str, *, only_in_ensemble: bool = False) -> Wording:
    quote = r"(?:\\?'|\\u0027)"  # as it stands in JSON, or in Python's repr
    return Wording(pattern.replace("'", quote), _reader(code, only_in_ensemble=only_in_ensemble))


ENSEMBLE_WORDINGS = [
    _said("unexpected-deadlock", "unexpected deadlock(?:, at least one output)"),
    _said("unexpected-deadlock", r"unexpected deadlock(?!, at least one output)(?=\W{0,4}(?:\n|\Z))"),
    _said(
        "step-lacks-input",
        r"inputs but got \d{1,9} inputs for model '{name}'",
        only_in_ensemble=True,
    ),
    _said("not-written", "for ensemble '{model}' is not written(?:: at least [^']{1,50}'{name}')?"),
    _said("not-used", "ensemble (?:input|output) '{name}' for ensemble '?{model}' is not used"),
    _said("unused-tensor", "ensemble tensor '{name}' is unused in ensemble '{model}'"),
    _said("two-writers", "tensor '{name}' can appear in an output map only once for ensemble '{model}'"),
    _said("two-writers", "are mapped to the same ensemble tensor {name}"),
    _said("unknown-key", "non-existing (?:input|output) {name} in model", only_in_ensemble=True),
    _said("unmapped-input", "model '?{name}'? is (?:not mapped to any|mapped to multiple) ensemble tensors"),
    _said("mismatch", "ensemble tensor {name}: inconsistent (?:data type|shape)"),
    _said("batch-size", r"ensemble {model} allows maximum batch size \d{1,10}, but it contains model {name}"),
    _said("decoupled-join", "receives inputs originated from different decoupled models"),
    _said("missing-step", "ensemble {model} contains models that are not available[^:]{0,20}: {name}"),
    _said("missing-step", "ensemble '{model}' depends on '{name}' (?:which|whose)"),
    _said("circular", "circular dependency between ensembles: {model}"),
    _said("incomplete", r"must specify '{name}' (?:for|in step \d{1,9} of) ensemble '{model}'"),
    _said("forbidden", "not be specified for ensemble '{model}'"),
    _said("failed-to-poll", "failed to load '{model}', failed to poll from model repository"),
]
