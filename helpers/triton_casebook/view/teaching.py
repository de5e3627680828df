"""What notebooks share for teaching: what is known of a fault, self-checks, and plain clients."""

import os
import re
import traceback
from collections.abc import Callable
from typing import Any

from triton_casebook.errors import CasebookError
from triton_casebook.versions import KNOWN_FAULTS, advice, parse_version
from triton_casebook.view.cards import Card

# gRPC reads these in lower case only.
_PROXIES, _EXEMPTIONS = ("grpc_proxy", "https_proxy", "http_proxy"), ("no_grpc_proxy", "no_proxy")
_RUNS_TRIALS = tuple(f"triton_casebook.{room}." for room in ("engine", "load", "runs", "servers"))
_NO_SERVER = re.compile(
    r"UNAVAILABLE|DEADLINE_EXCEEDED|Deadline Exceeded|[Cc]onnection refused|closed channel"
)


def what_is_known(fault: str, version: str | None = None, *, cures: bool = True, **about: Any) -> Card:
    """Which releases have a fault, how that is known, and what to do.

    The cures are those for ``version``, if it has the fault, and else for any release. ``about`` goes to
    ``versions.advice``.
    """
    known = KNOWN_FAULTS[fault]
    lines = [f"Affected: {known.affected}. Measured: {known.measured}.", f"From source: {known.from_source}."]
    release = parse_version(version) if version else None
    if release and not known.affects(release):
        lines.append(f"Triton {release.short} is not affected.")
        release = None
    if cures:
        where = f"on {release.short}" if release else "where it occurs"
        lines.append(f"What to do {where}: {advice(fault, release, **about)}")
    return Card(known.title, lines=lines)


def self_check(answer: Any, is_right: Callable[[Any], object], hint: str) -> Card:
    """Judge an exercise's ``answer``. ``None`` means not attempted, so that Run All finishes.

    A check that runs a trial should ask ``trial.shows_fault()``, which raises if the trial decided nothing.
    """
    if answer is None:
        return Card("Not attempted", lines=["Fill in the cell above, run it, then run this one."])
    try:
        right = bool(is_right(answer))
    except Exception as error:  # whatever a learner's answer breaks is feedback, not a crash
        return _judge_error(error, hint)
    return Card("Correct", "good") if right else Card("Not yet", "fault", [hint])


def is_plain(server: Any) -> bool:
    """Whether a client given only ``server.url`` reaches it: no TLS, no headers, no proxy in the way."""
    if server.endpoint.tls or server.endpoint.headers:
        return False
    has_proxy = any(os.environ.get(name) for name in _PROXIES)
    exempt = next((os.environ[name] for name in _EXEMPTIONS if name in os.environ), "")
    is_exempt = server.url.rpartition(":")[0] in exempt.replace(" ", "").split(",")
    return is_exempt or not (has_proxy and server.endpoint.is_local)


def _judge_error(error: Exception, hint: str) -> Card:
    named = f"{type(error).__name__}: {error}"
    if isinstance(error, CasebookError):
        modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
        if not any(module.startswith(_RUNS_TRIALS) for module in modules):  # a function refused the answer
            return Card("Not yet", "fault", [*str(error).splitlines(), hint])
        reason = str(error).splitlines()
    elif isinstance(error, NameError):
        reason = [named, "If an earlier cell defines that name, run that cell first."]
    elif isinstance(error, OSError | MemoryError | ImportError) or _NO_SERVER.search(named):
        reason = [named, "Run this cell again."]
    else:
        return Card("Not yet", "fault", [named, hint])
    return Card("Could not check", "unsure", [*reason, "Your answer was not judged."])
