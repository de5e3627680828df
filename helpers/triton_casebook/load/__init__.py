"""Bounded loads that record every request. Nothing here knows a fault family."""

from triton_casebook.load.messages import infer_request, read_outputs
from triton_casebook.load.unary import drive

__all__ = ["drive", "infer_request", "read_outputs"]
