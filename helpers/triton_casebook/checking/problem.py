"""What a rule's detection yields, and what its cure may do."""

from dataclasses import dataclass
from typing import Protocol

from triton_casebook.checking.registry import Rule
from triton_casebook.configs.edits import Editor
from triton_casebook.configs.findings import EVERY_RELEASE, Finding, Severity
from triton_casebook.configs.model import MapEntry, ParsedModel
from triton_casebook.configs.source import FieldPath


@dataclass(slots=True)
class Problem:
    """``at`` is a field, a map entry, or an offset in the text. ``severity`` replaces the rule's own.

    Either of two things makes it a note: a ``doubt``, which says why it is not certain; and
    ``usual_in_checkout``, unless the user has said that the repository is deployed.
    """

    at: FieldPath | MapEntry | int
    message: str
    fix: str
    severity: Severity | None = None
    doubt: str = ""
    usual_in_checkout: bool = False
    versions: str = EVERY_RELEASE
    tensors: tuple[str, ...] = ()
    steps: tuple[int, ...] = ()
    subsets: tuple[tuple[str, ...], ...] = ()
    subject: str = ""

    def finding(self, rule: Rule, model: ParsedModel, deployed: bool) -> Finding:
        tensors, steps, column = self.tensors, self.steps, None
        if isinstance(self.at, MapEntry):
            tensors, steps = tensors or (self.at.tensor,), steps or (self.at.step,)
        if isinstance(self.at, int):
            line, column = model.source.position(self.at) if model.source else (None, None)
        else:
            line = model.line(self.at)
        finding = Finding(
            code=rule.code,
            severity=self.severity or rule.severity,
            model=model.name,
            file=model.place,
            line=line,
            column=column,
            message=self.message,
            fix=self.fix,
            versions=self.versions,
            tensors=tensors,
            steps=steps,
            subsets=self.subsets,
            subject=self.subject,
        )
        if self.usual_in_checkout and not deployed:
            return finding.doubted("this may be a source checkout; with --deployed it counts")
        return finding.doubted(self.doubt) if self.doubt else finding


class Repair(Protocol):
    """The copy that ``fix`` is about to write, as one rule's cure sees it."""

    def text(self, model: ParsedModel) -> str:
        """The model's config, with the changes made so far."""

    def rewrite(self, model: ParsedModel, text: str, description: str) -> None:
        """Replace the model's config."""

    def cure(self, model: ParsedModel, cure: str, *editors: Editor, remark: str = "") -> None:
        """Write this entry of ``CURES`` into the model's config, one edit after the other."""

    def add_file(self, model: ParsedModel, name: str, description: str) -> None:
        """Add an empty file to the model's folder."""

    def rewire(self, ensemble: ParsedModel) -> None:
        """Reorder steps and add pass-through steps, until no subset fails and no join races."""

    def give_up(self, model: ParsedModel, reason: str) -> None:
        """Say why the finding stays."""
