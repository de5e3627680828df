"""Follow a model's code from the methods that Triton calls, with what is known of each value.

Both sides of a condition are read, a loop once, and a function of the file at each call. Code that nothing
leads to is not read.
"""

import ast
from collections import ChainMap
from collections.abc import Sequence

from triton_casebook.configs.python_model import library
from triton_casebook.configs.python_model.calls import CHANGE_A_LIST, Calls
from triton_casebook.configs.python_model.interface import ADDED_LATER
from triton_casebook.configs.python_model.library import Setting
from triton_casebook.configs.python_model.names import bound_by, own_nodes, root_name
from triton_casebook.configs.python_model.trace import Phase, Place, Trace
from triton_casebook.configs.python_model.values import (
    NONE,
    UNKNOWN,
    UNSET,
    Arguments,
    Value,
    constant,
)
from triton_casebook.configs.python_model.walk import (
    ADDED,
    HELD,
    Frame,
    TooLong,
    decorators,
    emptied,
    kept,
)

_BACKEND, _NATIVE = "triton_python_backend_utils", "c_python_backend_utils"
_EXPECTED = {"AttributeError", "TypeError", "NameError", "KeyError", "ImportError", "UnboundLocalError"}
_SELF = Value("self")


def read(module: ast.Module, setting: Setting) -> Trace:
    reader = _Reader(module, setting)
    try:
        reader.read_model(module)
    except (TooLong, RecursionError):
        reader.trace.gap = "it is too long or too deeply nested to follow"
    return reader.trace


