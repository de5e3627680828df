"""Stateful sequences that Triton refuses for lack of START: workloads, the causes, and pictures."""

from triton_casebook.ordering.sequences.exercise import ends_its_sequence
from triton_casebook.ordering.sequences.pictures import draw_arrivals, draw_pauses, draw_slots

__all__ = ["draw_arrivals", "draw_pauses", "draw_slots", "ends_its_sequence"]
