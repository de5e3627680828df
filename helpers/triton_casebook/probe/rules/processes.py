"""What the stacks of a server on this machine say."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from triton_casebook.checking.registry import Topic, rule
from triton_casebook.configs.findings import counted
from triton_casebook.probe.findings import Remark

if TYPE_CHECKING:
    from triton_casebook.stacks import Stacks

PROCESSES = Topic(
    1,
    "Findings from the models' processes",
    "Where the server runs on this machine, `probe` samples its Python models as [`stacks`](stacks.md) does.",
)


@rule("stuck-line", "error", PROCESSES)
def stuck_line(model: str, seen: "Stacks") -> Iterator[Remark]:
    """A Python model stands still at one line, with a request in hand."""
    for first, *others in seen.groups():
        if first.model == model and first.state == "stuck":
            place = f" at {first.place}" if first.place else ""
            call = ", in a call to another model" if first.is_calling else ""
            fix = "`triton-casebook stacks` quotes the line and its callers. Keep that before you restart."
            yield Remark(f"It is stuck{place}{call} ({counted(1 + len(others), 'instance')}).", fix)


@rule("stub-died", "error", PROCESSES)
def stub_died(model: str, seen: "Stacks") -> Iterator[Remark]:
    """A Python model's process has died. Before 2.64, Triton still calls that model ready."""
    for dead in seen.dead:
        if model in dead.models:
            fix = (
                "Keep the server's log, and look in `dmesg` for an out-of-memory kill. Then reload the model."
            )
            yield Remark(f"{dead.says[0].upper()}{dead.says[1:]}.", fix)
