"""Where a reading of a model's code stands: the names in reach, the way there, and what it has met."""

import ast
import time
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from triton_casebook.configs.python_model.library import Setting
from triton_casebook.configs.python_model.names import FileNames, Function, root_name
from triton_casebook.configs.python_model.trace import Event, Place, Trace, line_of
from triton_casebook.configs.python_model.values import (
    UNKNOWN,
    Value,
    either,
)

Names = dict[str, Value]
_STEPS_PER_NODE = 20  # public models take 3 at most
_MOST_SECONDS = 5  # of this thread, for a file whose steps are dear
HELD, ADDED = "<held>", "<added>"  # kept among a function's names, so that branches merge them
SHARED = Value(mark="shared")


class TooLong(Exception):
    pass


@dataclass
class Frame:
    names: Names
    function: Function | None = None
    around: MutableMapping[str, Value] = field(default_factory=dict)
    returned: list[Value] = field(default_factory=list)
    left_loop: list[Names] = field(default_factory=list)
    is_entry: bool = False


class Walk:
    def __init__(self, module: ast.Module, setting: Setting) -> None:
        self.file = FileNames(module)
        self.trace, self.setting = Trace(self.file.used, self.file.strings), setting
        self.frame = self.module = Frame({})
        self.place, self.steps, self.tainted = Place(), 0, 0
        self.deadline = time.thread_time() + _MOST_SECONDS
        self.running: list[Function] = []
        self.own: Names = {}  # the model's attributes and methods
        self.others: Names = {}  # the methods of the file's other classes
        self.model_class: ast.ClassDef | None = None
        self.lazy_annotations = False

    @property
    def inherits(self) -> bool:
        node = self.model_class
        return not node or bool(node.decorator_list) or any(root_name(b) != "object" for b in node.bases)

    def block(self, body: Sequence[ast.stmt]) -> bool:
        """Read statements, and tell whether their end can be reached."""
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Value, source: ast.expr | None = None) -> None:
        raise NotImplementedError

    def run_later(self, values: Sequence[Value], node: ast.AST) -> None:
        raise NotImplementedError

    def returns(self, value: Value, node: ast.AST) -> None:
        raise NotImplementedError

    def note(self, what: str, node: ast.AST, name: str = "", *rest: Any, place: Place | None = None) -> None:
        place = place or self.place
        if held := self.frame.names.get(HELD, UNKNOWN).items:
            place = place._replace(locks=held)
        self.trace.events[what].append(Event(line_of(node), place, name, *rest))

    def spend(self, steps: int) -> None:
        self.steps += steps
        is_late = self.steps % 64 == 0 and time.thread_time() > self.deadline
        if is_late or self.steps > _STEPS_PER_NODE * self.file.nodes:
            raise TooLong

    @contextmanager
    def where(self, **changes: Any) -> Iterator[None]:
        before = self.place
        self.place = before._replace(**changes)
        yield
        self.place = before

    def copy(self) -> Names:
        self.spend(len(self.frame.names) // 16)
        return dict(self.frame.names)

    def become(self, ends: Sequence[Names]) -> None:
        """Give the function's names what they have in common at ``ends``."""
        merged = dict(ends[0])
        for end in ends[1:]:
            self.spend(len(end) // 4)
            for name, value in end.items():
                if merged.setdefault(name, value) is not value:
                    merged[name] = UNKNOWN if name == HELD else either([merged[name], value])
        for name in (HELD, ADDED):
            if not all(name in end for end in ends):
                merged.pop(name, None)
        self.frame.names.clear()  # in place, as inner functions see them
        self.frame.names.update(merged)

    def take(self, lock: Value, node: ast.AST) -> None:
        self.note("lock", node, "", lock)
        held = self.frame.names.get(HELD, UNKNOWN).items
        self.frame.names[HELD] = Value(items=(*held[-8:], lock._replace(line=line_of(node))))

    def release(self, lock: Value) -> None:
        held = self.frame.names.get(HELD, UNKNOWN).items
        self.frame.names[HELD] = Value(items=tuple(each for each in held if each[:2] != lock[:2]))

    def forget(self, name: str) -> None:
        value = self.frame.names.get(name, UNKNOWN)
        if value.kind not in ("", "self", "named", "unset", "request"):
            self.frame.names[name] = Value(from_request=value.from_request)


def decorators(function: Function) -> set[str]:
    """``torch`` stands for such as ``torch.no_grad()``, which change no argument and no result."""
    return {root_name(getattr(each, "func", each)) for each in getattr(function, "decorator_list", ())}


def emptied(value: Value) -> Value:
    if value.kind in ("array", "torch"):
        return value._replace(items=(), tensor="")
    return Value(value.kind if value.kind in ("list", "dict") else "", items=(UNKNOWN,), mark=value.mark)


def kept(value: Value) -> Value:
    """A value that other code can reach and change."""
    if value.kind in ("list", "set"):
        return Value(value.kind, items=(*value.items, UNKNOWN), mark="shared")
    return value._replace(mark="shared") if value.kind in ("dict", "") and not value.mark else value
