"""Whether two threads can really run at once, which a race needs."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from triton_casebook.runs.trial import OK
from triton_casebook.servers import Triton
from triton_casebook.servers.host import usable_cores

_SAMPLE_SECONDS, _SAMPLES = 0.06, 4
_ENOUGH = 1.7  # two threads that share two cores with a third get 1.33


def cores_fact(server: Triton, history: pd.DataFrame) -> dict[str, bool]:
    """For the checker of a race. It is measured only after a load on this machine in which nothing failed."""
    is_telling = server.endpoint.is_local and (history["outcome"] == OK).all()
    return {"lacked_cores": bool(is_telling) and not has_two_free_cores()}


def has_two_free_cores() -> bool:
    return usable_cores() >= 2 and any(_cores_obtained() >= _ENOUGH for _ in range(_SAMPLES))


def _cores_obtained() -> float:
    block, began = bytes(1 << 18), time.perf_counter()

    def burn(_: int) -> float:
        start = time.thread_time()
        while time.perf_counter() < began + _SAMPLE_SECONDS:
            hashlib.sha256(block)  # hashing releases the interpreter lock
        return time.thread_time() - start

    with ThreadPoolExecutor(2) as pool:
        return sum(pool.map(burn, range(2))) / (time.perf_counter() - began)
