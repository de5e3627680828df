"""Serve small classes as Python models. This file is each one's ``model.py``, and also writes their configs.

A class has ``one`` (a request's inputs give its outputs), ``batch`` (a list of each) or ``stream`` (it yields
outputs, in a thread). ``self.faulty`` turns its fault on, and ``self.random`` is seeded.
"""

import importlib
import inspect
import json
import threading
from pathlib import Path

import numpy as np

BATCHER = "dynamic_batching { max_queue_delay_microseconds: 1000 }"


class Kind:
    inputs, outputs = {"X": "FP32 4"}, {"Y": "FP32 4"}
    """Each is a type, its dims, and perhaps ``optional`` or ``allow_ragged_batch``."""
    rows, more, instances = 8, BATCHER, 1
    data = None
    """For ``--input-data``."""
    finds = None
    """The finding of the faulty twin. With none, there is only a sound model."""
    can_be_judged = True

    def __init__(self, faulty, seed):
        self.faulty, self.random, self.kept, self.count = faulty, np.random.default_rng(seed), {}, 0

    def batch(self, requests):
        return [self.one(**each) for each in requests]


def split(joined, requests, name="Y"):
    """The rows of a whole batch, as each request's outputs."""
    ends = np.cumsum([len(next(iter(each.values()))) for each in requests])
    return [{name: each} for each in np.split(joined, ends[:-1])]


def texts(*items):
    return np.array(items, object)


def tensor_text(side, tensors):
    lines = []
    for name, about in tensors.items():
        kind, *words = about.split()
        dims = ", ".join(word for word in words if word[-1].isdigit())
        flags = "".join(f" {word}: true" for word in words if not word[-1].isdigit())
        lines.append(f'{side} {{ name: "{name}" data_type: TYPE_{kind} dims: [{dims}]{flags} }}\n')
    return "".join(lines)


def model(kind, faulty=False, seed=0):
    from triton_casebook.servers import Model

    text = f'backend: "python"\nmax_batch_size: {kind.rows}\n{kind.more}\n'
    text += tensor_text("input", kind.inputs) + tensor_text("output", kind.outputs)
    text += f"instance_group {{ kind: KIND_CPU count: {kind.instances} }}\n"
    if hasattr(kind, "stream"):
        text += "model_transaction_policy { decoupled: true }\n"
    files = {
        "1/model.py": b"from answer_harness import TritonPythonModel\n",
        "1/answer_harness.py": Path(__file__).read_bytes(),
        "1/kinds.py": Path(inspect.getfile(kind)).read_bytes(),
        "1/which.json": json.dumps([kind.__name__, faulty, seed]).encode(),
    }
    return Model(text, files, is_complete=True)


def chain(*steps):
    """An ensemble. Each step is its name and its class, and reads the tensors of its inputs' names."""
    from triton_casebook.servers import Model

    first, last = steps[0][1], steps[-1][1]
    text = f'platform: "ensemble"\nmax_batch_size: {first.rows}\n'
    text += tensor_text("input", first.inputs) + tensor_text("output", last.outputs)
    text += "ensemble_scheduling {\n"
    for place, (name, kind) in enumerate(steps):
        reads = [(own, own if place == 0 else f"t{place}_{n}") for n, own in enumerate(kind.inputs)]
        writes = [
            (own, own if place == len(steps) - 1 else f"t{place + 1}_{n}")
            for n, own in enumerate(kind.outputs)
        ]
        writes = writes[: len(steps[place + 1][1].inputs)] if place + 1 < len(steps) else writes
        text += f'step {{ model_name: "{name}" model_version: -1'
        for side, pairs in (("input", reads), ("output", writes)):
            text += "".join(f' {side}_map {{ key: "{own}" value: "{tensor}" }}' for own, tensor in pairs)
        text += " }\n"
    return Model(text + "}\n", is_complete=True)


class TritonPythonModel:
    def initialize(self, args):
        self.utils = importlib.import_module("triton_python_backend_utils")
        name, faulty, seed = json.loads((Path(__file__).parent / "which.json").read_text())
        self.kind = getattr(importlib.import_module("kinds"), name)(faulty, seed)

    def execute(self, requests):
        self.kind.requests = requests
        inputs = [{each.name(): each.as_numpy().copy() for each in request.inputs()} for request in requests]
        if not hasattr(self.kind, "stream"):
            return [self.response(each) for each in self.kind.batch(inputs)]
        for place, request in enumerate(requests):
            arguments = (request.get_response_sender(), self.kind.stream(**inputs[place]))
            threading.Thread(target=self.send, args=arguments).start()
        return None

    def response(self, outputs):
        tensors = [self.utils.Tensor(name, np.ascontiguousarray(each)) for name, each in outputs.items()]
        return self.utils.InferenceResponse(tensors)

    def send(self, sender, stream):
        for outputs in stream:
            sender.send(self.response(outputs))
        sender.send(flags=self.utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
