"""Show a run that is about the reader's own models, from nothing but what it stored."""

import dataclasses
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.checking.checker import CheckResult
from triton_casebook.configs.findings import Finding
from triton_casebook.configs.model import ParsedModel
from triton_casebook.errors import CasebookError
from triton_casebook.runs.examination import Examination
from triton_casebook.runs.provenance import describe
from triton_casebook.runs.record import Record
from triton_casebook.versions import UNNUMBERED, parse_version

if TYPE_CHECKING:
    from triton_casebook.view.figures import Picture

_FIELDS = {field.name for field in dataclasses.fields(Finding)}


def _config_texts(run: Record) -> dict[str, str]:
    return {
        name.removeprefix("configs/").removesuffix(".pbtxt"): text
        for name, text in run.files.items()
        if name.startswith("configs/")
    }


def checked(run: Record) -> CheckResult:
    """The stored configs and findings, as ``check`` would hold them."""
    peers: dict[str, ParsedModel] = {}
    for name, text in _config_texts(run).items():
        with suppress(text_format.ParseError):  # a template is stored as it was written
            config = text_format.Parse(text.removeprefix("\ufeff"), ModelConfig(), allow_unknown_field=True)
            config.name = name
            peers[name] = ParsedModel(name, config, peers=peers)
    try:
        release = parse_version(run.server["version"])
    except CasebookError:
        release = UNNUMBERED
    findings = list(map(as_finding, run.findings))
    ranked = dict.fromkeys([*(finding.model for finding in findings if finding.model in peers), *peers])
    return CheckResult(findings, [peers[name] for name in ranked], None, release)


def as_finding(stored: dict[str, Any]) -> Finding:
    fields = {key: value for key, value in stored.items() if key in _FIELDS}
    fields |= {key: tuple(stored.get(key, ())) for key in ("tensors", "steps")}
    fields["subsets"] = tuple(map(tuple, stored.get("subsets", ())))
    fields |= {"file": None, "line": None}  # a stored config lies in no file of the reader's
    return Finding(**fields)


def graphs(run: Record) -> "list[Picture]":
    """The subject's graph with the findings marked. An examination has one for each ensemble."""
    from triton_casebook.ensembles import draw_findings

    result = checked(run)
    if not isinstance(run, Examination):
        result = dataclasses.replace(
            result, models=[each for each in result.models if each.name == run.subject]
        )
    return list(draw_findings(result))


def pictures(run: Examination) -> "list[Picture]":
    return [*graphs(run), *_evidence(run)]


def _evidence(run: Examination) -> "list[Picture]":
    """An examination's figures. One that would be empty is left out."""
    from triton_casebook.answers.pictures import pictures_of
    from triton_casebook.collection.counter_pictures import draw_pending, draw_times
    from triton_casebook.ordering import draw_crossings
    from triton_casebook.runs import before_after

    sent = [trial for trial in run.trials if trial.ran]
    pictures = [draw_pending(run.counters), draw_times(run.counters)]
    if any(trial.faults for trial in sent):
        pictures.append(before_after(dataclasses.replace(run, trials=sent, notes=[])))
    for trial in sent:
        pictures += pictures_of(trial)
        if "judged_by" in trial.facts and trial.status.endswith("seen"):
            pictures.append(draw_crossings(trial))
    return [picture for picture in pictures if picture]


def write_examination(run: Examination, path: str | Path) -> Path:
    from triton_casebook.graphs.page import write_diagnosis

    extras: list[object] = [run.table()] if run.trials else []
    extras += [*_evidence(run), f"Made {describe(run.provenance)}."]
    return write_diagnosis(
        path,
        checked(run),
        extras=extras,
        title=run.title,
        scope=" ".join(["These findings come from a running server.", *run.lines()]),
        conclusion=run.conclusion,
    )
