"""Narrow a diagnosis with the user's own configs."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace

from tritonclient.grpc.model_config_pb2 import DataType

from triton_casebook.checking.checker import check
from triton_casebook.checking.ci.ignoring import with_ignored
from triton_casebook.configs.findings import Finding
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.wire import TensorSpec, decode_size, largest_batch
from triton_casebook.explain.entry import CONSEQUENCE, Entry
from triton_casebook.explain.places import located
from triton_casebook.explain.results import Decoded, Diagnosis
from triton_casebook.explain.tally import Tally
from triton_casebook.versions import Version

_MOST_LINES = 8
_TYPE_NAMES = {number: name.removeprefix("TYPE_") for name, number in DataType.items()}
# The hops that carry each layout of a message.
_CARRIERS = {
    "backend-response": ("backend-internal",),
    "backend-request": ("backend-internal",),
    "response": ("client-receive", "proxy", "protobuf-2gb"),
    "request": ("client-send", "server-receive", "proxy", "protobuf-2gb"),
}


class ConfigEvidence:
    """What the configs of a repository add to a diagnosis, or rule out."""

    def __init__(self, path: str | os.PathLike[str], release: Version | None) -> None:
        self._checked = with_ignored(check(path, triton=release))  # a hazard that is ignored is still there

    def narrow(self, diagnosis: Diagnosis, tally: Tally) -> Diagnosis:
        if diagnosis.family == "size" and tally.entry.adviser:
            return self._decode(diagnosis)
        if diagnosis.family == "deadlock":
            return self._rule_out(diagnosis, tally.entry)
        if tally.entry.role == CONSEQUENCE or tally.owner.is_loading or tally.setting == "config":
            models = self._named(diagnosis.model) if diagnosis.model else self._checked.models
            errors = [finding for finding in self._findings(models) if finding.severity == "error"]
            diagnosis = replace(diagnosis, in_repository=self._with_fixes(_named_first(errors, diagnosis)))
        elif codes := tally.entry.rules:
            models = self._named(diagnosis.model or "") or self._checked.models
            hazards = [finding for finding in self._findings(models) if finding.code in codes]
            diagnosis = replace(diagnosis, in_repository=self._with_fixes(hazards))
        return located(diagnosis, tally, self._checked.models)

    def _rule_out(self, diagnosis: Diagnosis, entry: Entry) -> Diagnosis:
        models = self._named(diagnosis.model) if diagnosis.model else self._checked.ensembles
        if not any(model.readable for model in models):
            missing = f"no readable config of {diagnosis.model!r}" if diagnosis.model else "no ensemble"
            return replace(diagnosis, in_repository=[f"there is {missing}, so nothing is ruled out."])
        findings = self._findings(models)
        errors = [finding for finding in findings if finding.severity == "error"]
        if not entry.causes:
            lines = self._with_fixes(_named_first(errors, diagnosis))
            lines = lines or ["check finds no error. Is this the copy that the server reads?"]
            return replace(diagnosis, in_repository=lines)

        possible, lines = [], []
        rules = {cause.name: cause.rules for cause in entry.causes}
        # A template or a broken graph keeps the rules from running, and then their silence proves nothing.
        is_judged = all("output-subset" in error.code for error in errors) and all(
            model.knows("ensemble_scheduling") for model in models
        )
        is_judged &= all(f.code != "not-judged" or f.steps or f.model != diagnosis.model for f in findings)
        for cause in diagnosis.candidates:
            evidence = [finding for finding in findings if finding.code in rules[cause.name]]
            lines += self._lines(evidence)
            if evidence or not rules[cause.name] or not is_judged:
                possible.append((not evidence, cause))
        kept = [cause for _, cause in sorted(possible, key=lambda pair: pair[0])]
        if not kept:
            line = "the wiring allows none of these causes. Is this the copy that the server reads?"
            return replace(diagnosis, in_repository=[line])
        if ruled_out := [cause.name for cause in diagnosis.candidates if cause not in kept]:
            lines.append(f"the wiring rules out {' and '.join(ruled_out)}.")
        if not is_judged:
            lines.append("check cannot follow the wiring, so nothing is ruled out. Run it to see why.")
        return replace(diagnosis, candidates=kept, in_repository=lines)

    def _named(self, name: str) -> list[ParsedModel]:
        """The models of that name, with the steps under them."""
        models = [model for model in self._checked.models if model.name == name]
        for model in models:  # grows as it goes
            steps = (model.step_model(index) for index in range(len(model.flow.steps)))
            models += [step for step in dict.fromkeys(steps) if step and step not in models]
        return models

    def _findings(self, models: list[ParsedModel]) -> list[Finding]:
        return [finding for model in models for finding in self._checked.findings_for(model)]

    def _lines(self, findings: list[Finding]) -> list[str]:
        return _few([f"{self._checked.short_place(f)} [{f.code}] {f.message}" for f in findings])

    def _with_fixes(self, findings: list[Finding]) -> list[str]:
        return _few([f"{self._checked.short_place(f)} [{f.code}] {f.message} {f.fix}" for f in findings])

    def _decode(self, diagnosis: Diagnosis) -> Diagnosis:
        if not diagnosis.sizes or diagnosis.code not in (
            "grpc-receive",
            "grpc-send",
            "backend-hop",
            "protobuf-limit",
        ):
            return diagnosis  # other limits count JSON or TorchServe's own messages
        found = [
            decoded
            for size in diagnosis.sizes
            for model in self._checked.models
            for decoded in _decodings(model, size, diagnosis.limit_bytes)
            if set(_CARRIERS[decoded.layout]) & set(diagnosis.hops)
        ]
        if not found:
            line = f"no whole batch of fixed-size tensors is {diagnosis.actual_bytes:,} bytes."
            return replace(diagnosis, in_repository=[f"{line} Strings and -1 dims cannot be decoded."])
        found.sort(key=lambda decoded: decoded.unexplained_bytes)
        carriers = {hop for decoded in found for hop in _CARRIERS[decoded.layout]}
        candidates = sorted(diagnosis.candidates, key=lambda candidate: candidate.name not in carriers)
        lines = _few([decoded.sentence for decoded in found])
        return replace(diagnosis, candidates=candidates, decoded=found, in_repository=lines)


def _named_first(findings: list[Finding], diagnosis: Diagnosis) -> list[Finding]:
    """Those about a tensor that the message names come before the others."""
    words = set(re.split(r"[\s'\",:]+", diagnosis.example))
    return sorted(findings, key=lambda finding: words.isdisjoint(finding.tensors))


def _few(lines: list[str]) -> list[str]:
    return (
        [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES:,} more."]
        if len(lines) > _MOST_LINES
        else lines
    )


def _decodings(model: ParsedModel, size: int, limit: int | None) -> Iterator[Decoded]:
    inputs, outputs = _tensors(model, "input"), _tensors(model, "output")
    most = max(model.config.max_batch_size, 0) if model.batches is not None else None
    for reading in decode_size(size, inputs=inputs, outputs=outputs, model=model.name, max_batch_size=most):
        if reading.layout.startswith("backend-") and (
            model.is_ensemble or model.config.backend not in ("python", "")
        ):
            continue
        tensors = outputs if reading.layout.endswith("response") else inputs
        fits = largest_batch(reading.layout, tensors, limit, model=model.name) if limit else None
        item = " + ".join(f"{'x'.join(map(str, t.dims))} {t.wire_type} {t.name!r}" for t in tensors[:4])
        item += " + …" * (len(tensors) > 4)
        yield Decoded(size, model.name, reading.layout, reading.batch, item, reading.unexplained, fits)


def _tensors(model: ParsedModel, side: str) -> list[TensorSpec]:
    """What every message holds: an optional input may be absent, and a small one hides in the remainder."""
    return [
        TensorSpec(tensor.name, _TYPE_NAMES.get(tensor.data_type, ""), list(tensor.dims[:64]))
        for tensor in getattr(model.config, side)
        if not getattr(tensor, "optional", False)
    ]
