"""Workloads for the image model: a generated JPEG, sent by the Python client or by ``perf_client``."""

import base64
import dataclasses
import functools
import io
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from triton_casebook.configs.wire import GRPC_DEFAULT_LIMIT, TensorSpec, largest_batch
from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.load import Calls, infer_request, read_outputs
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import with_doubt, with_faults
from triton_casebook.runs.trial import ERROR, OK, WRONG_ANSWER
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import ChannelOptions
from triton_casebook.servers.perf import fetch_perf, run_perf

# The hop can fail in other ways, such as a deadline. Only its size refusal is the fault.
_HOP_REFUSAL = r"GRPC Execute Failed.*Received message larger than max \((\d+) vs\. \d+\)"
_TOLERANCE = 0.02  # of a range of 2; JPEG libraries round differently
_WINDOWS_MS = (200, 1500)  # the second is for a machine too busy to answer within the first


@functools.cache
def sample_jpeg() -> bytes:
    """A generated 320x180 JPEG in base64, as in the report."""
    across, down = np.meshgrid(np.linspace(0, 255, 320), np.linspace(0, 255, 180))
    image = Image.fromarray(np.dstack([across, down, 255 - across]).astype(np.uint8))
    ImageDraw.Draw(image).ellipse((200, 20, 280, 100), fill="gold")
    file = io.BytesIO()
    image.save(file, "JPEG", quality=90)
    return base64.b64encode(file.getvalue())


def send_images(
    server: Triton,
    model: str,
    concurrency: int | Sequence[int] = 8,
    rounds: int = 3,
    options: ChannelOptions | None = None,
) -> Evidence:
    """Keep ``concurrency`` one-image requests in flight, ``rounds`` times over; a list is a sweep.

    ``facts["batches"]`` has a row of concurrency, batch size and count for the batches that Triton's
    statistics say it formed.
    """
    levels = [concurrency] if isinstance(concurrency, int) else list(concurrency)
    if not levels:
        raise CasebookError("Give at least one concurrency.")
    config = server.config(model)
    output = _output(config)
    request = infer_request(server.model(model), {"input": np.array([[sample_jpeg()]], object)})
    read = functools.partial(_distance_from, _expected_tensor(output))
    batches = []
    with Calls(server, rounds * sum(levels), read=read, options=options) as calls:
        for level in levels:
            before = _batch_counts(server, model)
            if not calls.drive(request, level * rounds, level, past=_HOP_REFUSAL, concurrency=level):
                break
            formed = _batches_since(before, server, model, level * rounds)
            batches += [[level, size, count] for size, count in sorted(formed.items())]
    facts = {"output": vars(output), "request_bytes": request.ByteSize(), "hop_limit": _hop_limit(config)}
    facts |= _batch_facts(config, max(levels), [size for _, size, _ in batches])
    return Evidence(calls.history(), facts={**facts, "batches": batches})


def run_perf_client(
    server: Triton, model: str, concurrency: str, protocol: Literal["grpc", "http"] = "grpc"
) -> Evidence:
    """The reported command, with a short measuring window. A row is a thread at the last concurrency."""
    try:
        fetch_perf("perf_client")
    except CasebookError as error:
        if server.process is None:  # an attached server can be used from a machine that cannot run it
            raise NotRunnable(str(error)) from None
        raise
    data = {"data": [{"input": [sample_jpeg().decode()]}]}
    before = _batch_counts(server, model)
    for window in _WINDOWS_MS:
        args = ["--sync", "-b", "1", "--concurrency-range", concurrency, "-p", str(window), "-s", "999"]
        result = run_perf(server, model, args, tool="perf_client", protocol=protocol, input_data=data)
        if result.errors or result.status == 0:
            break
    rows = [(ERROR, error) for error in result.errors]
    if rows or result.status == 0:
        rows += [(OK, "")] * ((result.concurrency or 0) - len(rows))
    else:
        rows = [(ERROR, f"perf_client ended with status {result.status}: {result.output[-300:].strip()}")]
    formed = list(_batch_counts(server, model) - before)
    facts = {**vars(result), "concurrency": result.concurrency}
    facts |= _batch_facts(server.config(model), result.concurrency or 0, formed)
    return Evidence(pd.DataFrame(rows, columns=["outcome", "detail"]), "threads", facts)


def judge_images(evidence: Evidence, log: str) -> Evidence:
    """The fault is the hop's refusal. ``refused_bytes`` is the size in that error."""
    history, facts = evidence.history, evidence.facts
    refused = history["detail"].astype(str).str.extract(_HOP_REFUSAL)[0].fillna("0").astype(int)
    evidence = dataclasses.replace(evidence, history=history.assign(refused_bytes=refused))
    evidence = with_faults(evidence, refused > 0, "too-large")
    if "distance" in history:
        wrong = (history["outcome"] == OK) & ~(history["distance"] < _TOLERANCE)
        evidence = with_faults(evidence, wrong, WRONG_ANSWER, "the response is not the image's tensor")
    if facts["largest_batch"] < facts["telling_batch"]:
        return with_doubt(evidence, f"Triton never formed a batch of {facts['telling_batch']}")
    return evidence


def _output(config: Any) -> TensorSpec:
    return TensorSpec(config.output[0].name, "FP32", list(config.output[0].dims))


def _batch_facts(config: Any, concurrency: int, formed: list[int]) -> dict[str, int]:
    """A clean run proves nothing unless a batch passed 4 MiB, or was as large as load and config allow."""
    too_large = largest_batch("backend-response", [_output(config)]) + 1
    telling = min(concurrency, config.max_batch_size, too_large)
    return {"telling_batch": telling, "largest_batch": max(formed, default=0)}


def _hop_limit(config: Any) -> int | None:
    if "hop_limit" not in config.parameters:
        return None
    text = config.parameters["hop_limit"].string_value
    return GRPC_DEFAULT_LIMIT if text == "default" else int(text)


def _expected_tensor(output: TensorSpec) -> np.ndarray:
    _, height, width = output.dims
    image = Image.open(io.BytesIO(base64.b64decode(sample_jpeg())))
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BILINEAR), np.float32)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / 127.5 - 1)


def _distance_from(expected: np.ndarray, response: Any) -> dict[str, float]:
    found = read_outputs(response)["output"]
    return {"distance": float(np.abs(found - expected).mean()) if found.shape == expected.shape else np.inf}


def _batch_counts(server: Triton, model: str) -> Counter[int]:
    return Counter(
        {each.batch_size: each.compute_infer.count for each in server.statistics(model).batch_stats}
    )


def _batches_since(before: Counter[int], server: Triton, model: str, requests: int) -> Counter[int]:
    """Triton counts a batch just after it has answered it, so the last one may need a moment."""
    deadline = time.monotonic() + 1
    while True:
        formed = _batch_counts(server, model) - before
        if sum(size * count for size, count in formed.items()) >= requests or time.monotonic() > deadline:
            return formed
        time.sleep(0.01)
