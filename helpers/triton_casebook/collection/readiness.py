"""Whether this machine can run the notebooks. Nothing is downloaded."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass

import psutil

from triton_casebook.errors import CasebookError
from triton_casebook.servers.builds import pinned_builds
from triton_casebook.servers.cache import cache_dir, is_cached
from triton_casebook.servers.choice import installed
from triton_casebook.servers.guard import SHM
from triton_casebook.servers.host import gpu_name, require_linux, usable_cores
from triton_casebook.servers.pause import why_no_pause
from triton_casebook.view.cards import Card, ShownAsCard, Table
from triton_casebook.view.conclusion import Conclusion, Question, conclude


@dataclass(frozen=True, repr=False)
class Readiness(ShownAsCard):
    questions: Sequence[Question]
    table: Table | None = None

    @property
    def conclusion(self) -> Conclusion:
        return conclude("", self.questions, "This machine can run every notebook")

    def card(self) -> Card:
        return Card(self.conclusion.headline, self.conclusion.tone, table=self.table)


def check_machine() -> Readiness:
    """What the notebooks need, beside what is here."""
    try:
        own = installed()
    except CasebookError as error:
        return Readiness([Question("the installed server", "fault", str(error))])
    asked = []
    try:
        require_linux("Starting a pinned Triton", (2, 35))
    except CasebookError as error:
        asked.append(Question("the system", "suspected" if own else "fault", str(error)))
        if not own:
            return Readiness(asked)
    if own and "python" not in own.backends:
        asked.append(Question("the backends", "fault", "The installed server has no Python backend"))

    disk = next(folder for folder in (cache_dir(), *cache_dir().parents) if folder.exists())
    needs = [
        ("Cores", usable_cores(), 2, "", "a race needs two"),
        ("Free memory", psutil.virtual_memory().available / 2**30, 2, " GB", "for several servers at once"),
        ("Free disk", shutil.disk_usage(disk).free / 2**30, 3, " GB", "for a full cache"),
        (f"Free {SHM}", shutil.disk_usage(SHM).free / 2**20, 256, " MB", "Python models pass tensors there"),
    ]
    rows = []
    for name, found, least, unit, why in needs:
        says = f"{name}: {found:,.0f}{unit} of {least}{unit}, so a notebook may fail or be inconclusive"
        asked.append(Question(name, "clear") if found >= least else Question(name, "suspected", says))
        rows.append(
            [f"{'✓' if found >= least else '✗'} {name}", f"{found:,.0f}{unit}", f"{least}{unit}: {why}"]
        )
    cached = sum(is_cached(wheel.stem) for wheel in pinned_builds().values())
    rows += [
        ["• GPU", gpu_name() or "none", "optional"],
        [
            "• C compiler",
            "none" if why_no_pause() else "found",
            "optional: it makes the deadlock show every time",
        ],
        ["• Installed server", own.name if own else "none", "optional: for a release after 2.51"],
        ["• Triton builds in the cache", str(cached), "fetched on first use"],
    ]
    return Readiness(asked, Table(["", "Here", "Needed"], rows))
