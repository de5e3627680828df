"""Requests that never finish: workloads, the proofs that judge them, and pictures."""

from triton_casebook.hangs.full_queue import (
    document_models,
    forgotten,
    forgotten_or_refused,
    hangs_on_overflow,
    overflow_threshold,
    send_documents,
)
from triton_casebook.hangs.pictures import compare_hangs, draw_thresholds, draw_waits
from triton_casebook.hangs.queue_pictures import draw_overflows, draw_pieces
from triton_casebook.hangs.signs import ask_in_vain, tell_apart
from triton_casebook.hangs.waits import WaitGraph, hang_threshold
from triton_casebook.hangs.workload import rising_load, send_together, stuck_in_a_cycle

__all__ = [
    "WaitGraph",
    "ask_in_vain",
    "compare_hangs",
    "document_models",
    "draw_overflows",
    "draw_pieces",
    "draw_thresholds",
    "draw_waits",
    "forgotten",
    "forgotten_or_refused",
    "hang_threshold",
    "hangs_on_overflow",
    "overflow_threshold",
    "rising_load",
    "send_documents",
    "send_together",
    "stuck_in_a_cycle",
    "tell_apart",
]
