"""Bring a run of format version 1 up to date. Only a probe was stored differently."""

import json
import re
from contextlib import suppress
from typing import Any

_FINDING = re.compile(r"^(.+?): (error|warning|info) \[([\w-]+)\] (.*)\n    fix: (.*)$", re.MULTILINE)
_OPEN = {"Not seen: ": "not-seen", "Not done: ": "failed"}
_ANSWERS = {"error": "fault", "warning": "suspected"}


def from_version_1(manifest: dict[str, Any], files: dict[str, str]) -> dict[str, Any]:
    """A probe was told from a bisection only by its file of findings, and marked its gaps in its notes."""
    manifest = {"kind": "case", "subject": "", "findings": [], "notes": [], "questions": [], **manifest}
    if manifest["case"] != "probe" or "findings.txt" not in files:
        return manifest
    if "counters.json" not in files:
        manifest |= _of_the_first_probe(files)
    counters = {}
    with suppress(ValueError):  # it may have been redacted beyond reading
        counters = json.loads(files.get("counters.json", "{}"))
    questions = [
        {"about": each["code"], "answer": answer, "says": f"'{each['model']}': {each['message']}"}
        for each in manifest["findings"]
        if (answer := _ANSWERS.get(each["severity"]))
    ]
    questions += [
        {"about": "a note", "answer": answer, "says": note.removeprefix(start)}
        for note in manifest["notes"]
        for start, answer in _OPEN.items()
        if note.startswith(start)
    ]
    return manifest | {"kind": "probe", "counters": counters, "questions": questions}


def _of_the_first_probe(files: dict[str, str]) -> dict[str, Any]:
    """It kept its findings only as text, and its model only as the first of its configs."""
    configs = (name.removeprefix("configs/") for name in files if name.startswith("configs/"))
    keys = ("model", "severity", "code", "message", "fix")
    return {
        "subject": next(configs, "").removesuffix(".pbtxt"),
        "findings": [dict(zip(keys, each, strict=True)) for each in _FINDING.findall(files["findings.txt"])],
        "notes": ["Not seen: hangs and missing outputs. The release that made this run did not look."],
    }
