"""Which names a file, or a part of it, gives a value."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_SET_NAMES = {"globals", "locals", "builtins", "__builtins__"}
_SET_ATTRIBUTES = {"setattr", "vars", "__dict__", "__getattr__", "__setattr__"}


class FileNames:
    """What one pass over the whole file shows."""

    def __init__(self, module: ast.Module) -> None:
        self.bound: set[str] = set()
        self.shared: set[str] = set()  # declared global or nonlocal, so that any call may change them
        self.attributes: Counter[str] = Counter()  # how often each is set, on any object
        self.cleared: Counter[str] = Counter()  # and how often to None
        self.used: set[str] = set()  # names and attributes that are read
        self.strings: set[str] = set()
        self.has_star_import = self.has_yield = self.passes_self = False
        self.nodes = 0
        for node in ast.walk(module):
            self.nodes += 1
            if isinstance(node, ast.Name | ast.Attribute):
                word = node.id if isinstance(node, ast.Name) else node.attr
                if isinstance(node.ctx, ast.Load):
                    self.used.add(word)
                elif isinstance(node, ast.Name):
                    self.bound.add(word)
                else:
                    self.attributes[word] += 1
            elif isinstance(node, ast.Constant):
                self.strings.add(node.value if isinstance(node.value, str) else "")
            elif isinstance(node, ast.Call):
                given = [*node.args, *(keyword.value for keyword in node.keywords)]
                self.passes_self |= any(isinstance(each, ast.Name) and each.id == "self" for each in given)
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                if node.value is None or (isinstance(node.value, ast.Constant) and node.value.value is None):
                    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                    self.cleared.update(each.attr for each in targets if isinstance(each, ast.Attribute))
            elif isinstance(node, ast.Global | ast.Nonlocal):
                self.shared.update(node.names)
            elif isinstance(node, ast.Yield | ast.YieldFrom):
                self.has_yield = True
            elif name := _defined_by(node):
                self.bound.add(name)
                self.has_star_import |= name == "*"

    @property
    def may_bind_any_name(self) -> bool:
        return self.has_star_import or not _SET_NAMES.isdisjoint(self.used)

    @property
    def may_set_any_attribute(self) -> bool:
        return self.passes_self or not _SET_ATTRIBUTES.isdisjoint(self.used | self.bound)


def _defined_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.MatchMapping):
        return node.rest
    name = getattr(node, "name", None)  # functions, classes, handlers and patterns
    return name if isinstance(name, str) else None


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of ``body``, without the insides of the functions and classes that it defines."""
    pending = list(body)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Function | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    return _defined_by(node)


def root_name(node: ast.AST) -> str:
    """``x`` of ``x[0].shape``."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
