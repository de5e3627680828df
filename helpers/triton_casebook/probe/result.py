"""What ``probe`` returns. All that it shows comes from its run, so that the reopened run shows the same."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from triton_casebook.checking.checker import CheckResult
from triton_casebook.collection import subject
from triton_casebook.configs.findings import Finding
from triton_casebook.runs.examination import Examination
from triton_casebook.view.cards import Card, ShownAsCard
from triton_casebook.view.conclusion import Conclusion

if TYPE_CHECKING:
    from triton_casebook.view.figures import Picture


@dataclass(frozen=True, repr=False)
class ProbeResult(ShownAsCard):
    model: str | None
    """``None`` for a whole server."""
    server: dict[str, str]
    checked: CheckResult
    """The configs that were read, with every finding."""
    run: Examination

    @property
    def findings(self) -> list[Finding]:
        return self.checked.findings

    @property
    def conclusion(self) -> Conclusion:
        return self.run.conclusion

    @property
    def not_seen(self) -> list[str]:
        """The faults that could be there without showing, each with the reason."""
        return self.conclusion.not_seen

    def to_json(self) -> dict[str, Any]:
        run = self.run.to_json()
        return {
            "server": self.server,
            "model": self.model,
            "models": [model.name for model in self.checked.models],
            **{key: run[key] for key in ("conclusion", "findings", "notes", "trials", "not_run", "run_dir")},
            "not_seen": self.not_seen,
            "counters": self.run.counters,
        }

    def card(self) -> Card:
        return self.run.card()

    def __repr__(self) -> str:
        return repr(self.run)

    def pictures(self) -> "list[Picture]":
        """The ensembles' graphs, worst first, then what the counters and the load showed."""
        return subject.pictures(self.run)

    def write_page(self, path: str | Path) -> Path:
        """One self-contained HTML file."""
        return subject.write_examination(self.run, path)
