"""Which of the releases that can be started here stands for the reader's, and what it cannot show."""

from collections.abc import Collection
from dataclasses import dataclass

from triton_casebook.configs.findings import Finding
from triton_casebook.servers import startable_releases
from triton_casebook.servers.choice import SETTING, installed
from triton_casebook.versions import (
    KNOWN_FAULTS,
    NEWEST_WHEEL,
    Version,
    beyond_what_ran,
    differs,
    parse_version,
)

ORDER = "shuffled-responses"
# By the code of a finding: the known faults on which its load, or the load of its cure, depends.
_FAULTS = {
    "join-race": ("join-race",),
    ORDER: ("shuffled-tokens", "pooled-callbacks", "ordering-ignored", "ordered-decoupled-hang"),
    "nested-output-subset": ("output-subset", "nested-subset-crash"),
    "ordered-decoupled-hang": ("ordered-decoupled-hang",),
    "inflight-limit-hang": ("inflight-limit-hang",),
    "step-queue-full": ("step-queue-full", "queue-full-hang"),
    "queue-full-hang": ("queue-full-hang",),
}


def readers_release(typed: str | Version | None) -> Version | None:
    """Where they name none, that of the installed server, if it can serve stand-ins."""
    if typed is not None:
        return parse_version(typed)
    own = installed()
    return own.release if own and "python" in own.backends else None


def can_show(release: Version | None, finding: Finding) -> bool:
    """Whether that release has the fault behind a finding. An unknown one may."""
    faults = (KNOWN_FAULTS[key] for key in _FAULTS.get(finding.code, ()))
    return release is None or all(f.affects(release) for f in faults if f.affected == finding.versions)


@dataclass(frozen=True)
class Releases:
    """``wanted`` is the reader's, as they typed it, or that of the installed server."""

    wanted: Version | None
    started: Version
    was_named: bool = True

    @classmethod
    def choose(cls, wanted: Version | None, findings: Collection[Finding], was_named: bool) -> "Releases":
        """With no release to match, one that shows a join race if there is one, or else the newest wheel."""
        if wanted:
            return cls(wanted, nearest_release(wanted, findings), was_named)
        if any(finding.code == "join-race" for finding in findings):
            return cls(None, max(filter(KNOWN_FAULTS["join-race"].affects, startable_releases())), False)
        return cls(None, NEWEST_WHEEL, False)

    @property
    def name(self) -> str:
        """Of the one that is started."""
        return self.started.named_like(self.wanted)

    def notes(self, codes: Collection[str] = ()) -> list[str]:
        """``codes`` are those of the hazards that are provoked."""
        wanted, advice = self.wanted, "Name yours with --triton."
        if wanted is None:
            said = (
                f"No release was named, so it ran on Triton {self.name}, the newest here with the join race."
            )
            return [f"{said} {advice}"] if self.started != NEWEST_WHEEL else []
        if not self.was_named:
            return [f"No release was named, so the installed server's was taken for yours. {advice}"]
        if self.started[:2] == wanted[:2]:
            return []
        notes = [
            f"Triton {wanted.name} cannot be started here, so it ran on {self.name}, the nearest that can. "
            f"{SETTING} can name an installed server. {beyond_what_ran(wanted) or ''}".strip()
        ]
        if gone := self._only_in(self.started, codes):
            notes.append(f"Unlike {wanted.name}, Triton {self.name} also has this fault: {gone[0]}.")
        return notes

    def why_no_proof(self, code: str) -> str | None:
        """Why a load for this finding may pass here, and still fail on the reader's release."""
        if self.wanted and (more := self._only_in(self.wanted, [code])):
            return f"Triton {self.wanted.name} has a fault that {self.name} lacks. {more[0]}."
        return None

    def _only_in(self, release: Version, codes: Collection[str]) -> list[str]:
        keys = [key for code in codes for key in _FAULTS.get(code, ())]
        unlike = [
            KNOWN_FAULTS[key] for key in keys if self.wanted and differs(key, self.wanted, self.started)
        ]
        return [fault.title for fault in unlike if fault.affects(release)]


def nearest_release(wanted: Version, findings: Collection[Finding] = ()) -> Version:
    """One with the same known faults comes first: 2.35 has the join race, so it gets 2.33 and not 2.36."""

    def distance(release: Version) -> tuple[int, ...]:
        hidden = sum(not can_show(release, finding) for finding in findings)
        unlike = sum(differs(key, wanted, release) for key in KNOWN_FAULTS)
        return hidden, unlike, abs(release.major - wanted.major), abs(release.minor - wanted.minor)

    return min(startable_releases(), key=distance)
