"""The findings of ``check`` marked on the graphs of ensembles."""

import io
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from triton_casebook.checking.result import CheckResult
from triton_casebook.configs.findings import SEVERITIES, Finding, counted, joined
from triton_casebook.configs.model import ParsedModel
from triton_casebook.errors import CasebookError
from triton_casebook.graphs.drawing import draw_ensemble
from triton_casebook.view.figures import Picture
from triton_casebook.view.page import expanded

MOST_GRAPHS = 12
_MAKER = "triton-casebook ensemble graph"
_MAKER_FIELDS = {"png": "Software", "svg": "Creator", "pdf": "Creator"}


def draw_findings(result: CheckResult, most: int = MOST_GRAPHS) -> list[Picture]:
    """Graphs of at most ``most`` ensembles, worst first, with their errors and warnings marked."""
    drawn = (graph_or_reason(result, model) for model in worst_first(result, result.ensembles)[:most])
    return [picture for picture in drawn if isinstance(picture, Picture)]


def save_graph(result: CheckResult, path: str | os.PathLike[str]) -> Picture:
    """Save the worst ensemble's graph as PNG, SVG or PDF. Only an earlier graph of ours is replaced."""
    target = expanded(path)
    kind = target.suffix.lower().lstrip(".")
    if kind not in _MAKER_FIELDS:
        raise CasebookError(f"Cannot save a graph as {target.name}. End the name in .png, .svg or .pdf.")
    is_ours = target.is_file() and _MAKER.encode() in target.read_bytes()
    if os.path.lexists(target) and not is_ours:
        raise CasebookError(f"{target} exists and is not a graph that this tool wrote. Choose another name.")
    if not result.ensembles:
        raise CasebookError("There is no ensemble to draw. Give a path that holds one.")
    picture = graph_or_reason(result, worst_first(result, result.ensembles)[0])
    if not isinstance(picture, Picture):
        raise CasebookError(picture)
    content = io.BytesIO()
    picture.figure.savefig(content, format=kind, dpi=120, metadata={_MAKER_FIELDS[kind]: _MAKER})
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content.getvalue())
    return picture


def worst_first(result: CheckResult, models: list[ParsedModel]) -> list[ParsedModel]:
    """By the worst finding in each model or in its steps."""

    def rank(model: ParsedModel) -> int:
        findings = _findings(result, _with_steps(model))
        return min((SEVERITIES.index(finding.severity) for finding in findings), default=len(SEVERITIES))

    return sorted(models, key=rank)


def graph_or_reason(result: CheckResult, model: ParsedModel) -> Picture | str:
    """The ensemble's graph, or the reason why there is none."""
    own = _serious(result.findings_for(model))
    guilty_steps = [index for finding in own for index in finding.steps]
    notes: dict[str | int, list[str]] = defaultdict(list)
    for finding in own:
        # The first step that a finding names is where it happens. Failing that, its first tensor.
        places: list[str | int] = [*finding.steps, *finding.tensors]
        if places:
            notes[places[0]].append(finding.code)

    unjudged = set(result.unjudged)
    unjudged_steps = []
    for index, step in enumerate(model.flow.steps):
        inside = _with_steps(model.peers[step.model]) if step.model in model.peers else []
        if found := _serious(_findings(result, [each for each in inside if each is not model])):
            guilty_steps.append(index)
            notes[index] += [finding.code for finding in found]
        elif not inside or any(each in unjudged or not _is_whole(each) for each in inside):
            unjudged_steps.append(step.model)
            notes[index].append("not judged in full" if inside else "no config here")
    try:
        return draw_ensemble(
            model.config,
            title=_title(result, model, list(dict.fromkeys(unjudged_steps))),
            guilty_tensors=[name for finding in own for name in finding.tensors],
            guilty_steps=guilty_steps,
            notes={place: "\n".join(dict.fromkeys(lines)) for place, lines in notes.items()},
        )
    except CasebookError as error:
        return f"{model.name} is not drawn. {error}"


def _title(result: CheckResult, model: ParsedModel, unjudged_steps: list[str]) -> str:
    """It clears the ensemble only if ``check`` would clear it together with all of its steps."""
    models = _with_steps(model)
    own, in_steps = _serious(result.findings_for(model)), _serious(_findings(result, models[1:]))
    files = {(each.name, each.place) for each in models}
    ignored = [finding for finding in result.ignored if (finding.model, finding.file) in files]
    if own and in_steps:
        return f"{model.name} has {_summary(own)}. Its steps have {_summary(in_steps)}"
    if own:
        return f"{model.name} has {_summary(own)}"
    if in_steps:
        return f"The steps of {model.name} have {_summary(in_steps)}"
    if unjudged_steps:
        return f"{model.name} is not judged in full: too little is known of {joined(unjudged_steps, 3)}"
    if ignored := _serious(ignored):
        return f"{model.name} has only what is ignored, {_summary(ignored)}"
    unchanged = [finding for finding in result.unchanged if (finding.model, finding.file) in files]
    part = replace(result, findings=_findings(result, models), models=models, ignored=[], unchanged=unchanged)
    if part.conclusion.tone != "good":
        return f"{model.name} with its steps: {part.conclusion.headline}"
    return f"{model.name} has no error or warning in its configs"


def _summary(findings: list[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    found = joined([counted(counts[severity], severity) for severity in SEVERITIES if counts[severity]])
    codes = list(dict.fromkeys(finding.code for finding in findings))
    return f"{found}: {joined(codes, 4)}"


def _with_steps(model: ParsedModel) -> list[ParsedModel]:
    """The model, then those of its steps that were read, at any depth."""
    models, seen = [model], {model}
    for outer in models:  # grows as steps are found
        for step in outer.flow.steps if outer.is_ensemble else ():
            inner = outer.peers.get(step.model)
            if inner is not None and inner not in seen:
                seen.add(inner)
                models.append(inner)
    return models


def _is_whole(model: ParsedModel) -> bool:
    return model.readable and all(step.model in model.peers for step in model.flow.steps)


def _findings(result: CheckResult, models: Iterable[ParsedModel]) -> list[Finding]:
    return [finding for model in models for finding in result.findings_for(model)]


def _serious(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity != "info"]
