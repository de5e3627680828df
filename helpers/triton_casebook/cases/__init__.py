"""The cases. Each is one module with a ``CASE``."""

import importlib
from typing import TYPE_CHECKING

from triton_casebook.errors import CasebookError

if TYPE_CHECKING:
    from triton_casebook.cases.case import Case

__all__ = ["CASE_NAMES", "get_case"]

CASE_NAMES = (
    "reordering",
    "ensemble-deadlock",
    "batch-size-limit",
    "torchserve-size-limit",
    "output-subset",
    "shuffled-tokens",
)


def get_case(name: str) -> "Case":
    if name not in CASE_NAMES:
        raise CasebookError(f"There is no case {name!r}. Choose one of: {', '.join(CASE_NAMES)}.")
    case: Case = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").CASE
    return case
