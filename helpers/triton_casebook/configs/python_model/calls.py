"""Calls: into the file's own functions, to libraries, and those that start a thread or a task."""

import ast
from collections.abc import Sequence

from triton_casebook.configs.python_model import library
from triton_casebook.configs.python_model.expressions import Expressions
from triton_casebook.configs.python_model.names import Function, own_nodes, root_name
from triton_casebook.configs.python_model.values import (
    NONE,
    UNKNOWN,
    Arguments,
    Value,
    constant,
    either,
    sequence,
)
from triton_casebook.configs.python_model.walk import (
    ADDED,
    HELD,
    Frame,
    Names,
    decorators,
)

_MOST_DEPTH = 8
_LOG_WORDS = {"print", "debug", "info", "warn", "warning", "error", "exception", "critical", "write"}
_DRAW = ("save", "savefig", "imsave", "imwrite")
_LOOK_UP = ("get", "pop", "setdefault")
_START_TASKS = ("create_task", "ensure_future", "run_coroutine_threadsafe")
CHANGE_A_LIST = ("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse")


class Calls(Expressions):
    def of_Call(self, node: ast.Call, beside: Value | None = None) -> Value:
        target = node.func
        word = target.attr if isinstance(target, ast.Attribute) else root_name(target)
        owner = self.value(target.value) if isinstance(target, ast.Attribute) else UNKNOWN
        callee = (
            self.attribute(owner, word, target) if isinstance(target, ast.Attribute) else self.value(target)
        )
        is_log = (
            word in _LOG_WORDS or word.lstrip("_").startswith("log") or word.endswith(("Error", "Exception"))
        )
        with self.where(in_log=self.place.in_log or is_log):
            given = self.arguments(node, Value("task") if word in _START_TASKS else None)
            if callee.kind == "function":
                return self.follow(callee, given, node, beside=beside)
            self.note("handed", node, word, callee, given)
        if word in ("isinstance", "hasattr") and node.args:
            self.note("tested", node, "", given.get(0))
            self.forget(root_name(node.args[0]))
            return UNKNOWN
        if word in _DRAW and given.get(0).kind == "buffer" and callee.of != "numpy.save":
            self.frame.names[root_name(node.args[0])] = Value("buffer", mark="picture")
        if callee.kind == "named":
            result = library.called(callee.of, given, self.setting)
            if library.is_plain_lock(callee.of, given):
                result = Value("lock", self.steps)
            elif callee.of.startswith("pb.Tensor"):
                result = result._replace(line=node.lineno)
            self.note(callee.of, node, word, result, given)
        else:
            result = library.method(owner, word, given, self.setting)
            self.note(f".{word}", node, word, owner, given)
            self.changes(owner, word, given, node)
            if word in self.others and owner.kind in ("", "self"):  # perhaps that one
                with self.where(certain=False):
                    self.follow(self.others[word], Arguments(is_open=True), node)
        self.starts(owner if owner.kind == "pool" else result, word, given, node)
        return result

    def arguments(self, node: ast.Call, beside: Value | None) -> Arguments:
        placed: list[Value] = []
        is_open = False
        for part in node.args:
            value = self.of_Call(part, beside) if beside and isinstance(part, ast.Call) else self.value(part)
            is_open |= isinstance(part, ast.Starred)
            placed.append(UNKNOWN if is_open else value)
        named = {keyword.arg or "**": self.value(keyword.value) for keyword in node.keywords}
        return Arguments(placed, named, is_open or "**" in named)

    def changes(self, owner: Value, word: str, given: Arguments, node: ast.Call) -> None:
        """What a method does to its owner."""
        names = self.frame.names
        if word == "acquire" and not given.all:
            self.take(owner, node)
        elif word == "release":
            self.release(owner)
        elif word in _LOOK_UP:
            self.note("item", node, "test", owner, Arguments(given.placed[:1]))
        if word in (*CHANGE_A_LIST, "send", "put"):
            names.pop(ADDED, None)
        holder = node.func.value if isinstance(node.func, ast.Attribute) else None
        if owner.kind == "list" and word in CHANGE_A_LIST and isinstance(holder, ast.Name):
            added = {"append": given.get(0), "extend": given.get(0).element}.get(word, UNKNOWN)
            changed = sequence("list", [*owner.items, added], owner.whole and word == "append")
            for scope in (names, *getattr(self.frame.around, "maps", ())):
                if holder.id in scope:
                    scope[holder.id] = changed._replace(mark=owner.mark)
                    break

    def starts(self, runner: Value, word: str, given: Arguments, node: ast.Call) -> None:
        """Follow the functions that are handed to others, which may call them at any time."""
        place = {"submit": 0, "to_thread": 0, "run_in_executor": 1}.get(word)
        if runner.kind == "thread" and (target := given.get(1, "target")).kind == "function":
            passed = given.named.get("args", Value("tuple", whole=True))
            is_open = not passed.whole or "kwargs" in given.named
            arguments = Arguments(passed.items if passed.whole else (), {}, is_open)
            self.follow(target, arguments, node, beside=runner)
        elif place is not None and given.get(place).kind == "function":
            arguments = Arguments(given.placed[place + 1 :], given.named, given.is_open)
            self.follow(given.placed[place], arguments, node, beside=runner if runner.kind else Value("pool"))
        else:
            self.run_later(given.all, node)

    def run_later(self, values: Sequence[Value], node: ast.AST) -> None:
        for value in values:
            if value.kind == "function" and self.place.phase != "import":
                with self.where(certain=False):
                    self.follow(value, Arguments(is_open=True), node, beside=Value("callback"))

    def follow(
        self,
        callee: Value,
        given: Arguments,
        call: ast.AST,
        beside: Value | None = None,
        is_entry: bool = False,
    ) -> Value:
        function, around = callee.of
        outer, place = self.frame, self.place
        for name in map(root_name, call.args if isinstance(call, ast.Call) else ()):
            if outer.names.get(name, UNKNOWN).kind in ("list", "buffer"):  # which it may change
                outer.names[name] = UNKNOWN
                outer.names.pop(ADDED, None)
        if function in self.running or len(self.running) > _MOST_DEPTH:
            return UNKNOWN
        is_wrapped = bool(decorators(function) - {"staticmethod", "classmethod", "torch"})
        if is_wrapped:
            given = Arguments(is_open=True)
        names, fits = self.bind(function, given._replace(placed=[*callee.items, *given.placed]))
        if not fits:
            self.note("misfit", call, getattr(function, "name", "lambda"))
        body = function.body if isinstance(function.body, list) else [ast.Return(function.body)]
        yields = self.file.has_yield and any(
            isinstance(n, ast.Yield | ast.YieldFrom) for n in own_nodes(body)
        )
        if beside:
            certain = place.certain or (beside.kind != "callback" and place.phase == "request")
            self.place = place._replace(beside=beside, certain=certain, caught=False, guarded=False)
        elif not yields and HELD in outer.names:
            names[HELD] = outer.names[HELD]
        self.frame = frame = Frame(names, function, around, is_entry=is_entry and not (yields or is_wrapped))
        self.running.append(function)
        if self.block(body):
            self.returns(NONE, body[-1])
        self.running.pop()
        self.frame, self.place = outer, place
        if "release" in self.file.used and outer.names.get(HELD) != names.get(HELD) and not beside:
            outer.names.pop(HELD, None)
        return UNKNOWN if yields or is_wrapped or beside else either(frame.returned)

    def bind(self, function: Function, given: Arguments) -> tuple[Names, bool]:
        """The parameters with their values, and whether the arguments fit them."""
        wanted = function.args
        placed = [each.arg for each in (*wanted.posonlyargs, *wanted.args)]
        keyed = [each.arg for each in wanted.kwonlyargs]
        defaults = dict(zip(reversed(placed), reversed(wanted.defaults), strict=False))
        defaults |= {name: node for name, node in zip(keyed, wanted.kw_defaults, strict=True) if node}
        names = dict(zip(placed, given.placed, strict=False))
        names |= {name: value for name, value in given.named.items() if name in (*placed, *keyed)}
        too_many = len(given.placed) > len(placed) and not wanted.vararg
        strangers = given.named.keys() - names.keys() and not wanted.kwarg
        fits = not (too_many or strangers or {*placed, *keyed} - names.keys() - defaults.keys())
        for name in (*placed, *keyed, *(each.arg for each in (wanted.vararg, wanted.kwarg) if each)):
            default = defaults.get(name)
            if isinstance(default, ast.Constant) and not given.is_open:
                names.setdefault(name, constant(default.value))
            names.setdefault(name, UNKNOWN)
        return names, fits or given.is_open
