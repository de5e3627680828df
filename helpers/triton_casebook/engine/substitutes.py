"""A case whose models stand in for the reader's. They are served under safe names, and shown under theirs."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from google.protobuf.text_encoding import CEscape

from triton_casebook.engine.case import Case
from triton_casebook.runs import Evidence
from triton_casebook.servers import Models
from triton_casebook.versions import Version

_MOST_BYTES = 120  # a folder's name has 255, and the fixed copy's is longer


def safe_name(name: str) -> str:
    """``name``, or an alias if a shell, a path or a command line could make more of it than a name."""
    if re.fullmatch(r"(\w[\w.-]*)?", name) and len(name.encode()) <= _MOST_BYTES:
        return name
    stem = "_".join(re.findall("[A-Za-z0-9]+", name))[:20] or "model"
    return f"{stem}_{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"


class Aliases:
    """Puts the reader's names back into what a server, ``check`` or ``fix`` said of the safe ones."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = {safe_name(name): name for name in names if safe_name(name) != name}

    def shown(self, text: str, spell: Callable[[str], str] = str) -> str:
        if not self.names:
            return text
        return re.sub("|".join(self.names), lambda alias: spell(self.names[alias[0]]), text)

    def in_configs(self, texts: Mapping[str, str]) -> dict[str, str]:
        return {self.shown(file): self.shown(text, _quoted) for file, text in texts.items()}

    def in_evidence(self, evidence: Evidence) -> Evidence:
        if not self.names:
            return evidence
        history = evidence.history.assign(detail=evidence.history["detail"].map(self.shown))
        failure = evidence.failure and self.shown(evidence.failure)
        return dataclasses.replace(evidence, history=history, failure=failure)


def _quoted(name: str) -> str:
    return str(CEscape(name, as_utf8=True))


@dataclass(frozen=True)
class SubstituteCase(Case):
    models_on: Callable[[Version], Models] = lambda release: Models()
    """In place of ``models``, since a release cannot be given a setting that it lacks."""
    aliases: Aliases = field(default_factory=Aliases)
