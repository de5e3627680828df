"""A fast decoupled step in front of a slow one: workloads, checkers and pictures."""

from triton_casebook.sizes.backlog.pictures import draw_backlog, draw_growth, draw_wasted_work

__all__ = ["draw_backlog", "draw_growth", "draw_wasted_work"]
