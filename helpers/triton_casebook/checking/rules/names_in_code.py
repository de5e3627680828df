"""The tensors and parameters that a Python model's code names, against its config."""

from collections.abc import Iterator

from triton_casebook.checking.code_problems import declared_at, each_file, raising
from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.findings import differ_only_in_number, likely_spelling, listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.readings import Reading, called_models
from triton_casebook.configs.python_model.trace import Event

_CLOSE = 0.9  # of difflib's ratio: 'embeder' passes for 'embedder', and 'ranker' does not for 'reranker'
_EFFECT = {
    "input": "That gives None, and a request fails where the code uses it.",
    "output": "Triton drops that tensor, so the response lacks the output or the request fails.",
}


def meant_by(name: str, candidates: list[str]) -> str | None:
    likely = likely_spelling(name, candidates, _CLOSE)
    return None if likely is None or differ_only_in_number(name, likely) else likely


@rule("misspelt-tensor", "warning", RUNNING)
@each_file
def misspelt_tensor(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's code names a tensor that its config lacks, and never names the declared one that is
    spelt almost the same. Names are case-sensitive. Triton loads that: `get_input_tensor_by_name` then
    returns `None`, and an output of the wrong name is dropped, on Triton 2.51 with no error.
    """
    for side, name, meant, event in _misspelt(reading, model):
        verb = "reads" if side == "input" else "makes"
        yield Problem(
            declared_at(model, side, meant),
            f"The config has the {side} '{meant}', but the code {verb} '{name}' ({reading.at(event)}). "
            f"{_EFFECT[side]}",
            f"Use one spelling for '{name}' and '{meant}'.",
            tensors=(meant,),
        )


def _misspelt(reading: Reading, model: ParsedModel) -> Iterator[tuple[str, str, str, Event]]:
    trace = reading.trace
    if not reading.setting.knows_tensors:
        return
    read = {
        e.value.tensor: e for e in reversed(trace["pb.get_input_tensor_by_name"]) if e.value.mark == "absent"
    }
    made = {event.value.of: event for event in reversed(trace.outputs) if event.value.of}
    for side, named in (("input", read), ("output", made)):
        declared = model.declared(side)
        for name, event in list(named.items())[:50]:
            if name not in declared and (meant := meant_by(name, _never_named(reading, model, side))):
                yield side, name, meant, event


def _never_named(reading: Reading, model: ParsedModel, side: str) -> list[str]:
    made = {event.value.of for event in reading.trace.tensors} if side == "output" else ()
    return [name for name in model.declared(side) if name not in reading.trace.strings and name not in made]


@rule("undeclared-tensor", "warning", RUNNING)
@each_file
def undeclared_tensor(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's code and its config do not have the same tensors.

    - The code always uses an input, or a tensor's config, that the config lacks. It gets `None`.
    - The code always uses an input that the config calls `optional`. A request without it fails. A model
      that another in the repository feeds is left alone.
    - The config has an output that the code never makes. The response lacks it, on Triton 2.51 with no error.
    """
    trace = reading.trace
    misspelt = {name for _, *names, _ in _misspelt(reading, model) for name in names}
    tested = {event.value.of for event in trace["tested"]}
    for event in (*trace["attribute"], *trace["item"]):
        value = event.value
        if value.mark == "absent" and value.tensor and event.place.certain and value.tensor not in misspelt:
            side = value.of
            what = f"The code uses the {side} '{value.tensor}', which the config lacks"
            fix = f"Declare it, or use one of the config's: {listed(model.declared(side)) or 'it has none'}."
            yield from raising(reading, event, what, "it is None", fix, (side,))
        elif value.mark == "optional" and event.place.certain and value.of not in tested:
            is_asked = event.place.guarded or "inputs" in trace.words
            if not (is_asked or model.name in context.once_per_repository(model, _fed_by_others)):
                yield Problem(
                    declared_at(model, "input", value.of),
                    f"The input '{value.of}' is optional, but the code always uses it ({reading.at(event)}). "
                    "A request without it fails: it is None.",
                    "Test it for None, or remove optional: true.",
                    tensors=(value.of,),
                )
    answered = [tensor for event in trace["pb.InferenceResponse"] for tensor in event.value.items]
    if answered and all(tensor.kind == "tensor" and tensor.of for tensor in answered) and not trace.gap:
        made = dict.fromkeys(tensor.of for tensor in answered)
        for name in _never_named(reading, model, "output"):
            if name not in misspelt and reading.setting.knows_tensors:
                yield Problem(
                    declared_at(model, "output", name),
                    f"The config has the output '{name}', but {reading.code.name} makes only {listed(made)}. "
                    "The response lacks it, or the request fails.",
                    "Make that output, or give both the same names.",
                    tensors=(name,),
                )


def _fed_by_others(peers: list[ParsedModel], context: Context) -> set[str]:
    steps = {step.model for peer in peers if peer.is_ensemble for step in peer.flow.steps}
    return steps | {name for peer in peers for name in called_models(peer)}


@rule("missing-parameter", "warning", RUNNING)
@each_file
def missing_parameter(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's code always reads one of the config's `parameters`, and the config has none of that
    key. Or it reads a key of `args` that Triton does not pass. It is an error where it certainly stops the
    model from loading.
    """
    items = [event for event in reading.trace["item"] if event.value.kind == "config"]
    asked = {event.given.get(0).text for event in items if event.name != "read"}
    for event in items:
        key = event.given.get(0).text
        if key is None or key in asked or not event.place.certain:
            continue
        if event.value.of == ("args",) and key not in _ARGS:
            fix = f"It has {listed(_ARGS, 7)}. Pass your own settings as parameters of the config."
            yield from raising(reading, event, "The code reads a key that args lacks", "KeyError", fix)
        elif event.value.of == ("parameters",) and key not in model.config.parameters and _lists_all(model):
            unread = [name for name in model.config.parameters if name not in reading.trace.strings]
            meant = likely_spelling(key, sorted(unread))
            fix = (
                f"Use the key '{meant}', if that is meant." if meant else "Add that parameter to the config."
            )
            what = "The code reads a parameter that the config lacks"
            yield from raising(reading, event, what, "KeyError", fix, ("parameters",))


_ARGS = (
    *("model_config", "model_name", "model_version", "model_repository"),
    *("model_instance_name", "model_instance_kind", "model_instance_device_id"),
)


def _lists_all(model: ParsedModel) -> bool:
    """A template's engine may add parameters, and so may auto-complete."""
    return not (model.completes_itself or (model.source and model.source.placeholders))
