"""The value of each kind of expression, but for calls."""

import ast
import builtins
from collections import ChainMap

from triton_casebook.configs.python_model import library
from triton_casebook.configs.python_model.names import Function, bound_by, root_name
from triton_casebook.configs.python_model.values import (
    NONE,
    UNKNOWN,
    UNSET,
    Arguments,
    Value,
    constant,
    either,
    sequence,
)
from triton_casebook.configs.python_model.walk import (
    SHARED,
    Walk,
)

_MODULE_NAMES = {"__file__", "__path__", "__spec__", "__class__", "__builtins__", "__annotations__"}
_BUILT_IN = {*dir(builtins), "exit", "quit", "__cached__"}


class Expressions(Walk):
    def value(self, node: ast.AST) -> Value:
        self.spend(1)
        before = self.tainted
        value: Value = getattr(self, f"of_{type(node).__name__}", self.of_other)(node)
        if value.from_request:
            self.tainted += 1
        elif self.tainted != before and value.mark != "shared":
            return value._replace(from_request=True)
        return value

    def of_other(self, node: ast.AST) -> Value:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child)
        return Value("slice") if isinstance(node, ast.Slice) else UNKNOWN

    def of_Constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def of_Name(self, node: ast.Name) -> Value:
        name, frame = node.id, self.frame
        if name in self.file.shared:
            self.note("load", node, name)
            known = self.module.names.get(name, UNKNOWN)
            return known if known.kind == "lock" else SHARED
        value = frame.names.get(name, UNSET)
        for names in (frame.around, self.module.names):
            if value is UNSET:
                value = names.get(name, UNSET)
        if value is not UNSET:
            return value
        if name in _BUILT_IN:
            return Value("named", f"builtins.{name}")
        may_come_later = (
            name in frame.names and not self.place.certain or frame.around and name in self.file.bound
        )
        if not (may_come_later or name in _MODULE_NAMES or self.file.may_bind_any_name):
            self.note("unbound", node, name)
        return UNKNOWN

    def of_NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, UNKNOWN if value.mark == "optional" else value)
        return value

    def of_Lambda(self, node: Function) -> Value:
        frame = self.frame
        return Value("function", (node, ChainMap(frame.names, frame.around) if frame.function else {}))

    def of_Await(self, node: ast.Await) -> Value:
        value = self.value(node.value)
        self.note("await", node, "", value)
        return value._replace(kind="answer") if value.kind == "awaitable" else value

    def of_List(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        whole = not any(isinstance(each, ast.Starred) for each in node.elts)
        return sequence(type(node).__name__.lower(), [self.value(each) for each in node.elts], whole)

    of_Tuple = of_Set = of_List

    def of_Dict(self, node: ast.Dict) -> Value:
        keys = [self.value(key) if key else UNKNOWN for key in node.keys]
        self.run_later([self.value(each) for each in node.values], node)
        return sequence("dict", keys, False)

    def of_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        names = self.frame.names
        own = {bound_by(part) for loop in node.generators for part in ast.walk(loop.target)}
        hidden = {name: names[name] for name in own if name in names}
        with self.where():
            for loop in node.generators:
                self.assign(loop.target, self.value(loop.iter).element)
                for test in loop.ifs:
                    self.test(test)
                    self.place = self.place._replace(certain=False)
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            first, *_ = [self.value(part) for part in parts]
        for name in filter(None, own):
            names.pop(name, None)
        names.update(hidden)
        kind = type(node).__name__.removesuffix("Comp").removesuffix("Exp").lower()
        return sequence(kind, [first], False)

    of_SetComp = of_GeneratorExp = of_DictComp = of_ListComp

    def of_JoinedStr(self, node: ast.JoinedStr) -> Value:
        return library.as_text([self.value(part) for part in node.values])

    def of_FormattedValue(self, node: ast.FormattedValue) -> Value:
        value = self.value(node.value)
        return value if node.conversion == -1 and not node.format_spec else UNKNOWN

    def of_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            truth = self.test(node.operand)
            return UNKNOWN if truth is None else constant(not truth)
        value = self.value(node.operand)
        return Value(value.kind) if value.kind in ("int", "float") else UNKNOWN

    def of_BinOp(self, node: ast.BinOp) -> Value:
        left, operator, right = self.value(node.left), type(node.op).__name__, self.value(node.right)
        if left.kind and right.kind:
            self.note("operation", node, operator, UNKNOWN, Arguments([left, right]))
        return library.combined(left, operator, right)

    def of_BoolOp(self, node: ast.BoolOp) -> Value:
        values, settles = [], isinstance(node.op, ast.Or)
        with self.where():
            for part in node.values:
                value = self.value(part)
                self.asked_about(part, value)
                if value.truth is not (not settles) or part is node.values[-1]:
                    values.append(value)
                if value.truth is settles:
                    break
                self.place = self.place._replace(certain=self.place.certain and value.truth is not None)
        return either(values)

    def of_IfExp(self, node: ast.IfExp) -> Value:
        truth = self.test(node.test)
        if truth is not None:
            return self.value(node.body if truth else node.orelse)
        with self.where(certain=False):
            return either([self.value(node.body), self.value(node.orelse)])

    def of_Compare(self, node: ast.Compare) -> Value:
        left, right, *more = [self.value(part) for part in (node.left, *node.comparators)]
        operator = type(node.ops[0]).__name__
        self.note("operation", node, operator, UNKNOWN, Arguments([left, right]))
        if operator in ("In", "NotIn"):
            self.note("item", node, "test", right, Arguments([left]))
        for part in ast.walk(node):  # a test of its type or shape may lead to code for another
            self.spend(1)
            if isinstance(part, ast.Attribute) and part.attr in ("dtype", "ndim"):
                self.forget(root_name(part))
            elif isinstance(part, ast.Call) and root_name(part.func) in ("type", "len") and part.args:
                first = part.args[0]
                if root_name(part.func) == "type" or getattr(first, "attr", "") == "shape":
                    self.forget(root_name(first))
                else:
                    self.note("tested", node, "", self.frame.names.get(root_name(first), UNKNOWN))
        if left.kind == "array" and right.kind in ("int", "float") and left.rank and "Is" not in operator:
            return Value("array", dtype="bool", rank=left.rank)
        if more or operator not in ("Is", "IsNot", "Eq", "NotEq"):
            return UNKNOWN
        self.asked_about(node, left)
        if left.truth is not None and right.truth is not None:
            is_same = (
                left.kind == right.kind == "NoneType"
                or left.of == right.of
                and "NoneType" not in (left.kind, right.kind)
            )
            return constant(is_same == (operator in ("Is", "Eq")))
        return UNKNOWN

    def test(self, node: ast.expr) -> bool | None:
        value = self.value(node)
        self.asked_about(node, value)
        if isinstance(node, ast.Call) and root_name(node.func) != "len":  # it may ask for the type
            for each in node.args:
                self.forget(getattr(each, "id", ""))
        is_false_when_run = value.kind == "named" and value.of.endswith("TYPE_CHECKING")
        if isinstance(node, ast.Compare) and root_name(node.left) == "__name__" or is_false_when_run:
            return False
        return value.truth

    def asked_about(self, node: ast.expr, value: Value) -> None:
        """Code that tests a value which may be missing, or empty, has thought of that."""
        if value.mark == "optional" or value.kind == "request_id":
            self.note("tested", node, "", value)

    def of_Subscript(self, node: ast.Subscript) -> Value:
        owner, index = self.value(node.value), self.value(node.slice)
        if owner.kind or owner.mark:
            self.note("item", node, "read", owner, Arguments([index]))
        found = library.item(owner, index, self.setting)
        if found is library.ABSENT:
            return UNKNOWN
        return SHARED if owner.mark == "shared" and found is UNKNOWN else found

    def of_Attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), node.attr, node)

    def attribute(self, owner: Value, name: str, node: ast.AST) -> Value:
        if owner.kind == "self":
            self.note("load", node, f"self.{name}")
            is_set = name in self.own or self.file.attributes[name] or name.startswith("__")
            if not (is_set or self.inherits or self.file.may_set_any_attribute):
                self.note("unbound", node, f"self.{name}")
            value = self.own.get(name, UNKNOWN)
            return value if value.kind or value.mark == "parameter" else SHARED
        if not owner.kind and getattr(getattr(node, "value", None), "id", "") in (
            "pb_utils",
            "pb",
        ):  # however the file came by it
            return Value("named", f"pb.{name}")
        if owner.kind:
            self.note("attribute", node, name, owner)
        if owner.kind == "named" and len(owner.of) < 200:
            return NONE if (owner.of, name) == ("numpy", "newaxis") else Value("named", f"{owner.of}.{name}")
        if owner.kind in ("array", "torch") and name in ("T", "flat"):
            return owner._replace(rank=1) if name == "flat" else owner
        return SHARED if owner.mark == "shared" else UNKNOWN
