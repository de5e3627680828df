"""What must not leave this machine: credentials, the server's address, local paths, user and host names."""

import contextlib
import getpass
import json
import os
import re
import socket
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

from triton_casebook import bundled
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.servers.cache import cache_dir

_SHORTEST = 4  # anything shorter would match ordinary text
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|\[::1\]")


class Redactor:
    """Call it on a text. ``folders`` are further places to hide, such as where a notebook ran."""

    def __init__(self, *folders: Path) -> None:
        rules = [
            *((form, re.escape(form), "<secret>") for secret in _secrets() for form in _spellings(secret)),
            *((path, rf"(?<![\w.-]){re.escape(path)}(?![\w-])", short) for path, short in _places(folders)),
            *((name, rf"(?<![\w-]){re.escape(name)}(?![\w-])", short) for name, short in _names()),
        ]
        rules.sort(key=lambda rule: -len(rule[0]))
        self._pattern = re.compile("|".join(f"({pattern})" for _, pattern, _ in rules))
        self._placeholders = [placeholder for *_, placeholder in rules]

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._placeholders[(match.lastindex or 1) - 1], text)


def _secrets() -> Iterator[str]:
    """Read leniently: a setting that the notebooks refuse as malformed is still a secret."""
    headers = os.environ.get("TRITON_HEADERS", "").strip()
    try:
        values = [str(value) for value in json.loads(headers).values()]
    except (ValueError, AttributeError):
        values = [line.split(":", 1)[-1] for line in headers.splitlines()]
    for url in _urls():
        credentials = url.rpartition("://")[2].rpartition("@")[0]
        values += [credentials, credentials.partition(":")[2], url.partition("?")[2]]
    for value in map(str.strip, values):
        yield from (secret for secret in (value, value.rpartition(" ")[2]) if len(secret) >= _SHORTEST)


def _spellings(secret: str) -> set[str]:
    return {secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")}


def _urls() -> list[str]:
    return [url for name in ("TRITON_URL", "TRITON_HTTP_URL") if (url := os.environ.get(name, "").strip())]


def _places(folders: tuple[Path, ...]) -> Iterator[tuple[str, str]]:
    tls_files = (os.environ.get(f"TRITON_{part}") for part in ("CA_CERT", "CLIENT_CERT", "CLIENT_KEY"))
    places = [
        *((folder, ".") for folder in folders),
        (bundled.ROOT, "<casebook>"),
        (Path.cwd(), "."),
        (cache_dir(), "<cache>"),
        (Path(sys.prefix), "<python>"),
        (Path(sys.base_prefix), "<python>"),
        (Path(tempfile.gettempdir()), "<tmp>"),
        (Path.home(), "~"),
        *((Path(file).absolute(), "<tls file>") for file in tls_files if file),
    ]
    for place, short in places:
        for spelling in {str(place), str(place.resolve())} - {place.anchor, "/usr", "/usr/local"}:
            yield spelling, short


def _names() -> Iterator[tuple[str, str]]:
    host = socket.gethostname()
    names = {host: "<host>", host.partition(".")[0]: "<host>"}
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        names[getpass.getuser()] = "<user>"
    for url in _urls():
        address = re.split(r"[/?]", url.rpartition("://")[2].rpartition("@")[2])[0]
        server = re.sub(r":\d+$", "", address)
        if not _LOOPBACK.fullmatch(server):
            names |= {address: "<server>", server: "<server>"}
    # A user called "max" or a host called "triton" gives nothing away, and hiding it would garble the page.
    return (
        (name, short) for name, short in names.items() if len(name) > 1 and name.lower() not in _vocabulary()
    )


@cache
def _vocabulary() -> frozenset[str]:
    words = {"root", "user", "localhost"}
    for path in bundled_notebooks():
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):  # it will show as failed
            for cell in json.loads(path.read_bytes())["cells"]:
                words.update(re.findall(r"[a-z]+", "".join(cell["source"]).lower()))
    return frozenset(words)
