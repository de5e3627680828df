"""Requests through a real nginx. A workload starts one with its ``directives``, unless they are ``None``."""

import contextlib
import re
import resource
import shutil
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.load import Script, Streams, infer_request, read_outputs
from triton_casebook.load.generate import require_generate
from triton_casebook.load.streams import in_rotation, serialiser
from triton_casebook.runs import Evidence
from triton_casebook.servers import Triton
from triton_casebook.servers.guard import SHM
from triton_casebook.servers.nginx import start_nginx
from triton_casebook.sizes.proxy.sending import (
    GRPC,
    JSON,
    WAYS,
    Sender,
    expected_digest,
    http_port,
    tensor,
    ways_to,
)
from triton_casebook.sizes.search import largest_passing

MIB = 2**20
FORM = "application/x-www-form-urlencoded"
_IMAGE_VALUES = 3 * 224 * 224
_JSON_BYTES_A_VALUE = 19.3
_GRPC_FRAME = 5  # bytes in front of each message
_ROOM_FOR_HEADER = 300
_ERROR_LINE = re.compile(r"\[error\] \S+ \*\d+ (.*?), client: ")


@contextlib.contextmanager
def _through(server: Triton, directives: str | None) -> Iterator[tuple[Triton, dict[str, Any]]]:
    """Whom to call, and the facts. After the block they hold the errors that nginx logged."""
    if directives is None:
        yield server, {}
        return
    with start_nginx(server, directives) as proxy:
        facts: dict[str, Any] = {"directives": directives, "notes": list(proxy.notes)}
        yield proxy, facts
    facts["proxy_log"] = _ERROR_LINE.findall(proxy.log())


def send_tensor(
    server: Triton, directives: str | None = "", n_bytes: int = 2_000_000, work: float = 0
) -> Evidence:
    """One binary tensor over HTTP, and one over gRPC. The model takes ``work`` seconds over each."""
    with _through(server, directives) as (front, facts), Sender(front, 2) as sender:
        for way in ways_to(front)[-2:]:
            sender.average(way, tensor(n_bytes // 4), work=work)
    if work:  # the model goes on with a request that was cut, and would hold up the next trial
        with Sender(server, 1, is_aside=True) as after:
            after.average(GRPC, tensor(1))
    return Evidence(sender.history(), facts=facts)


def send_on_one_stream(
    server: Triton, directives: str = "", count: int = 40, n_bytes: int = 64_000
) -> Evidence:
    """``count`` small requests on one gRPC stream, each after the answer to the one before."""
    values = tensor(n_bytes // 4)
    request = serialiser(infer_request(server.model("average"), {"X": values}))
    size, expected = len(request(0)) + _GRPC_FRAME, expected_digest(values)
    script = Script(
        request, [1] * count, labels=lambda n: {"sent_bytes": (n + 1) * size, "expected": expected}
    )
    with _through(server, directives) as (front, facts), Streams(front, count) as recorder:
        recorder.play([script])
    return Evidence(recorder.history(), facts=facts)


def stream_tokens(server: Triton, directives: str = "", count: int = 8) -> Evidence:
    """Read ``generate_stream`` as a client that accepts gzip, as browsers and ``requests`` do."""
    request = infer_request(server.model("typist"), {"COUNT": np.array([count], np.int32)})
    require_generate(server, request)
    with (
        _through(server, directives) as (front, facts),
        Triton(front.http) as reader,
        Streams(reader, 1, read=_made) as recorder,
    ):
        recorder.play([in_rotation(server, [request], 1, 1, decoupled=True)])
    return Evidence(recorder.history(), "tokens", facts | {"tokens": count})


def _made(response: Any) -> dict[str, float]:
    return {"made_s": read_outputs(response)["MADE"].item()}


def find_limits(server: Triton, directives: str = "") -> Evidence:
    """Search for the largest message that passes each way: through nginx, and straight to Triton.

    It goes to 65 MiB, just past Triton's own limit; to 2 MiB on an attached server or a small ``/dev/shm``.
    """
    most = 65 * MIB if server.process and shutil.disk_usage(SHM).free > 256 * MIB else 2 * MIB
    values, histories = tensor(most // 4), []
    with _through(server, directives) as (front, facts):
        for hop, target in (("nginx", front), ("Triton", server)):
            with Sender(target, 4 * len(WAYS)) as sender:
                for way in ways_to(server):
                    _search(sender, hop, way, values)
            histories.append(sender.history())
    return Evidence(pd.concat(histories, ignore_index=True), "sizes", facts)


def _search(sender: Sender, hop: str, way: str, values: np.ndarray) -> None:
    def send(n_bytes: int) -> None:
        count = (
            1 if way == JSON else (n_bytes - _ROOM_FOR_HEADER) // 4
        )  # blanks are quicker to make than JSON
        call = sender.average(way, values[:count], padded_to=n_bytes, hop=hop)
        if not call.lets_go_on():
            raise CasebookError(call.detail)

    usual = [1, 8, 64] if hop == "nginx" else [64] * (way == JSON)
    guesses = [size * MIB - _GRPC_FRAME * (way == GRPC) for size in usual]
    largest_passing(send, values.nbytes, low=1024, guesses=guesses)


def compare_encodings(server: Triton, repeats: int = 5) -> Evidence:
    """One image's worth of values each way in turn, straight to Triton."""
    values = tensor(_IMAGE_VALUES)
    http_port(server)
    with Sender(server, repeats * len(WAYS)) as sender:
        for way in WAYS * repeats:
            sender.average(way, values)
    return Evidence(sender.history(), facts={"values": len(values)})


def post_json(
    server: Triton,
    content_type: str = FORM,
    directives: str | None = None,
    megabytes: Sequence[float] = (1, 4.5, 9.5),
) -> Evidence:
    """Post more and more JSON under this ``content_type``, until a request fails."""
    http_port(server)
    if content_type == FORM:
        if not server.process:
            raise NotRunnable("it would kill the attached server")
        _forbid_core_dump(server.process.pid)
    with _through(server, directives) as (front, facts), Sender(front, len(megabytes)) as sender:
        for size in megabytes:
            values = tensor(int(size * 1e6 / _JSON_BYTES_A_VALUE))
            call = sender.average(JSON, values, content_type=content_type)
            if not call.lets_go_on():
                break
    if server.process and call.status == "UNAVAILABLE":
        facts["exit_status"] = server.process.wait(20)
    return Evidence(sender.history(), facts=facts)


def _forbid_core_dump(pid: int) -> None:
    """A limit of one byte also keeps the kernel from handing the dump to a collector, which 0 does not."""
    least = 1 if resource.prlimit(pid, resource.RLIMIT_CORE)[1] else 0
    resource.prlimit(pid, resource.RLIMIT_CORE, (least, least))
