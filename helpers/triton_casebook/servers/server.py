"""What every running server offers, whether it was started here or attached to."""

from collections.abc import Sequence
from typing import Self

from triton_casebook.servers.pause import TALLY
from triton_casebook.servers.process import Process
from triton_casebook.view.cards import Card, ShownAsCard


class Server(ShownAsCard):
    """Use it in a ``with`` block, or keep it across cells and call ``stop``."""

    name = "server"
    version = ""
    device = "CPU"
    start_seconds = 0.0
    notes: Sequence[str] = ()
    """How what it serves differs from what was asked for."""
    process: Process | None = None
    """``None`` for a server that someone else started."""
    metrics_url: str | None = None
    """Where a server that was started with ``metrics`` serves them."""
    is_paused = False
    """Whether it has loaded the library that holds an ensemble's race open."""

    def pauses(self) -> int:
        """How often that library has held the ensemble scheduler so far: once for each step's response."""
        tally = self.process and self.process.workspace.folder / TALLY
        return tally.stat().st_size if tally and tally.exists() else 0

    def is_alive(self) -> bool:
        """Whether it still answers."""
        return self.process is not None and self.process.is_alive()

    def log(self) -> str:
        return self.process.log() if self.process else ""

    def config_texts(self) -> dict[str, str]:
        """The configuration to store with a run, by file name."""
        return {}

    def stop(self) -> None:
        """Safe to call twice."""
        if self.process:
            self.process.close()

    def card(self) -> Card:
        origin = "started here" if self.process else "attached"
        state = "is running" if self.is_alive() else "is not running"
        return Card(
            f"{self.name.capitalize()} {self.version} {state}",
            lines=[f"{origin}; models on {self.device}", *self.notes],
            details=list(self.config_texts().items()),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
