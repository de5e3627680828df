"""Each served ``model.py`` of a model, read in the light of its config."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from triton_casebook.configs.code import PythonCode, read_code
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.library import Declared, Setting
from triton_casebook.configs.python_model.reader import read
from triton_casebook.configs.python_model.trace import Event, Trace
from triton_casebook.configs.source import is_placeholder
from triton_casebook.configs.tensors import type_name


@dataclass(frozen=True)
class Reading:
    code: PythonCode
    setting: Setting
    trace: Trace

    def at(self, event: Event) -> str:
        return f"{self.code.name}, line {event.line}"


@lru_cache(maxsize=8)  # the rules take one model after another, and look at its neighbours
def readings(model: ParsedModel) -> tuple[Reading, ...]:
    if model.runner.backend != "python" or model.code is None:
        return ()
    found = []
    for code in _served_code(model, model.code):
        setting = _setting(model, code)
        found.append(Reading(code, setting, _trace(code.data, setting)))
    return tuple(found)


def called_models(model: ParsedModel) -> dict[str, str]:
    """The models that ``execute`` calls by a name that is known, each with the place of its first call.

    The name may be written in the code, or come from a parameter of the config.
    """
    calls = [
        (reading, event)
        for reading, event in calls_of(model)
        if not event.value.mark or event.value.of in model.peers
    ]
    return {event.value.of: reading.at(event) for reading, event in reversed(calls)}


def calls_of(model: ParsedModel) -> list[tuple[Reading, Event]]:
    """A call's ``of`` is the model. With a mark it is only the likely one: a parameter that is read."""
    if model.code is None or b"InferenceRequest" not in model.code.data:
        return []
    return [
        (reading, event)
        for reading in readings(model)
        for event in reading.trace["pb.InferenceRequest"]
        if event.value.of and event.place.phase == "request"
    ]


def numpy_name(data_type: int) -> str:
    """Empty for a type that is not stated, and for BF16, which NumPy lacks."""
    word = type_name(data_type).removeprefix("TYPE_").lower().replace("fp", "float")
    return {"string": "object", "invalid": "", "bf16": ""}.get(word, word)


def triton_type(dtype: str) -> str:
    """The config's word for a NumPy type. Empty for one that is not known, or that Triton lacks."""
    word = {"object": "string", "bytes_": "string", "str_": "", "bfloat16": "bf16"}.get(dtype, dtype)
    return word and f"TYPE_{word.replace('float', 'fp').upper()}"


def _served_code(model: ParsedModel, newest: PythonCode) -> Iterator[PythonCode]:
    yield newest
    seen = {newest.data}
    for version in reversed(model.served_versions[:-1]):
        assert model.folder
        code = read_code(model.folder, f"{version}/{model.runner.filename or 'model.py'}")
        if code and code.data not in seen:
            seen.add(code.data)
            yield code


@lru_cache(maxsize=8)  # models often share their code
def _trace(data: bytes, setting: Setting) -> Trace:
    code = PythonCode("", data)
    if code.module:
        return read(code.module, setting)
    error = code.syntax_error
    return Trace(gap=f"it does not parse, at line {error.lineno}" if error else "it is too large to parse")


def _setting(model: ParsedModel, code: PythonCode) -> Setting:
    config, batcher = model.config, model.config.sequence_batching
    is_plain = not (model.source and (model.source.placeholders or model.source.open_paths))
    completes = code.may_complete_config
    added = [tensor.name for tensor in batcher.control_input] + [state.input_name for state in batcher.state]
    added += [name for tensor in config.batch_input for name in tensor.target_name]
    parameters = ((key, entry.string_value) for key, entry in config.parameters.items())
    return Setting(
        model.name if b"model_name" in code.data else "",  # or no two models would share a trace
        (*_declared(model, "input"), *(Declared(name, "", None) for name in added)),
        _declared(model, "output"),
        not completes and (is_plain or (model.lists_every("input") and model.lists_every("output"))),
        tuple(sorted((key, None if is_placeholder(text) else text) for key, text in parameters)),
        config.model_transaction_policy.decoupled
        if model.knows("model_transaction_policy") and b"set_model_transaction_policy" not in code.data
        else None,
    )


def _declared(model: ParsedModel, side: str) -> tuple[Declared, ...]:
    shaped = model.declared(side, reshaped=any(t.HasField("reshape") for t in getattr(model.config, side)))
    found = []
    for tensor in getattr(model.config, side):
        dims, batches = shaped[tensor.name].dims, model.batches
        rank = None if dims is None or batches is None else len(dims) + batches
        found.append(
            Declared(tensor.name, numpy_name(tensor.data_type), rank, side == "input" and tensor.optional)
        )
    return tuple(found)
