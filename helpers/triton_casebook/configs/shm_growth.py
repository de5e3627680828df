"""How one of the Python backend's pools in ``/dev/shm`` grows.

Each instance of a Python model has a pool of its own, which holds a batch's inputs and outputs together.
When a tensor does not fit, the pool grows by that tensor's whole size, whatever was free, and it never
shrinks. The rule is that of ``shm_manager.cc``, and the tests hold it against live pools.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from triton_casebook.errors import CasebookError
from triton_casebook.versions import NEWEST_WHEEL, RELEASE_CHANGES, Version

MIB = 2**20
DOCKER_SHM_BYTES = 64 * MIB
_BOOKKEEPING_BYTES = 64 * 1024  # message queues, names and shapes
_HEADER_BYTES = 64  # in front of each tensor


@dataclass(frozen=True)
class PoolFlags:
    """``shm-default-byte-size`` and ``shm-growth-byte-size``."""

    start: int
    growth: int

    def __post_init__(self) -> None:
        if self.start < MIB or self.growth < 1:
            raise CasebookError(
                f"Triton refuses a pool that starts at {self.start:,} bytes and grows by {self.growth:,}. "
                "Give both in bytes: a start of 1 MiB or more, and a growth above zero."
            )

    @classmethod
    def default(cls, triton: str | Version | None = None) -> "PoolFlags":
        """What that release uses when it is given neither flag."""
        size = MIB if RELEASE_CHANGES["small-shm-pools"].holds_in(triton or NEWEST_WHEEL) else 64 * MIB
        return cls(size, size)

    @property
    def args(self) -> tuple[str, str]:
        return (
            f"--backend-config=python,shm-default-byte-size={self.start}",
            f"--backend-config=python,shm-growth-byte-size={self.growth}",
        )


def pool_after(pool: int, tensors: Iterable[int], growth: int, room: float = math.inf) -> tuple[int, bool]:
    """A pool's size after one batch with tensors of these sizes, inputs first, and whether all fitted.

    The pool may not grow beyond ``room``. A batch that fails keeps what its earlier tensors added.
    """
    used = _BOOKKEEPING_BYTES
    for size in tensors:
        used += size + _HEADER_BYTES
        if used > pool:
            grown = pool + growth * ((size + _HEADER_BYTES) // growth + 1)
            if grown > room:
                return pool, False
            pool = grown
    return pool, True


def largest_pool(tensors: Sequence[int], flags: PoolFlags) -> int:
    """What a pool can reach over any order of smaller batches: it was just too small, and grew once more."""
    if pool_after(flags.start, tensors, flags.growth)[0] == flags.start:
        return flags.start
    needed = _BOOKKEEPING_BYTES + sum(size + _HEADER_BYTES for size in tensors)
    just_too_small = flags.start + (needed - 1 - flags.start) // flags.growth * flags.growth
    return just_too_small + flags.growth * ((max(tensors) + _HEADER_BYTES) // flags.growth + 1)


def mebibytes(count: int) -> str:
    return f"{math.ceil(count / MIB):,} MiB"
