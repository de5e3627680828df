"""Progress of a running workload, and its history so far."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import pandas as pd

from triton_casebook.view.progress import ProgressBar

Keep = Callable[[pd.DataFrame], None]
_CHECKPOINT_SECONDS = 3.0
_listener: ContextVar[tuple[str, Keep] | None] = ContextVar("listener", default=None)


@contextmanager
def listening(label: str, keep: Keep) -> Iterator[None]:
    """While a trial runs, hand ``keep`` the history so far: every few seconds, and on an interrupt."""
    token = _listener.set((label, keep))
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def watched(total: int, so_far: Callable[[], pd.DataFrame]) -> Iterator[Callable[[int], None]]:
    """For the recorders. Call the yielded function with the count done, from the thread that waits."""
    label, keep = _listener.get() or ("Working", None)
    due = time.monotonic() + _CHECKPOINT_SECONDS

    def advance(done: int) -> None:
        nonlocal due
        bar.update(done, total)
        if keep and time.monotonic() > due:
            keep(so_far())
            due = time.monotonic() + _CHECKPOINT_SECONDS

    with ProgressBar(label, "requests") as bar:
        try:
            yield advance
        except BaseException:
            if keep:
                keep(so_far())
            raise
