"""Triton's release numbers, and the container names that mean the same."""

import re
from datetime import date
from typing import NamedTuple

from triton_casebook.errors import CasebookError

# Containers came monthly from 20.06 (2.0), with a new minor version except in these months.
_NO_CONTAINER, _PATCH_ONLY = (21, 1), (25, 7)
_FIRST_CONTAINER = (20, 6)
# 1.x ran from 19.03 (1.0) to 20.03 (1.12).
_FIRST_V1_CONTAINER, _LAST_V1_CONTAINER = (19, 3), (20, 3)
_KNOWN_UP_TO = (26, 12)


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

    @property
    def container(self) -> str:
        """``23.04`` for 2.33. Version 1 and unnumbered builds keep their number."""
        months = ((year, month) for year in range(20, 40) for month in range(1, 13))
        released = (month for month in months if month >= _FIRST_CONTAINER and month != _NO_CONTAINER)
        fitting = [month for month in released if _of_container(month)[:2] == self[:2]]
        return "{}.{:02}".format(*fitting[-1 if self.patch else 0]) if fitting else self.short

    @property
    def name(self) -> str:
        """The release as the reader typed it: ``26.06`` or ``2.70``."""
        return self.named_like(self)

    def named_like(self, typed: "Version | None") -> str:
        """This release in the reader's own way: by its container, if ``typed`` was given as one."""
        return self.container if isinstance(typed, _TypedAsContainer) else self.short


class _TypedAsContainer(Version):
    """Equal to the same release by number. ``parse_version`` hands it on as it is, so the spelling stays."""


NEWEST_WHEEL = Version(2, 51)
"""The newest release that can be started with no installed server."""
NEWEST_MEASURED = Version(2, 70)
"""A CPU build from source. No release between the newest wheel and it was run, and none after it."""
UNNUMBERED = Version(2, 999)
"""A build from source that states no release counts as newer than all."""


def parse_version(text: "str | float | Version") -> Version:
    """Read ``2.33``, ``2.33.0``, the container name ``23.04`` or a whole image name. All mean the same."""
    if isinstance(text, Version):
        return text
    if isinstance(text, float) and re.fullmatch(r"\d+\.\d", str(text)):
        raise CasebookError(
            f'As a number, {text} and {text}0 are the same. Put the release in quotes: "{text}0".'
        )
    tag = str(text).strip().partition("@")[0].rpartition(":")[2]
    found = re.fullmatch(r"[vr]?(\d{1,2})\.(\d{1,3})(?:\.(\d{1,3}))?(?:\.?dev\d*|-[\w.-]+)?", tag)
    version = _numbered(*found.groups()) if found else None
    if version is None:
        raise CasebookError(
            f"{text!r} is not a Triton release. "
            "Give a version such as 2.33 or a container name such as 23.04."
        )
    if version > _latest_possible() and version != UNNUMBERED:
        raise CasebookError(
            f"{text!r} is not a Triton release: it lies in the future. Give the one that your server logs "
            "as server_version, or its container's tag."
        )
    return version


def _numbered(first: str, second: str, patch: str | None) -> Version | None:
    if int(first) in (1, 2):
        return Version(int(first), int(second), int(patch or 0))
    month = (int(first), int(second))
    if len(second) != 2 or not 1 <= int(second) <= 12 or month == _NO_CONTAINER:
        return None
    if month >= _FIRST_CONTAINER:
        return _TypedAsContainer(*_of_container(month))
    if _FIRST_V1_CONTAINER <= month <= _LAST_V1_CONTAINER:
        return Version(1, _months(_FIRST_V1_CONTAINER, month))
    return None


def _of_container(month: tuple[int, int]) -> Version:
    skipped = sum(each <= month for each in (_NO_CONTAINER, _PATCH_ONLY))
    return Version(2, _months(_FIRST_CONTAINER, month) - skipped, int(month == _PATCH_ONLY))


def _latest_possible() -> Version:
    """A release a month, with room for development builds. A clock that is behind refuses nothing known."""
    today = date.today()
    month = max((today.year - 2000, today.month), _KNOWN_UP_TO)
    return Version(2, _of_container(month).minor + 4)


def beyond_what_ran(version: "str | Version | None") -> str | None:
    """What to tell a reader whose release is newer than the wheels, and was not run."""
    release = None if version is None else parse_version(version)
    if release is None or release[:2] <= NEWEST_WHEEL[:2] or release[:2] == NEWEST_MEASURED[:2]:
        return None
    name = "This build" if release == UNNUMBERED else f"Triton {release.name}"
    wheel, measured = NEWEST_WHEEL.named_like(release), NEWEST_MEASURED.named_like(release)
    place = (
        f"is newer than any release that we ran ({measured})"
        if release > NEWEST_MEASURED
        else f"lies between the releases that we ran ({wheel} and {measured})"
    )
    return f"{name} {place}. What is said of it was read from source, not measured."


class Span(NamedTuple):
    """The releases from ``first`` on and ``before`` another. Either end may be open."""

    first: Version | None = None
    before: Version | None = None

    def covers(self, release: Version) -> bool:
        return (self.first is None or release >= self.first) and (
            self.before is None or release < self.before
        )

    def words(self, typed: Version | None = None) -> str:
        """``from 2.61 and before 2.72``, with releases named as ``typed`` was. Empty for all releases."""
        ends = (("from", self.first), ("before", self.before))
        return " and ".join(f"{word} {end.named_like(typed)}" for word, end in ends if end)
