"""One tensor to the model ``double`` and back: in the message, or through shared memory."""

import contextlib
import functools
import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tritonclient.grpc as grpcclient

from triton_casebook.errors import NotRunnable
from triton_casebook.load import Calls, digest_of
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import right_values, with_faults
from triton_casebook.runs.trial import ERROR, OK
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import DEADLINE, ChannelOptions
from triton_casebook.servers.guard import SHM
from triton_casebook.sizes.search import is_size_refusal

GRPC, HTTP, SYSTEM_SHM, CUDA_SHM = "gRPC", "HTTP", "system shared memory", "CUDA shared memory"
SIZES = (2**12, 2**16, 2**20, 2**22, 2**24)
_SHM_A_BYTE = 6  # two regions of ours, and the Python backend's own copies
_UNREGISTER_TRIES = 200

# Takes the input, and returns the output and the seconds spent in the infer call alone.
RoundTrip = Callable[[np.ndarray], tuple[np.ndarray, float]]


def time_transport(
    server: Triton, transport: str, sizes: Sequence[int] = SIZES, repeats: int = 7
) -> Evidence:
    """Time each payload size. A first call at each is not counted, as it grows the server's buffers."""
    room = shutil.disk_usage(SHM).free // _SHM_A_BYTE if server.process else max(sizes)
    fitting = [size for size in sizes if size <= room]
    if not fitting:
        raise NotRunnable(f"{SHM} has too little room")
    history = _send(server, transport, [size for size in fitting for _ in range(repeats + 1)], None)
    counted = history["payload_bytes"].duplicated() | (history["outcome"] != OK)
    return Evidence(
        history[counted].reset_index(drop=True), facts={"left_out": sorted({*sizes} - {*fitting})}
    )


def past_the_limit(server: Triton, transport: str, size: int = 5 * 2**20, total: int = 5) -> Evidence:
    """A tensor above 4 MiB, from a client that has gRPC's default limits."""
    return Evidence(_send(server, transport, [size] * total, options=[]))


def judge_transport(evidence: Evidence, log: str) -> Evidence:
    """The fault is a message that is refused for its size."""
    history = evidence.history
    too_large = (history["outcome"] == ERROR) & history["detail"].map(is_size_refusal).astype(bool)
    return right_values(with_faults(evidence, too_large, "too-large"), log)


def _send(server: Triton, transport: str, sizes: list[int], options: ChannelOptions | None) -> pd.DataFrame:
    source = np.arange(max(sizes) // 4, dtype=np.float32)[np.newaxis]
    with Calls(server, len(sizes)) as calls, contextlib.ExitStack() as stack:
        for number, size in enumerate(sizes):
            if not number or sizes[number - 1] != size:  # reading a CUDA region copies all of it
                stack.close()
                round_trip = stack.enter_context(_open(server, transport, size, options))
            x = source[:, : size // 4] + number  # new values each time, so that a stale answer is wrong
            timed = functools.partial(_timed, round_trip, x)
            call = calls.make(timed, DEADLINE, payload_bytes=size, expected=digest_of({"Y": 2 * x}))
            if call.outcome != OK and not is_size_refusal(call.detail):
                break
    return calls.history()


def _timed(round_trip: RoundTrip, x: np.ndarray) -> dict[str, Any]:
    began = time.perf_counter()
    y, call = round_trip(x)
    return {"call_s": call, "total_s": time.perf_counter() - began, "digest": digest_of({"Y": y})}


@contextlib.contextmanager
def _open(server: Triton, transport: str, size: int, options: ChannelOptions | None) -> Iterator[RoundTrip]:
    model = server.model("double")
    if transport in (GRPC, HTTP):
        import tritonclient.http as httpclient

        api = httpclient if transport == HTTP else grpcclient
        with server.http_client() if transport == HTTP else server.client(options) as client:
            yield lambda x: _in_message(api, client, model, x)
        return
    if server.process is None:
        raise NotRunnable("registering shared memory would change the attached server")
    if transport == CUDA_SHM and server.device == "CPU":
        raise NotRunnable("the models are not on a GPU")
    with server.client(options) as client, contextlib.ExitStack() as stack:
        names = [f"{server.process.workspace.shm_prefix}_{secrets.token_hex(3)}" for _ in "XY"]
        memory, regions = _regions(stack, client, transport, names, size)

        def round_trip(x: np.ndarray) -> tuple[np.ndarray, float]:
            memory.set_shared_memory_region(regions[0], [x])
            given, wanted = grpcclient.InferInput("X", x.shape, "FP32"), grpcclient.InferRequestedOutput("Y")
            given.set_shared_memory(names[0], x.nbytes)
            wanted.set_shared_memory(names[1], x.nbytes)
            began = time.perf_counter()
            client.infer(model, [given], outputs=[wanted])
            call = time.perf_counter() - began
            return memory.get_contents_as_numpy(regions[1], np.float32, x.shape).copy(), call

        yield round_trip


def _in_message(api: Any, client: Any, model: str, x: np.ndarray) -> tuple[np.ndarray, float]:
    given = api.InferInput("X", list(x.shape), "FP32").set_data_from_numpy(x)
    began = time.perf_counter()
    result = client.infer(model, [given])
    call = time.perf_counter() - began
    return result.as_numpy("Y"), call


def _regions(
    stack: contextlib.ExitStack, client: Any, transport: str, names: list[str], size: int
) -> tuple[Any, list[Any]]:
    """Create and register a region for each name. ``stack`` undoes both."""
    is_cuda = transport == CUDA_SHM
    if is_cuda:
        from tritonclient.utils import cuda_shared_memory as memory
    else:
        from tritonclient.utils import shared_memory as memory

    regions = []
    for name in names:
        region = memory.create_shared_memory_region(name, *((size, 0) if is_cuda else (f"/{name}", size)))
        stack.callback(memory.destroy_shared_memory_region, region)
        if is_cuda:
            client.register_cuda_shared_memory(name, memory.get_raw_handle(region), 0, size)
        else:
            client.register_system_shared_memory(name, f"/{name}", size)
        stack.callback(_unregister, client, is_cuda, name)
        regions.append(region)
    return memory, regions


def _unregister(client: Any, is_cuda: bool, name: str) -> None:
    """2.51 and 2.52 refuse while a request holds the region, which it may do just after its answer."""
    unregister = client.unregister_cuda_shared_memory if is_cuda else client.unregister_system_shared_memory
    for _ in range(_UNREGISTER_TRIES):
        try:
            unregister(name)
            return
        except grpcclient.InferenceServerException as error:
            if "currently in use" not in str(error):
                return  # a dead server holds no region
            time.sleep(0.05)
