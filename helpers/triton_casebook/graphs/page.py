"""The findings of ``check`` as one page to share."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from triton_casebook.checking.result import CheckResult
from triton_casebook.configs.findings import SEVERITIES, Finding, counted, joined
from triton_casebook.configs.folders import CONFIG_NAME
from triton_casebook.configs.model import ParsedModel
from triton_casebook.graphs.findings import MOST_GRAPHS, graph_or_reason, worst_first
from triton_casebook.view.cards import Card, Table
from triton_casebook.view.conclusion import Conclusion, conclude
from triton_casebook.view.page import Diff, expanded, require_replaceable, write_page
from triton_casebook.view.text import plain_text

MOST_FINDINGS = 300
_SUMMARY_ABOVE = 8  # findings
_CONTENTS_ABOVE = 3  # sections
_TONES = {"error": "fault", "warning": "unsure", "info": "plain"}
_WORDS = {"error": "error", "warning": "warning", "info": "note"}


@dataclass(frozen=True)
class _Section:
    """It shows as its heading. ``gist`` stands beside that in the contents."""

    number: int
    heading: str
    gist: str
    blocks: Sequence[object]

    def _repr_html_(self) -> str:
        return f'<h2 id="section-{self.number}">{escape(plain_text(self.heading))}</h2>'


@dataclass(frozen=True)
class _Contents:
    sections: Sequence[_Section]

    def _repr_html_(self) -> str:
        items = "".join(
            f'<li><a href="#section-{section.number}">{escape(plain_text(section.heading))}</a> '
            f'<span class="quiet">{escape(section.gist)}</span></li>'
            for section in self.sections
        )
        style = "columns:20rem;overflow-wrap:anywhere"
        return f'<nav aria-label="Contents"><h2>Contents</h2><ul style="{style}">{items}</ul></nav>'


def write_diagnosis(
    path: str | os.PathLike[str],
    result: CheckResult,
    *,
    diff: str = "",
    extras: Iterable[object] = (),
    title: str | None = None,
    scope: str | None = None,
    conclusion: Conclusion | None = None,
) -> Path:
    """Write one self-contained page: graphs, findings, the ``diff`` of ``fix``, then ``extras``.

    ``extras`` are results, cards, pictures, headings or text, as for ``view.page.write_page``. The page opens
    with ``conclusion`` and the sentence ``scope``. By default both follow from ``result`` and from any
    results among the extras.
    """
    target = expanded(path)
    require_replaceable(target)
    extras = [extra for extra in extras if extra is not None]
    by_severity = sorted(result.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    sections = _model_sections(result, by_severity[:MOST_FINDINGS])
    if result.cured:
        rows = [(each.code, result.short_place(each), each.message) for each in result.cured[:MOST_FINDINGS]]
        table = Table(("Finding", "Where", "What ends"), rows)
        sections.append(_Section(len(sections), "What the upgrade cures", f"{len(result.cured):,}", [table]))
    if diff:
        sections.append(_Section(len(sections), "What fix changes", "", [Diff(diff)]))

    conclusion = conclusion or _joint_conclusion(result, extras)
    lines = [_scope(result, extras) if scope is None else scope, *result.remarks]
    lines += _left_out(result, by_severity[MOST_FINDINGS:])
    blocks: list[object] = [Card(conclusion.headline, conclusion.tone, lines)]
    if len(by_severity) > _SUMMARY_ABOVE:
        blocks += [_Section(-1, "Summary", "", []), _summary(by_severity)]
    if len(sections) > _CONTENTS_ABOVE:
        if extras:
            sections.append(_Section(len(sections), "Further evidence", "", []))
        blocks.append(_Contents(sections))
    for section in sections:
        blocks += [section, *section.blocks]
    name = result.path.resolve().name if result.path else "a live server"
    return write_page(target, title or f"Diagnosis of {name}", [*blocks, *extras])


def _trials(extra: object) -> list[object] | None:
    """The trials of a live result: a trial, a run, or what holds a run. None for anything else."""
    if hasattr(extra, "history") and hasattr(extra, "ran"):
        return [extra]
    return getattr(getattr(extra, "run", extra), "trials", None)


def _scope(result: CheckResult, extras: list[object]) -> str:
    live = [trials for trials in map(_trials, extras) if trials is not None]
    if any(getattr(trial, "ran", False) for trials in live for trial in trials):
        return (
            "The findings on each model come from its config. The trials below sent a live server requests."
        )
    if live:
        return "These findings come from configs, and from a live server that was read but sent no load."
    if extras or result.path is None:  # a table or a picture does not say where it came from
        return "The findings on each model come from its config."
    return "These findings come from the configs alone. No model was run."


def _joint_conclusion(result: CheckResult, extras: list[object]) -> Conclusion:
    """Clean configs must not head a page on which anything else failed, or was not seen."""
    parts = filter(None, (getattr(part, "conclusion", None) for part in (result, *extras)))
    questions = dict.fromkeys(question for part in parts for question in part.questions)
    return conclude("", questions, otherwise=result.summary)


def _model_sections(result: CheckResult, shown: list[Finding]) -> list[_Section]:
    kept = {id(finding) for finding in shown}
    models = worst_first(result, result.models)
    drawn = [model for model in models if model.is_ensemble][:MOST_GRAPHS]
    uses = Counter(model.name for model in models)
    sections: list[_Section] = []
    for model in models:
        findings = [finding for finding in result.findings_for(model) if id(finding) in kept]
        kept -= {id(finding) for finding in findings}
        graphs = [graph_or_reason(result, model)] if model in drawn else []
        if findings or graphs:
            cards = [_card(result, finding) for finding in findings]
            heading = model.name if uses[model.name] == 1 else _name_with_place(result, model)
            sections.append(_Section(len(sections), heading, _tally(findings), [*graphs, *cards]))
    # Such as a finding on a server as a whole, or on a model whose config could not be fetched.
    if rest := [finding for finding in shown if id(finding) in kept]:
        cards = [_card(result, finding) for finding in rest]
        sections.append(_Section(len(sections), "Other findings", _tally(rest), cards))
    return sections


def _name_with_place(result: CheckResult, model: ParsedModel) -> str:
    """A tree of repositories, or a model with several configs, has one name several times."""
    if model.place is None or result.path is None or not Path(model.place).is_relative_to(result.path):
        return model.name
    inside = Path(model.place).relative_to(result.path)
    folder_or_file = inside.parent if inside.name == CONFIG_NAME else inside
    return folder_or_file.as_posix() if folder_or_file.parts else model.name


def _card(result: CheckResult, finding: Finding) -> Card:
    lines = [finding.message, f"Fix: {finding.fix}"]
    if finding.severity != "info" and result.triton is None:
        lines.append(f"Applies to {finding.versions}.")
    headline = f"{_WORDS[finding.severity].capitalize()}: {finding.code}, at {result.short_place(finding)}"
    return Card(headline, _TONES[finding.severity], lines)


def _tally(findings: list[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return joined(
        [counted(counts[severity], _WORDS[severity]) for severity in SEVERITIES if counts[severity]]
    )


def _summary(findings: list[Finding]) -> Table:
    """A row for each kind of finding, those that the page leaves out included."""
    models: dict[str, list[str]] = defaultdict(list)
    for finding in findings:
        models[f"{_WORDS[finding.severity]}: {finding.code}"].append(finding.model)
    rows = [
        (kind, f"{len(names):,}", joined(list(dict.fromkeys(names)), 3)) for kind, names in models.items()
    ]
    return Table(("Finding", "Times", "In"), rows)


def _left_out(result: CheckResult, findings: list[Finding]) -> Iterator[str]:
    parts = [_tally(findings)] if findings else []
    if len(result.ensembles) > MOST_GRAPHS:
        parts.append(counted(len(result.ensembles) - MOST_GRAPHS, "graph"))
    if parts:
        yield (
            f"This page keeps the worst, and leaves out {', and '.join(parts)}. "
            "Check one model's folder to see its own."
        )
