"""Loads on a model that streams: over gRPC streams, or over HTTP's ``generate_stream``."""

import dataclasses
from collections.abc import Sequence

from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.errors import NotRunnable
from triton_casebook.load import Script, Streams, infer_request
from triton_casebook.load.generate import require_generate
from triton_casebook.load.streams import in_rotation
from triton_casebook.ordering.workloads import record_streams
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.checkers import KNOWN_ERRORS
from triton_casebook.probe.inputs import samples
from triton_casebook.probe.requests import asked_for, latency_fact
from triton_casebook.runs import Evidence
from triton_casebook.servers import Triton

_ALONE = 3


def whole_streams(server: Triton, bounds: Bounds, patience: float, most: int) -> Evidence:
    """Up to ``most`` requests, each on a stream of its own: a few one at a time, then one round at once."""
    config = server.config(bounds.model)
    requests = [infer_request(config.name, each) for each in samples(config, bounds.input_data)]
    if server.endpoint.is_http:
        require_generate(server, requests[0])
    alone = min(_ALONE, most)
    with Streams(server, min(most, alone + bounds.concurrency)) as recorder:

        def play(numbers: range, patience: float) -> bool:
            scripts = [_one(server, config, requests, number, len(numbers)) for number in numbers]
            return recorder.play(scripts, seconds=bounds.seconds, patience=patience, past=KNOWN_ERRORS)

        for number in range(alone):
            has_ended = play(range(number, number + 1), patience)
            if not has_ended or recorder.now() > bounds.seconds / 3:
                break
        facts = latency_fact(recorder.requests())
        at_once = min(most - alone, bounds.in_flight(facts["latency_seconds"]))
        if has_ended and at_once > 1:
            play(range(alone, alone + at_once), bounds.wait(facts["latency_seconds"], at_once))
    history = recorder.requests()
    return Evidence(history.assign(request=history.pop("stream")), facts=facts)


def _one(
    server: Triton, config: ModelConfig, requests: Sequence[ModelInferRequest], number: int, in_flight: int
) -> Script:
    script = in_rotation(server, [requests[number % len(requests)]], 1, 1, decoupled=True)
    return dataclasses.replace(script, labels=lambda _: {**asked_for(config), "in_flight": in_flight})


def order(server: Triton, bounds: Bounds, latency: float | None, decoupled: bool) -> Evidence:
    if server.endpoint.is_http and not decoupled:
        raise NotRunnable("only a gRPC stream carries several requests, and the URL names the HTTP port")
    request = infer_request(bounds.model, samples(server.config(bounds.model), bounds.input_data)[0])
    in_flight = bounds.in_flight(latency)
    patience = bounds.wait(latency, in_flight)
    return record_streams(
        server, bounds.model, request, bounds.requests, 1, in_flight, bounds.counter, bounds.seconds, patience
    )
