"""Limits in a proxy in front of Triton, and what JSON costs: workloads, checkers and pictures."""

from triton_casebook.sizes.proxy.checkers import (
    body_refused,
    crashed,
    cut_short,
    held_back,
    refused_by_any_hop,
)
from triton_casebook.sizes.proxy.path import draw_path
from triton_casebook.sizes.proxy.pictures import draw_encodings, draw_tokens
from triton_casebook.sizes.proxy.settings import FIXES, spellings
from triton_casebook.sizes.proxy.workloads import (
    compare_encodings,
    find_limits,
    post_json,
    send_on_one_stream,
    send_tensor,
    stream_tokens,
)

__all__ = [
    "FIXES",
    "body_refused",
    "compare_encodings",
    "crashed",
    "cut_short",
    "draw_encodings",
    "draw_path",
    "draw_tokens",
    "find_limits",
    "held_back",
    "post_json",
    "refused_by_any_hop",
    "send_on_one_stream",
    "send_tensor",
    "spellings",
    "stream_tokens",
]
