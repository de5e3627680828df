"""Reopen a stored run together with its pictures. What draws is imported late, so that text comes at once."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton_casebook.bundled import DATA
from triton_casebook.cases import CASE_NAMES, get_case
from triton_casebook.errors import CasebookError
from triton_casebook.runs import Record, Run, read_run
from triton_casebook.runs.examination import Examination

if TYPE_CHECKING:
    from triton_casebook.view.figures import Picture

_NAME = re.compile(r"[A-Za-z][\w-]*")  # as a case has, and no run's folder


class _ShownWithPictures:
    def _ipython_display_(self: Any) -> None:
        from IPython.display import display

        display(self.card(), *self.pictures())


@dataclass(repr=False, eq=False)
class StoredExamination(Examination, _ShownWithPictures):
    def pictures(self) -> "list[Picture]":
        from triton_casebook.collection import subject

        return subject.pictures(self)

    def write_page(self, path: str | Path) -> Path:
        """One self-contained HTML file."""
        from triton_casebook.collection import subject

        return subject.write_examination(self, path)


@dataclass(repr=False, eq=False)
class StoredRun(Run, _ShownWithPictures):
    """A ``Run`` that knows its case's figures, and shows them in a cell."""

    def pictures(self) -> "list[Picture]":
        from triton_casebook.runs import before_after

        graphs = []
        if self.subject:
            from triton_casebook.collection import subject

            graphs = subject.graphs(self)
        rates = [before_after(self)] if any(trial.ran for trial in self.trials) else []
        own = get_case(self.case).pictures(self) if self.case in CASE_NAMES else []
        return [*graphs, *rates, *own]

    def write_page(self, path: str | Path) -> Path:
        """One self-contained HTML file."""
        from triton_casebook.collection.post_mortem import post_mortem

        return post_mortem(self).write_page(path)


def with_pictures(run: Record) -> StoredRun | StoredExamination:
    return (StoredExamination if isinstance(run, Examination) else StoredRun)(**vars(run))


def open_run(folder: str | Path) -> StoredRun | StoredExamination:
    """Open a stored run, with no server. A case's name opens the example that ships for it."""
    is_example = folder in CASE_NAMES and not Path(folder).exists()
    if not is_example and _NAME.fullmatch(str(folder)) and not os.path.lexists(folder):
        raise CasebookError(
            f"{folder} is not a stored run, and no case has that name. Give one run's folder, or one of: "
            f"{', '.join(CASE_NAMES)}."
        )
    return with_pictures(read_run(DATA / "runs" / str(folder) if is_example else folder))
