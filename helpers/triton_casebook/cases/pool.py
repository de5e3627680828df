"""The servers of one session: started or attached on first need, then reused."""

import os
from collections.abc import Sequence

from triton_casebook.cases.case import Case
from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.servers import Models, Server, Triton, attach, start_triton
from triton_casebook.servers.builds import pinned
from triton_casebook.servers.host import choose_gpu
from triton_casebook.servers.remote import AttachedTriton

_MOST_RUNNING = 4  # controls can ask for any number of versions


class ServerPool:
    def __init__(
        self, case: Case, triton: str | None, url: str | None, upload: bool | None, device: str | None
    ) -> None:
        if case.start and (triton or url):
            raise CasebookError(f"{case.name} is not about Triton, so it takes no Triton version or URL.")
        if triton and url:
            raise CasebookError("Give a Triton version or a URL, not both.")
        if not (case.start or triton):
            url = url or os.environ.get("TRITON_URL")
        if upload and not url:
            raise CasebookError("An upload needs a server to upload to. Give --url or TRITON_URL too.")
        self._case, self._device, self._upload, self._closed = case, device, upload, False
        self._running: list[tuple[object, Server]] = []
        self.used: list[Server] = []
        """Every server so far, stopped ones included."""
        self.attached: AttachedTriton | None = attach(url, upload=upload) if url else None
        if self.attached:
            self.version = str(self.attached.release)
            self.used.append(self.attached)
        else:
            self.version = case.version if case.start else str(pinned(triton or case.version))
            choose_gpu(device)

    def get(
        self,
        models: Models,
        needed: Sequence[str] = (),
        version: str | None = None,
        cores: int | None = None,
        args: Sequence[str] = (),
    ) -> Server:
        """A server with the ``needed`` ones of ``models``. A new one is given all ``models``."""
        wanted = models.only(*needed) if needed else models
        if self.attached:
            if version or cores or args:
                own = f"Triton {version}" if version else "a server started with settings of its own"
                raise NotRunnable(f"it needs {own}, not the attached server")
            if self._closed:  # a notebook's controls are used after its last cell has run
                self.attached, self._closed = attach(self.attached.endpoint.url, upload=self._upload), False
                self.used.append(self.attached)
            self.attached.provide(wanted, self._device)
            return self.attached
        release = self.version if self._case.start else str(pinned(version or self.version))
        key = (release, cores, tuple(args))
        for entry in list(self._running):
            server = entry[1]
            if entry[0] == key and (not isinstance(server, Triton) or set(wanted) <= set(server.models)):
                self._running.remove(entry)
                if server.is_alive():
                    self._running.append(entry)
                    return server
                server.stop()
        if len(self._running) >= _MOST_RUNNING:
            self._running.pop(0)[1].stop()
        if self._case.start:
            server = self._case.start()
        else:
            server = start_triton(models, release, device=self._device, cores=cores, args=args)
        self._running.append((key, server))
        self.used.append(server)
        return server

    def close(self) -> None:
        self._closed = True
        self._running.clear()
        for server in self.used:
            server.stop()
