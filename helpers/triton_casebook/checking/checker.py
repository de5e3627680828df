"""``check``: run every rule over every model, with no server and none of the user's code."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.checking.ci.ignoring import split
from triton_casebook.checking.context import Context
from triton_casebook.checking.registry import Rule, Scope, rules_in
from triton_casebook.checking.result import CheckResult
from triton_casebook.checking.upgrade import compare
from triton_casebook.configs.findings import SEVERITIES, Finding, Severity, listed
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.repository import AnyPath, collector_paused, survey
from triton_casebook.configs.source import is_placeholder
from triton_casebook.configs.variants import link_variants
from triton_casebook.errors import CasebookError
from triton_casebook.versions import Version, parse_version
from triton_casebook.view.cards import plain_text

__all__ = ["CheckResult", "check", "check_configs", "judge"]

_WIRING_FIELDS = {"input", "output", "name", "step", "input_map", "output_map", "key", "value"}


def check(
    path: AnyPath | Iterable[AnyPath],
    *,
    triton: str | Version | None = None,
    outputs: Sequence[str] | None = None,
    limit: int | None = None,
    deployed: bool = False,
    ignore: Iterable[str] = (),
    fail_on: Severity = "error",
    upgrade_from: str | Version | None = None,
) -> CheckResult:
    """Check a model repository, a model folder, a config file, a tree of repositories, or several of these.

    ``triton`` keeps only the findings that apply to that release. ``outputs`` are those that your
    requests ask for. ``limit`` is your gRPC message limit in bytes. ``deployed`` says that the server loads
    this as it is, so that a placeholder, a missing file or a stray folder is an error. With
    ``upgrade_from``, the findings are what the move to ``triton`` brings, and ``cured`` is what it ends.
    """
    version = None if triton is None else parse_version(triton)
    old = None if upgrade_from is None else parse_version(upgrade_from)
    if old and not version:
        raise CasebookError(f"Name the release that follows {old.name} too, with --triton or triton=.")
    if limit is not None and limit < 1:
        raise CasebookError(f"The message limit must be a positive number of bytes, not {limit}.")
    paths = [Path(each).expanduser() for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    with collector_paused():
        found = survey(paths, strays_suffice=deployed)
        models = found.models
        twins = link_variants(models)
        judged = [*models, *twins]
        asked, strays = _asked_outputs(judged, outputs), frozenset(found.strays)
        context = Context(
            judged, version, asked, limit, deployed, strays, upgrade_from=old, is_compared=bool(old)
        )
        findings = _judge([*models, *found.strays], context, twins)
        old_context = Context(
            judged, old, asked, limit, deployed, strays, is_compared=True, environments=context.environments
        )
        before = _judge([*models, *found.strays], old_context, twins) if old else []
    if models and all(model.obstacle and model.obstacle.kind in ("access", "size") for model in models):
        first = next(finding for finding in findings if finding.code == "unreadable-file")
        raise CasebookError(plain_text(f"{first.file}: {first.message} {first.fix}"))
    reported = {finding.file for finding in findings if finding.severity != "info"}
    models = [*models, *(stray for stray in found.strays if stray.place in reported)]
    brought, cured, unchanged = compare(before, findings) if old else (findings, [], [])
    result = _result(brought, models, _common_folder(paths), context, ignore, fail_on)
    return replace(result, twins=twins, upgrade_from=old, cured=cured, unchanged=unchanged)


def check_configs(
    configs: Iterable[ModelConfig],
    *,
    triton: str | Version | None = None,
    outputs: Sequence[str] | None = None,
    ignore: Iterable[str] = (),
    fail_on: Severity = "error",
) -> CheckResult:
    """Check complete configs, such as a live server's. Their findings have no file or line."""
    version = None if triton is None else parse_version(triton)
    peers: dict[str, ParsedModel] = {}
    for config in configs:
        peers[config.name] = ParsedModel(config.name, config, peers=peers)
    models = list(peers.values())
    context = Context(models, version, _asked_outputs(models, outputs))
    return _result(_judge(models, context), models, None, context, ignore, fail_on)


