"""Wrong answers with no error: a workload that compares a model with itself, its checker, and pictures."""

from triton_casebook.answers.checker import judge_answers
from triton_casebook.answers.workload import Load, compare_answers

__all__ = ["Load", "compare_answers", "judge_answers"]
