"""``fix``: write a corrected copy of a repository, and say what changed and what could not be cured."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from triton_casebook.checking.checker import CheckResult, check
from triton_casebook.configs.findings import Finding, joined
from triton_casebook.fixing.belongings import called_folders
from triton_casebook.fixing.copying import Copy, asked_model
from triton_casebook.fixing.plan import Change, Plan
from triton_casebook.versions import Version
from triton_casebook.view.cards import Card, ShownAsCard, Table, plain_text
from triton_casebook.view.conclusion import Conclusion, Question, conclude

__all__ = ["Change", "FixResult", "fix", "preview_fix"]


@dataclass(frozen=True, repr=False)
class FixResult(ShownAsCard):
    """``unfixed`` holds the errors and warnings that ``check`` still finds in ``out``, each saying why."""

    changes: list[Change]
    unfixed: list[Finding]
    diff: str
    out: Path
    checked: CheckResult
    """What ``check`` says of the copy."""
    left_out: Sequence[str] = ()
    """What the copy of one model may lack."""

    @property
    def unjudged(self) -> list[str]:
        """The models of the copy that ``check`` could not judge in full."""
        return list(dict.fromkeys(model.name for model in self.checked.unjudged))

    @property
    def ignored(self) -> list[Finding]:
        """What a comment in a config asks to leave alone."""
        return self.checked.ignored

    @property
    def questions(self) -> list[Question]:
        left = [finding.answered("fault", "not cured") for finding in self.unfixed]
        left += [Question("a whole copy", "not-seen", gap) for gap in self.left_out]
        return [*left, *(question for question in self.checked.questions if question.answer != "fault")]

    @property
    def conclusion(self) -> Conclusion:
        cured = dict.fromkeys(f"{change.code} in '{change.model}'" for change in self.changes)
        done = f"Cured {joined(list(cured), 2)}" if cured else "No change"
        return conclude("", self.questions, otherwise=f"{done}; no error or warning left")

    def to_json(self) -> dict[str, Any]:
        return {
            "changes": [asdict(change) for change in self.changes],
            "unfixed": [finding.to_json() for finding in self.unfixed],
            "diff": self.diff,
            "out": str(self.out),
            "left_out": list(self.left_out),
            "unjudged": self.unjudged,
            "ignored": [finding.to_json() for finding in self.ignored],
            "conclusion": self.conclusion.to_json(),
        }

    def _remarks(self) -> list[str]:
        return [*(f"{gap}." for gap in self.left_out), *self.checked.gaps]

    def card(self) -> Card:
        rows = [(f"cured {change.code}", change.model, change.in_full) for change in self.changes]
        rows += [(f"not cured: {f.code}", f.model, f"{f.message} {f.fix}") for f in self.unfixed]
        table = Table(("Finding", "Model", "What"), rows) if rows else None
        details = [("Diff", self.diff)] if self.diff else []
        return Card(self.conclusion.headline, self.conclusion.tone, self._remarks(), table, details)

    def text(self) -> str:
        lines = self.diff.replace("\t", "    ").replace("\r\n", "\n").split("\n") if self.diff else []
        lines += [f"{change.file}: cured [{change.code}] {change.in_full}" for change in self.changes]
        for finding in self.unfixed:
            lines += [f"{finding.place}: not cured [{finding.code}] {finding.message}", f"    {finding.fix}"]
        lines += [*self._remarks(), f"Wrote {self.out}", self.conclusion.headline]
        return "\n".join(plain_text(line).rstrip() for line in lines)


def fix(
    path: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    triton: str | Version | None = None,
    deployed: bool = False,
) -> FixResult:
    """Write a corrected copy of ``path`` to the new or empty folder ``out``. The original is only read.

    With ``triton``, faults that this release does not have are left alone. ``deployed`` is as for ``check``.
    """
    path, out = Path(path).expanduser(), Path(out).expanduser()
    found = check(path, triton=triton, deployed=deployed)
    paths = [path]
    while asked_model(path, found.models) and (called := _not_yet_read(found, paths)):
        paths += called
        found = check(paths, triton=triton, deployed=deployed)
    plan = Plan.of(found, Copy.of(path, found.models))
    plan.copy.refuse_unsafe(out)
    plan.copy.write(out, plan.new)
    after = check(out, triton=triton, deployed=deployed, fail_on="warning")
    unfixed = [replace(f, fix=plan.why_left(f)) for f in after.findings if f.severity != "info"]
    return FixResult(plan.changes, unfixed, plan.diff(), out, after, plan.copy.gaps)


def _not_yet_read(found: CheckResult, paths: list[Path]) -> list[Path]:
    known = {*paths, *(model.folder for model in found.models)}
    called = (folder for model in found.models for folder in called_folders(model))
    return [folder for folder in dict.fromkeys(called) if folder not in known]


def preview_fix(result: CheckResult) -> str:
    """The diff that ``fix`` would show for what was checked. Nothing is written or copied."""
    return Plan.of(result, Copy.of(result.path, result.models)).diff() if result.path else ""
