"""Stream a sentence through the ``chat`` ensembles, one word a response."""

import contextlib
import functools
import time
from typing import Any

import numpy as np
import pandas as pd

from triton_casebook.errors import CasebookError, NotRunnable
from triton_casebook.load import Script, Streams, infer_request, read_outputs
from triton_casebook.load.recorder import Row, require_between
from triton_casebook.load.streams import serialiser
from triton_casebook.load.trace import read_trace
from triton_casebook.ordering.history import every_number_in_order, numbered
from triton_casebook.ordering.resequencer import Resequencer
from triton_casebook.ordering.workloads import throughput
from triton_casebook.runs import Evidence
from triton_casebook.runs.checkers import with_doubt, with_faults
from triton_casebook.runs.trial import FAULT, OK, WRONG_ANSWER
from triton_casebook.servers import Triton

SENTENCE = (
    "Streaming is comfortable to read when every word arrives in its place, "
    "but a surprisingly small delay is enough to turn understandable text into a puzzle."
)
TRACE_FLAGS = tuple(
    f"--trace-config={setting}"
    for setting in ("triton,file=trace.json", "triton,log-frequency=1", "level=TIMESTAMPS", "rate=1")
)
NO_BATCHER, BATCHER, ORDERED = BATCHERS = ("no batcher", "dynamic_batching", "preserve_ordering")
_SPANS = {"queued_ms": "QUEUE_START", "start_ms": "COMPUTE_START", "end_ms": "COMPUTE_END"}


def token_load(
    server: Triton,
    *,
    model: str = "chat",
    text: str = SENTENCE,
    requests: int = 10,
    in_flight: int = 1,
    resequence: bool = False,
) -> Evidence:
    """Ask ``model`` for ``text``, ``in_flight`` requests at a time. Order is judged within each request."""
    words = text.split()
    require_between(words=(len(words), 1000), requests=(requests, 1000), in_flight=(in_flight, 64))
    request = infer_request(server.model(model), {"PROMPT": np.array([[text.encode()]], object)})

    def read(response: Any) -> Row:
        outputs = read_outputs(response)
        if "TOKEN" in outputs:  # straight from `generate`
            return {"number": outputs["POSITION"].item(), "word": "".join(map(chr, outputs["TOKEN"][0]))}
        instance = outputs["INSTANCE"].item().decode().removeprefix(server.prefix)
        return {
            "number": outputs["NUMBER"].item(),
            "word": outputs["TEXT"].item().decode(),
            "instance": instance,
        }

    window = (in_flight - 1) * len(words) + 1
    in_order = functools.partial(
        Resequencer,
        number="NUMBER",
        stream=lambda result: result.get_response().id,
        max_buffered=len(words) * requests,
        max_wait=30,
    )
    through: Any = in_order if resequence else contextlib.nullcontext
    with Streams(server, requests, read=read) as recorder:
        recorder.play([Script(serialiser(request), [len(words)] * requests, window, through=through)])
    history = numbered(recorder.history(), within="request")
    facts = {"requests": requests, "words": words, "resequenced": resequence, **throughput(history)}
    return Evidence(history, "tokens", facts | _last_step(server, model))


def _last_step(server: Triton, model: str) -> dict[str, Any]:
    """Its instances and its batcher, as the server itself reports them."""
    _, *steps = server.configs(model)
    if not steps:
        return {}
    step = steps[-1]
    batcher = ORDERED if step.dynamic_batching.preserve_ordering else BATCHER
    return {
        "instances": sum(group.count for group in step.instance_group),
        "batcher": batcher if step.HasField("dynamic_batching") else NO_BATCHER,
    }


def judge_tokens(evidence: Evidence, log: str) -> Evidence:
    """The fault is a late token. Each must also be the word that belongs at its number."""
    history, words = evidence.history, evidence.facts["words"]
    evidence = every_number_in_order(evidence, log)
    is_wrong = history.get("word") != history["number"].map(dict(enumerate(words)))
    evidence = with_faults(evidence, (history["outcome"] == OK) & is_wrong, WRONG_ANSWER, "another word came")
    garbled = evidence.history.loc[evidence.history["outcome"] == FAULT, "series"].nunique()
    evidence.facts = {**evidence.facts, "garbled_requests": garbled}
    return with_doubt(evidence, None if len(words) > 1 else "one word cannot be out of order")


def traced_token_load(server: Triton, *, text: str = SENTENCE, requests: int = 3) -> Evidence:
    """``token_load`` on a server started with ``TRACE_FLAGS``, with each token's span in Triton's trace."""
    if server.process is None:
        raise NotRunnable("it reads the server's trace file")
    folder = server.process.workspace.folder
    earlier = set(folder.glob("trace.json.*"))
    evidence = token_load(server, text=text, requests=requests)
    history = evidence.history
    if history["number"].hasnans:
        return evidence
    deadline = time.monotonic() + 5  # a trace is written a moment after its last response
    while True:
        try:
            spans = _token_spans(read_trace(*set(folder.glob("trace.json.*")) - earlier), len(history))
            break
        except CasebookError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    evidence.history = history.join(spans, on=["series", "number"])
    return evidence


def _token_spans(trace: pd.DataFrame, tokens: int) -> pd.DataFrame:
    """The trace names no token, but its ids rise, so a request's k-th step is its k-th token."""
    steps = (
        trace[trace["model_name"] == "detokenize"].reindex(columns=["parent_id", *_SPANS.values()]).dropna()
    )
    if len(steps) != tokens:
        raise CasebookError(f"Triton's trace has {len(steps)} of {tokens} tokens. Start it with TRACE_FLAGS.")
    series = steps["parent_id"].map(trace["request_id"]).astype(int)
    index = pd.MultiIndex.from_arrays([series, steps.groupby("parent_id").cumcount()])
    return pd.DataFrame({ours: steps[theirs].to_numpy() for ours, theirs in _SPANS.items()}, index).round(3)
