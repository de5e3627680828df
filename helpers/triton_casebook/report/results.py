"""What one executed notebook has to show: its case, and the runs that it stored."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from triton_casebook.cases import all_cases
from triton_casebook.engine.case import Case
from triton_casebook.errors import CasebookError
from triton_casebook.report.execute import Execution
from triton_casebook.report.kept import kept_files
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.runs import Record, read_run
from triton_casebook.runs.store import MANIFEST
from triton_casebook.runs.trial import percent


@dataclass
class Outcome:
    execution: Execution
    case: Case | None
    runs: list[Record]

    @classmethod
    def of(cls, execution: Execution) -> "Outcome":
        runs = []
        for manifest in sorted(execution.runs_folder.glob(f"*/{MANIFEST}")):
            with contextlib.suppress(CasebookError):  # then the case shows as having no run
                runs.append(read_run(manifest))
        return cls(execution, case_of(execution.path), runs)

    @cached_property
    def kept(self) -> dict[str, Path]:
        """The files that the notebook left and the site keeps, by their path in the site."""
        return kept_files(self.execution.runs_folder, self.runs)

    @property
    def is_bundled(self) -> bool:
        return _is_bundled(self.execution.path)

    @property
    def stem(self) -> str:
        return self.execution.path.stem

    @property
    def title(self) -> str:
        prose = (cell.source for cell in self.execution.notebook.cells if cell.cell_type == "markdown")
        heading = re.search(r"^# +(.+)", next(prose, ""), re.MULTILINE)
        return heading[1].replace("`", "").strip() if heading else self.stem

    @property
    def run(self) -> Record | None:
        """The fullest run of the notebook's own case."""
        own = [run for run in self.runs if self.case and run.case == self.case.name]
        return max(own, key=lambda run: len(run.trials), default=None)

    @property
    def status(self) -> str:
        """``failed``, the verdict of a case, or ``ran``."""
        if self.execution.failure:
            return "failed"
        if self.case:
            return self.run.verdict if self.run else "inconclusive"
        return "ran"

    @property
    def server(self) -> str:
        """The server under test."""
        run = self.run
        labels = [trial.server_label for trial in run.trials if trial.server == run.server] if run else []
        return labels[0] if labels else "No server"

    @property
    def rates_differ(self) -> bool:
        """Whether the fault trials saw it at several rates, of which the verdict quotes one."""
        trials = self.run.trials if self.run else []
        return len({percent(trial.rate) for trial in trials if trial.role == "fault" and trial.faults}) > 1

    @property
    def servers(self) -> list[str]:
        trials = [trial for run in self.runs for trial in run.trials if trial.ran and trial.server]
        return sorted({f"{trial.server_label} on {trial.server['device']}" for trial in trials})

    def seconds(self, part: str) -> float:
        return sum(run.timings.get(part, 0) for run in self.runs)


def _is_bundled(notebook: Path) -> bool:
    return notebook.name in (path.name for path in bundled_notebooks())


def case_of(notebook: Path) -> Case | None:
    """The case that a bundled notebook, or a copy under the same name, is about."""
    if not _is_bundled(notebook):
        return None
    return next((case for case in all_cases() if Path(case.notebook).stem == notebook.stem), None)
