"""One server with the healthy models and every broken copy, and what each mistake makes it say."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tritonclient.utils import InferenceServerException

from triton_casebook.errors import CasebookError
from triton_casebook.explain.everyday.mistakes import MISTAKES, Mistake
from triton_casebook.explain.reader import explain
from triton_casebook.explain.results import Diagnosis
from triton_casebook.servers import Models, start_triton
from triton_casebook.servers.triton import Triton
from triton_casebook.versions import Version
from triton_casebook.view.cards import Card, ShownAsCard

_FLAGS = ("--exit-on-error=false", "--strict-readiness=false")
_RECORD = re.compile(r"^(?=[IWE]\d{4} |\[libprotobuf|WARNING: All log)", re.MULTILINE)


@dataclass(frozen=True, repr=False)
class Outcome(ShownAsCard):
    """What the client ``heard`` and the server ``logged``, its ``reading``, and the ``mended`` answer."""

    mistake: Mistake
    heard: str
    logged: str
    reading: Diagnosis | None
    mended: list[list[float]]

    def card(self) -> Card:
        lines = [f"The client hears: `{_one_line(self.heard)}`"]
        lines += [f"The server logs: `{_one_line(self.logged)}`"] if self.logged else []
        if self.reading:
            lines += [f"Reading: {self.reading.summary}."]
            lines += [f"Where: {self.reading.place}"] if self.reading.place else []
            lines += [f"Next: {self.reading.next_step}"]
        else:
            lines += ["Reading: none."]
        lines.append(f"Fix: {self.mistake.fix}. With that, the answer is {self.mended}.")
        return Card(self.mistake.name.replace("_", " ").capitalize(), "fault", lines)


class Bench:
    """It starts its server when first asked, and again after ``close``."""

    def __init__(
        self,
        version: str | Version | None = None,
        mistakes: Iterable[Mistake] = MISTAKES.values(),
        args: Sequence[str] = (),
    ) -> None:
        self.mistakes = {mistake.name: mistake for mistake in mistakes}
        self.healthy = Models.bundled("everyday-errors")
        self._version, self._args = version, [*_FLAGS, *args]
        self._server: Triton | None = None

    def server(self) -> Triton:
        if self._server is None or not self._server.is_alive():
            self.close()
            broken = {name: each.broken(self.healthy) for name, each in self.mistakes.items() if each.edit}
            self._server = start_triton(self.healthy | broken, self._version, device="cpu", args=self._args)
        return self._server

    def log(self) -> str:
        """The server's log, with its scratch folder left out of the paths."""
        return self._shortened(self.server().log())

    def make(self, name: str) -> Outcome:
        """Make the mistake, read what is said, then undo it and send the request again."""
        if name not in self.mistakes:
            raise CasebookError(f"There is no mistake {name!r}. They are: {', '.join(self.mistakes)}.")
        mistake, server = self.mistakes[name], self.server()
        logged_before = len(self.log())
        try:
            answer = mistake.wrong_request.send(server)
        except InferenceServerException as error:
            heard = self._shortened(str(error))
        else:
            raise CasebookError(f"Triton {server.version} did not object to {name}: it answered {answer}.")
        log = self.log()
        logged = _first_error(name, log) if mistake.edit else _first_error("", log[logged_before:])
        reading = next(iter(explain(f"{logged}\n{heard}", triton=server.version).diagnoses), None)
        return Outcome(mistake, heard, logged, reading, mistake.right_request.send(server).tolist())

    def close(self) -> None:
        if self._server:
            self._server.stop()
        self._server = None

    def _shortened(self, text: str) -> str:
        process = self.server().process
        return text.replace(str(process.workspace.folder), "") if process else text


def _first_error(model: str, log: str) -> str:
    """The first error record about a model. protobuf's complaint comes just before it, and names none."""
    records = _RECORD.split(log)
    for earlier, record in zip(["", *records], records, strict=False):
        if record.startswith("E") and re.search(rf"(?<!in model )\b{model}(?:_0)*\b", record):
            return (earlier + record if "text-format" in earlier else record).strip()
    return ""


def _one_line(text: str) -> str:
    without_prefixes = re.sub(r"(?m)^E\d{4} [^\]]*\] ", "", text)
    return " ".join(without_prefixes.replace("`", "'").split())
