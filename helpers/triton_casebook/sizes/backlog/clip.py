"""What one request asks for, and the cap that keeps it harmless."""

import contextlib
import numbers
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.servers import Triton

MIB = 2**20
_CAP, _ATTACHED_CAP = 512 * MIB, 8 * MIB
_ATTACHED_FRAME_BYTES = 16 * 1024
_MOST_MILLISECONDS = 30_000
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = [
    ("memory.max", "memory.current"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"),
]


@dataclass(frozen=True)
class Clip:
    frames: int
    frame_bytes: int
    pace_ms: int
    work_ms: int
    check_cancel: bool = False

    def __post_init__(self) -> None:
        ranges = {
            "frames": (1, 2000),
            "frame_bytes": (1, 8 * MIB),
            "pace_ms": (0, 1000),
            "work_ms": (0, 1000),
        }
        for name, (least, most) in ranges.items():
            value = getattr(self, name)
            if not (isinstance(value, numbers.Integral) and least <= int(value) <= most):
                raise CasebookError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
        if self.frames * (self.pace_ms + self.work_ms) > _MOST_MILLISECONDS:
            raise CasebookError(
                f"That clip could take over {_MOST_MILLISECONDS // 1000} s. Ask for fewer or quicker frames."
            )

    def settings(self) -> dict[str, int]:
        return {name: int(value) for name, value in vars(self).items()}

    def inputs(self) -> dict[str, np.ndarray]:
        return {name.upper(): np.array([value], np.int32) for name, value in self.settings().items()}


def usual_frame_bytes(server: Triton) -> int:
    """Someone else's server gets small frames, which queue just the same."""
    return MIB if server.process else _ATTACHED_FRAME_BYTES


def require_room(server: Triton, clip: Clip) -> None:
    """Refuse a clip unless all of it could wait in the server at once, with no harm."""
    cap = min(_CAP, free_memory() // 2) if server.process else _ATTACHED_CAP
    needed = clip.frames * clip.frame_bytes
    if needed > cap:
        where = "on this machine" if server.process else "for an attached server"
        raise NotRunnable(
            f"it could queue {needed / MIB:,.0f} MiB, and the cap {where} is {cap / MIB:,.0f} MiB. "
            "Ask for fewer or smaller frames"
        )


def free_memory() -> int:
    """The bytes available on the machine, or within the container's limit if that is less."""
    free = [int(psutil.virtual_memory().available)]
    for limit, used in _CGROUP_FILES:
        with contextlib.suppress(OSError, ValueError):  # no such file, or the limit is "max"
            in_use = int((_CGROUP / used).read_text()) - _reclaimable(
                (_CGROUP / used).with_name("memory.stat")
            )
            free.append(int((_CGROUP / limit).read_text()) - in_use)
    return max(min(free), 0)


def _reclaimable(statistics: Path) -> int:
    """Cached files count as used, but the kernel drops them before it kills anything."""
    counters = dict(line.split() for line in statistics.read_text().splitlines())
    return sum(int(counters.get(name, 0)) for name in ("active_file", "inactive_file"))
