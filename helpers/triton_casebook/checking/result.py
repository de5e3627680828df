"""What ``check`` returns: the findings, and one conclusion that every way of showing them repeats."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from triton_casebook.checking.registry import rules_in
from triton_casebook.checking.topics import NOT_JUDGED, RUNNING
from triton_casebook.checking.upgrade import beyond_the_repository
from triton_casebook.configs.findings import (
    EVERY_RELEASE,
    Finding,
    Severity,
    counted,
    joined,
    listed,
)
from triton_casebook.configs.model import ParsedModel
from triton_casebook.versions import Version, beyond_what_ran
from triton_casebook.view.cards import Card, ShownAsCard, Table, plain_text
from triton_casebook.view.conclusion import Answer, Conclusion, Question, conclude

_MOST_ROWS = 8  # on a card; the rest fold away


def _is_doubt(finding: Finding) -> bool:
    """Whether it is a note that more knowledge could make a warning or an error."""
    rule = rules_in().get(finding.code)
    return finding.severity == "info" and rule is not None and rule.severity != "info"


def _may_fail_at_run_time(doubt: Finding) -> bool:
    """Doubts about absent files do not: every source checkout has them."""
    return rules_in()[doubt.code].topic == RUNNING


@dataclass(frozen=True, repr=False)
class CheckResult(ShownAsCard):
    """The findings, worst first, and the models that were read. Each model has its ``config``."""

    findings: list[Finding]
    models: list[ParsedModel]
    path: Path | None = None
    triton: Version | None = None
    ignored: list[Finding] = field(default_factory=list)
    fail_on: Severity = "error"
    deployed: bool = False
    twins: Sequence[ParsedModel] = ()
    """Each default ensemble again, for each ``--model-config-name``, with the steps that it then has."""
    upgrade_from: Version | None = None
    """With this, ``findings`` holds only what the move to ``triton`` brings."""
    cured: list[Finding] = field(default_factory=list)
    """The findings of ``upgrade_from`` that ``triton`` does not have."""
    unchanged: list[Finding] = field(default_factory=list)
    """The findings that both releases have."""

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def ensembles(self) -> list[ParsedModel]:
        return [model for model in self.models if model.is_ensemble]

    @cached_property
    def unjudged(self) -> list[ParsedModel]:
        """The models that could not be judged, or only in part. Ignoring a finding does not change that."""
        codes = {code for code, rule in rules_in().items() if rule.topic == NOT_JUDGED} | {"missing-model"}
        places = {
            (finding.model, finding.file)
            for finding in (*self.findings, *self.ignored, *self.unchanged)
            if finding.code in codes or (finding.code, finding.severity) == ("unknown-field", "info")
        }
        places -= {
            (finding.model, finding.file) for finding in self.errors if finding.code != "unreadable-file"
        }
        return [model for model in self.models if (model.name, model.place) in places]

    def findings_for(self, model: ParsedModel) -> list[Finding]:
        return list(self._by_model.get((model.name, model.place), ()))

    @cached_property
    def _by_model(self) -> dict[tuple[str, str | None], list[Finding]]:
        groups: dict[tuple[str, str | None], list[Finding]] = {}
        for finding in self.findings:
            groups.setdefault((finding.model, finding.file), []).append(finding)
        return groups

    def short_place(self, finding: Finding) -> str:
        """A finding's ``file:line`` from the checked folder down, so that it holds no local path."""
        if finding.file and self.path:
            file = Path(finding.file)
            is_folder = file.name == finding.model
            inside = file.is_relative_to(self.path) and (is_folder or file.parent != self.path)
            parts = file.relative_to(self.path).parts if inside else ()
            finding = replace(finding, file="/".join(parts or file.parts[-1 if is_folder else -2 :]))
        return finding.place

    @cached_property
    def questions(self) -> list[Question]:
        """A tick needs every model judged, nothing ignored, and no note that could be a fault."""
        questions = []
        for finding in self.findings:
            question = finding.question(self.fail_on)
            if question.answer == "fault" or finding.severity != "info" or self.upgrade_from:
                questions.append(question)
        for finding in self.unchanged:
            if finding.severity != "info":
                questions.append(finding.answered("suspected", f"{finding.kind} in both releases"))
        for model in self.unjudged:
            says = f"'{model.name}' could not be judged in full"
            questions.append(Question(f"the model '{model.name}'", "not-seen", says))
        for doubt in self.doubts:
            answer: Answer = "suspected" if _may_fail_at_run_time(doubt) else "not-seen"
            questions.append(doubt.answered(answer, "not certain"))
        questions += [finding.answered("not-seen", "ignored") for finding in self.ignored]
        if self.models and not questions:
            questions.append(Question(f"the configs of {counted(len(self.models), 'model')}", "clear"))
        return questions

    @cached_property
    def conclusion(self) -> Conclusion:
        return conclude("", self.questions, otherwise=self.summary)

    @property
    def summary(self) -> str:
        """How much was found, in how many models, and for which release."""
        counts = Counter(finding.kind for finding in self.findings)
        found = ", ".join(
            counted(counts[kind], kind) for kind in ("error", "warning", "note") if counts[kind]
        )
        scope = f"{counted(len(self.models), 'model')} ({counted(len(self.ensembles), 'ensemble')})"
        parts = [f"{found or 'Nothing found'} in {scope}"]
        if self.triton and self.upgrade_from:
            parts += [
                f"from Triton {self.upgrade_from.name} to {self.triton.name}",
                f"{len(self.cured):,} cured",
            ]
        elif self.triton:
            parts.append(f"for Triton {self.triton.name}")
        if self.ignored:
            parts.append(f"{len(self.ignored):,} ignored")
        return ", ".join(parts)

    @property
    def doubts(self) -> list[Finding]:
        """The notes that more knowledge could make a warning or an error, apart from those of an upgrade."""
        return list(filter(_is_doubt, self.unchanged if self.upgrade_from else self.findings))

    @property
    def gaps(self) -> list[str]:
        """What keeps this from being the whole truth. Notes are folded away, so doubtful ones are named."""
        hazards = dict.fromkeys(doubt.code for doubt in self.doubts if _may_fail_at_run_time(doubt))
        gaps = []
        if hazards:
            gaps.append(
                f"Only a note because it is not certain, but it may be a fault: {joined(list(hazards))}."
            )
        if self.unjudged:
            gaps.append(
                f"Not judged in full: {listed(dict.fromkeys(model.name for model in self.unjudged))}."
            )
        return [*gaps, *filter(None, [beyond_what_ran(self.triton)])]

    @property
    def remarks(self) -> list[str]:
        """What the headline leaves unsaid."""
        remarks = self.gaps
        if staying := [finding.code for finding in self.unchanged if finding.severity != "info"]:
            codes = joined(list(dict.fromkeys(staying)))
            remarks.append(f"In both releases, and listed by a check of either alone: {codes}.")
        if self.triton and self.upgrade_from:
            remarks += beyond_the_repository(self.upgrade_from, self.triton)
        return remarks if self.conclusion.headline == self.summary else [*remarks, f"{self.summary}."]

    def to_json(self) -> dict[str, Any]:
        return {
            "findings": [finding.to_json() for finding in self.findings],
            "models": len(self.models),
            "triton": str(self.triton) if self.triton else None,
            "from": str(self.upgrade_from) if self.upgrade_from else None,
            "cured": [finding.to_json() for finding in self.cured],
            "unchanged": [finding.to_json() for finding in self.unchanged],
            "summary": self.summary,
            "conclusion": self.conclusion.to_json(),
            "unjudged": [model.name for model in self.unjudged],
            "ignored": [finding.to_json() for finding in self.ignored],
            "deployed": self.deployed,
            "remarks": self.remarks,
        }

    def _split(self, with_notes: bool) -> tuple[list[Finding], list[Finding]]:
        """The findings to show, and the notes to fold. A note that decides the mark is shown."""
        if with_notes or self.fail_on == "info" or self.upgrade_from:
            return self.findings, []
        notes = [finding for finding in self.findings if finding.severity == "info"]
        return [finding for finding in self.findings if finding.severity != "info"], notes

    def _applies_to(self, finding: Finding) -> str:
        return "" if self.triton or finding.versions == EVERY_RELEASE else finding.versions

    def _table(self, findings: Sequence[Finding]) -> Table:
        rows = []
        for finding in findings:
            releases = self._applies_to(finding)
            scope = f" Applies to {releases}." if releases and releases not in finding.message else ""
            kind = f"{finding.kind} {finding.code}"
            rows.append((kind, self.short_place(finding), finding.message + scope, finding.fix))
        return Table(("Finding", "Where", "What", "Fix"), rows)

    def card(self) -> Card:
        shown, notes = self._split(with_notes=False)
        first, rest = shown[:_MOST_ROWS], shown[_MOST_ROWS:]
        details = [(f"{len(rest):,} more", self._table(rest))] if rest else []
        details += [(counted(len(notes), "note"), self._table(notes))] if notes else []
        if self.cured:
            rows = [(finding.code, self.short_place(finding), finding.message) for finding in self.cured]
            details.append((f"{len(rows):,} cured", Table(("Finding", "Where", "What ends"), rows)))
        table = self._table(first) if first else None
        return Card(self.conclusion.headline, self.conclusion.tone, self.remarks, table, details)

    def text(self, short: bool = False, notes: bool = False) -> str:
        """One paragraph a finding, in the ``file:line:`` form that editors follow. Notes are only counted."""
        shown, folded = self._split(notes)
        lines = []
        for finding in shown:
            place = self.short_place(finding) if short else finding.place
            lines += [
                f"{place}: {finding.severity} [{finding.code}] {finding.message}",
                f"    fix: {finding.fix}",
            ]
            if self.triton is None and (finding.severity != "info" or self._applies_to(finding)):
                lines.append(f"    applies to: {finding.versions}")
        for finding in self.cured:
            place = self.short_place(finding) if short else finding.place
            lines.append(f"{place}: cured [{finding.code}] {finding.message}")
        if folded:
            kinds = Counter(finding.code for finding in folded).most_common()
            lines.append(
                f"Notes: {', '.join(f'{count:,} {code}' for code, count in kinds)}. --notes lists them."
            )
        return "\n".join(map(plain_text, [*lines, *self.remarks, self.conclusion.headline]))

    def __repr__(self) -> str:
        return self.text(short=True)
