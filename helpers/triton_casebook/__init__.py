"""Reproduce, explain and fix faults of NVIDIA's Triton Inference Server."""

from triton_casebook.errors import CasebookError
from triton_casebook.lazy import exports

_MODULES = {
    "Models": "servers",
    "attach": "servers",
    "start_triton": "servers",
    "open_case": "cases.session",
    "reproduce": "cases.session",
    "bisect": "cases.bisection",
    "export_models": "cases.export",
    "check_machine": "cases.readiness",
    "open_run": "cases.stored",
    "before_after": "runs",
    "controls": "view.controls",
    "self_check": "view.teaching",
    "show_code": "view.code",
}
__all__ = ["CasebookError", *_MODULES]
__getattr__ = exports(__name__, _MODULES)
