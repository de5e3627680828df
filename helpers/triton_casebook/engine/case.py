"""How a case is declared: its words, its models and its trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from triton_casebook.errors import CasebookError
from triton_casebook.runs import Evidence, Run
from triton_casebook.runs.checkers import Checker
from triton_casebook.servers import Models, Server
from triton_casebook.versions import NEWEST_WHEEL

if TYPE_CHECKING:
    from triton_casebook.view.figures import Picture

FAMILIES = {"order": "Out of order", "deadlock": "Deadlocks and hangs", "size": "Too large"}


@dataclass(frozen=True)
class ServerSettings:
    """How a trial's server differs from the one under test. An attached server cannot differ."""

    version: str | None = None
    cores: int | None = None
    args: tuple[str, ...] = ()
    shm_bytes: int | None = None
    pause: bool | float = False
    metrics: bool = False


@dataclass(frozen=True)
class Plan:
    """One trial that a case can run."""

    name: str
    role: str
    workload: Callable[..., Evidence]
    """Called with the server, and with any parameters given to ``Session.run``. It only records."""
    checker: Checker
    """Decides, from the evidence and the log, what is the fault. The fact ``notes`` is shown with the trial.
    The fact ``instead`` says what went wrong in the fault's place, and costs the trial its tick."""
    models: Sequence[str] = ()
    """The models that it calls; their steps come too. Empty means all of the case's."""
    fault: str | None = None
    """For a fault trial, the entry of ``KNOWN_FAULTS`` that says which versions show it. None means all."""
    cure: str | None = None
    """For a fix, the entry of ``CURES`` that says on which releases it holds, and what it costs."""
    is_known: bool = True
    """False for a user's own model, of which nothing is expected."""
    is_race: bool = False
    cost: str = ""
    """For a fix: whether it is a fix or a workaround, and what it costs. By default, its cure's cost."""
    in_reproduce: bool = True
    """False for trials that only the notebook runs."""
    version: str | None = None
    """A release of its own, instead of the one under test. Like ``cores`` and ``args``, it cannot run on an
    attached server."""
    needs: str | None = None
    """An entry of ``RELEASE_CHANGES``. On a release without it, the trial's models are not even loaded."""
    or_newer: bool = False
    """Use the server under test instead, attached or not, if it is that release or a later one."""
    cores: int | None = None
    args: Sequence[str] = ()
    shm_bytes: int | None = None
    """Give the server a ``/dev/shm`` of its own, of this size."""
    pause: bool | float = False
    """Hold the window of the join race open, where that can be done. See ``servers.pause``."""
    metrics: bool = False
    own_server: bool = False
    """Start a server with only this trial's models, and stop it afterwards: for a trial that leaves it hung,
    or measures its memory. Such a trial never runs on an attached server."""

    @property
    def settings(self) -> ServerSettings:
        return ServerSettings(
            self.version, self.cores, tuple(self.args), self.shm_bytes, self.pause, self.metrics
        )


@dataclass(frozen=True)
class Case:
    name: str
    plans: Sequence[Plan]
    notebook: str = ""
    title: str = ""
    symptom: str = ""
    cause: str = ""
    fix: str = ""
    affected: str = ""
    version: str = NEWEST_WHEEL.short
    """A release that has the fault, for where no server is installed."""
    decisive: str = ""
    """The fault trial that ``bisect`` runs on each release."""
    models: Callable[[], Models] = Models
    start: Callable[[], Server] | None = None
    """Starts the server of another ``product``."""
    pictures: Callable[[Run], list["Picture"]] = lambda run: []
    """The case's own figures of a stored run, from whichever trials it has."""

    family: str = ""
    """A key of ``FAMILIES``."""
    matrix_label: str = ""
    """The label of its row in the picture of faults by release, if it has one."""
    product: str = "Triton"
    downloads: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """What ``fetch`` gets for it besides Triton, by name."""

    @property
    def is_triton(self) -> bool:
        """Whether Triton's releases and URLs apply to it."""
        return self.product == "Triton"

    def plan(self, name: str) -> Plan:
        for plan in self.plans:
            if plan.name == name:
                return plan
        raise CasebookError(
            f"{self.name} has no trial {name!r}. It has: {', '.join(p.name for p in self.plans)}."
        )
