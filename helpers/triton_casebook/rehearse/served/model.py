"""A stand-in: it has the tensors and scheduling of the model in stand_in.json, and none of its computation.

Words in a request's id steer timing and the length of streams, and nothing else. A and B number stand-ins.
"together-INSTANT-A-B" lets A and B finish at that instant of the machine's monotonic clock;
"apart-A-B" keeps them from finishing together;
"held-INSTANT-A" lets A finish nothing before that instant;
"send-N-A" makes A stream N responses, and any other one;
"uneven" makes some inputs take a few milliseconds longer than others, as real ones do.
"""

from __future__ import annotations

import fcntl
import json
import os
import time
from pathlib import Path
from typing import Any

import stand_in_values as values
import triton_python_backend_utils as pb_utils

TICK_NS = 2_000_000
SPIN_NS = 1_000_000  # a sleep ends too vaguely for the last stretch
LONGEST_HOLD_NS = 2_000_000_000
UNEVEN_SECONDS = (0, 0.004, 0.012)
APART_SECONDS = 0.006  # twice the pause
SEQUENCE_START, SEQUENCE_END = 1, 2


def hold_until(instant: int) -> None:
    """One that comes too late waits for the next tick of the clock, where it may still meet the other."""
    now = time.monotonic_ns()
    if not now < instant < now + LONGEST_HOLD_NS:
        instant = (now // TICK_NS + 1) * TICK_NS
    if instant - now > SPIN_NS:
        time.sleep((instant - now - SPIN_NS) / 1e9)
    while time.monotonic_ns() < instant:
        pass


def words_of(request: Any) -> dict[str, list[int]]:
    parts = [word.split("-") for word in request.request_id().split()]
    return {kind: [int(each) for each in numbers if each.isdigit()] for kind, *numbers in parts}


class TritonPythonModel:
    def initialize(self, args: dict) -> None:
        self.spec = json.loads(Path(__file__).with_name("stand_in.json").read_text())
        self.positions: dict[int | str, int] = {}
        self.repository = os.open(Path(__file__).parents[2], os.O_RDONLY)  # which all stand-ins can lock

    def execute(self, requests: list) -> list | None:
        answers = [self.answer(request) for request in requests]
        self.steer(words_of(requests[0]))
        if not self.spec["decoupled"]:
            return [responses[0] for responses in answers]
        for index, request in enumerate(requests):
            sender = request.get_response_sender()
            for response in answers[index]:
                sender.send(response)
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
        return None

    def answer(self, request: Any) -> list:
        spec, words = self.spec, words_of(request)
        inputs = {each.name(): each.as_numpy() for each in request.inputs() if each.name() in spec["inputs"]}
        missing = [name for name in spec["required"] if name not in inputs]
        if missing:
            error = pb_utils.TritonError(f"'{spec['name']}' was run with missing required input(s) {missing}")
            return [pb_utils.InferenceResponse([], error)]
        numbers = {name: values.number_in(tensor) for name, tensor in inputs.items()}
        if "uneven" in words:
            time.sleep(UNEVEN_SECONDS[sum(numbers.values()) % len(UNEVEN_SECONDS)])
        position = self.position(request) if spec["counts_positions"] else 0
        first = next((inputs[name].shape for name in spec["inputs"] if name in inputs), (1,))
        wanted = [name for name in request.requested_output_names() if name in spec["outputs"]]
        return [
            pb_utils.InferenceResponse(
                [self.output(name, first, numbers, count, position) for name in wanted]
            )
            for count in range(values.responses_of(spec, words.get("send", [])))
        ]

    def output(self, name: str, like: tuple, numbers: dict, response: int, position: int) -> Any:
        """The batch size, and any size that differs between uses of the model, are those of ``like``."""
        spec = self.spec
        dtype, dims = spec["outputs"][name]
        shape = [like[0], *dims] if spec["batches"] else dims
        shape = [
            like[axis] if size < 0 and axis < len(like) else abs(size) for axis, size in enumerate(shape)
        ]
        number = values.output_number(spec["name"], spec["version"], name, dtype, numbers, response, position)
        return pb_utils.Tensor(name, values.filled(shape, dtype, number))

    def position(self, request: Any) -> int:
        """How many requests of this sequence this instance has seen before."""
        sequence, flags = request.correlation_id(), request.flags()
        position = 0 if flags & SEQUENCE_START else self.positions.pop(sequence, -1)
        if not flags & SEQUENCE_END:
            self.positions[sequence] = position + 1
        return position

    def steer(self, words: dict[str, list[int]]) -> None:
        number = self.spec["number"]
        if number in words.get("together", [])[1:]:
            hold_until(words["together"][0])
        if number in words.get("held", [])[1:]:
            time.sleep(max(0, words["held"][0] - time.monotonic_ns()) / 1e9)
        if number in words.get("apart", []):
            fcntl.flock(self.repository, fcntl.LOCK_EX)
            time.sleep(APART_SECONDS)
            fcntl.flock(self.repository, fcntl.LOCK_UN)
