"""What can be seen of a server while a request is missing, and which of it tells one cause from another."""

import re
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.load import Calls, infer_request
from triton_casebook.load.messages import in_sequence
from triton_casebook.load.recorder import NO_ANSWER
from triton_casebook.privacy import scrub
from triton_casebook.runs import Evidence, Trial
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import DEADLINE, Endpoint
from triton_casebook.servers.rest import Connections
from triton_casebook.stacks import stacks
from triton_casebook.view.cards import Table

_PENDING = "nv_inference_pending_request_count"
_TELLING = re.compile(r"^[EW]\d{4} .*?\] \"?(.*?)\"?$|(Enqueuing CORRID \d+ into new backlog)", re.MULTILINE)
_HARMLESS = "pinned"  # memory, which a machine with no GPU lacks
_CELL_CHARACTERS = 76
Cell = tuple[object, str]
"""What kind of sign it is, or ``None`` if it could not be had; and its words."""


def vital_signs(server: Triton, model: str, logged_before: int, next_request: str) -> dict[str, Any]:
    """Ask while the client still waits. It needs a server that was started here."""
    assert server.process is not None
    said = [a or b for a, b in _TELLING.findall(server.log()[logged_before:]) if _HARMLESS not in a]
    return {
        "next_request": next_request,
        "pending": _pending(server),
        "stacks": _stacks(server.process.pid),
        "server_ready": bool(server.call("ServerReady").ready),
        "model_ready": server.has_model(model),
        "log": scrub(said[0]) if said else "",
    }


def _pending(server: Triton) -> int | None:
    if not server.metrics_url:
        return None
    with closing(Connections(Endpoint.parse_http(server.metrics_url))) as connections:
        families = text_string_to_metric_families(connections.fetch("", DEADLINE).decode())
    values = [each.value for family in families for each in family.samples if each.name == _PENDING]
    return int(sum(values)) if values else None


def _stacks(pid: int) -> list[str | None]:
    try:
        seen = stacks(pid)
    except CasebookError as error:
        return [None, f"not read: {error}"]
    if seen.dead:
        return ["dead", seen.dead[0].says]
    if seen.unread:
        return [None, f"not read: {seen.unread[0].why}"]
    first = seen.groups()[0][0]
    return [first.state, "all idle" if first.state == "idle" else f"{first.state} at {first.place}"]


def ask_in_vain(server: Triton, model: str, patience: float = 0.5) -> Evidence:
    """Send the request that upsets ``model``, then an ordinary one, and wait ``patience`` seconds for each.

    A model with sequences first gets one that keeps its slot, and each of the two starts another.
    """
    if not server.process:
        raise NotRunnable("it would leave a model of the attached server stuck")
    has_sequences = server.config(model).HasField("sequence_batching")
    logged_before = len(server.log())

    def request(key: int, sequence: int) -> Any:
        plain = infer_request(model, {"KEY": np.array([[key]], np.int32)})
        return in_sequence(plain, sequence, start=True, end=False) if has_sequences else plain

    with Calls(server, 3) as calls:
        calls.ask(request(1, sequence=1), part="before")
        calls.wait([calls.send(request(-1, sequence=2), 120, part="the request")], patience)
        following = calls.send(request(1, sequence=3), 120, part="the next")
        calls.wait([following], patience)
        end = {"ok": "answered", "error": "fails", "unfinished": "no answer"}[following.outcome]
        signs = vital_signs(server, model, logged_before, end)
    return Evidence(calls.history(), facts={"signs": signs})


def tell_apart(*trials: Trial) -> Table:
    """A column for each trial that has its vital signs. A star marks a kind of sign that no other shows."""
    examined = [trial for trial in trials if "signs" in trial.facts]
    rows = []
    for evidence, read in _EVIDENCE.items():
        cells = [read(trial, trial.facts["signs"]) for trial in examined]
        kinds = [kind for kind, _ in cells]
        marks = ["★ " if None not in kinds and kinds.count(kind) == 1 else "" for kind in kinds]
        rows.append([evidence, *(mark + _short(text) for mark, (_, text) in zip(marks, cells, strict=True))])
    return Table(["Evidence", *(trial.name for trial in examined)], rows)


def _short(text: str) -> str:
    """The end of a long error names its cause."""
    return text if len(text) <= _CELL_CHARACTERS else f"…{text[1 - _CELL_CHARACTERS :].partition(' ')[2]}"


def _client(trial: Trial, signs: dict[str, Any]) -> Cell:
    failed = trial.history[trial.history["status"] != "OK"]
    if failed.empty:
        return "answered", "answered"
    if failed["status"].iloc[0] == NO_ANSWER:
        return NO_ANSWER, "no answer, no error"
    text = failed["detail"].iloc[0].rpartition("message: ")[2].rpartition("] ")[2]
    return text, text


def _readiness(trial: Trial, signs: dict[str, Any]) -> Cell:
    unready = [part for part in ("server", "model") if not signs[f"{part}_ready"]]
    return bool(unready), f"{' and '.join(unready)} not ready" if unready else "ready"


def _waiting(trial: Trial, signs: dict[str, Any]) -> Cell:
    pending = signs["pending"]
    return (None, "no such metric") if pending is None else (pending > 0, str(pending))


_EVIDENCE: dict[str, Callable[[Trial, dict[str, Any]], Cell]] = {
    "The client": _client,
    "The next request": lambda trial, signs: (signs["next_request"], signs["next_request"]),
    "Readiness": _readiness,
    "Pending requests": _waiting,
    "stacks": lambda trial, signs: tuple(signs["stacks"]),
    "The verbose log": lambda trial, signs: (signs["log"], signs["log"] or "no warning or error"),
}
