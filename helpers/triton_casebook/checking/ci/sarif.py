"""Findings as a SARIF 2.1.0 log, for code scanning and for editors."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from triton_casebook.bundled import own_version
from triton_casebook.checking.ci.github import full_message, log_lines
from triton_casebook.checking.ci.places import checkout_root, in_checkout
from triton_casebook.checking.registry import Rule, rules_in
from triton_casebook.checking.result import CheckResult
from triton_casebook.configs.findings import Finding
from triton_casebook.view.text import plain_lines

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def sarif(result: CheckResult) -> dict[str, Any]:
    """Ignored findings are only counted, since code scanning would show them even when marked suppressed."""
    rules = rules_in()
    codes = sorted({finding.code for finding in result.findings})
    root = checkout_root()
    results = [
        {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": _LEVELS[finding.severity],
            "message": _text(full_message(finding, result)),
            "locations": [_location(finding, root)],
        }
        for finding in result.findings
    ]
    invocation = {
        "executionSuccessful": True,
        "exitCode": result.conclusion.exit_status,
        "toolExecutionNotifications": [
            {"level": "note", "message": _text(line)} for line in log_lines(result)
        ],
    }
    driver = {
        "name": "triton-casebook",
        "version": own_version(),
        "rules": [_rule(rules[code]) for code in codes],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {
            "conclusion": result.conclusion.to_json(),
            "ignored": len(result.ignored),
            "cured": len(result.cured),
        },
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> dict[str, Any]:
    page = _braces_doubled(rule.page)
    return {
        "id": rule.code,
        "shortDescription": _text(rule.summary),
        "fullDescription": _text(rule.summary),
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": {"tags": [rule.topic.title]},
    }


def _location(finding: Finding, root: Path) -> dict[str, Any]:
    location: dict[str, Any] = {"logicalLocations": [{"name": finding.model, "kind": "module"}]}
    if finding.file:
        path = in_checkout(finding.file, root)
        uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
        region = {"startLine": finding.line or 1}
        if finding.column:
            region["startColumn"] = finding.column
        location["physicalLocation"] = {"artifactLocation": {"uri": uri}, "region": region}
    return location


def _text(text: str) -> dict[str, str]:
    """In a SARIF message, ``[text](target)`` is a link, unless its brackets are escaped."""
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", _braces_doubled(plain_lines(text)))}


def _braces_doubled(text: str) -> str:
    """A single brace begins a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")