class _Reader(Calls):
    def read_model(self, module: ast.Module) -> None:
        self.block(module.body)
        execute = self.own.get("execute", UNKNOWN)
        if execute.kind != "function":
            if self.inherits or "execute" in self.own:
                self.trace.gap = "its execute is defined elsewhere"
            else:
                self.note("unbound", self.model_class or module, "self.execute", place=Place("request"))
        else:
            self.trace.is_async = isinstance(execute.of[0], ast.AsyncFunctionDef)
        self.enter("auto_complete_config", "load", [Value("ModelConfig")])
        self.enter("__init__", "load", [])
        self.enter("initialize", "load", [library.ARGS])
        self.enter("execute", "request", [Value("requests", from_request=True)])
        self.enter("finalize", "unload", [])

    def enter(self, name: str, phase: Phase, arguments: list[Value]) -> None:
        method = self.own.get(name, UNKNOWN)
        if method.kind == "function":
            if name == "auto_complete_config" and not decorators(method.of[0]):
                method = method._replace(items=())  # Triton calls it on the class
            self.place = Place(phase)
            self.follow(method, Arguments(arguments), method.of[0], is_entry=True)

    # Statements. Each returns whether the next one can be reached.

    def block(self, body: Sequence[ast.stmt]) -> bool:
        for node in body:
            self.spend(1)
            if getattr(self, f"do_{type(node).__name__}", self.do_other)(node) is False:
                return False
        return True

    def do_other(self, node: ast.stmt) -> None:
        self.unsettle([node], UNKNOWN)

    def do_Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def do_Assert(self, node: ast.Assert) -> None:
        self.test(node.test)

    def do_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.frame.names[alias.asname or name] = Value("named", "pb" if name == _BACKEND else name)

    def do_ImportFrom(self, node: ast.ImportFrom) -> None:
        owner = Value("named", "pb" if node.module == _BACKEND else f"{'.' * node.level}{node.module}")
        for alias in node.names:
            self.lazy_annotations |= (node.module, alias.name) == ("__future__", "annotations")
            if node.module == _NATIVE and alias.name in ADDED_LATER:  # that module has them from the start
                self.frame.names[alias.asname or alias.name] = Value("named", f"pb.{alias.name}")
            elif alias.name != "*":
                self.frame.names[alias.asname or alias.name] = self.attribute(owner, alias.name, node)

    def do_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        given = node.args
        annotations = [each.annotation for each in ast.iter_child_nodes(given) if isinstance(each, ast.arg)]
        evaluated = [] if self.lazy_annotations else [*annotations, node.returns]
        for part in filter(None, [*node.decorator_list, *given.defaults, *given.kw_defaults, *evaluated]):
            self.value(part)
        self.frame.names[node.name] = self.of_Lambda(node)

    do_AsyncFunctionDef = do_FunctionDef

    def do_ClassDef(self, node: ast.ClassDef) -> None:
        for part in (*node.bases, *node.decorator_list):
            self.value(part)
        outer = self.frame
        self.frame = inner = Frame({}, outer.function, ChainMap(outer.names, outer.around))
        self.block(node.body)
        self.frame = outer
        outer.names[node.name] = UNKNOWN
        if node.name != "TritonPythonModel":
            self.others |= {name: value for name, value in inner.names.items() if value.kind == "function"}
        elif outer is self.module:
            self.model_class, self.own = node, {}
            for name, value in inner.names.items():
                if self.file.attributes[name]:
                    value = UNKNOWN
                elif value.kind == "function":
                    marks = decorators(value.of[0])
                    first = () if "staticmethod" in marks else (_SELF,)
                    is_property = marks & {"property", "cached_property", name}
                    value = UNKNOWN if is_property else value._replace(items=first)
                self.own[name] = kept(value)

    def do_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        if value.kind == "list" and isinstance(node.value, ast.Name):  # either name may now change it
            value = self.frame.names[node.value.id] = kept(value)
        for target in node.targets:
            self.assign(target, value, node.value)

    def do_AnnAssign(self, node: ast.AnnAssign) -> None:
        if self.frame.function is None and not self.lazy_annotations:
            self.value(node.annotation)
        if node.value:
            self.assign(node.target, self.value(node.value), node.value)

    def do_AugAssign(self, node: ast.AugAssign) -> None:
        before, change = self.value(node.target), self.value(node.value)
        self.note("operation", node, type(node.op).__name__, UNKNOWN, Arguments([before, change]))
        if isinstance(node.target, ast.Name):
            after = library.combined(before, type(node.op).__name__, change)
            self.frame.names[node.target.id] = before if before.kind in ("array", "torch") else after
            self.frame.names.pop(ADDED, None)

    def assign(self, target: ast.expr, value: Value, source: ast.expr | None = None) -> None:
        if isinstance(target, ast.Name):
            if target.id in self.file.shared:
                self.stored(target.id, value, target, source)
            self.frame.names[target.id] = value if self.frame is not self.module else kept(value)
        elif isinstance(target, ast.Tuple | ast.List):
            fits = value.whole and len(value.items) == len(target.elts)
            is_counted = value.kind == "tuple" and value.whole and ast.Starred not in map(type, target.elts)
            if value.kind in ("int", "float") or (is_counted and not fits):
                self.note("unpack", target, str(len(target.elts)), value)
            for index, part in enumerate(target.elts):
                self.assign(part, value.items[index] if fits else value.element, source)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, UNKNOWN)
        elif isinstance(target, ast.Subscript):
            owner = self.value(target.value)
            self.note("item", target, "write", owner, Arguments([self.value(target.slice)]))
            self.frame.names.pop(ADDED, None)
            name = root_name(target)
            if (changed := self.frame.names.get(name, UNKNOWN)).kind not in ("", "self"):
                self.frame.names[name] = emptied(changed)
        elif isinstance(target, ast.Attribute) and self.value(target.value).kind == "self":
            self.stored(f"self.{target.attr}", value, target, source)
            times = self.file.attributes[target.attr]
            if value.truth is None:
                times -= self.file.cleared[target.attr]
            elif not (self.place.certain and self.place.phase == "load"):
                value = Value(value.kind)  # such a constant must not decide a condition
            if value.kind != "NoneType":
                self.own[target.attr] = kept(value) if times == 1 else UNKNOWN
        else:
            self.forget(root_name(target))

    def stored(self, name: str, value: Value, target: ast.expr, source: ast.expr | None) -> None:
        parts = ast.walk(source) if source and value.from_request else ()
        if not any(name in (f"self.{getattr(part, 'attr', '')}", getattr(part, "id", "")) for part in parts):
            self.note("store", target, name, value)  # a running total is no one request's

    def do_Return(self, node: ast.Return) -> bool:
        self.returns(self.value(node.value) if node.value else NONE, node)
        return False

    def returns(self, value: Value, node: ast.AST) -> None:
        self.frame.returned.append(value)
        if self.frame.is_entry:
            self.note("return", node, getattr(self.frame.function, "name", ""), value)

    def do_Raise(self, node: ast.Raise) -> bool:
        if node.exc:
            with self.where(in_log=True):
                self.note("raise", node, "", self.value(node.exc))
        return False

    def do_Break(self, node: ast.Break | ast.Continue) -> bool:
        if isinstance(node, ast.Continue) and self.frame.names.get(ADDED) == constant(False):
            self.note("skip", node)
        self.frame.left_loop.append(self.copy())
        return False

    do_Continue = do_Break

    def do_If(self, node: ast.If) -> bool:
        truth = self.test(node.test)
        if truth is not None:
            return self.block(node.body if truth else node.orelse)
        return self.branches([node.body, node.orelse])

    def do_Match(self, node: ast.Match) -> bool:
        self.value(node.subject)
        self.forget(root_name(node.subject))
        self.unsettle([case.pattern for case in node.cases], UNKNOWN)
        return self.branches([[], *(case.body for case in node.cases)])

    def branches(self, ways: Sequence[Sequence[ast.stmt]]) -> bool:
        start, ends, returned = self.copy(), [], len(self.frame.returned)
        for way in ways:
            self.become([start])
            with self.where(certain=False):
                if self.block(way):
                    ends.append(self.copy())
        self.become(ends or [start])
        if len(self.frame.returned) > returned and not self.frame.is_entry:
            self.place = self.place._replace(certain=False)
        return bool(ends)

    def do_For(self, node: ast.For | ast.AsyncFor | ast.While) -> bool:
        names, outer = self.frame.names, self.frame.left_loop
        source = UNKNOWN if isinstance(node, ast.While) else self.value(node.iter)
        self.unsettle([node], UNSET)
        is_endless = isinstance(node, ast.While) and self.test(node.test)
        element, added = source.element, names.pop(ADDED, None)
        over_requests = any(each.kind == "request" for each in (element, *element.items))
        self.frame.left_loop = ends = [] if is_endless else [self.copy()]
        if not isinstance(node, ast.While):
            self.assign(node.target, element)
        if over_requests:
            names[ADDED] = constant(False)
        in_request_loop = self.place.in_request_loop or over_requests
        with self.where(in_request_loop=in_request_loop, loop=0 if over_requests else node.lineno):
            if isinstance(node, ast.AsyncFor):
                self.note("await", node)
            if self.block(node.body):
                ends.append(self.copy())
        self.frame.left_loop = outer
        self.become(ends or [self.copy()])
        names.update({name: UNKNOWN for name, value in names.items() if value is UNSET})
        if added or over_requests:
            names.pop(ADDED, None)
        return bool(ends) and (not node.orelse or self.branches([[], node.orelse]))

    do_AsyncFor = do_While = do_For

    def unsettle(self, body: Sequence[ast.AST], new: Value) -> None:
        """Forget what ``body`` may have changed by the time that a part of it runs."""
        names = self.frame.names
        for node in own_nodes(body):
            self.spend(1)
            if name := bound_by(node):
                names[name] = new if names.get(name, UNSET) is UNSET else UNKNOWN
            elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Name):
                value = names.get(node.value.id, UNKNOWN)
                if value.items and not isinstance(node.ctx, ast.Load):
                    names[node.value.id] = emptied(value)
                elif value.whole and getattr(node, "attr", "") in CHANGE_A_LIST:
                    names[node.value.id] = value._replace(whole=False)

    def do_With(self, node: ast.With | ast.AsyncWith) -> bool:
        taken = []
        for each in node.items:
            value = self.value(each.context_expr)
            if not isinstance(each.context_expr, ast.Call) or root_name(each.context_expr.func) == "self":
                taken.append(value)
                self.take(value, node)
            if each.optional_vars:
                self.assign(each.optional_vars, value if value.kind == "buffer" else UNKNOWN)
        with self.where(guarded=self.place.guarded or "suppress" in self.file.used):
            goes_on = self.block(node.body)
        for value in taken:
            self.release(value)
        return goes_on

    do_AsyncWith = do_With

    def do_Try(self, node: ast.Try) -> bool:
        if any(isinstance(each, ast.Import) and each.names[0].name == _BACKEND for each in node.body):
            return self.block([*node.body, *node.orelse, *node.finalbody])  # the rest is for unit tests
        start = self.copy()
        kinds = {root_name(part) for each in node.handlers if each.type for part in ast.walk(each.type)}
        falls_back = any(
            not any(
                isinstance(part, ast.Raise) or "Error" in getattr(part, "attr", "")
                for part in own_nodes(each.body)
            )
            for each in node.handlers
        )
        is_short = len(node.body) <= 2 and not isinstance(node.body[-1], ast.For | ast.With | ast.While)
        guarded = self.place.guarded or (falls_back and (is_short or bool(kinds & _EXPECTED)))
        with self.where(guarded=guarded, caught=self.place.caught or bool(node.handlers)):
            goes_on = self.block(node.body)
        ends = [self.copy()] if goes_on and self.block(node.orelse) else []
        self.become([start])
        self.unsettle([*node.body, *node.handlers, *node.orelse], UNKNOWN)
        self.frame.names.pop(HELD, None)
        failed = self.copy()
        for handler in node.handlers:
            self.become([failed])
            with self.where(certain=False):
                if self.block(handler.body):
                    ends.append(self.copy())
        self.become(ends or [failed])
        for name in failed.keys() - self.frame.names.keys() - {ADDED}:
            self.frame.names[name] = UNKNOWN
        return self.block(node.finalbody) and bool(ends)

    do_TryStar = do_Try
