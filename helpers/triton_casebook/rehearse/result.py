"""What ``rehearse`` returns: a stored run that also knows its stand-ins."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton_casebook.collection.stored import StoredRun
from triton_casebook.fixing.fixer import preview_fix
from triton_casebook.rehearse.preparation import Prepared
from triton_casebook.runs import Run
from triton_casebook.servers.triton import config_text
from triton_casebook.view.page import Diff, Heading, write_page

CASE = "rehearsal"
_STAND_INS_FILE, _DIFF_FILE = "rehearsal/stand-ins.json", "rehearsal/fix.diff"


@dataclass(repr=False, eq=False)
class Rehearsal(StoredRun):
    @property
    def stand_ins(self) -> dict[str, dict[str, Any]]:
        """By model: the backend that it replaces, its scheduling, and what was assumed."""
        return json.loads(self.files.get(_STAND_INS_FILE, "{}"))

    @property
    def diff(self) -> str:
        """What ``fix`` would change in the reader's own files."""
        return self.files.get(_DIFF_FILE, "")

    def to_json(self) -> dict[str, Any]:
        return {**super().to_json(), "stand_ins": self.stand_ins}

    def write_page(self, path: str | os.PathLike[str]) -> Path:
        diff = [Heading("What fix changes"), Diff(self.diff)] if self.diff else []
        return write_page(path, f"A rehearsal of {self.subject}", [self.card(), *self.pictures(), *diff])


def has_diff(run: Run) -> bool:
    return _DIFF_FILE in run.files


def stored_files(prepared: Prepared) -> dict[str, str]:
    files = {_STAND_INS_FILE: json.dumps(prepared.stand_ins.to_json(), indent=1)}
    # The graph is drawn from this, also when no server would start.
    files[f"configs/{prepared.stand_ins.name}.pbtxt"] = config_text(prepared.stand_ins.top)
    if diff := preview_fix(prepared.originals.checked):
        files[_DIFF_FILE] = diff
    return files
