"""Requests for only some of an ensemble's outputs: send them, and draw what Triton prunes."""

from triton_casebook.ensembles.subsets.pictures import draw_outcomes, draw_pruning
from triton_casebook.ensembles.subsets.workload import judge_subsets, request_subsets

__all__ = ["draw_outcomes", "draw_pruning", "judge_subsets", "request_subsets"]
