"""What a reading of a model's code met on its way, for the rules to judge."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from triton_casebook.configs.python_model.values import UNKNOWN, Arguments, Value

Phase = Literal["import", "load", "request", "unload"]


class Place(NamedTuple):
    """How the reading came to a line."""

    phase: Phase = "import"
    certain: bool = True  # behind no condition of unknown outcome
    guarded: bool = False  # in a ``try`` that seems to expect a failure just here
    caught: bool = False  # in any ``try`` that has a handler
    in_log: bool = False  # in what is printed, logged or raised
    in_request_loop: bool = False
    loop: int = 0  # the line of any other loop that it lies in
    beside: Value | None = None  # the thread, pool or task that runs this beside ``execute``
    locks: tuple[Value, ...] = ()  # everything shared that is held; each with the line that took it


class Event(NamedTuple):
    line: int
    place: Place
    name: str = ""
    value: Value = UNKNOWN
    given: Arguments = Arguments()


@dataclass
class Trace:
    """The events by what happened.

    ``pb.Tensor``, ``json.dumps``, ...   a call of an import or a built-in; ``value`` is its result
    ``.exec``, ``.send``, ...            a call of a method of ``value``
    handed       a call of anything that the file does not define
    attribute    ``name`` of a ``value`` of known kind
    item         ``value[given]``, or ``given in value``; ``name`` is ``read`` or ``write``
    operation    the two of ``given``, with ``name`` between them
    unbound      ``name`` has no value
    misfit       the arguments do not fit the function ``name``
    store, load  of ``name``, which outlives the request: an attribute of the model, or a global
    unpack       ``value`` does not have ``name`` parts
    lock         ``value`` is taken
    raise, await of ``value``
    tested       the code asks whether ``value`` is there, or for its type or length
    skip         ``continue``, before this turn of the loop over the requests has added to a list
    return       of ``value``, from the method ``name`` that Triton calls
    """

    words: set[str] = field(default_factory=set)  # the names and attributes that the file reads
    strings: set[str] = field(default_factory=set)
    events: dict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))
    is_async: bool = False  # of ``execute``
    gap: str = ""  # why the reading did not cover ``execute``

    def __getitem__(self, what: str) -> list[Event]:
        return self.events.get(what, [])

    @cached_property
    def tensors(self) -> list[Event]:
        """The tensors that the code makes."""
        return [*self["pb.Tensor"], *self["pb.Tensor.from_dlpack"]]

    @cached_property
    def outputs(self) -> list[Event]:
        """Those of them that are for a response. Code that calls other models makes their inputs too."""
        if "InferenceRequest" not in self.words:
            return self.tensors
        answered = {tensor.line for event in self["pb.InferenceResponse"] for tensor in event.value.items}
        return [event for event in self.tensors if event.value.line in answered]


def line_of(node: ast.AST) -> int:
    return getattr(node, "lineno", 1)
