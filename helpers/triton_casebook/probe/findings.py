"""The names of a probe's trials, and how a rule states a finding."""

from collections.abc import Iterable
from dataclasses import dataclass

from triton_casebook.checking.registry import Rule
from triton_casebook.configs.findings import Finding, Severity
from triton_casebook.runs.signatures import POOL_CANNOT_GROW, POOL_CANNOT_START
from triton_casebook.versions import Version

RESPONSES, SEQUENCES = "whole responses", "sequences"
ORDER, DEADLOCK, SUBSETS, SIZE = "order on a stream", "deadlock rate", "output subsets", "largest message"
ANSWERS, STEPS = "answers compared", "step by step"
AFTERWARDS = "one more request"
DIRECTLY = ", directly"
"""Ends the name of a trial that was sent past the proxy."""


@dataclass(frozen=True)
class Remark:
    """What a rule found. Its ``severity`` is the rule's, unless given."""

    message: str
    fix: str
    severity: Severity | None = None
    steps: tuple[int, ...] = ()
    tensors: tuple[str, ...] = ()


def stated(rule: Rule, remarks: Iterable[Remark], model: str, release: Version) -> list[Finding]:
    return [
        Finding(
            rule.code,
            remark.severity or rule.severity,
            model,
            None,
            None,
            remark.message,
            remark.fix,
            versions=f"Triton {release}",
            steps=remark.steps,
            tensors=remark.tensors,
        )
        for remark in remarks
    ]


def is_shm_error(text: str) -> bool:
    return POOL_CANNOT_GROW in text or POOL_CANNOT_START in text
