"""Three kinds of client: one that pauses, one that never sends END, and one that does not wait."""

import numbers
from collections.abc import Sequence
from typing import Any

from triton_casebook.errors import CasebookError
from triton_casebook.load.recorder import require_between
from triton_casebook.ordering.sequences.callers import CHUNK_BYTES, Callers, Chunk
from triton_casebook.ordering.sequences.causes import IDLED_OUT, OVERTAKEN, WAITED, is_refusal
from triton_casebook.runs import Evidence
from triton_casebook.runs.trial import OK
from triton_casebook.servers import Triton

WAYS_TO_SEND = ("unary", "stream", "wait")
_BEAT_SECONDS = 0.08
_LONGEST_PAUSE = 10
_CHUNKS = 5
_WAITING_CALLERS = 8
_MOST_BYTES = 256 * 2**20


def paused_calls(
    server: Triton, model: str = "listener", pauses: Sequence[float] = (0.2, 0.4, 1.3, 1.4)
) -> Evidence:
    """A caller for each of ``pauses``: two chunks, that many seconds of silence, and two more."""
    facts = _settings(server, model)
    _require_pauses(pauses)
    if not 1 <= len(pauses) <= min(facts["slots"], 26):
        raise CasebookError(f"Give 1 to {min(facts['slots'], 26)} pauses, so that each caller has a slot.")
    with Callers(server, model, 4 * len(pauses)) as callers:
        callers.take_turns(
            [_call(each, [0, _BEAT_SECONDS, pause, _BEAT_SECONDS]) for each, pause in enumerate(pauses)]
        )
    provoked = IDLED_OUT if max(pauses) > facts["idle_limit_s"] else None
    return Evidence(callers.history(), facts=facts | {"provoked": provoked})


def abandoned_calls(
    server: Triton, model: str = "listener", send_end: bool = False, pause: float = 0.4
) -> Evidence:
    """Callers fill every slot and hang up, with END or without. Then come two who do everything right."""
    facts = _settings(server, model)
    _require_pauses([pause])
    slots = facts["slots"]
    if slots > 24:
        raise CasebookError(f"{model} has {slots} slots, too many to fill. Use listener or listener_patient.")
    with Callers(server, model, 2 * slots + 4) as callers:
        callers.take_turns([_call(each, [0, _BEAT_SECONDS], send_end) for each in range(slots)])
        callers.take_turns([_call(slots + each, [_BEAT_SECONDS, pause]) for each in range(2)])
    history = callers.history()
    starts = history[(history["sequence"] >= slots) & (history["chunk"] == 0) & (history["outcome"] == OK)]
    if len(starts):
        facts["first_answer_s"] = round(float((starts["done_s"] - starts["sent_s"]).max()), 3)
    provoked = WAITED if not send_end and pause > 2 * _BEAT_SECONDS else None
    return Evidence(history, facts=facts | {"provoked": provoked})


def bursts(
    server: Triton,
    send: str = "unary",
    sequences: int = 60,
    first_chunk_bytes: int = 256 * 1024,
    rounds: int = 5,
) -> Evidence:
    """Sequences of five chunks with no pause, to a model with slots to spare and a minute's idle limit.

    ``send`` is ``unary`` (``async_infer``), ``stream`` (one gRPC stream) or ``wait`` (for each answer).
    A large first chunk is easier to overtake. Unary rounds are repeated until a chunk is refused.
    """
    if send not in WAYS_TO_SEND:
        raise CasebookError(f"send must be one of {', '.join(WAYS_TO_SEND)}, not {send!r}.")
    require_between(sequences=(sequences, 100), rounds=(rounds, 10))
    require_between(first_chunk_bytes=(first_chunk_bytes, min(2**20, _MOST_BYTES // sequences)))
    model, total = "listener_roomy", sequences * _CHUNKS
    facts = _settings(server, model)
    with Callers(server, model, total, on_stream=send == "stream") as callers:
        for first in range(0, sequences * (rounds if send == "unary" else 1), sequences):
            calls = [_call(first + each, [0] * _CHUNKS, True, first_chunk_bytes) for each in range(sequences)]
            if send == "wait":
                callers.take_turns(calls, _WAITING_CALLERS)
            elif not callers.send_at_once(calls) or is_refusal(callers.history()).any():
                break
    history = callers.history()
    if (answered := history[history["outcome"] == OK]).size:
        facts["chunks_per_second"] = round(len(answered) / answered["done_s"].max())
    return Evidence(history, facts=facts | {"provoked": OVERTAKEN if send == "unary" else None})


def _call(
    sequence: int, pauses: Sequence[float], send_end: bool = True, first_chunk_bytes: int = CHUNK_BYTES
) -> list[Chunk]:
    """One caller's chunks, each after one of ``pauses``."""
    last = len(pauses) - 1
    return [
        Chunk(sequence, chunk, send_end and chunk == last, pause, CHUNK_BYTES if chunk else first_chunk_bytes)
        for chunk, pause in enumerate(pauses)
    ]


def _require_pauses(pauses: Sequence[float]) -> None:
    in_range = isinstance(pauses, Sequence) and all(
        isinstance(pause, numbers.Real) and 0 <= float(pause) <= _LONGEST_PAUSE for pause in pauses
    )
    if not in_range:
        raise CasebookError(f"Pauses are a list of seconds, each from 0 to {_LONGEST_PAUSE}, not {pauses!r}.")


def _settings(server: Triton, model: str) -> dict[str, Any]:
    """The slots and the idle limit, as the server itself reports them."""
    config = server.config(model)
    batching = config.sequence_batching
    if batching.HasField("oldest"):
        per_instance = batching.oldest.max_candidate_sequences
    else:
        per_instance = max(config.max_batch_size, 1)
    return {
        "model": model,
        "slots": per_instance * sum(group.count for group in config.instance_group),
        "idle_limit_s": batching.max_sequence_idle_microseconds / 1e6,
    }
