"""Triton's release numbers, and the one table of which release has which fault."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from triton_casebook.errors import CasebookError

# Containers came monthly from 20.06 (2.0), with a new minor version except in these months.
_NO_CONTAINER, _PATCH_ONLY = (21, 1), (25, 7)
_FIRST_CONTAINER = (20, 6)
# 1.x ran from 19.03 (1.0) to 20.03 (1.12).
_FIRST_V1_CONTAINER, _LAST_V1_CONTAINER = (19, 3), (20, 3)


def _months(start: tuple[int, int], end: tuple[int, int]) -> int:
    return (end[0] - start[0]) * 12 + end[1] - start[1]


class Version(NamedTuple):
    """A Triton release. Versions compare in release order, and print as ``2.33.0``."""

    major: int
    minor: int
    patch: int = 0

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    @property
    def short(self) -> str:
        return f"{self.major}.{self.minor}"


def parse_version(text: "str | Version") -> Version:
    """Read ``2.33``, ``2.33.0`` or the container name ``23.04``, which all mean the same."""
    if isinstance(text, Version):
        return text
    found = re.fullmatch(
        r"[vr]?(\d{1,2})\.(\d{1,3})(?:\.(\d{1,3}))?(?:\.?dev\d*|-[\w.-]+)?", str(text).strip()
    )
    if found:
        first, second, patch = (int(part or 0) for part in found.groups())
        container = (first, second)
        if first in (1, 2):
            return Version(first, second, patch)
        if len(found[2]) == 2 and 1 <= second <= 12 and container != _NO_CONTAINER:
            if container >= _FIRST_CONTAINER:
                skipped = sum(month <= container for month in (_NO_CONTAINER, _PATCH_ONLY))
                return Version(
                    2, _months(_FIRST_CONTAINER, container) - skipped, int(container == _PATCH_ONLY)
                )
            if _FIRST_V1_CONTAINER <= container <= _LAST_V1_CONTAINER:
                return Version(1, _months(_FIRST_V1_CONTAINER, container))
    raise CasebookError(
        f"{text!r} is not a Triton release. Give a version such as 2.33 or a container name such as 23.04."
    )


@dataclass(frozen=True)
class KnownFault:
    """What is known of one fault. ``measured`` and ``from_source`` keep the two kinds of evidence apart."""

    title: str
    fixed_in: Version | None
    measured: str
    from_source: str

    def affects(self, version: "str | Version") -> bool:
        return self.fixed_in is None or parse_version(version) < self.fixed_in

    @property
    def affected(self) -> str:
        return f"Triton before {self.fixed_in.short}" if self.fixed_in else "every Triton release examined"


KNOWN_FAULTS = {
    "stream-reordering": KnownFault(
        "The server reorders responses of different requests on one stream",
        Version(2, 49),
        measured="present in 2.28 to 2.48, absent in 2.49 to 2.51",
        from_source="server commit 3dbf09e19, a throughput change; the new order is not a promise",
    ),
    "sender-race": KnownFault(
        "A model's threads race between numbering a response and sending it",
        None,
        measured="present in 2.51",
        from_source="the race is in the model, so no release changes it",
    ),
    "join-race": KnownFault(
        "An ensemble schedules a join step twice",
        Version(2, 36),
        measured="present in 2.28 and 2.33, absent in 2.36 to 2.51",
        from_source="core commit 4f007d9, first in 2.36; 2.34 and 2.35 lack it",
    ),
    "output-subset": KnownFault(
        "Asking for some of an ensemble's outputs prunes a step that is still needed",
        None,
        measured="present in 2.28 to 2.51",
        from_source="the pruning code was unchanged in June 2026",
    ),
    "shuffled-tokens": KnownFault(
        "A step with several instances shuffles the responses of one request",
        None,
        measured="present in 2.28 to 2.51",
        from_source="order is kept only with preserve_ordering",
    ),
    "backend-hop-limit": KnownFault(
        "The Python backend returns a whole batch through a gRPC hop limited to 4 MiB",
        Version(2, 5),
        measured="only on a reconstruction of the hop; no 2.3 server is packaged",
        from_source="python_backend commit 76be86f raised the limit in 20.11; shared memory came in 21.04",
    ),
}
