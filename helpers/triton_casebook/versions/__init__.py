"""Triton's releases, what is known of each, and the cures that hold in each. All advice comes from here."""

from triton_casebook.versions.advising import advice, cures_for, differs
from triton_casebook.versions.cures import CURES, Condition, Cure
from triton_casebook.versions.known import (
    CONFIG_WORDS_SINCE,
    KNOWN_FAULTS,
    NEWEST_SCHEMA,
    RELEASE_CHANGES,
    KnownFault,
    ReleaseChange,
    container_python,
)
from triton_casebook.versions.numbers import (
    NEWEST_MEASURED,
    NEWEST_WHEEL,
    UNNUMBERED,
    Span,
    Version,
    beyond_what_ran,
    parse_version,
)

__all__ = [
    "CONFIG_WORDS_SINCE",
    "CURES",
    "Condition",
    "Cure",
    "KNOWN_FAULTS",
    "KnownFault",
    "NEWEST_MEASURED",
    "NEWEST_SCHEMA",
    "NEWEST_WHEEL",
    "RELEASE_CHANGES",
    "ReleaseChange",
    "Span",
    "UNNUMBERED",
    "Version",
    "advice",
    "beyond_what_ran",
    "container_python",
    "cures_for",
    "differs",
    "parse_version",
]
