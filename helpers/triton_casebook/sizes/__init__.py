"""Message size limits: wire sizes, workloads, the live search for a limit, and pictures.

Names load on first use, so that ``sizes.wire`` costs no pandas or matplotlib.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "wire": ["GRPC_DEFAULT_LIMIT", "Decoding", "TensorSpec", "decode_size", "largest_batch", "message_bytes"],
    "messages": ["backend_response"],
    "search": ["LimitSearch", "is_size_refusal", "largest_passing"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
