"""The types and shapes of the values in a Python model's code, against its config and against Python."""

from collections.abc import Iterator

from triton_casebook.checking.code_problems import declared_at, each_file, raising
from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.findings import counted
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.python_model.readings import Reading, numpy_name, triton_type
from triton_casebook.configs.python_model.trace import Event
from triton_casebook.configs.python_model.values import Value, either
from triton_casebook.configs.tensors import type_name

_PLAIN_TYPES = {each.__name__: each for each in (list, tuple, dict, str, bytes, int, float)}
_OF_TEXT = ("decode", "encode", "lower", "upper", "strip", "split", "replace", "startswith", "endswith")
_OF_TORCH = ("numpy", "cpu", "cuda", "to", "detach", "unsqueeze", "permute", "float", "long", "as_numpy")
_TAKE_THEIR_OWN_KIND = (
    "split",
    "rsplit",
    "startswith",
    "endswith",
    "replace",
    "strip",
    "lstrip",
    "rstrip",
    "find",
)
_DECODE = 'Decode it first: .decode("utf-8").'


@rule("output-type", "warning", RUNNING)
@each_file
def output_type(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's code gives an output another type than its config does. Triton converts nothing and
    checks nothing: a client gets the code's type, with no error, and the next step of an ensemble refuses it.
    NumPy's own choices count: `np.zeros(n)` is FP64, and `np.array([1])` and `argmax` are INT64.
    """
    declared = model.declared("output")
    for event in reading.trace.outputs:
        name, made = event.value.of, triton_type(event.value.items[0].dtype)
        data_type = declared[name].data_type if name in declared else 0
        if made and data_type and made != (theirs := type_name(data_type)):
            yield Problem(
                declared_at(model, "output", name),
                f"The config says that the output '{name}' is {theirs}, but the code makes it {made} "
                f"({reading.at(event)}). A client gets {made} with no error, and a next step refuses it.",
                f"Cast it to {numpy_name(data_type) or 'bfloat16'}, or write data_type: {made}.",
                tensors=(name,),
            )


@rule("not-an-array", "warning", RUNNING)
@each_file
def not_an_array(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """A Python model's code takes a value for another kind of thing. `pb_utils.Tensor` is given a list, a
    string, a PyTorch tensor, or an array of NumPy's own Unicode type, which `np.array(["text"])` is. Or a
    list is asked for `astype`, or a row of strings for `decode`: with `max_batch_size` above 0, every input
    has one more dimension than its `dims`. Or a result is unpacked into another number of names than it has
    parts.
    """
    for event in reading.trace["pb.Tensor"]:
        data = event.given.get(1)
        if data.kind in _PLAIN_TYPES or data.kind in ("torch", "tensor"):
            kind = {"torch": "PyTorch tensor", "tensor": "pb_utils.Tensor"}.get(data.kind, data.kind)
            what = f"pb_utils.Tensor is given a value of type {kind}"
            fix = "Give it a NumPy array: np.array(values, dtype=...), or tensor.cpu().numpy()."
            yield from raising(reading, event, what, "TypeError", fix)
        elif data.dtype == "str_":
            what = "pb_utils.Tensor is given an array of NumPy's Unicode type"
            yield from raising(reading, event, what, "Triton has no such type", "Make it with dtype=object.")
    for event in reading.trace["unpack"]:
        what = f"{event.name} names are set from {counted(len(event.value.items) or 1, 'value')}"
        yield from raising(reading, event, what, "it cannot be unpacked", "Make both sides agree.")
    for event in reading.trace["attribute"]:
        owner, name = event.value, event.name[:80]
        if owner.kind == "array" and name in _OF_TEXT and (owner.tensor or owner.rank):
            source = f"the input '{owner.tensor}'" if owner.tensor else "an array"
            what = f"The code calls {name} on {source} while it is still an array"
            fix = "Take its elements first, as with .reshape(-1)[0]. A batch has a dimension of its own."
            at = declared_at(model, "input", owner.tensor)
            yield from raising(reading, event, what, "AttributeError", fix, at, owner.tensor)
        elif owner.kind == "array" and name in _OF_TORCH:
            fix = "Leave that call out, or convert the array with torch.from_numpy."
            yield from raising(reading, event, f"A NumPy array has no {name}", "AttributeError", fix)
        elif owner.kind in _PLAIN_TYPES and not hasattr(_PLAIN_TYPES[owner.kind], name):
            is_of_a_subclass = name in ("is_integer", "move_to_end")
            if not (_is_input_bytes(owner) or is_of_a_subclass):
                what = f"A value of type {owner.kind} has no {name}"
                fix = (
                    "It is text already."
                    if name == "decode"
                    else "Convert it first, as with np.array(values)."
                )
                yield from raising(reading, event, what, "AttributeError", fix)


def _is_input_bytes(value: Value) -> bool:
    return value.kind == "bytes" and bool(value.tensor) and value.mark != "mangled"


@rule("bytes-as-text", "warning", RUNNING)
@each_file
def bytes_as_text(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The elements of a `TYPE_STRING` input are `bytes`, and the code uses one as a `str`. Some uses raise.
    Others are wrong with no error: `bytes` never equal a `str`, and `str()` or an f-string of them gives
    `b'...'`. Decode first. Code that tests the value's type, or only logs it, is left alone.
    """
    for event, value, what, error in _misuses(reading):
        name = value.tensor
        at, start = declared_at(model, "input", name), f"The input '{name}' holds bytes, and the code {what}"
        if error.endswith("Error"):
            yield from raising(reading, event, start, error, _DECODE, at, name)
        elif not event.place.in_log:
            yield Problem(at, f"{start} ({reading.at(event)}). {error}", _DECODE, tensors=(name,))


def _misuses(reading: Reading) -> Iterator[tuple[Event, Value, str, str]]:
    """Each with the bytes, what the code does with them, and what comes of that."""
    trace = reading.trace
    if not any(tensor.dtype == "object" for tensor in reading.setting.inputs):
        return
    for event in trace["attribute"]:
        if _is_input_bytes(event.value) and not hasattr(bytes, event.name):
            yield event, event.value, f"asks them for {event.name[:80]}", "AttributeError"
    for method in _TAKE_THEIR_OWN_KIND:
        for event in trace[f".{method}"]:
            if _is_input_bytes(event.value) and event.given.get(0).kind == "str":
                yield event, event.value, f"gives their {method} a str", "TypeError"
    for event in trace[".join"]:
        if event.value.kind == "str" and _is_input_bytes(element := event.given.get(0).element):
            yield event, element, "joins them with a str", "TypeError"
    never = "They are never equal, and there is no error."
    with_bytes = {
        event.line for event in trace["operation"] if {v.kind for v in event.given.placed} == {"bytes"}
    }
    for event in trace["operation"]:
        left, right = event.given.placed
        value, other = (left, right) if _is_input_bytes(left) else (right, left)
        if left.mark == "mangled" and right.text and event.name in ("Eq", "NotEq") and right.text[:2] != "b'":
            yield event, left, "compares str() of them", "That text has b'...' around it."
        elif _is_input_bytes(value) and other.kind == "str":
            if event.name in ("Eq", "NotEq") and event.line not in with_bytes:
                yield event, value, "compares them with a str", never
            elif event.name in ("Add", "In", "NotIn"):
                yield event, value, "combines them with a str", "TypeError"
    for event in trace["item"]:
        key, holder = event.given.get(0), event.value
        if _is_input_bytes(key) and holder.kind in ("dict", "list", "tuple", "set"):
            holds_text = either(holder.items).kind == "str"
            if holds_text and event.name != "write":
                yield event, key, "looks for them among strs", "KeyError" if event.name == "read" else never
    for event in trace["handed"]:
        callee, first = event.value, event.given.get(0)
        for value in filter(_is_input_bytes, _within(first)):
            if callee.kind == "tokenizer":
                yield event, value, "gives them to a tokenizer", "ValueError"
            elif callee[:2] == ("named", "json.dumps") and len(event.given.all) == 1:
                yield event, value, "gives them to json.dumps", "TypeError"
        if callee.kind == "named" and callee.of.startswith("re.") and first.kind == "str":
            for value in filter(_is_input_bytes, event.given.placed):
                yield event, value, "searches them with a str pattern", "TypeError"
        if not (callee.kind == "named" and callee.of.startswith(("builtins.", "ast.", "numpy.", "re."))):
            for value in (inner for each in event.given.all for inner in _within(each)):
                if value.mark == "mangled" and event.name not in ("append", "join", "format"):
                    yield (
                        event,
                        value,
                        "uses str() or an f-string of them",
                        "That text has b'...' around it.",
                    )
                    return


def _within(value: Value) -> list[Value]:
    """The value, or what a list or an array of them holds."""
    return (
        [inner for item in value.items for inner in _within(item)]
        if value.kind in ("list", "tuple", "array")
        else [value]
    )


@rule("bytes-cut-short", "warning", RUNNING)
@each_file
def bytes_cut_short(reading: Reading, model: ParsedModel, context: Context) -> Iterator[Problem]:
    """Binary data is put into an array of type `np.bytes_`, which is also what `np.array([data])` chooses.
    NumPy drops the trailing zero bytes of each element, so an archive or a packed array arrives damaged, with
    no error. Use `dtype=object`. Text, Base64 and pictures, which do not end in a zero, are left alone.
    """
    for event in reading.trace.tensors:
        if event.value.items[0].mark == "trimmed":
            name = event.value.of
            label = f"the tensor '{name}'" if name else "a tensor"
            yield Problem(
                declared_at(model, "output", name),
                f"The binary data of {label} passes through an array of type np.bytes_ "
                f"({reading.at(event)}). That drops its trailing zero bytes, with no error.",
                "Make the array with np.array([data], dtype=object).",
                tensors=(name,) if name else (),
            )
