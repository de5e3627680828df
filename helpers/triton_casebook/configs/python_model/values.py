"""What is known of a value in a model's code. Whatever is in doubt is unknown, and no rule judges that."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

MOST_ITEMS = 64
_LONGEST_TEXT = 300


class Value(NamedTuple):
    """``kind`` is the name of a built-in type, one of these, or empty for a value that is not known.

    named      an import or a built-in; ``of`` is its dotted name, with ``pb`` for the backend's module
    function   one that the file defines; ``of`` is its node, and the names around it
    array      NumPy's, and ``torch`` PyTorch's; an array of objects has what it holds as its one item
    tensor     ``of`` is its name, and its one item its array
    call       an ``InferenceRequest``; ``of`` is the model, and the items are its inputs
    answer     what a call returned; ``of`` is the model
    response   an ``InferenceResponse``; the items are its tensors
    config     ``args``, or the model's config; ``of`` is the path of keys
    number     a NumPy scalar or array, of which only the type may be known
    and dtype, self, requests, request, request_id, sender, lock, thread, pool, buffer, tokenizer and unset.

    ``mark`` says more. Bytes are ``binary``, or a ``picture``; an array has ``trimmed`` them, and a string is
    ``mangled`` by ``str()`` of them. A tensor is ``optional``, or ``absent`` from the config's side ``of``.
    An object is ``shared`` between requests. A value was looked up by the key of the ``parameter`` that
    ``of`` holds.
    """

    kind: str = ""
    of: Any = None  # for a built-in type, the constant
    dtype: str = ""  # NumPy's name
    rank: int | None = None
    items: tuple["Value", ...] = ()  # of a dict, its keys
    whole: bool = False  # the items are all that it holds, in order; else they are all that it may hold
    mark: str = ""  # see below
    tensor: str = ""  # the input that it comes from
    line: int = 0  # where a tensor was made, or a lock taken
    from_request: bool = False

    @property
    def text(self) -> str | None:
        return self.of if self.kind == "str" else None

    @property
    def truth(self) -> bool | None:
        is_constant = self.kind == "NoneType" or (self.kind in ("str", "int", "bool") and self.of is not None)
        return self.kind != "NoneType" and bool(self.of) if is_constant else None

    @property
    def element(self) -> "Value":
        """What indexing with a number, or a loop, gives."""
        if self.kind == "requests":
            return Value("request", from_request=True)
        if self.kind in ("list", "tuple", "generator"):
            return either(self.items)
        if self.kind in ("array", "torch") and self.rank:
            if self.rank > 1 or self.kind == "torch":
                return self._replace(rank=self.rank - 1)
            return self.scalar
        if self.kind == "array" and self.dtype not in ("object", "bytes_", "str_"):
            return Value("number", dtype=self.dtype, from_request=self.from_request)  # or an array of them
        return Value(from_request=self.from_request)

    @property
    def scalar(self) -> "Value":
        """One element of an array."""
        if self.dtype in ("object", "bytes_", "str_", ""):
            return either(self.items)._replace(from_request=self.from_request)
        return Value("number", dtype=self.dtype, rank=0, from_request=self.from_request)


UNKNOWN = Value()
UNSET = Value("unset")
NONE = Value("NoneType")
TEXT = Value("str")


class Arguments(NamedTuple):
    placed: Sequence[Value] = ()
    named: Mapping[str, Value] = {}
    is_open: bool = False  # there is a * or a **

    def get(self, place: int | None, name: str = "", default: Value = UNKNOWN) -> Value:
        if place is not None and place < len(self.placed):
            return self.placed[place]
        return self.named.get(name, UNKNOWN if self.is_open else default)

    @property
    def all(self) -> list[Value]:
        return [*self.placed, *self.named.values()]


def constant(value: object) -> Value:
    is_long = isinstance(value, str | bytes) and len(value) > _LONGEST_TEXT
    return Value(type(value).__name__, None if is_long else value)


def sequence(kind: str, items: Sequence[Value], whole: bool) -> Value:
    if len(items) > MOST_ITEMS:
        return Value(kind, items=(either(items),))
    return Value(kind, items=tuple(map(_shallow, items)), whole=whole)


def _shallow(value: Value, depth: int = 3) -> Value:
    """Cut nesting short, so that a list that is put into itself again and again stays small."""
    if not value.items:
        return value
    if depth == 0 or (depth < 3 and len(value.items) > 1 and any(len(i.items) > 1 for i in value.items)):
        return value._replace(items=(UNKNOWN,), whole=False)
    return value._replace(items=tuple(_shallow(item, depth - 1) for item in value.items))


def either(values: Iterable[Value]) -> Value:
    """What all of ``values`` have in common."""
    found = UNSET
    for value in values:
        found = _either(found, value)
    return UNKNOWN if found is UNSET else found


def _either(one: Value, other: Value) -> Value:
    if one is UNSET or other is UNSET or one == other:
        return other if one is UNSET else one
    from_request = one.from_request or other.from_request
    if one.kind != other.kind or (one.kind in ("named", "function", "config", "lock") and one.of != other.of):
        return Value(from_request=from_request)
    if one.kind in ("array", "torch", "tensor"):
        items: Sequence[Value] = [either([either(one.items), either(other.items)])]
    else:
        items = [*one.items, *(item for item in other.items if item not in one.items)]
    common = {
        field: getattr(one, field)
        for field in ("of", "dtype", "rank", "mark", "tensor", "line")
        if getattr(one, field) == getattr(other, field)
    }
    return sequence(one.kind, items, whole=False)._replace(**common, from_request=from_request)
