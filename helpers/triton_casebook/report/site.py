"""Execute notebooks and publish them as a static site."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton_casebook.privacy import Redactor
from triton_casebook.report.execute import Execution, execute
from triton_casebook.report.folder import publish, require_usable
from triton_casebook.report.notebooks import find_notebooks
from triton_casebook.report.pages import render_site
from triton_casebook.report.results import Outcome
from triton_casebook.report.tidy import tidy
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude
from triton_casebook.view.page import expanded


@dataclass(repr=False)
class Report(ShownAsCard):
    """A written report. ``seconds`` is its time in server start, workload, other cells and rendering."""

    index: Path
    notebooks: list[dict[str, Any]]
    seconds: dict[str, float]

    @property
    def failed(self) -> list[str]:
        return [notebook["name"] for notebook in self.notebooks if notebook["status"] == "failed"]

    @property
    def conclusion(self) -> Conclusion:
        return conclude(f"Wrote {self.index}", map(_question, self.notebooks), "no notebook failed")

    def to_json(self) -> dict[str, Any]:
        return {
            "index": str(self.index),
            "notebooks": self.notebooks,
            "seconds": self.seconds,
            "conclusion": self.conclusion.to_json(),
        }

    def card(self) -> Card:
        rows = [[each["name"], each["status"], f"{each['seconds']:.0f}"] for each in self.notebooks]
        table = Table(["Notebook", "Result", "Seconds"], rows)
        return Card(self.conclusion.headline, self.conclusion.tone, table=table)


def _question(notebook: dict[str, Any]) -> Question:
    name = notebook["name"]
    if notebook["status"] == "failed":
        return Question(name, "fault", f"{name} failed")
    if notebook["status"] == "inconclusive":
        return Question(name, "not-seen", f"no notebook failed, but {name} is inconclusive")
    return Question(name, "clear")


def build_report(
    out: str | os.PathLike[str],
    notebooks: Sequence[str | os.PathLike[str]] = (),
    *,
    on_executed: Callable[[Execution], object] = lambda execution: None,
) -> Report:
    """Execute ``notebooks`` (by default all that are bundled) and write the site into ``out``.

    They run one at a time, since a race needs the cores to itself. A failed one is shown as failed.
    """
    folder, paths = expanded(out), find_notebooks(notebooks)
    require_usable(folder, ["index.html", *(f"{path.stem}.html" for path in paths)])
    with tempfile.TemporaryDirectory(prefix="casebook-report-") as scratch:
        executions = []
        for number, path in enumerate(paths):
            executions.append(execute(path, Path(scratch, str(number))))
            on_executed(executions[-1])
        return write_report(folder, executions)


def write_report(folder: Path, executions: Sequence[Execution]) -> Report:
    began = time.monotonic()
    redact = Redactor(
        *(place for each in executions for place in (each.runs_folder.parent, each.path.parent))
    )
    for execution in executions:
        tidy(execution.notebook, redact)
    outcomes = [Outcome.of(execution) for execution in executions]
    pages = render_site(outcomes, redact)
    notebooks = [
        {
            "name": outcome.stem,
            "status": outcome.status,
            "failure": outcome.execution.failure,
            "seconds": round(outcome.execution.seconds, 1),
        }
        for outcome in outcomes
    ]
    seconds = {part: sum(each.seconds(part) for each in outcomes) for part in ("server_start", "workload")}
    seconds["other_cells"] = max(0, sum(each.seconds for each in executions) - sum(seconds.values()))
    seconds["rendering"] = time.monotonic() - began
    seconds = {part: round(spent, 1) for part, spent in seconds.items()}
    kept = {name: file.read_bytes() for outcome in outcomes for name, file in outcome.kept.items()}
    publish(folder, pages, kept, {"notebooks": notebooks, "seconds": seconds})
    return Report(folder / "index.html", notebooks, seconds)
