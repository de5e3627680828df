"""Which package of the caller's a Python exception came from, by the traceback above it."""

import re
from collections.abc import Iterable

from triton_casebook.wording import Hit

IN_A_MODEL = r"/\d+/model\.py|failed to process the request|pb_stub"
A_PROXYS_PORT = r"ipv4:[\d.]{7,15}:(?:3128|789[07]|1080|1080[89]|8118)\b"
RAISED = [
    f"{kind}error: {{rest}}"
    for kind in (
        "type",
        "value",
        "attribute",
        "index",
        "key",
        "overflow",
        "zerodivision",
        "filenotfound",
        "fileexists",
        "unboundlocal",
        "jsondecode",
    )
]
"""Patterns for Python's own exceptions, which say nothing of their origin."""
_PYTHON_FILE = re.compile(r"(?<![\w/\\.-])[\w/\\.-]{1,300}\.py\b")
_A_LIBRARY = re.compile(r"-packages[/\\]|[/\\]lib[/\\]|gevent")


def traceback_above(hit: Hit) -> str:
    """In lower case. A traceback that was cut off at the top counts too."""
    return hit.above(40).rpartition("traceback (most recent call last)")[2]


def innermost_of(packages: Iterable[str], hit: Hit) -> str | None:
    """The last of these packages in the traceback, unless the reader's own code runs further in."""
    traceback = traceback_above(hit)
    if re.search(IN_A_MODEL, traceback + hit.below(2)):
        return None
    names = "|".join(packages)
    for file in reversed(_PYTHON_FILE.findall(traceback)):
        if found := re.search(rf"\b({names})[/\\]", file.rpartition("-packages")[2]):
            return found[1]
        if not _A_LIBRARY.search(file):
            return None
    return None


def shows_the_reason(hit: Hit) -> bool:
    """Whether the body of an HTTP error is there too, and says more than its status."""
    body = r"""["']error\\?["']: ?\\?["'](?!\{|not found|method not allowed|bad request|internal server)"""
    return bool(re.search(body, hit.above(3) + hit.words.lower() + hit.below(12)))


def exception_text(hit: Hit) -> str:
    """The exception's type and message, for a match of ``RAISED``."""
    return " ".join(hit.words.split()).rstrip('."')
