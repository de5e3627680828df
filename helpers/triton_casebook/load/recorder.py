"""What the two recorders share: one clock, a row's columns, progress, and the history so far.

A recorder judges nothing. A row's ``outcome`` only restates its ``status``: it was answered, it failed, or no
answer came. A checker decides afterwards which rows are the fault.
"""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any, Self

import grpc
import pandas as pd
from tritonclient.grpc.service_pb2 import ModelInferResponse
from tritonclient.utils import InferenceServerException

from triton_casebook.errors import CasebookError
from triton_casebook.load.messages import digest, returned
from triton_casebook.privacy import scrub
from triton_casebook.runs.trial import ERROR, OK, UNFINISHED
from triton_casebook.runs.watch import watched
from triton_casebook.servers.endpoint import ChannelOptions

Row = dict[str, Any]
Read = Callable[[ModelInferResponse], Row]
"""Gives a workload's own measures of a response, as more columns."""

# A status is one of these, or the name of gRPC's code. An HTTP status is given as the nearest code.
ANSWERED = "OK"
NO_ANSWER = "NO_ANSWER"
CLOSED = "CLOSED"
"""The server ended a stream on which this request still lacked a message."""
FAILED = "FAILED"
"""An error with no code: one inside a stream, or a response that could not be read."""

_OUTCOMES = {ANSWERED: OK, NO_ANSWER: UNFINISHED, CLOSED: UNFINISHED}
_TYPES = {"sent_s": "float64", "done_s": "float64", "stream": "Int64", "response_bytes": "Int64"}
_TEXTS = ("returned", "digest", "status", "detail")
_CLOSING_SECONDS = 2


class Recorder:
    """Use it in a ``with`` block. ``total`` is the number of requests to show progress against.

    ``read`` adds columns. ``options`` replace the gRPC channel's, which allow messages of any size. The
    history so far is kept with the running trial, unless these requests are aside from it, as a warm-up is.
    """

    def __init__(
        self,
        server: Any,
        total: int,
        *,
        read: Read | None = None,
        options: ChannelOptions | None = None,
        is_aside: bool = False,
    ) -> None:
        self._server, self._options = server, options
        self._total, self._read, self._is_aside = total, read, is_aside
        self._stack = contextlib.ExitStack()
        self._began = time.perf_counter()

    def __enter__(self) -> Self:
        self._owner = threading.current_thread()
        if not self._is_aside:
            self._advance = self._stack.enter_context(watched(self._total, self.history))
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def now(self) -> float:
        """The clock of ``sent_s`` and ``done_s``."""
        return time.perf_counter() - self._began

    def history(self) -> pd.DataFrame:
        raise NotImplementedError

    def _show_progress(self, done: int) -> None:
        if threading.current_thread() is self._owner and not self._is_aside:
            self._advance(done)

    def _columns_of(self, response: ModelInferResponse) -> Row:
        about = {"response_bytes": response.ByteSize(), "returned": returned(response)}
        return {**about, "digest": digest(response), **(self._read(response) if self._read else {})}


def outcome_of(status: str) -> str:
    return _OUTCOMES.get(status, ERROR)


def failure(error: BaseException, waited: float, allowed: float) -> tuple[str, str]:
    """The status and text of a failed call. A deadline that came before ours is a gateway's error."""
    if isinstance(error, grpc.RpcError):
        status, text = error.code().name, error.details() or ""
    elif isinstance(error, InferenceServerException):
        status, text = str(error.status() or FAILED).removeprefix("StatusCode."), error.message() or ""
    else:
        known = isinstance(error, CasebookError | OSError)
        return FAILED, str(error) if known else f"{type(error).__name__}: {error}"
    if status == "DEADLINE_EXCEEDED" and waited >= 0.98 * allowed:
        return NO_ANSWER, f"no answer in {allowed:.3g} s"
    return status, text.strip() or status


def may_go_on(status: str, detail: str, past: str) -> bool:
    """A load stops at its first failure, unless the error matches the pattern ``past``."""
    return status == ANSWERED or bool(past and outcome_of(status) == ERROR and re.search(past, detail))


def table(rows: Iterable[Row], *first: str) -> pd.DataFrame:
    """Rows that have a ``status`` as a history. The columns ``first`` lead, and the texts come last."""
    history = pd.DataFrame(list(rows))
    own = [name for name in history if name not in (*first, *_TEXTS)]
    history = history.reindex(columns=[*first, *own, *_TEXTS])
    history = history.astype({name: kind for name, kind in _TYPES.items() if name in history}).round(6)
    for name in _TEXTS:
        history[name] = history[name].astype(object).fillna("").astype(str)
    details = history.pop("detail")
    history["outcome"] = history["status"].map(outcome_of).astype(str)
    history["detail"] = details.map({text: scrub(text) for text in details.unique()}).astype(str)
    return history


def close_soon(channel: Any) -> None:
    """After Ctrl-C in the middle of starting a call, gRPC waits for that call for ever when it closes."""
    closing = threading.Thread(target=channel.close, daemon=True)
    closing.start()
    closing.join(_CLOSING_SECONDS)


def require_between(**limits: tuple[Any, int]) -> None:
    """Each keyword is ``(value, most)``."""
    for name, (value, most) in limits.items():
        if not (hasattr(value, "__index__") and 1 <= value <= most):
            raise CasebookError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
