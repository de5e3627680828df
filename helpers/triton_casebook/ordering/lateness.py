"""A response is *late* when it arrives after one with a higher number in the same series."""

import numpy as np

from triton_casebook.ordering.disorder import Disorder

_CHUNK = 1 << 16  # rows at a time, so that temporaries stay in the processor's cache


def measure(rows: np.ndarray, series: np.ndarray, numbers: np.ndarray, is_capture: bool = False) -> Disorder:
    """``series`` holds small codes, from 0."""
    behind = np.empty(len(numbers), np.int64)
    highest = np.full(int(series.max(initial=0)) + 1, np.iinfo(np.int64).min)
    for start in range(0, len(numbers), _CHUNK):
        part = slice(start, start + _CHUNK)
        _lag(numbers[part], series[part], highest, out=behind[part])
    late, worst = int(np.count_nonzero(behind)), int(behind.max(initial=0))
    return Disorder(rows, series, numbers, behind, late, worst, is_capture=is_capture)


def _lag(numbers: np.ndarray, series: np.ndarray, highest: np.ndarray, out: np.ndarray) -> None:
    """Write each number's distance below its series' running maximum, which ``highest`` carries onward."""
    order = np.argsort(series, kind="stable")
    series, numbers = series[order], numbers[order]
    ends = np.append(np.flatnonzero(series[1:] != series[:-1]), len(series) - 1)
    sizes, present = np.diff(ends, prepend=-1), series[ends]
    span = int(numbers.max()) - int(numbers.min()) + 1
    if span * len(ends) < 2**62:
        # Lift each series above the one before, so that one pass finds every running maximum.
        lift = np.repeat(np.arange(len(ends)) * span, sizes)
        running = np.maximum.accumulate(numbers + lift) - lift
    else:
        running = np.concatenate([np.maximum.accumulate(each) for each in np.split(numbers, ends[:-1] + 1)])
    running = np.maximum(running, np.repeat(highest[present], sizes))
    highest[present] = running[ends]
    out[order] = running - numbers
