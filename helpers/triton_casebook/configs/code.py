"""A Python model's file. It is parsed, never imported or run."""

import ast
import os
import re
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from triton_casebook.configs.python_model.library import Setting
from triton_casebook.configs.python_model.names import FileNames
from triton_casebook.configs.python_model.reader import read
from triton_casebook.configs.source import MAX_BYTES

_INHERITS = re.compile(
    rb"class\s+TritonPythonModel\s*\((?!object\)|\))|import\s[^\n]{0,200}TritonPythonModel"
)


_FROM_CONFIG = "\0"  # stands for the model's name, and goes before the key of a parameter


class Call(NamedTuple):
    """A request to another model (BLS), and how the code names that model."""

    line: int
    model: str  # if it is written out
    is_own_name: bool  # if it is ``args["model_name"]``
    keys: tuple[str, ...]  # else the key of the parameter that may name it


@dataclass
class PythonCode:
    """``name`` is the file's path from the model's folder, such as ``1/model.py``."""

    name: str
    data: bytes

    @cached_property
    def may_complete_config(self) -> bool:
        return b"auto_complete_config" in self.data or _INHERITS.search(self.data) is not None

    @property
    def may_define_model(self) -> bool:
        return b"TritonPythonModel" in self.data or re.search(rb"import\s+\*", self.data) is not None

    @property
    def module(self) -> ast.Module | None:
        parsed = _parse(self.data)
        return parsed if isinstance(parsed, ast.Module) else None

    @property
    def syntax_error(self) -> SyntaxError | None:
        parsed = _parse(self.data)
        return parsed if isinstance(parsed, SyntaxError) else None

    @property
    def model_class(self) -> ast.ClassDef | None:
        body = self.module.body if self.module else []
        classes = [n for n in body if isinstance(n, ast.ClassDef) and n.name == "TritonPythonModel"]
        return classes[-1] if classes else None

    @property
    def calls(self) -> list[Call]:
        """The calls to other models, whatever the config says. ``called_models`` knows the config too."""
        if b"InferenceRequest" not in self.data or not self.module:
            return []
        words = FileNames(self.module).strings - {"parameters"}
        setting = Setting(_FROM_CONFIG, parameters=tuple((word, _FROM_CONFIG + word) for word in words))
        calls = []
        for event in read(self.module, setting)["pb.InferenceRequest"]:
            written, is_from_config, key = (event.value.of or "").partition(_FROM_CONFIG)
            is_own_name = event.value.of == _FROM_CONFIG
            calls.append(
                Call(event.line, "" if is_from_config else written, is_own_name, (key,) if key else ())
            )
        return calls


@lru_cache(maxsize=4)  # a tree is some hundred times the size of its text, so few are kept
def _parse(data: bytes) -> ast.Module | SyntaxError | None:
    if len(data) >= MAX_BYTES:  # only its beginning was read
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return None


def read_code(folder: Path, name: str) -> PythonCode | None:
    path = os.path.join(folder, name)
    try:
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                return PythonCode(name, stream.read(min(os.fstat(stream.fileno()).st_size, MAX_BYTES)))
    except (OSError, ValueError):
        pass
    return None
