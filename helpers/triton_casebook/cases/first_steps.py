"""Notebook 00: one small model, and what the dynamic batcher does with it. There is no fault here."""

from collections import Counter

import numpy as np

from triton_casebook.engine.case import Case, Plan
from triton_casebook.load import Calls, digest_of, infer_request
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import right_values
from triton_casebook.servers import Models, Triton


def _batches(server: Triton) -> Counter[int]:
    return Counter(
        {each.batch_size: each.compute_infer.count for each in server.statistics("double").batch_stats}
    )


def count_batches(server: Triton, concurrency: int = 1, total: int = 400) -> Evidence:
    """Send single items, and read from Triton's statistics how it grouped them."""
    before = _batches(server)
    ones = np.ones((1, 4), np.float32)
    request = infer_request(server.model("double"), {"X": ones})
    with Calls(server, total) as calls:
        is_answered = calls.drive(request, total, concurrency, expected=digest_of({"Y": 2 * ones}))
    history = calls.history()
    if not is_answered:
        return Evidence(history)
    batches = _batches(server) - before
    mean = sum(size * count for size, count in batches.items()) / max(batches.total(), 1)
    return Evidence(history, facts={"largest_batch": max(batches, default=0), "mean_batch": mean})


CASE = Case(
    name="first-steps",
    notebook="00_start_here",
    models=lambda: Models.bundled("start").only("double"),
    plans=[Plan("batches", "control", count_batches, right_values)],
)
