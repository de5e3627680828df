"""A fast decoupled step in front of a slow one: workloads, checkers and pictures."""

from triton_casebook.sizes.backlog.checkers import judge_backlog, judge_wasted_work
from triton_casebook.sizes.backlog.pictures import draw_backlog, draw_growth, draw_wasted_work
from triton_casebook.sizes.backlog.workloads import abandon_clip, bounded_models, play_clip

__all__ = [
    "abandon_clip",
    "bounded_models",
    "draw_backlog",
    "draw_growth",
    "draw_wasted_work",
    "judge_backlog",
    "judge_wasted_work",
    "play_clip",
]
