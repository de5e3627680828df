"""The type and the number of dimensions that NumPy and PyTorch give, where these are certain."""

from triton_casebook.configs.python_model.values import NONE, UNKNOWN, Arguments, Value, either, sequence

_NUMBERS = {
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "bfloat16"),
}
_TYPE_WORDS = {
    **{name: name for name in _NUMBERS},
    **{"bool_": "bool", "int": "int64", "int_": "int64", "long": "int64", "intc": "int32"},
    **{"float": "float64", "float_": "float64", "double": "float64", "single": "float32", "half": "float16"},
    **{"object": "object", "object_": "object", "bytes": "bytes_", "bytes_": "bytes_", "string_": "bytes_"},
    **{"str": "str_", "str_": "str_", "unicode_": "str_"},
}
_TORCH_CASTS = {
    **{"float": "float32", "double": "float64", "half": "float16", "bfloat16": "bfloat16", "bool": "bool"},
    **{"long": "int64", "int": "int32", "short": "int16", "byte": "uint8"},
}
_OF_PYTHON = {"int": "int64", "float": "float64", "bool": "bool", "str": "str_", "bytes": "bytes_"}
_KEEP_RANK = ("copy", "clone", "cpu", "cuda", "detach", "contiguous", "transpose", "permute", "swapaxes")
_KEEP_TYPE = ("squeeze", "repeat", "tile", "take", "flip", "roll", "pad", "expand", "broadcast_to")
_JOIN = ("concatenate", "stack", "vstack", "hstack", "cat")


def dtype_of(value: Value) -> str:
    """The type that a ``dtype`` argument names."""
    if value.kind == "dtype":
        return value.dtype
    if value.kind == "named":
        owner, _, word = value.of.rpartition(".")
        if owner == "torch":
            return _TORCH_CASTS.get(word) or _TYPE_WORDS.get(word, "")
        return _TYPE_WORDS.get(word, "") if owner in ("numpy", "builtins") else ""
    word = (value.text or "").lstrip("<|=")
    if word[:1] in ("S", "U") and word[1:].isdigit() or word in ("S", "U", "O"):
        return {"S": "bytes_", "U": "str_", "O": "object"}[word[0]]
    if word in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"):
        return {"f": "float", "i": "int", "u": "uint"}[word[0]] + str(8 * int(word[1]))
    return _TYPE_WORDS.get(word, "")


def cast(array: Value, dtype: str) -> Value:
    held = either(array.items)
    if dtype == "bytes_" and held.mark == "binary":
        return array._replace(dtype=dtype, mark="trimmed")
    keeps_items = dtype == "object" or (dtype == "bytes_" and held.kind == "bytes")
    return array._replace(dtype=dtype, items=array.items if keeps_items else ())


def _as_array(data: Value) -> Value:
    """``np.array(data)``."""
    if data.kind in ("array", "torch", "number"):
        return data._replace(kind="array")
    if data.kind in _OF_PYTHON:
        return Value("array", dtype=_OF_PYTHON[data.kind], rank=0, items=(data,))
    if data.kind in ("list", "tuple") and data.items:
        inner = either(map(_as_array, data.items))
        return inner._replace(rank=None if inner.rank is None else inner.rank + 1)
    return Value("array")


def _rank_of(shape: Value) -> int | None:
    if shape.kind == "int":
        return 1
    return len(shape.items) if shape.kind in ("list", "tuple") and shape.whole else None


def function(library: str, name: str, given: Arguments) -> Value:
    """What ``numpy.NAME`` or ``torch.NAME`` returns."""
    kind, first = "array" if library == "numpy" else "torch", given.get(0)
    stated = given.get(1 if kind == "array" else None, "dtype", NONE)
    if name in ("array", "asarray", "ascontiguousarray", "asanyarray") and kind == "array":
        array = _as_array(first)
        if "ndmin" in given.named or (name == "ascontiguousarray" and array.rank == 0):
            array = array._replace(rank=None)
        return cast(array, array.dtype if stated.kind == "NoneType" else dtype_of(stated))
    if name in ("zeros", "ones", "empty"):
        usual = "float64" if kind == "array" and stated.kind == "NoneType" else ""
        return Value(kind, dtype=usual or dtype_of(stated), rank=_rank_of(first) if kind == "array" else None)
    if name in ("frombuffer", "tensor", "as_tensor", "zeros_like", "ones_like"):
        return Value(kind, dtype=dtype_of(stated))
    if name in ("full", "arange", "fromiter"):
        return Value(kind, dtype=dtype_of(given.get(None, "dtype")))
    if name in ("from_numpy", "from_dlpack"):
        source = first.items[0] if first.kind == "tensor" else first
        return Value(kind, dtype=source.dtype, rank=source.rank)
    if name in _JOIN and "dtype" not in given.named:
        part = either(map(_as_array, first.items)) if first.kind in ("list", "tuple") else UNKNOWN
        return part._replace(kind=kind, rank=part.rank if name in ("concatenate", "cat") else None)
    if name == "dtype":
        return Value("dtype", dtype=dtype_of(first))
    if name in _NUMBERS and kind == "array":
        return Value("number", dtype=name)
    if name in ("argmax", "argmin", "argsort"):
        return Value("number" if kind == "array" else kind, dtype="int64")
    if name in (*_KEEP_RANK, *_KEEP_TYPE, "expand_dims", "unsqueeze", "reshape", "ravel") and given.placed:
        array = _as_array(first)._replace(kind=kind)
        return method(array, name, Arguments(given.placed[1:], given.named, given.is_open))
    return UNKNOWN


