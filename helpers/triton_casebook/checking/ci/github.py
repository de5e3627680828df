"""Findings as GitHub Actions workflow commands, which it shows as annotations on a pull request."""

from triton_casebook.checking.ci.places import checkout_root, in_checkout
from triton_casebook.checking.result import CheckResult
from triton_casebook.configs.findings import EVERY_RELEASE, Finding
from triton_casebook.view.text import plain_lines, plain_text

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}
_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def annotations(result: CheckResult) -> str:
    """A line for each finding, then the summary."""
    root, lines = checkout_root(), []
    for finding in result.findings:
        properties = {
            "file": finding.file and in_checkout(finding.file, root).as_posix(),
            "line": finding.line,
            "col": finding.line and finding.column,
            "title": finding.code,
        }
        stated = ",".join(
            f"{name}={_escaped(value, _IN_PROPERTY)}" for name, value in properties.items() if value
        )
        message = _escaped(full_message(finding, result), _IN_MESSAGE)
        lines.append(f"::{_COMMANDS[finding.severity]} {stated}::{message}")
    # The runner also obeys an older form of command, anywhere in a line.
    lines += [
        plain_text(line).replace("##[", "## [") for line in (*log_lines(result), result.conclusion.headline)
    ]
    return "\n".join(lines)


def log_lines(result: CheckResult) -> list[str]:
    """What is cured needs no mark on the code, so it goes to the log with the remarks."""
    cured = [f"Cured: {finding.code} in '{finding.model}'. {finding.message}" for finding in result.cured]
    return [*cured, *result.remarks]


def full_message(finding: Finding, result: CheckResult) -> str:
    lines = [finding.message, f"Fix: {finding.fix}"]
    if result.triton is None and finding.versions != EVERY_RELEASE:
        lines.append(f"Applies to {finding.versions}.")
    return "\n".join(map(plain_text, lines))


def _escaped(value: object, escapes: dict[str, str]) -> str:
    return plain_lines(value).translate(str.maketrans(escapes))
