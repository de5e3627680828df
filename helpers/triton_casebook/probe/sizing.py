"""Find the largest request that gets through."""

from typing import Any

from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.errors import CasebookError
from triton_casebook.load import Calls, infer_request
from triton_casebook.load.http import body_bytes
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.checkers import PADDING_REFUSED
from triton_casebook.probe.findings import is_shm_error
from triton_casebook.probe.inputs import grown, largest_input, samples
from triton_casebook.runs import Evidence
from triton_casebook.servers import Triton
from triton_casebook.sizes.search import is_size_refusal, largest_passing

PATH_BYTES = 8 * 2**20
"""How far the limits of the path are searched by default."""
TRIES_PAST_A_RACE = 5


def largest_message(server: Triton, bounds: Bounds, wait: float) -> Evidence:
    """With ``max_bytes``, real inputs grow. Without it, no model runs, and so none takes memory for good."""
    config = server.config(bounds.model)
    sample = samples(config, bounds.input_data)[0]
    is_padding = bounds.max_bytes is None or grown(config, sample, 1) is None
    most = bounds.max_bytes or PATH_BYTES

    def send(n_bytes: int) -> None:
        if is_padding:
            request = _padding(config, n_bytes)
        else:
            request = infer_request(config.name, grown(config, sample, n_bytes) or sample)
        labels = {"tensor_bytes": sum(map(len, request.raw_input_contents))}
        labels["request_bytes"] = body_bytes(request) if server.endpoint.is_http else request.ByteSize()
        for attempt in range(1, TRIES_PAST_A_RACE + 1):
            call = calls.ask(request, wait, **labels, **{"try": attempt})
            if DEADLOCK_ERROR not in call.detail:
                break
        if not call.lets_go_on(PADDING_REFUSED if is_padding else ""):
            calls.reconnect()  # a gateway that refuses a request may drop the connection too
            raise CasebookError(call.detail)

    attempts = min(32, bounds.requests)
    with Calls(server, attempts) as calls:
        search = largest_passing(
            send,
            most,
            resolution=1024,
            # Climb, so that a model which cannot bear large inputs meets a modest one first.
            guesses=[size for size in (2**10, 2**16, 2**20) if size < most],
            # A full /dev/shm ends the search: a pool never shrinks, so each further try takes more of it.
            is_refusal=lambda text: is_size_refusal(text) and not is_shm_error(text),
            max_attempts=attempts,
            seconds=bounds.seconds,
        )
    facts: dict[str, Any] = {
        "is_padding": is_padding,
        "max_bytes": most,
        "reached_max_bytes": search.largest_passed == most,
    }
    facts |= {"largest_input": largest_input(config, sample), "tries": TRIES_PAST_A_RACE}
    return Evidence(calls.history(), "messages", facts)


def _padding(config: ModelConfig, n_bytes: int) -> ModelInferRequest:
    """An input that the model lacks. It crosses every hop, and Triton refuses it before it is queued."""
    name = "casebook_padding"
    while any(tensor.name == name for tensor in config.input):
        name += "_"
    padding = {"name": name, "datatype": "UINT8", "shape": [n_bytes]}
    return ModelInferRequest(model_name=config.name, inputs=[padding], raw_input_contents=[bytes(n_bytes)])
