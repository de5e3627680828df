"""The load of the case ``crossed-answers``: a dozen sentences, to a model that takes ``TEXT``."""

from collections.abc import Sequence

import numpy as np

from triton_casebook.answers.workload import Load, compare_answers
from triton_casebook.errors import CasebookError
from triton_casebook.runs import Evidence
from triton_casebook.servers import Triton

SENTENCES = (
    "please reset my old password before the audit at noon",
    "refund declined",
    "which train leaves after midnight",
    "send flowers to Ada on her birthday next week if possible",
    "passport was stolen",
    "translate this short poem into plain Dutch",
    "reserve two quiet rooms",
    "how many calories hide inside one small slice of warm apple pie",
    "cancel everything",
    "remind me about Friday's dentist appointment",
    "why does our invoice show an extra charge",
    "play something calm",
)


def sentence_load(
    server: Triton, model: str, concurrency: int = 8, sentences: Sequence[str] = SENTENCES
) -> Evidence:
    if not 1 <= concurrency <= 64:
        raise CasebookError(f"concurrency must be from 1 to 64, not {concurrency}.")
    shape = (1, 1) if server.config(model).max_batch_size else (1,)
    inputs = [{"TEXT": np.full(shape, each.encode(), object)} for each in sentences]
    return compare_answers(server, model, inputs, Load(concurrency=concurrency))
