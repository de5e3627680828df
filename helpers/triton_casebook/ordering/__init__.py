"""Responses out of order: a stream workload, order analysis, pictures, and a resequencer for clients."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from triton_casebook.ordering.analysis import Disorder, analyse_order
    from triton_casebook.ordering.resequencer import Resequencer, SequenceError

__all__ = ["Disorder", "Resequencer", "SequenceError", "analyse_order"]

# Loaded on first use, so that a client which needs only the resequencer imports no pandas or matplotlib.
_HOMES = {
    "analysis": ("Disorder", "analyse_order"),
    "pictures": ("draw_crossings", "draw_disorder_by_load", "draw_lateness"),
    "resequencer": ("Resequencer", "SequenceError"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
