"""Start a real nginx on free loopback ports, in front of a Triton."""

import os
import re
import textwrap
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from triton_casebook.errors import CasebookError, NotRunnable, StartFailed
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.environments import fetch_environment
from triton_casebook.servers.host import require_linux
from triton_casebook.servers.process import Process, free_ports
from triton_casebook.servers.triton import Triton
from triton_casebook.servers.workspace import Workspace

RELEASE = "1.31"
_START_SECONDS, _PORT_TRIES = 30, 4
# A worker would lose the mark by which strays are found, so there is one process. No limit is set here.
_CONFIG = """\
daemon off;
master_process off;
{user}pid nginx.pid;
error_log stderr info;
events {{}}
http {{
    access_log off;
{folders}{servers}}}
"""
_SERVER = """\
    server {{
        listen 127.0.0.1:{port};
{lines}
    }}
"""
_TEMPORARY = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")


class Nginx(Triton):
    """A Triton as it looks through the proxy. ``log`` is nginx's, and ``stop`` leaves the Triton running."""

    process: Process

    def __init__(self, process: Process, behind: Triton, fronts: Sequence[Endpoint], directives: str) -> None:
        super().__init__(*fronts)
        self.process, self.behind, self.directives = process, behind, directives
        self.version, self.device = behind.version, behind.device
        self.models, self.prefix = behind.models, behind.prefix
        self.notes = [f"Reached through nginx {RELEASE}, with {directives or 'its defaults'}"]


def fetch_nginx() -> Path:
    """The program. With its libraries it takes about 140 MB of the cache."""
    require_linux("nginx")
    return fetch_environment("nginx", [f"nginx={RELEASE}"]) / "sbin/nginx"


def start_nginx(server: Triton, directives: str = "") -> Nginx:
    """Proxy those of the server's gRPC and HTTP ports that are known.

    ``directives`` go into the ``server`` block of each, as in ``client_max_body_size 8m;``.
    """
    if re.search(r"\blisten\b", directives):
        raise CasebookError("nginx is started on free loopback ports only. Leave out listen.")
    upstreams = _endpoints(server)
    if any(endpoint.tls for endpoint in upstreams):
        raise NotRunnable("the nginx started here speaks no TLS, and that server needs it")
    program = fetch_nginx()
    began = time.monotonic()
    workspace = Workspace()
    try:
        process, ports = _launch(program, workspace, upstreams, directives)
    except BaseException:
        workspace.close()
        raise
    fronts = [
        replace(endpoint, address=f"127.0.0.1:{port}")
        for endpoint, port in zip(upstreams, ports, strict=True)
    ]
    proxy = Nginx(process, server, fronts, directives)
    proxy.start_seconds = time.monotonic() - began
    return proxy


def _endpoints(server: Triton) -> list[Endpoint]:
    if server.endpoint.is_http:
        return [server.endpoint]
    try:
        return [server.endpoint, replace(server.http, is_http=True)]
    except NotRunnable:
        return [server.endpoint]


def _launch(
    program: Path, workspace: Workspace, upstreams: Sequence[Endpoint], directives: str
) -> tuple[Process, list[int]]:
    command: list[str | Path] = [program, "-e", "stderr", "-p", workspace.folder, "-c", "nginx.conf"]
    tries = 0
    while True:
        tries += 1
        ports = free_ports(len(upstreams))
        (workspace.folder / "nginx.conf").write_text(_config(ports, upstreams, directives))
        process = Process("nginx", command, workspace)
        try:
            _wait_until_listening(process, ports)
            return process, ports
        except BaseException as error:
            process.stop()
            port_was_taken = isinstance(error, StartFailed) and "Address already in use" in process.log()
            if not port_was_taken or tries == _PORT_TRIES:
                raise


def _wait_until_listening(process: Process, ports: Sequence[int]) -> None:
    process.wait_until(lambda: process.find_listener(ports), _START_SECONDS)


def _config(ports: Sequence[int], upstreams: Sequence[Endpoint], directives: str) -> str:
    servers = [
        _SERVER.format(port=port, lines=textwrap.indent(f"{_route(upstream)}\n{directives}".strip(), " " * 8))
        for port, upstream in zip(ports, upstreams, strict=True)
    ]
    return _CONFIG.format(
        user="user root;\n" if os.geteuid() == 0 else "",  # or root's nginx gives its folders to nobody
        folders="".join(f"    {kind}_temp_path {kind};\n" for kind in _TEMPORARY),
        servers="".join(servers),
    )


def _route(upstream: Endpoint) -> str:
    if upstream.is_http:
        return f"location / {{ proxy_pass http://{upstream.address}; }}"
    return f"http2 on;\nlocation / {{ grpc_pass grpc://{upstream.address}; }}"
