"""Triton's HTTP port. Answers and errors take gRPC's form, so that their callers serve both protocols."""

import contextlib
import json
import time
import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import grpc
import urllib3
from google.protobuf import json_format
from tritonclient.grpc import service_pb2 as messages

from triton_casebook.servers.endpoint import Endpoint

LARGEST_ANSWER = 64 * 2**20
"""Of a config, statistics or metrics, in bytes."""

_MOST_CONNECTIONS = 1024
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    404: grpc.StatusCode.NOT_FOUND,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    500: grpc.StatusCode.INTERNAL,
    502: grpc.StatusCode.UNAVAILABLE,
    503: grpc.StatusCode.UNAVAILABLE,
    504: grpc.StatusCode.UNAVAILABLE,  # a gateway's deadline, not ours
}


class HttpError(grpc.RpcError):
    def __init__(self, code: grpc.StatusCode, details: str, status: int | None = None) -> None:
        super().__init__(details)
        self._code, self._details, self.status = code, details, status

    def code(self) -> grpc.StatusCode:
        return self._code

    def details(self) -> str:
        return self._details


class Connections:
    """Connections to one HTTP port. Nothing is retried, and no redirect is followed."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        options: dict[str, Any] = {"maxsize": _MOST_CONNECTIONS, "retries": False}
        if endpoint.tls:
            options["ca_certs"] = endpoint.ca_cert
            options |= {"cert_file": endpoint.client_cert, "key_file": endpoint.client_key}
        proxy = _proxy_for(endpoint)
        self._pool = urllib3.ProxyManager(proxy, **options) if proxy else urllib3.PoolManager(**options)

    @contextlib.contextmanager
    def open(
        self, path: str, seconds: float, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """POST ``body``, or else GET. ``seconds`` bounds each silence. Raises ``HttpError``."""
        try:
            response = self._pool.request(
                "GET" if body is None else "POST",
                self._endpoint.url + path,
                body=body,
                headers={**self._endpoint.headers, **(headers or {})},
                timeout=seconds,
                redirect=False,
                preload_content=False,
            )
            try:
                if response.status != 200:
                    raise _refusal(response)
                yield response
            finally:
                if not response.isclosed():  # type: ignore[attr-defined]
                    response.close()  # what was not read must not reach the next request
                response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            raise _broken(error, seconds) from None

    def fetch(self, path: str, seconds: float, body: bytes | None = None) -> bytes:
        deadline = time.monotonic() + seconds
        with self.open(path, seconds, body) as response:
            return b"".join(chunks(response, deadline))

    def close(self) -> None:
        self._pool.clear()


def chunks(
    response: urllib3.BaseHTTPResponse, deadline: float, most: int = LARGEST_ANSWER
) -> Iterator[bytes]:
    """A body as it arrives, until the monotonic clock passes ``deadline``, and up to ``most`` bytes."""
    size = 0
    while chunk := response.read1(2**20):
        size += len(chunk)
        if size > most:
            raise HttpError(grpc.StatusCode.OUT_OF_RANGE, f"the answer is longer than {most:,} bytes")
        if time.monotonic() > deadline:
            raise HttpError(grpc.StatusCode.DEADLINE_EXCEEDED, "the answer did not end in time")
        yield chunk


def _proxy_for(endpoint: Endpoint) -> str | None:
    if endpoint.is_local or urllib.request.proxy_bypass(endpoint.address):
        return None
    proxy = urllib.request.getproxies().get("https" if endpoint.tls else "http")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def _refusal(response: urllib3.BaseHTTPResponse) -> HttpError:
    text = response.read(2**14).decode(errors="replace")
    try:
        said = str(json.loads(text.removeprefix("data:"))["error"])
    except (ValueError, LookupError, TypeError, RecursionError):  # a gateway's page
        said = response.reason or ""
    code = _CODES.get(response.status, grpc.StatusCode.UNKNOWN)
    return HttpError(code, f"[{response.status}] {said}", response.status)


def _broken(error: Exception, seconds: float) -> HttpError:
    kinds = urllib3.exceptions
    if isinstance(error, kinds.NameResolutionError):
        return HttpError(grpc.StatusCode.UNAVAILABLE, "the host name does not resolve")
    if isinstance(error, kinds.NewConnectionError):  # its own text names the host
        return HttpError(grpc.StatusCode.UNAVAILABLE, str(error.__cause__ or "no connection"))
    if isinstance(error, kinds.TimeoutError):
        return HttpError(grpc.StatusCode.DEADLINE_EXCEEDED, f"no answer for {seconds:g} s")
    return HttpError(grpc.StatusCode.UNAVAILABLE, str(error)[:300])


def model_path(name: str, version: str = "") -> str:
    """Triton 2.51 decodes no escape in a path, so a name that needs one is reached only by gRPC."""
    escaped = quote(name, safe="!$&'()*+,;=:@")
    return f"/v2/models/{escaped}" + (f"/versions/{version}" if version else "")


class RestStub:
    """The calls of gRPC's stub that only read."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._connections = Connections(endpoint)

    def _read(self, message: Any, path: str, seconds: float, key: str = "", body: bytes | None = None) -> Any:
        """Fill ``message``, or its field ``key``, from the JSON at ``path``."""
        content = self._connections.fetch(path, seconds, body)
        try:
            found = json.loads(content)
            return json_format.ParseDict({key: found} if key else found, message, ignore_unknown_fields=True)
        except (ValueError, TypeError, RecursionError, json_format.ParseError):
            raise HttpError(grpc.StatusCode.UNKNOWN, f"the answer to {path} is not Triton's") from None

    def _is_well(self, path: str, seconds: float) -> bool:
        try:
            self._connections.fetch(path, seconds)
        except HttpError as error:
            if error.status != 400 or "is restricted" in error.details():
                raise
            return False
        return True

    def ServerMetadata(self, request: Any, timeout: float, metadata: Any) -> Any:
        about = self._read(messages.ServerMetadataResponse(), "/v2", timeout)
        if not about.version:
            raise HttpError(grpc.StatusCode.UNKNOWN, "the answer to /v2 is not Triton's")
        return about

    def ServerLive(self, request: Any, timeout: float, metadata: Any) -> Any:
        return messages.ServerLiveResponse(live=self._is_well("/v2/health/live", timeout))

    def ServerReady(self, request: Any, timeout: float, metadata: Any) -> Any:
        return messages.ServerReadyResponse(ready=self._is_well("/v2/health/ready", timeout))

    def ModelReady(self, request: Any, timeout: float, metadata: Any) -> Any:
        path = f"{model_path(request.name, request.version)}/ready"
        return messages.ModelReadyResponse(ready=self._is_well(path, timeout))

    def ModelConfig(self, request: Any, timeout: float, metadata: Any) -> Any:
        path = f"{model_path(request.name, request.version)}/config"
        return self._read(messages.ModelConfigResponse(), path, timeout, "config")

    def ModelStatistics(self, request: Any, timeout: float, metadata: Any) -> Any:
        path = model_path(request.name, request.version) if request.name else "/v2/models"
        return self._read(messages.ModelStatisticsResponse(), f"{path}/stats", timeout)

    def RepositoryIndex(self, request: Any, timeout: float, metadata: Any) -> Any:
        body = json.dumps({"ready": request.ready}).encode()
        return self._read(messages.RepositoryIndexResponse(), "/v2/repository/index", timeout, "models", body)

    def __getattr__(self, method: str) -> Any:
        raise HttpError(grpc.StatusCode.UNIMPLEMENTED, "it needs the gRPC port, and the URL names HTTP's")

    def close(self) -> None:
        self._connections.close()