def judge(
    models: list[ParsedModel],
    triton: Version | None,
    outputs: Sequence[str] | None = None,
    limit: int | None = None,
) -> list[Finding]:
    """The findings, worst first, for models that are already read."""
    return _judge(models, Context(models, triton, _asked_outputs(models, outputs), limit))


def _judge(
    models: Sequence[ParsedModel], context: Context, twins: Sequence[ParsedModel] = ()
) -> list[Finding]:
    """The findings, worst first. ``twins`` add only what is new when their steps use a variant."""
    findings = [finding for model in models for finding in _findings(model, context)]
    known = set(findings) if twins else set()
    for twin in twins:
        for finding in _findings(twin, context):
            if finding not in known:
                message = f"With --model-config-name={twin.variant}: {finding.message}"
                findings.append(replace(finding, message=message))
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), f.file or f.model, f.line or 0))


def _findings(model: ParsedModel, context: Context) -> Iterator[Finding]:
    for scope in _scopes(model, context):
        doubt = model.ignored
        if scope in ("wiring", "flow") and _is_wired_by_template(model):
            doubt = doubt or "part of the wiring is left to a template, or could not be read"
        for rule in _rules(scope):
            for problem in rule.detect(model, context):
                finding = problem.finding(rule, model, context.deployed)
                about_its_place = rule.code == "misplaced-config"
                yield finding.doubted(doubt) if doubt and not about_its_place else finding


def _scopes(model: ParsedModel, context: Context) -> Iterator[Scope]:
    yield "folder"
    if model.readable:
        yield "config"
    if model.is_ensemble and model.flow.steps:
        yield "wiring"
        if model in context.sound:
            yield "flow"


@cache
def _rules(scope: Scope) -> list[Rule]:
    return [rule for rule in rules_in().values() if rule.scope == scope]


def _is_wired_by_template(model: ParsedModel) -> bool:
    """Where a template supplies names or whole steps, the graph that we see may not be the real one."""
    source = model.source
    if source is None or not (source.placeholders or source.open_paths):
        return False
    names = [*model.flow.inputs, *model.flow.outputs]
    names += [name for entry in model.entries for name in (entry.key, entry.tensor)]
    return any(path[-1] in _WIRING_FIELDS for path in source.open_paths) or any(map(is_placeholder, names))


def _result(
    findings: list[Finding],
    models: list[ParsedModel],
    path: Path | None,
    context: Context,
    ignore: Iterable[str],
    fail_on: Severity,
) -> CheckResult:
    if fail_on not in SEVERITIES:
        raise CasebookError(f"Cannot fail on {fail_on!r}. Choose from {', '.join(SEVERITIES)}.")
    kept, ignored = split(findings, models, ignore, rules_in())
    return CheckResult(kept, models, path, context.triton, ignored, fail_on, context.deployed)


def _common_folder(paths: list[Path]) -> Path:
    """One path stands for itself."""
    if len({path.is_absolute() for path in paths}) > 1:
        paths = [path.absolute() for path in paths]
    return paths[0] if len(paths) == 1 else Path(os.path.commonpath(paths))


def _asked_outputs(
    models: list[ParsedModel], outputs: Sequence[str] | None
) -> dict[ParsedModel, Sequence[str]]:
    """The requested outputs apply to each ensemble that has them all."""
    if not outputs:
        return {}
    names = list(dict.fromkeys(outputs.split(",") if isinstance(outputs, str) else outputs))
    owners = [model for model in models if {tensor.name for tensor in model.config.output} >= set(names)]
    if not owners and all(model.readable for model in models if model.file):
        offered = [name for model in models if model.is_ensemble for name in model.flow.outputs]
        hint = (
            f"The ensembles' outputs are {listed(dict.fromkeys(offered), 12)}." if offered else "Omit them."
        )
        raise CasebookError(plain_text(f"No model has all of the outputs {listed(names)}. {hint}"))
    return dict.fromkeys(owners, names)
