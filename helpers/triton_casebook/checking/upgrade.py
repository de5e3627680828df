"""What a move from one release to another brings, and what it ends."""

from collections.abc import Sequence

from triton_casebook.configs.findings import SEVERITIES, Finding
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES, Version, differs

# These depend on the clients, or on what happens at run time, so no rule can find them.
_UNSEEN_CHANGES = (
    "http-max-input-size",
    "client-shm-flag",
    "repeated-output-refused",
    "omitted-output-silent",
)
_UNSEEN_FAULTS = (
    "stream-reordering",
    "dead-stub-model-ready",
    "dead-stub-server-ready",
)


def compare(
    old: Sequence[Finding], new: Sequence[Finding]
) -> tuple[list[Finding], list[Finding], list[Finding]]:
    """What is brought, what is cured, and what is unchanged. A finding that gets worse is brought."""
    before = {_identity(finding): SEVERITIES.index(finding.severity) for finding in reversed(old)}
    brought: list[Finding] = []
    unchanged: list[Finding] = []
    for finding in new:
        is_worse = SEVERITIES.index(finding.severity) < before.get(_identity(finding), len(SEVERITIES))
        (brought if is_worse else unchanged).append(finding)
    after = set(map(_identity, new))
    return brought, [finding for finding in old if _identity(finding) not in after], unchanged


def _identity(finding: Finding) -> tuple[object, ...]:
    """All but its words, which name the release."""
    place = finding.model, finding.file, finding.line, finding.column
    return finding.code, finding.subject, *place, finding.tensors, finding.steps


def beyond_the_repository(old: Version, new: Version) -> list[str]:
    """A sentence for each difference between the releases that no config shows."""
    said = []
    for key in (*_UNSEEN_CHANGES, *_UNSEEN_FAULTS):
        known = RELEASE_CHANGES[key] if key in _UNSEEN_CHANGES else KNOWN_FAULTS[key]
        if differs(key, old, new):
            verb = "begins" if known.span.covers(new) else "ends"
            said.append(f"Beyond the configs, this {verb}: {known.title}.")
    return said
