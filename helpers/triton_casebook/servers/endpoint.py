"""How to reach a Triton server: address, TLS and headers."""

import functools
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
import tritonclient.grpc as grpcclient

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import hide
from triton_casebook.servers.tls import check_files

DEADLINE = 15.0
"""Seconds that any one call may take."""

_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]):\d+")
_LARGEST_MESSAGE = 2**31 - 1
ChannelOptions = Sequence[tuple[str, Any]]


@dataclass(frozen=True)
class Endpoint:
    address: str
    tls: bool = False
    ca_cert: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(
        cls, url: str, *, headers: Mapping[str, str] | None = None, ca_cert: str | None = None
    ) -> "Endpoint":
        """Read ``HOST:PORT`` or ``grpcs://HOST:PORT``. What is not given comes from the environment."""
        if "@" in url:
            raise CasebookError("The URL holds a user name or password. Put credentials in TRITON_HEADERS.")
        found = re.fullmatch(r"(?:(grpcs?|https?)://)?([\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})/?", url.strip())
        if not found or not 0 < int(found[3]) < 65536:
            raise CasebookError(
                "The URL is not HOST:PORT. Give Triton's gRPC port, as in localhost:8001, "
                "or grpcs://HOST:PORT for TLS."
            )
        ca_cert = ca_cert or os.environ.get("TRITON_CA_CERT") or None
        files = [ca_cert, *(os.environ.get(f"TRITON_CLIENT_{part}") or None for part in ("CERT", "KEY"))]
        check_files(*files)
        chosen = {**parse_headers(os.environ.get("TRITON_HEADERS", "")), **_checked(headers or {})}
        for value in chosen.values():
            hide(value)
            hide(value.rpartition(" ")[2])  # the token in "Bearer TOKEN"
        tls = found[1] in ("grpcs", "https") or any(files)
        endpoint = cls(f"{found[2]}:{found[3]}", tls, files[0], files[1], files[2], chosen)
        if not endpoint.is_local:
            hide(endpoint.address, "<server>")
        return endpoint

    @property
    def url(self) -> str:
        return f"grpcs://{self.address}" if self.tls else self.address

    @property
    def is_local(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.address))

    def _options(self, options: ChannelOptions | None) -> list[tuple[str, Any]]:
        sizes = [(f"grpc.max_{way}_message_length", _LARGEST_MESSAGE) for way in ("send", "receive")]
        # Without a pool of its own, a channel shares its connection with every other one.
        ours = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", int(not self.is_local))]
        return [*(sizes if options is None else options), *ours]

    def channel(self, options: ChannelOptions | None = None) -> grpc.Channel:
        if not self.tls:
            return grpc.insecure_channel(self.address, self._options(options))
        files = (self.ca_cert, self.client_key, self.client_cert)
        credentials = grpc.ssl_channel_credentials(
            *(Path(file).read_bytes() if file else None for file in files)
        )
        return grpc.secure_channel(self.address, credentials, self._options(options))

    def client(self, channel_args: ChannelOptions | None = None) -> grpcclient.InferenceServerClient:
        client = grpcclient.InferenceServerClient(
            self.address,
            ssl=self.tls,
            root_certificates=self.ca_cert,
            private_key=self.client_key,
            certificate_chain=self.client_cert,
            channel_args=self._options(channel_args),
        )
        client.register_plugin(functools.partial(_add_headers, self.headers))
        for name in dir(client):
            if re.match(
                r"is_|get_(server|model|inference|\w+_status)|infer$|async_infer|(un)?register_\w+y$", name
            ):
                setattr(client, name, functools.partial(getattr(client, name), client_timeout=DEADLINE))
        client.start_stream = functools.partial(client.start_stream, stream_timeout=8 * DEADLINE)
        return client


def _add_headers(headers: Mapping[str, str], request: Any) -> None:
    request.headers.update(headers)


def parse_headers(text: str) -> dict[str, str]:
    """Read a JSON object, or ``Name: value`` lines. Errors never repeat the text, which is secret."""
    try:
        if text.lstrip().startswith("{"):
            return _checked(json.loads(text))
        return _checked(dict(line.split(":", 1) for line in text.splitlines() if line.strip()))
    except ValueError:
        raise CasebookError("Headers must be 'Name: value' lines or a JSON object.") from None


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    cleaned = {name.strip().lower(): str(value).strip() for name, value in headers.items()}
    if not all(re.fullmatch(r"[a-z\d_.-]+", k) and re.fullmatch(r"[ -~]*", v) for k, v in cleaned.items()):
        raise CasebookError("A header has a character that gRPC cannot send. Use printable ASCII.")
    return cleaned
