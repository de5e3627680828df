"""The reader's own side of a rehearsal: one model, its steps at every depth, and what ``check`` says."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from triton_casebook.checking.checker import CheckResult, check, judge
from triton_casebook.checking.ci.ignoring import with_ignored
from triton_casebook.configs.findings import Finding, listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.reading import read_source
from triton_casebook.configs.source import Source
from triton_casebook.errors import CasebookError
from triton_casebook.versions import Version


@dataclass(frozen=True)
class Originals:
    """``models`` starts with the one to call. A step whose config is not at hand is not among them."""

    models: dict[str, ParsedModel]
    checked: CheckResult
    """Only the findings about those models."""
    outputs: tuple[str, ...] = ()
    """Those that the reader's requests ask for."""
    limit: int | None = None
    was_filled_in: bool = False
    """Whether the reader gave values for a template."""

    @property
    def top(self) -> ParsedModel:
        return next(iter(self.models.values()))

    def errors(self, code: str, model: str) -> list[Finding]:
        return [each for each in self.checked.errors if (each.code, each.model) == (code, model)]

    def findings_json(self) -> list[dict[str, Any]]:
        """With no local path."""
        return [
            {**each.to_json(), "file": self.checked.short_place(each).split(":")[0] if each.file else None}
            for each in self.checked.findings
        ]


def read_originals(
    path: str | os.PathLike[str],
    name: str | None,
    triton: Version | None = None,
    values: Mapping[str, object] | None = None,
    outputs: Sequence[str] | None = None,
    limit: int | None = None,
) -> Originals:
    """``values`` fill a template's placeholders. With no ``name``, there must be one outermost ensemble."""
    outputs = tuple(dict.fromkeys(outputs.split(",") if isinstance(outputs, str) else outputs or ()))
    found = with_ignored(check(path, triton=triton, limit=limit))
    top = _choose(found, name)
    if values:
        top = _filled_in(top, values)
    members = with_steps(top)
    for model in members.values():
        if not model.readable and (model is top or (model.obstacle and not model.is_unfilled_template)):
            problem = judge([model], None)[0]
            raise CasebookError(f"{found.short_place(problem)}: {problem.message} {problem.fix}")
    if outputs and (unknown := set(outputs) - set(top.flow.outputs)):
        raise CasebookError(
            f"'{top.name}' has no output {listed(sorted(unknown))}. "
            f"Its outputs are {listed(top.flow.outputs, 12)}."
        )
    findings = found.findings
    if values or outputs:
        findings = judge(list(members.values()), triton, outputs, limit)
    places = {(model.name, model.place) for model in members.values()}
    findings = [finding for finding in findings if (finding.model, finding.file) in places]
    checked = dataclasses.replace(found, findings=findings, models=list(members.values()))
    return Originals(members, checked, outputs, limit, bool(values))


def with_steps(top: ParsedModel) -> dict[str, ParsedModel]:
    members, waiting = {top.name: top}, [top]
    while waiting:
        for step in waiting.pop(0).flow.steps:
            if step.model not in members and step.model in top.peers:
                members[step.model] = top.peers[step.model]
                waiting.append(members[step.model])
    return members


def outermost_ensembles(found: CheckResult) -> list[ParsedModel]:
    ensembles = [model for model in found.ensembles if not (model.ignored or model.variant)]
    inner = {model.peers.get(step.model) for model in ensembles for step in model.flow.steps}
    return [model for model in ensembles if model not in inner]


def _choose(found: CheckResult, name: str | None) -> ParsedModel:
    named = [model for model in found.models if model.name == name]
    named = named or [model for model in found.models if name and model.config.name == name]
    candidates = [model for model in named if not (model.ignored or model.variant)] or named
    if name is None:
        candidates = outermost_ensembles(found) if found.ensembles else found.models
    if len(candidates) == 1:
        return candidates[0]
    if name and candidates:
        folders = listed([str(model.folder) for model in candidates], 4)
        raise CasebookError(f"There are several models named '{name}': {folders}. Give the path of one.")
    offered = found.ensembles or found.models
    choice = (
        f"The {'ensembles' if found.ensembles else 'models'} are {listed([m.name for m in offered], 12)}."
    )
    raise CasebookError(f"There is no model '{name}'. {choice}" if name else f"Name the model. {choice}")


def _filled_in(top: ParsedModel, values: Mapping[str, object]) -> ParsedModel:
    """A copy of ``top`` and its peers, with these placeholders replaced. No file changes."""
    peers: dict[str, ParsedModel] = {}
    used: set[str] = set()
    offered: dict[str, None] = {}
    for name, model in {**top.peers, top.name: top}.items():
        if model.source and model.file and not model.is_json:
            offered |= dict.fromkeys(blank.text for blank in model.source.placeholders)
            text = _substitute(model.source, values, used)
            filled = read_source(Source(text, model.source.encoding), name, model.file)
            for kept in ("folder", "listing", "versions", "ambiguous"):
                setattr(filled, kept, getattr(model, kept))
        else:
            filled = dataclasses.replace(model)
        filled.peers = peers
        peers[name] = filled
    if unused := [name for name in values if name not in used]:
        hint = (
            f"The placeholders are {listed(offered, 20)}." if offered else "These configs are no templates."
        )
        raise CasebookError(f"No config has a placeholder {listed(unused)}. {hint}")
    return peers[top.name]


def _substitute(source: Source, values: Mapping[str, object], used: set[str]) -> str:
    text = source.text
    for name, value in values.items():
        word = re.escape(name)
        forms = (
            rf"\$\{{{word}\}}|\$\({word}\)|\{{\{{ *{word} *\}}\}}|\{{{word}\}}|<{word}>|@{word}@|[$#]{word}\b"
        )
        if any(blank.text == name for blank in source.placeholders):
            forms += rf"|\b{word}\b"
        pieces = re.split(forms, text) if source.placeholders or not source.stated else [text]
        if len(pieces) > 1:
            used.add(name)
            text = (str(value).lower() if isinstance(value, bool) else str(value)).join(pieces)
    return text
