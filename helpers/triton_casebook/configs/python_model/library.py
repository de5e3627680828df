"""What the backend's module, the config and Python's own functions return."""

from typing import NamedTuple

from triton_casebook.configs.python_model import arrays
from triton_casebook.configs.python_model.values import (
    NONE,
    TEXT,
    UNKNOWN,
    Arguments,
    Value,
    constant,
    either,
    sequence,
)

ARGS = Value("config", ("args",))
ABSENT = NONE._replace(mark="absent")
_ARRAY_KINDS = ("array", "torch")
_KEEP_TEXT = ("lower", "upper", "strip", "lstrip", "rstrip", "replace", "title", "format", "join")
_RESULTS = {
    **dict.fromkeys(["json.dumps", "builtins.repr"], TEXT),
    **dict.fromkeys(["builtins.len", "builtins.int"], Value("int")),
    **dict.fromkeys(["base64.b64encode", "builtins.bytes"], Value("bytes")),
    **dict.fromkeys(
        ["struct.pack", "zlib.compress", "gzip.compress", "msgpack.packb", "os.urandom", "base64.b64decode"],
        Value("bytes", mark="binary"),
    ),
    **dict.fromkeys(["threading.Thread", "threading.Timer"], Value("thread")),
    **dict.fromkeys(["builtins.dict", "collections.OrderedDict"], Value("dict")),
    "builtins.float": Value("float"),
    "builtins.range": Value("generator", items=(Value("int"),)),
    "cv2.imencode": Value("tuple", items=(UNKNOWN, Value("array", mark="picture")), whole=True),
    "io.BytesIO": Value("buffer"),
}


class Declared(NamedTuple):
    name: str
    dtype: str  # NumPy's name
    rank: int | None
    optional: bool = False


class Setting(NamedTuple):
    """What the config tells the code. None stands for what a template or auto-complete leaves open."""

    name: str = ""
    inputs: tuple[Declared, ...] = ()
    outputs: tuple[Declared, ...] = ()
    knows_tensors: bool = False
    parameters: tuple[tuple[str, str | None], ...] = ()
    decoupled: bool | None = None


def called(name: str, given: Arguments, setting: Setting) -> Value:
    """What the function of this dotted name returns."""
    library, _, word = name.partition(".")
    first = given.get(0)
    if library == "pb":
        return _of_backend(word, given, setting)
    if word.endswith("to_dlpack"):
        return first if first.kind in _ARRAY_KINDS else UNKNOWN
    if library in ("numpy", "torch"):
        return arrays.function(library, word.removeprefix("utils.dlpack."), given)
    if name == "json.loads" and first.kind == "config" and first.of == ("args", "model_config"):
        return Value("config", ())
    if name == "builtins.str":
        return as_text([first]) if len(given.all) == 1 else TEXT
    if name in ("builtins.list", "builtins.tuple", "builtins.sorted"):
        return (
            first
            if first.kind == "requests"
            else sequence(word.replace("sorted", "list"), [first.element], False)
        )
    if name in ("builtins.enumerate", "builtins.zip") and not given.is_open:
        parts = [Value("int"), first.element] if word == "enumerate" else [v.element for v in given.placed]
        return sequence("generator", [sequence("tuple", parts, True)], False)
    if library == "transformers" and word.endswith(
        ("Tokenizer.from_pretrained", "TokenizerFast.from_pretrained")
    ):
        return Value("tokenizer")
    if word == "ThreadPoolExecutor" or name.endswith(".ThreadPoolExecutor"):
        return Value("pool", given.get(0, "max_workers").of)
    return _RESULTS.get(name, UNKNOWN)


def is_plain_lock(name: str, given: Arguments) -> bool:
    """Whether this makes a lock that its holder cannot take again."""
    library, _, word = name.partition(".")
    is_one = word.endswith("Semaphore") and given.get(0, "value", constant(1)).of == 1
    return library in ("threading", "asyncio", "multiprocessing") and (word == "Lock" or is_one)


def as_text(parts: list[Value]) -> Value:
    """``str()`` of one value, or several joined into a string."""
    shown = [part for part in parts if part.text is None]
    for part in shown:
        if part.mark == "mangled" or (part.kind == "bytes" and part.tensor):
            return Value("str", mark="mangled", tensor=part.tensor)
    if shown and all(part.kind == "request_id" for part in shown):
        return shown[0]
    return TEXT if shown else constant("".join(part.of for part in parts))


def _of_backend(word: str, given: Arguments, setting: Setting) -> Value:
    first, second = given.get(0), given.get(1, "name")
    if word == "get_input_tensor_by_name":
        return _input(second.text, setting) if first.kind != "call" else UNKNOWN
    if word == "get_output_tensor_by_name":
        return Value("tensor", second.text, items=(Value("array"),))
    if word in ("get_input_config_by_name", "get_output_config_by_name") and second.text is not None:
        side = word.split("_")[1]
        if any(tensor.name == second.text for tensor in getattr(setting, f"{side}s")):
            return Value("config", (side, second.text))
        is_own = first.kind == "config" and setting.knows_tensors
        return ABSENT._replace(of=side, tensor=second.text) if is_own else UNKNOWN
    if word == "triton_string_to_numpy" and first.dtype:
        return Value("dtype", dtype=first.dtype)
    if word == "using_decoupled_model_transaction_policy" and setting.decoupled is not None:
        return constant(setting.decoupled)
    if word in ("Tensor", "Tensor.from_dlpack"):
        return Value("tensor", first.text, items=(second,))
    if word == "InferenceResponse":
        tensors = given.get(0, "output_tensors", Value("list"))
        return sequence("response", _held(tensors), False)
    if word == "InferenceRequest":
        inputs, model = given.get(2, "inputs"), given.get(4, "model_name")
        is_guess = model.mark == "parameter"
        call = sequence("call", _held(inputs), inputs.whole)
        return call._replace(of=model.of if is_guess else model.text, mark="parameter" * is_guess)
    return Value("TritonError") if word == "TritonError" else UNKNOWN


