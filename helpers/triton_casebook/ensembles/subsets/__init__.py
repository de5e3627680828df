"""Requests for only some of an ensemble's outputs: send them, and draw what Triton prunes."""

from triton_casebook.ensembles.subsets.pictures import draw_outcomes, draw_pruning

__all__ = ["draw_outcomes", "draw_pruning"]
