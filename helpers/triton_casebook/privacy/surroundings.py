"""What this machine and its settings would give away: credentials, addresses, folders and names."""

import contextlib
import getpass
import json
import os
import re
import socket
import sys
import tempfile
from collections.abc import Iterator

from triton_casebook import bundled

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|\[::1\]")
_NOBODY = ("root", "user", "localhost")
_EVERYDAY_WORDS = {
    *("triton", "tritonserver", "nvidia", "server", "client", "model", "models", "inference", "python"),
    *("backend", "ensemble", "gpu", "cpu", "cuda", "docker", "ubuntu", "debian", "linux", "nginx", "proxy"),
    *("admin", "app", "build", "data", "default", "dev", "host", "main", "node", "runner", "test", "worker"),
    *("max", "min", "will", "mark", "can", "may"),
}


def secrets() -> Iterator[str]:
    """Read leniently: a setting that is refused as malformed is still a secret."""
    headers = os.environ.get("TRITON_HEADERS", "").strip()
    try:
        values = [str(value) for value in json.loads(headers).values()]
    except (ValueError, AttributeError):
        values = [line.split(":", 1)[-1] for line in headers.splitlines()]
    for url in _urls():
        credentials = url.rpartition("://")[2].rpartition("@")[0]
        values += [credentials, credentials.partition(":")[2], url.partition("?")[2]]
    for value in map(str.strip, values):
        yield value
        yield value.rpartition(" ")[2]  # the token in "Bearer TOKEN"


def _urls() -> list[str]:
    names = ("TRITON_URL", "TRITON_HTTP_URL", "TRITON_METRICS_URL")
    return [url for name in names if (url := os.environ.get(name, "").strip())]


def places() -> Iterator[tuple[str, str]]:
    """Folders and files, each with what to write instead."""
    yield str(bundled.ROOT), "<casebook>"
    with contextlib.suppress(OSError):  # it may have been deleted
        yield os.getcwd(), "."
    yield sys.prefix, "<python>"
    yield sys.base_prefix, "<python>"
    yield tempfile.gettempdir(), "<tmp>"
    yield os.path.expanduser("~"), "~"
    for name in ("TRITON_CASEBOOK_CACHE", "XDG_CACHE_HOME"):
        if folder := os.environ.get(name):
            yield os.path.abspath(os.path.expanduser(folder)), "<cache>"
    for name in ("TRITON_CA_CERT", "TRITON_CLIENT_CERT", "TRITON_CLIENT_KEY"):
        if file := os.environ.get(name):
            yield os.path.abspath(file), "<tls file>"


def names() -> dict[str, str]:
    """The user, this host and a remote server, each with what to write instead."""
    host = socket.gethostname()
    found = {host: "<host>", host.partition(".")[0]: "<host>"}
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        found[getpass.getuser()] = "<user>"
    for url in _urls():
        address = re.split(r"[/?]", url.rpartition("://")[2].rpartition("@")[2])[0]
        server = re.sub(r":\d+$", "", address)
        if not _LOOPBACK.fullmatch(server):
            found |= {address: "<server>", server: "<server>"}
    return {name: short for name, short in found.items() if len(name) > 1 and name not in _NOBODY}


def is_everyday_word(name: str) -> bool:
    """Hiding a user called "max" everywhere would garble "larger than max". It is hidden in ``max@...``."""
    return name.lower() in _EVERYDAY_WORDS or name.isdigit() or len(name) < 3
