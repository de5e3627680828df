"""Run ``check`` and ``fix`` on stand-ins, and name the fixed models so that one server holds both."""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton_casebook.checking.checker import CheckResult, check
from triton_casebook.configs.findings import Finding
from triton_casebook.engine.substitutes import safe_name
from triton_casebook.fixing.fixer import Change, fix
from triton_casebook.rehearse.stand_ins import AsWritten, StandIns, text_with
from triton_casebook.servers import Model, Models
from triton_casebook.versions import Version


@dataclass(frozen=True)
class FixedCopy:
    """``models`` are the stand-ins and, beside them, what ``fix`` changed or added. Call it as ``name``."""

    models: Models
    name: str
    changes: list[Change]
    unfixed: list[Finding]


@contextmanager
def _on_disk(stand_ins: StandIns) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="triton-casebook-") as scratch:
        stand_ins.models().write(Path(scratch, "models"))
        yield Path(scratch, "models")


def check_stand_ins(
    stand_ins: StandIns, triton: Version | None, outputs: Sequence[str] = (), limit: int | None = None
) -> CheckResult:
    with _on_disk(stand_ins) as path:
        checked = check(
            path, triton=triton, outputs=outputs or None, limit=limit, deployed=True, ignore=["template"]
        )
    return dataclasses.replace(checked, findings=_shown(checked.findings, stand_ins))


def _shown(findings: list[Finding], stand_ins: StandIns) -> list[Finding]:
    texts, shown = ("model", "message", "fix", "subject"), stand_ins.aliases.shown
    changes: list[dict[str, Any]] = [{key: shown(getattr(each, key)) for key in texts} for each in findings]
    return [dataclasses.replace(each, **change) for each, change in zip(findings, changes, strict=True)]


def fix_stand_ins(stand_ins: StandIns, triton: Version | None) -> FixedCopy:
    before = stand_ins.models()
    with _on_disk(stand_ins) as path:
        result = fix(path, path.with_name("fixed"), triton=triton)
        after = {
            name: Model(model.text, model.contents(), is_complete=True)
            for name, model in Models.read(result.out).items()
        }
    changed = {name for name in before if before[name].text != after[name].text}
    steps = {
        name: {s.model_name for s in model.config.ensemble_scheduling.step} for name, model in after.items()
    }
    while users := {name for name in before if name not in changed and steps[name] & changed}:
        changed |= users
    prefix = "fixed_"
    while any(prefix + name in after for name in changed):
        prefix += "_"
    names = {name: prefix + name for name in changed}
    added = {
        names.get(name, name): dataclasses.replace(
            model, text=text_with(model.config, lambda each: names.get(each, each))
        )
        for name, model in after.items()
        if name in changed or name not in before
    }
    shown, top = stand_ins.aliases.shown, safe_name(stand_ins.name)
    changes = [dataclasses.replace(each, description=shown(each.description)) for each in result.changes]
    unfixed = _shown(result.unfixed, stand_ins)
    return FixedCopy(AsWritten({**before, **added}), names.get(top, top), changes, unfixed)
