"""``probe --serve``: which of the reader's models are started, and which gets the load."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from triton_casebook.configs.findings import listed
from triton_casebook.configs.python_model.readings import called_models
from triton_casebook.configs.repository import read_models
from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub
from triton_casebook.probe.echoes import Echoes
from triton_casebook.probe.loads import Loads
from triton_casebook.servers import Models, Triton, choose_installation, start_triton
from triton_casebook.servers.admission import missing_backends

_SEQUENCES = 150


def started(repository: str | Path, model: str | None) -> Triton:
    """Any model may be called from Python, so all are started, but for those that ``model`` does not need
    and that lack a backend here."""
    models, left_out = Models.read(repository), []
    if model is not None:
        needed = models.only(model)
        lacking = missing_backends(models, choose_installation().backends).keys()
        if lacking:
            left_out = [name for name in models if name not in needed and lacking & models.only(name).keys()]
            models = models.only(*(name for name in models if name not in left_out))
    server = start_triton(models, metrics=True)
    if left_out:
        server.notes = [*server.notes, f"Not started, for lack of a backend here: {listed(left_out)}."]
    return server


@contextlib.contextmanager
def without_remote_settings() -> Iterator[None]:
    """The environment's certificates and headers are meant for another server."""
    names = ("TRITON_CA_CERT", "TRITON_CLIENT_CERT", "TRITON_CLIENT_KEY", "TRITON_HEADERS", "TRITON_HTTP_URL")
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(hidden)


def with_sequences(loads: Loads, server: Triton) -> Loads:
    """On a server of our own, a made-up sequence can disturb nobody."""
    keeps_state = any(each.HasField("sequence_batching") for each in server.configs(loads.model))
    return dataclasses.replace(loads, sequences=_SEQUENCES) if keeps_state and not loads.sequences else loads


def notes(server: Triton, echoes: Echoes) -> list[str]:
    """The log is not stored, since the reader's code may print their values."""
    said = [*server.notes]
    if server.process and not server.is_alive():
        said.append(f"The server ended. Its log says: {scrub(echoes.without(server.process.cause()))}")
    return said


def outermost(repository: str | Path) -> str:
    """The one model that no other uses."""
    models = read_models(repository)
    used = {step.model_name for each in models for step in each.config.ensemble_scheduling.step}
    used |= {name for each in models for name in called_models(each) if name != each.name}
    names = [each.name for each in models if each.name not in used] or [each.name for each in models]
    if len(names) != 1:
        raise CasebookError(f"A load goes to one model. Name it with --model: {listed(names, 20)}.")
    return names[0]