def _held(values: Value) -> tuple[Value, ...]:
    return values.items if values.kind in ("list", "tuple") else (UNKNOWN,)


def _input(name: str | None, setting: Setting) -> Value:
    declared = next((tensor for tensor in setting.inputs if tensor.name == name), None)
    if declared is None:
        return ABSENT._replace(of="input", tensor=name) if name and setting.knows_tensors else UNKNOWN
    items = (Value("bytes", tensor=declared.name),) if declared.dtype == "object" else ()
    array = Value("array", None, declared.dtype, declared.rank, items, tensor=declared.name)
    return Value("tensor", name, items=(array,), mark="optional" * declared.optional)


def method(owner: Value, name: str, given: Arguments, setting: Setting) -> Value:
    """What a method returns."""
    kind = owner.kind
    if kind == "tensor" and name in ("as_numpy", "to_dlpack"):
        array = owner.items[0]
        return array._replace(kind="array") if array.kind in _ARRAY_KINDS else Value("array")
    if kind == "request" and name in ("request_id", "get_response_sender"):
        return Value("sender" if name == "get_response_sender" else name)
    if kind == "call" and name in ("exec", "async_exec"):
        streams = given.get(0, "decoupled", constant(False)).truth is not False
        return (
            UNKNOWN
            if streams
            else Value("answer" if name == "exec" else "awaitable", owner.of, mark=owner.mark)
        )
    if kind in ("config", "dict", "") and name == "get":
        found = item(owner, given.get(0), setting)
        return given.get(1, default=NONE) if found.mark == "absent" else found
    if kind == "buffer" and name in ("getvalue", "read"):
        return Value("bytes", mark=owner.mark or "binary")
    if name == "decode" and kind == "bytes":
        return TEXT
    if name == "encode" and kind == "str":
        return Value("bytes", mark=owner.mark, tensor=owner.tensor) if owner.mark else Value("bytes")
    if kind in ("str", "bytes"):
        keeps = kind == "bytes" or name in ("lower", "upper") or not given.all  # else it may cut b'...' off
        same = owner._replace(of=None) if keeps else TEXT
        if name in _KEEP_TEXT:
            return as_text([TEXT, *given.all]) if name == "format" else same
        return sequence("list", [same], False) if name in ("split", "splitlines") else UNKNOWN
    if name == "digest" and not given.all:
        return Value("bytes", mark="binary")
    return arrays.method(owner, name, given)


def item(owner: Value, index: Value, setting: Setting) -> Value:
    """``owner[index]``."""
    if owner.kind == "config":
        return _of_config((*owner.of, index.text), setting) if index.text is not None else UNKNOWN
    if owner.kind in _ARRAY_KINDS:
        return arrays.indexed(owner, index)
    if owner.kind == "number":
        return Value("number", dtype=owner.dtype)
    if owner.kind in ("list", "tuple", "requests"):
        if index.kind == "slice":
            return owner._replace(whole=False) if owner.kind != "requests" else UNKNOWN
        if index.kind == "int" and owner.whole and index.of in range(len(owner.items)):
            return owner.items[index.of]
        return owner.element if index.kind == "int" else UNKNOWN
    if owner.kind == "bytes" and index.kind == "slice":
        return owner._replace(of=None)
    if owner.mark == "parameter":
        return owner
    if index.text is not None and (text := dict(setting.parameters).get(index.text)):
        return Value(of=text, mark="parameter")
    return TEXT if owner.kind == "str" else UNKNOWN


def _of_config(path: tuple[str, ...], setting: Setting) -> Value:
    parameters = dict(setting.parameters)
    match path:
        case ("args", "model_name"):
            return constant(setting.name)
        case ("args", "model_config") | ("parameters",):
            return Value("config", path)
        case ("parameters", key):
            return Value("config", path) if key in parameters else ABSENT
        case ("parameters", key, "string_value"):
            return TEXT if parameters[key] is None else constant(parameters[key])
        case (side, name, "data_type"):
            tensors = setting.inputs if side == "input" else setting.outputs
            return Value("str", dtype=next(tensor.dtype for tensor in tensors if tensor.name == name))
    return UNKNOWN


def combined(left: Value, operator: str, right: Value) -> Value:
    """A binary operation, by the name of its node."""
    kinds = {left.kind, right.kind}
    if operator == "Add" and right.mark == "parameter" and left.text is None:
        return right  # behind a prefix
    if kinds & set(_ARRAY_KINDS) and operator in ("Add", "Sub", "Mult", "Div"):
        return arrays.arithmetic(left, right, operator == "Div")
    if operator == "Add" and left.kind == right.kind == "list":
        return sequence("list", [*left.items, *right.items], left.whole and right.whole)
    if operator == "Mult" and left.kind == "list" and right.kind == "int":
        return left._replace(whole=False)
    if operator == "Add" and kinds <= {"str", "request_id"}:
        return as_text([left, right])
    if operator == "Mod" and left.kind == "str":
        return as_text([TEXT, *(right.items if right.kind == "tuple" else [right])])
    if operator == "Add" and kinds == {"bytes"}:
        return either([left, right])._replace(of=None, mark="binary" if right.mark == "binary" else "")
    if kinds <= {"int", "float"} and operator in ("Add", "Sub", "Mult", "Div"):
        return Value("float" if "float" in kinds or operator == "Div" else "int")
    return UNKNOWN
