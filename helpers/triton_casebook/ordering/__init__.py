"""Responses out of order: stream workloads, order analysis, pictures, and a resequencer for clients."""

from triton_casebook.lazy import exports

# Loaded on first use, so that a client which needs only the resequencer imports no pandas or matplotlib.
_MODULES = {
    "Resequencer": "resequencer",
    "SequenceError": "resequencer",
    "analyse_order": "analysis",
    "stream_load": "workloads",
    "read_trace": "trace",
    "draw_crossings": "pictures",
    "draw_disorder_by_load": "pictures",
    "draw_lateness": "pictures",
    "draw_throughput": "token_pictures",
    "draw_timeline": "token_pictures",
    "show_sentence": "token_pictures",
}
__all__ = list(_MODULES)
__getattr__ = exports(__name__, _MODULES)
