"""Ask for one clip on a stream of its own, and note when each frame's result comes."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import pandas as pd
import psutil

from triton_casebook.load import Script, Streams, infer_request, read_outputs
from triton_casebook.load.recorder import Row
from triton_casebook.load.streams import serialiser
from triton_casebook.servers import Triton
from triton_casebook.sizes.backlog.clip import Clip

_RESULT = ("frame", "made_so_far", "made_ns", "taken_ns", "worked_so_far")


class MemoryGauge:
    """How far the server's resident memory has grown. An attached server's cannot be seen."""

    def __init__(self, server: Triton) -> None:
        self._process = None
        with contextlib.suppress(psutil.Error, ValueError):  # it has died, which the trial will find
            self._process = psutil.Process(server.process.pid) if server.process else None
        self._at_first = self._resident()

    def _resident(self) -> float:
        try:
            return float(self._process.memory_info().rss if self._process else "nan")
        except psutil.Error:
            return float("nan")

    def grown_bytes(self) -> float:
        return self._resident() - self._at_first


def play(
    server: Triton,
    model: str,
    clip: Clip,
    *,
    leave_after: int | None = None,
    patience: float = 15,
    tick: Callable[[], object] = lambda: None,
    is_aside: bool = False,
) -> pd.DataFrame:
    """A row for each frame's result. ``made_s`` and ``taken_s`` are on the server's clock.

    With ``leave_after``, the request is cancelled once that many have come.
    """
    gauge = MemoryGauge(server)

    def read(response: Any) -> Row:
        result = dict(zip(_RESULT, read_outputs(response)["RESULT"].tolist(), strict=True))
        return result | {"grown_bytes": gauge.grown_bytes()}

    serialised = serialiser(infer_request(server.model(model), clip.inputs()))
    is_read = threading.Event()  # a stream that leaves waits for its reader, which must have started

    def through(callback: Callable[..., None]) -> Any:
        is_read.set()
        return contextlib.nullcontext(callback)

    def request(index: int) -> bytes:
        is_read.wait(patience)
        return serialised(index)

    script = Script(request, [leave_after or clip.frames], leaves=leave_after is not None, through=through)
    with Streams(server, 1, read=read, is_aside=is_aside) as recorder:
        recorder.play([script], seconds=120, patience=patience, tick=tick)
    history = recorder.history()
    history = history.reindex(columns=list(dict.fromkeys([*_RESULT, "grown_bytes", *history])))
    made, taken = history.pop("made_ns"), history.pop("taken_ns")
    return history.assign(made_s=(made - made.min()) / 1e9, taken_s=(taken - made.min()) / 1e9)
