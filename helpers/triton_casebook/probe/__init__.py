"""Examine one of the user's own models on a running server."""

from triton_casebook.probe.examine import ProbeResult, probe

__all__ = ["ProbeResult", "probe"]
