"""Notebooks as a product: open them in JupyterLab, execute them, and publish them as a static site."""

from triton_casebook.lazy import exports

_MODULES = {"build_report": "site", "Report": "site"}
__all__ = ["Report", "build_report"]
__getattr__ = exports(__name__, _MODULES)