def method(array: Value, name: str, given: Arguments) -> Value:
    """What a method of an array returns. A cast tells the type even of what was not known to be an array."""
    is_array = array.kind in ("array", "torch")
    known = array if is_array else Value("number", dtype=array.dtype if array.kind == "number" else "")
    if name == "astype":
        return cast(known, dtype_of(given.get(0, "dtype")))
    if name in _TORCH_CASTS and array.kind in ("torch", "") and not given.all:
        return Value("torch", dtype=_TORCH_CASTS[name], rank=array.rank)
    if name in ("to", "type"):
        stated = next(filter(None, map(dtype_of, given.all)), "")
        only_moves = all(each.kind in ("str", "bool") for each in given.all)
        if stated or (array.kind == "torch" and name == "to"):
            return Value("torch", dtype=stated or (array.dtype if only_moves else ""), rank=array.rank)
    if name == "numpy":
        return array._replace(kind="array") if array.kind == "torch" else Value("number")
    if name in ("cpu", "detach") and not array.kind and not given.all:
        return Value("torch")
    if name in ("tobytes", "tostring"):
        return Value("bytes", mark="picture" if array.mark == "picture" else "binary" * bool(array.dtype))
    if not (is_array or array.kind == "number"):
        return UNKNOWN
    if name in _KEEP_RANK:
        return known
    if name in _KEEP_TYPE:
        return known._replace(rank=None)
    if name in ("flatten", "ravel"):
        return known._replace(rank=None if given.all else 1)
    if name == "reshape":
        several = len(given.placed) > 1 and not given.is_open
        return known._replace(rank=len(given.placed) if several else _rank_of(given.get(0)))
    if name in ("expand_dims", "unsqueeze"):
        by_one = known.rank is not None and either(given.all).kind == "int"
        return known._replace(rank=(known.rank or 0) + 1 if by_one else None)
    if name in ("argmax", "argmin", "argsort"):
        return Value("torch" if array.kind == "torch" else "number", dtype="int64")
    if name in ("item", "tolist"):
        return _as_python(known, 0 if name == "item" else known.rank)
    return UNKNOWN


def _as_python(array: Value, rank: int | None) -> Value:
    if rank is None or rank > 3:
        return UNKNOWN
    if rank:
        return sequence("list", [_as_python(array, rank - 1)], whole=False)
    if array.dtype in _NUMBERS:
        return Value(array.dtype.strip("bu0123456789") if array.dtype != "bool" else "bool")
    return array.scalar


def indexed(array: Value, index: Value) -> Value:
    parts = index.items if index.kind == "tuple" and index.whole else (index,)
    kinds = [part.kind for part in parts]
    if array.rank is not None and set(kinds) <= {"int", "slice", "NoneType", "ellipsis"}:
        rank = array.rank - kinds.count("int") + kinds.count("NoneType")
        if rank >= 0:
            is_scalar = rank == 0 and array.kind == "array" and "ellipsis" not in kinds
            return array.scalar if is_scalar else array._replace(rank=rank)
    if set(kinds) == {"slice"} or array.kind == "torch":
        return array._replace(rank=None)
    return Value("number", dtype=array.dtype) if array.dtype in _NUMBERS else UNKNOWN


def arithmetic(left: Value, right: Value, divides: bool) -> Value:
    """An array with a plain number, or with an array of its own type. NumPy 1 and 2 agree on these."""
    array, other = (left, right) if left.kind in ("array", "torch") else (right, left)
    if other.kind not in ("int", "float", array.kind):
        return UNKNOWN
    is_float, dtype = array.dtype.startswith("float"), ""
    if other.kind == array.kind:
        dtype = array.dtype if other.dtype == array.dtype and (is_float or not divides) else ""
    elif is_float and array.rank != 0:
        dtype = array.dtype
    elif "int" in array.dtype and array.kind == "array" and (divides or other.kind == "float"):
        dtype = "float64"
    elif array.dtype in ("int32", "int64") and not divides and other.kind == "int" and array.rank:
        dtype = array.dtype
    rank = array.rank if other.kind != array.kind or other.rank == array.rank else None
    return Value(array.kind if rank or array.kind == "torch" else "number", dtype=dtype, rank=rank)
