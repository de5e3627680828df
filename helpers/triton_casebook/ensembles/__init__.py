"""Ensembles: read their configs, find what will fail, draw it, and write a corrected copy.

Names load on first use, so that ``check`` costs no pandas or matplotlib.
"""

from triton_casebook.lazy import exports

_MODULES = {
    "Change": "fixing",
    "CheckResult": "checking",
    "Finding": "findings",
    "FixResult": "fixing",
    "check": "checking",
    "check_configs": "checking",
    "draw_ensemble": "drawing",
    "draw_findings": "page",
    "ensemble_graph": "graph",
    "fix": "fixing",
    "preview_fix": "fixing",
    "read_models": "repository",
    "save_graph": "page",
    "write_diagnosis": "page",
}
__all__ = list(_MODULES)
__getattr__ = exports(__name__, _MODULES)
