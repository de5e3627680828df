"""Imports of what a later Python took out of its standard library. The code is parsed, never run."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from triton_casebook.configs.code import PythonCode, read_code

_ABCS = (
    "Callable Iterable Iterator Mapping MutableMapping MutableSequence MutableSet Sequence Set Sized Hashable"
)
REMOVED_IN = {
    name: python
    for python, names in {
        (3, 9): "dummy_threading _dummy_thread fractions.gcd",
        (3, 10): "formatter parser symbol " + " ".join(f"collections.{name}" for name in _ABCS.split()),
        (3, 11): "binhex inspect.getargspec asyncio.coroutine",
        (3, 12): "asynchat asyncore distutils imp smtpd configparser.SafeConfigParser pkgutil.ImpImporter",
        (3, 13): "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap nis nntplib ossaudiodev pipes "
        "sndhdr spwd sunau telnetlib uu xdrlib",
    }.items()
    for name in names.split()
}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t][^\n#]*", re.MULTILINE)
_IMPORTED = re.compile(rb"^[ \t]*(?:from|import)[ \t]+\.?(\w[\w.]*)", re.MULTILINE)
_SUSPECT = re.compile(rf"\b(?:{'|'.join({name.partition('.')[0] for name in REMOVED_IN})})\b".encode())
_MOST_FILES = 100


class Import(NamedTuple):
    name: str
    file: str
    line: int
    is_at_load: bool
    """False inside a function, which may never run, and in a module that ``model.py`` may import late."""


def removed_imports(folder: Path, code: PythonCode) -> Iterator[Import]:
    """In this code, and in the modules beside it that it imports. One under ``try`` or ``if`` is left out."""
    home = PurePosixPath(code.name).parent
    reached, seen = [code], set()

    def beside(module: str) -> PythonCode | None:
        path = home / module.replace(".", "/")
        return read_code(folder, f"{path}.py") or read_code(folder, f"{path}/__init__.py")

    for each in reached:  # grows
        if _SUSPECT.search(b"\n".join(_IMPORT.findall(each.data))) and each.module:
            for name, line, is_at_top in _imports(each.module):
                if name in REMOVED_IN and not beside(name):
                    yield Import(name, each.name, line, is_at_top and each is code)
        for module in dict.fromkeys(_IMPORTED.findall(each.data)):
            if module not in seen and len(reached) < _MOST_FILES and (local := beside(module.decode())):
                reached.append(local)
            seen.add(module)


def _imports(tree: ast.Module) -> Iterator[tuple[str, int, bool]]:
    pending: list[tuple[ast.AST, bool]] = [(node, True) for node in tree.body]
    for node, is_at_top in pending:  # grows
        if isinstance(node, ast.Import):
            yield from ((alias.name.partition(".")[0], node.lineno, is_at_top) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module.partition(".")[0], *(f"{node.module}.{alias.name}" for alias in node.names)]
            yield from ((name, node.lineno, is_at_top) for name in names)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.For | ast.While):
            pending += [(inner, is_at_top and isinstance(node, ast.ClassDef)) for inner in node.body]
