"""What ``check`` reports. The codes are stable, and docs/findings.md has an entry for each."""

import difflib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from triton_casebook.view.conclusion import Answer, Question

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
EVERY_RELEASE = "every Triton release examined"


@dataclass(frozen=True)
class Finding:
    """One thing worth knowing about one model.

    ``tensors`` and ``steps`` (indexes into the ensemble's steps) are what to mark on its graph.
    ``subsets`` holds the sets of requested outputs that fail, for the findings that are about those.
    """

    code: str
    severity: Severity
    model: str
    file: str | None
    line: int | None
    message: str
    fix: str
    column: int | None = None
    versions: str = EVERY_RELEASE
    tensors: tuple[str, ...] = ()
    steps: tuple[int, ...] = ()
    subsets: tuple[tuple[str, ...], ...] = ()
    subject: str = ""
    """What tells it from others of its code in one place, such as the module that is imported."""

    @property
    def place(self) -> str:
        """``file:line:column``, as far as it is known."""
        return ":".join(str(part) for part in (self.file or self.model, self.line, self.column) if part)

    def to_json(self) -> dict[str, Any]:
        lists = {"tensors": list(self.tensors), "steps": list(self.steps)}
        return {**asdict(self), **lists, "subsets": [list(subset) for subset in self.subsets]}

    @property
    def kind(self) -> str:
        """The severity as it is shown."""
        return self.severity.replace("info", "note")

    def question(self, fail_on: Severity = "error") -> Question:
        """A fault at or above ``fail_on``, and below it a suspicion. Plain notes are better not asked."""
        is_fault = SEVERITIES.index(self.severity) <= SEVERITIES.index(fail_on)
        return self.answered("fault" if is_fault else "suspected")

    def answered(self, answer: Answer, how: str = "") -> Question:
        about = f"{self.code} in '{self.model}'"
        return Question(about, answer, f"{(how or self.kind).capitalize()}: {about}")

    def doubted(self, reason: str) -> "Finding":
        """The same finding as ``info``, because ``reason`` keeps it from being certain."""
        if self.severity == "info":
            return self
        return replace(self, severity="info", message=f"{self.message} This is not certain: {reason}.")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """``'a', 'b' and 'c'``, cut short when there are many."""
    return joined([f"'{name}'" for name in names], most)


def joined(parts: list[str], most: int = 6) -> str:
    if len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def likely_spelling(name: str, candidates: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The candidate that ``name`` is probably a misspelling of. The work is bounded, whatever the input."""
    folded = {other[:80].lower(): other for other, _ in zip(candidates, range(200), strict=False)}
    matches = difflib.get_close_matches(name[:80].lower(), folded, 1, cutoff)
    return folded[matches[0]] if matches else None


def differ_only_in_number(one: str, other: str) -> bool:
    return one.rstrip("0123456789") == other.rstrip("0123456789")
