"""What a text says of releases. It comes from ``versions``, and is never written in the catalogue.

``<<key>>`` is the container that first has a change, or that mends a fault. ``<<cure key>>`` is the advice
on a fault for the reader's release.
"""

import re

from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES, KnownFault, ReleaseChange, Version, advice
from triton_casebook.versions.milestones import MILESTONES

MARK = re.compile(r"<<(cure )?([a-z0-9.-]+)>>")


def holds(key: str, release: Version | None) -> bool:
    """Whether a fault or change applies. With no release, everything may."""
    return not key or release is None or _record(key).span.covers(release)


def release_range(key: str) -> str:
    if key in KNOWN_FAULTS:
        return KNOWN_FAULTS[key].affected
    return f"Triton {RELEASE_CHANGES[key].span.words()}" if key else ""


def resolved(text: str, release: Version | None, model: str = "that model") -> str:
    def words(mark: re.Match[str]) -> str:
        is_a_cure, key = mark.groups()
        if is_a_cure and key in KNOWN_FAULTS:
            affected = release if holds(key, release) else None
            said = advice(key, affected, model=model).replace("`", "")
            return said if text[: mark.start()].endswith(". ") else said[0].lower() + said[1:]
        if key in RELEASE_CHANGES:
            return RELEASE_CHANGES[key].first_in.container
        if key in KNOWN_FAULTS and (mended := KNOWN_FAULTS[key].fixed_in):
            return mended.container
        return MILESTONES.get(key, mark[0])  # a reader's own text may look like a mark

    return MARK.sub(words, text)


def _record(key: str) -> KnownFault | ReleaseChange:
    return KNOWN_FAULTS[key] if key in KNOWN_FAULTS else RELEASE_CHANGES[key]
