"""How much a load may send to a user's model, and how long it waits for an answer."""

from dataclasses import dataclass

from triton_casebook.errors import CasebookError
from triton_casebook.probe.input_file import InputData

_FIRST_WAIT, _LEAST_WAIT = 30.0, 10.0
_MARGIN = 4  # times what a call should take
_RANGES = {
    "requests": (1, 100_000),
    "concurrency": (1, 1024),
    "seconds": (1, 600),
    "max_bytes": (1, 2**30),
    "timeout": (1, 3600),
    "sequences": (1, 1000),
    "pause": (0, 600),
}


@dataclass(frozen=True)
class Bounds:
    model: str
    input_data: InputData | None = None
    counter: str | None = None
    requests: int = 2000
    concurrency: int = 8
    seconds: float = 15
    max_bytes: int | None = None
    """Grow real inputs up to this size. By default only the path is tried, and no model sees them."""
    timeout: float | None = None
    """Seconds to wait for one answer. By default it follows the model's latency."""
    sequences: int | None = None
    """How many made-up sequences a model that keeps state may be sent."""
    pause: float = 0
    """Seconds between an answer and the next request of its sequence."""

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if value is not None and not least <= value <= most:
                raise CasebookError(f"{name} must be from {least} to {most:,}, not {value}.")
        if self.pause and not self.sequences:
            raise CasebookError("A pause lies between the requests of a sequence. Add --sequences N.")

    def in_flight(self, latency: float | None) -> int:
        """No more than a model that runs them one by one could finish in half of a trial's time."""
        if not latency:
            return self.concurrency
        return max(1, min(self.concurrency, int(self.seconds / 2 / latency)))

    def first_wait(self, latency: float | None) -> float:
        """For a request of a kind that has not been timed, which may also meet a cold model."""
        return self.timeout or max(_FIRST_WAIT, _MARGIN * (latency or 0))

    def wait(self, latency: float | None, in_flight: int) -> float:
        """For a request that may queue behind the others in flight."""
        if latency is None:
            return self.timeout or _FIRST_WAIT
        return max(self.timeout or _LEAST_WAIT, _MARGIN * latency * in_flight)
