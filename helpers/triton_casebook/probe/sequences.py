"""Send a model that keeps state a few made-up sequences, as a careful client would."""

import secrets
import time

from tritonclient.grpc.model_config_pb2 import TYPE_INT32, TYPE_STRING, TYPE_UINT32, ModelConfig

from triton_casebook.errors import NotRunnable
from triton_casebook.load import Calls
from triton_casebook.load.messages import in_sequence
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.checkers import KNOWN_ERRORS
from triton_casebook.probe.requests import asked_for, is_decoupled, requests_for
from triton_casebook.runs import Evidence
from triton_casebook.runs.signatures import START_FLAG
from triton_casebook.runs.trial import OK
from triton_casebook.servers import Triton

_LENGTH = 3


def whole_sequences(server: Triton, bounds: Bounds, latency: float | None) -> Evidence:
    """One sequence at a time, so that it takes one slot. Each request waits for the answer before it.

    Each also has a connection of its own, so that a balancer may send it to another replica.
    """
    configs = server.configs(bounds.model)
    if is_decoupled(configs):
        raise NotRunnable("made-up sequences are sent only to a model that is not decoupled")
    template = requests_for(configs, bounds.input_data, 1)[0]
    wait, count = bounds.first_wait(latency), bounds.sequences or 0
    with Calls(server, count * _LENGTH) as calls:
        for sequence in range(count):
            identity, is_open = new_id(configs), True
            try:
                for place in range(_LENGTH):
                    time.sleep(bounds.pause if place else 0)
                    request = in_sequence(template, identity, start=place == 0, end=place == _LENGTH - 1)
                    calls.reconnect()
                    call = calls.ask(request, wait, sequence=sequence, place=place, **asked_for(configs[0]))
                    is_open = place < _LENGTH - 1 and START_FLAG not in call.detail
                    if call.outcome != OK:
                        break
            finally:
                if is_open:  # it would hold its slot until it idled out
                    with Calls(server, 1, is_aside=True) as ending:
                        ending.ask(in_sequence(template, identity, start=False, end=True), 1)
            if not call.lets_go_on(KNOWN_ERRORS) or calls.now() > bounds.seconds:
                break
    return Evidence(calls.history(), facts={"pause_seconds": bounds.pause})


def new_id(configs: list[ModelConfig]) -> int | str:
    """Random, in the type that the model takes, so that it meets no real sequence."""
    types = {
        control.data_type
        for config in configs
        for control_input in config.sequence_batching.control_input
        for control in control_input.control
        if control.kind == control.CONTROL_SEQUENCE_CORRID
    }
    if TYPE_STRING in types:
        return f"casebook-{secrets.token_hex(8)}"
    bits = 30 if types & {TYPE_INT32, TYPE_UINT32} else 52
    return 2**bits + secrets.randbits(bits)
