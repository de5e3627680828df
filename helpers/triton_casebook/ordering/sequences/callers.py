"""Callers who send audio to a ``listener`` model in chunks, each call being one sequence."""

import secrets
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.load import Calls, Script, Streams, infer_request, read_outputs
from triton_casebook.load.messages import in_sequence
from triton_casebook.load.recorder import Row
from triton_casebook.load.streams import serialiser
from triton_casebook.runs.signatures import START_FLAG
from triton_casebook.runs.trial import OK, UNFINISHED
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import DEADLINE

CHUNK_BYTES = 320
_MEASURES = ["pause_s", "slot", "heard_before"]
_ENDING_SECONDS = 3


class Chunk(NamedTuple):
    """Chunk 0 has START. ``pause_s`` is the planned pause before it."""

    sequence: int
    chunk: int
    is_end: bool
    pause_s: float = 0.0
    chunk_bytes: int = CHUNK_BYTES


class Callers:
    """One client. On leaving its block it ends every sequence still open, so that no slot stays held."""

    def __init__(self, server: Triton, model: str, total: int, on_stream: bool = False) -> None:
        self._server, self._model = server, server.model(model)
        self._first_id = 10_000 * (1 + secrets.randbelow(10**6))  # other runs may be using the same model
        self._recorder: Any = (Streams if on_stream else Calls)(server, total, read=_read)
        self._stopped = threading.Event()

    def __enter__(self) -> Self:
        self._recorder.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stopped.set()
        self._recorder.__exit__(*error)
        history = self.history()
        ended = history["sequence"][history["is_end"].astype(bool) & (history["outcome"] == OK)]
        left_open = sorted(set(history["sequence"].dropna()) - set(ended))
        with Calls(self._server, len(left_open), is_aside=True) as calls:
            endings = [self._request(Chunk(int(each), 1, True, chunk_bytes=1)) for each in left_open]
            calls.wait([calls.send(request, _ENDING_SECONDS) for request in endings])

    def history(self) -> pd.DataFrame:
        """A row for each chunk, in the order of sending."""
        history = self._recorder.history().sort_values("sent_s", kind="stable", ignore_index=True)
        columns = dict.fromkeys([*Chunk._fields, *_MEASURES, *history])
        return history.reindex(columns=list(columns)).astype(dict.fromkeys(_MEASURES, float))

    def _request(self, chunk: Chunk) -> ModelInferRequest:
        audio = infer_request(self._model, {"AUDIO": np.zeros((1, chunk.chunk_bytes), np.uint8)})
        return in_sequence(audio, self._first_id + chunk.sequence, chunk.chunk == 0, chunk.is_end)

    def send_at_once(self, calls: Sequence[Sequence[Chunk]]) -> bool:
        """Send every chunk without waiting. Return whether each then got an answer or an error."""
        chunks = [chunk for call in calls for chunk in call]
        if isinstance(self._recorder, Streams):
            script = Script(
                lambda index: serialiser(self._request(chunks[index]))(index),
                [1] * len(chunks),
                len(chunks),
                labels=lambda index: chunks[index]._asdict(),
            )
            return self._recorder.play([script], patience=DEADLINE, past=START_FLAG)
        sent = [self._recorder.send(self._request(each), DEADLINE, **each._asdict()) for each in chunks]
        self._recorder.wait(sent)
        return all(each.outcome != UNFINISHED for each in sent)

    def take_turns(self, calls: Sequence[Sequence[Chunk]], at_once: int | None = None) -> None:
        """Callers side by side. Each keeps its pause, sends a chunk, and waits for its answer."""
        pool = ThreadPoolExecutor(at_once or len(calls))
        try:
            running = [pool.submit(self._speak, call) for call in calls]
            while wait(running, 0.1).not_done:
                self._recorder.show_progress()
            for caller in running:
                caller.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _speak(self, call: Sequence[Chunk]) -> None:
        for chunk in call:
            if self._stopped.wait(chunk.pause_s):
                return
            if self._recorder.ask(self._request(chunk), DEADLINE, **chunk._asdict()).outcome == UNFINISHED:
                self._stopped.set()  # the server is stuck, so nobody need wait for it again


def _read(response: Any) -> Row:
    outputs = read_outputs(response)
    return {"slot": outputs["SLOT"].item(), "heard_before": outputs["HEARD_BEFORE"].item()}
