"""The servers of one session: started on first need, and reused while their models are the same."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from triton_casebook.engine.case import Case, ServerSettings
from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.servers import Models, Server, attach, choose_installation, start_triton
from triton_casebook.servers.host import choose_gpu
from triton_casebook.servers.remote import AttachedTriton
from triton_casebook.servers.signals import uninterrupted

_MOST_RUNNING = 4  # controls can ask for any number of versions


@dataclass(frozen=True)
class Target:
    """The server under test: the release ``triton``, else ``url`` or ``TRITON_URL``, else the installed
    server, else the case's own release."""

    triton: str | None = None
    url: str | None = None
    upload: bool | None = None
    device: str | None = None
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    ca_cert: str | None = None


@dataclass(frozen=True, eq=False)
class _Running:
    server: Server
    settings: ServerSettings
    fingerprints: Mapping[str, str]


class ServerPool:
    def __init__(self, case: Case, target: Target) -> None:
        if not case.is_triton and (target.triton or target.url):
            raise CasebookError(f"{case.name} is not about Triton, so it takes no Triton version or URL.")
        if target.triton and target.url:
            raise CasebookError("Give a Triton version or a URL, not both.")
        url = target.url
        if case.is_triton and not target.triton:
            url = url or os.environ.get("TRITON_URL")
        if target.upload and not url:
            raise CasebookError("An upload needs a server to upload to. Give --url or TRITON_URL too.")
        self._case, self._target, self._closed = case, target, False
        self._running: list[_Running] = []
        self.used: list[Server] = []
        """Every server so far, stopped ones included."""
        self.attached = self._attach(url) if url else None
        if self.attached:
            self.version = str(self.attached.release)
        else:
            self.version = self._release(target.triton or None)
            choose_gpu(target.device)

    def _attach(self, url: str) -> AttachedTriton:
        target = self._target
        server = attach(url, headers=target.headers, ca_cert=target.ca_cert, upload=target.upload)
        self.used.append(server)
        return server

    def _release(self, version: str | None) -> str:
        case = self._case
        return (
            str(choose_installation(version, otherwise=case.version).release)
            if case.is_triton
            else case.version
        )

    def get(self, models: Models, needed: Sequence[str], settings: ServerSettings) -> Server:
        """A server with the ``needed`` ones of ``models``, as they are now. A new one is given them all."""
        wanted = models.only(*needed) if needed else models
        if self.attached:
            return self._provide(self.attached, wanted, settings)
        settings = self._resolved(settings)
        fingerprints = wanted.fingerprints()
        for running in list(self._running):
            if running.settings == settings and fingerprints.items() <= running.fingerprints.items():
                self._running.remove(running)
                if running.server.is_alive():
                    self._running.append(running)
                    return running.server
                running.server.stop()
        if len(self._running) >= _MOST_RUNNING:
            self._running.pop(0).server.stop()
        fingerprints = models.fingerprints()
        server = self.start(models, settings)
        self._running.append(_Running(server, settings, fingerprints))
        return server

    def start(self, models: Models, settings: ServerSettings) -> Server:
        """A new server, which no other trial is given."""
        if self.attached:
            raise NotRunnable("it needs a server of its own, not the attached server")
        if self._case.start:
            server = self._case.start()
        else:
            installation = choose_installation(settings.version or self.version)
            for running in self._running:
                if installation.runs_alone and running.settings.version == str(installation.release):
                    running.server.stop()
            server = start_triton(
                models,
                installation.release,
                device=self._target.device,
                cores=settings.cores,
                args=settings.args,
                shm_bytes=settings.shm_bytes,
                metrics=settings.metrics,
                pause=settings.pause,
            )
        self.used.append(server)
        return server

    def _resolved(self, settings: ServerSettings) -> ServerSettings:
        return dataclasses.replace(settings, version=self._release(settings.version or self.version))

    def _provide(self, server: AttachedTriton, models: Models, settings: ServerSettings) -> Server:
        if settings.version or settings.cores or settings.args or settings.shm_bytes:
            own = (
                f"Triton {settings.version}"
                if settings.version
                else "a server started with settings of its own"
            )
            raise NotRunnable(f"it needs {own}, not the attached server")
        if self._closed:  # a notebook's cells are run again after its last one
            server = self.attached = self._attach(server.endpoint.url)
            self._closed = False
        server.provide(models, self._target.device)
        return server

    def close(self) -> None:
        self._closed = True
        self._running.clear()
        with uninterrupted():
            for server in self.used:
                if server.process:
                    server.stop()
        for server in self.used:  # unloading from an attached one takes calls, which Ctrl-C may cut short
            server.stop()
