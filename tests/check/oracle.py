"""Compare ``check`` and ``fix`` with a real Triton. One server holds every ensemble, before and after."""

import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from pathlib import Path

import grpc
import numpy as np
from tritonclient.grpc import model_config_pb2, service_pb2_grpc
from tritonclient.utils import triton_to_np_dtype

from check.builders import write_repository
from check.generator import STEP_MODELS, generate
from triton_casebook import Models, start_triton
from triton_casebook.ensembles import check, check_configs, fix
from triton_casebook.load import infer_request
from triton_casebook.servers import Model, choose_installation
from triton_casebook.versions import KNOWN_FAULTS

KEEP_RUNNING = ["--exit-on-error=false"]
_REQUEST_FAULTS = ("output-subset", "nested-output-subset")
DEADLOCK = "unexpected deadlock"


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)
    disagreements: list = field(default_factory=list)

    def compare(self, what, name, predicted, observed, note=""):
        self.counts[what] += 1
        if predicted != observed:
            self.disagreements.append(f"{name}: {what}: expected {predicted}, Triton gave {observed} {note}")


class Caller:
    """Sends made-up inputs to any model. An answer is a list of responses, or the error's text."""

    def __init__(self, server, channel):
        self.config, self.stub = cache(server.config), service_pb2_grpc.GRPCInferenceServiceStub(channel)
        self.batch = 3

    def request(self, name, outputs=(), omit=()):
        config, arrays = self.config(name), {}
        for number, tensor in enumerate(config.input):
            shape = [4 if size < 0 else size for size in tensor.dims]
            shape = [min(config.max_batch_size, self.batch), *shape] if config.max_batch_size else shape
            values = np.arange(np.prod(shape)).reshape(shape) + 100 * number
            kind = model_config_pb2.DataType.Name(tensor.data_type)[5:]
            if tensor.name not in omit:
                arrays[tensor.name] = values.astype(bytes if kind == "STRING" else triton_to_np_dtype(kind))
        return infer_request(name, arrays, outputs)

    def ask(self, request, seconds=30):
        if self.config(request.model_name).model_transaction_policy.decoupled:
            replies = list(self.stub.ModelStreamInfer(iter([request]), timeout=seconds))
            errors = [reply.error_message for reply in replies if reply.error_message]
            responses = [_tensors(reply.infer_response) for reply in replies if reply.infer_response.outputs]
            return errors[0] if errors else responses or DEADLOCK  # a stream just ends
        try:
            return [_tensors(self.stub.ModelInfer(request, timeout=seconds))]
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise
            return error.details()


def _tensors(response):
    pairs = zip(response.outputs, response.raw_output_contents, strict=True)
    return {tensor.name: (list(tensor.shape), raw) for tensor, raw in pairs}


def run_oracle(seeds, version=None):
    version = choose_installation(version).release
    ensembles, outcome = generate(seeds), Outcome()
    with tempfile.TemporaryDirectory() as scratch:
        before = write_repository(Path(scratch, "before"), **STEP_MODELS, **ensembles)
        found, fixed = check(before, triton=version), fix(before, Path(scratch, "after"))
        after = Models.read(fixed.out)
        renamed = {
            f"fixed_{name}": Model(re.sub(r'"(e\d+)"', r'"fixed_\1"', after[name].text)) for name in ensembles
        }
        models = after | Models.read(before) | renamed
        with start_triton(models, version, args=KEEP_RUNNING) as server, server.channel() as channel:
            ready = {entry.name for entry in server.call("RepositoryIndex", ready=True).models}
            refused = _refused(found, ensembles)
            for name in ensembles:
                outcome.compare("loads", name, name not in refused, name in ready)
                outcome.counts["refused"] += name not in ready
                if name in ready and name not in refused:
                    outcome.compare("fixed copy loads", name, True, f"fixed_{name}" in ready)
                    outcome.counts["rewired"] += after[name].text != str(ensembles[name])
                    try:
                        _compare_requests(Caller(server, channel), found, name, version, outcome)
                    except grpc.RpcError as error:
                        raise AssertionError(
                            f"{name}: no answer\n{ensembles[name]}\n{server.log()[-1500:]}"
                        ) from error
            left = [
                f for f in fixed.unfixed if f.model in ready and f.code in (*_REQUEST_FAULTS, "join-race")
            ]
            outcome.disagreements += [f"{f.model}: fix left {f.code}: {f.fix}" for f in left]
    return outcome


def _refused(found, ensembles):
    refused = {finding.model for finding in found.errors if finding.code not in _REQUEST_FAULTS}
    for name, ensemble in ensembles.items():  # an inner one always comes first
        if any(step.model in refused for step in ensemble.steps):
            refused.add(name)
    return refused


def _compare_requests(caller, found, name, version, outcome):
    model = next(model for model in found.models if model.name == name)
    configs = [member.config for member in _with_steps(model)]
    findings = found.findings_for(model)
    listed = {subset for finding in findings if finding.code == "output-subset" for subset in finding.subsets}
    names = model.flow.outputs
    if any(finding.code == "unbatched-step" for finding in findings):
        outcome.compare("batches refused", name, True, "shape" in caller.ask(caller.request(f"fixed_{name}")))
        caller.batch = 1
    whole = caller.ask(caller.request(f"fixed_{name}"))
    for subset in (s for size in range(1, len(names) + 1) for s in combinations(names, size)):
        errors = [f for f in check_configs(configs, triton=version, outputs=subset).errors if f.model == name]
        if (
            errors
            and KNOWN_FAULTS["nested-subset-crash"].affects(version)
            and _can_crash_triton(found, model)
        ):
            outcome.counts["subsets sent only to the fixed copy"] += 1
            answer = DEADLOCK
        else:
            answer = caller.ask(caller.request(name, subset))
            failed = isinstance(answer, str)
            if failed and DEADLOCK not in answer:
                outcome.counts["subsets that fail inside a model"] += 1  # a shape that only a run can judge
                continue
            outcome.compare("subsets", name, bool(errors), failed, f"for {subset}")
            outcome.counts["broken subsets"] += failed
            if not any(finding.code == "nested-output-subset" for finding in findings):
                outcome.compare("subsets listed", name, subset in listed, failed, f"for {subset}")
        cured = caller.ask(caller.request(f"fixed_{name}", subset))
        if isinstance(answer, str) and not isinstance(whole, str):
            answer = [{output: response[output] for output in subset} for response in whole]
        same = not isinstance(cured, str) and cured == answer
        outcome.compare("fixed subsets", name, True, same, f"for {subset}: {str(cured)[:200]}")
    for tensor in model.config.input:
        if (
            tensor.optional
            and not _can_crash_triton(found, model)
            and isinstance(caller.ask(caller.request(name)), list)
        ):
            warned = any(f.code == "optional-feeds-required" and tensor.name in f.tensors for f in findings)
            answer = caller.ask(caller.request(name, omit=[tensor.name]))
            outcome.compare("optional inputs", name, warned, isinstance(answer, str), str(answer)[:200])


def _can_crash_triton(found, model):
    """If an inner ensemble fails at once while a step is about to start beside it, 2.51 answers twice."""
    return any(
        other != step and (parents & member.flow.parents[step] or not parents | member.flow.parents[step])
        for member in _with_steps(model)
        for finding in found.findings_for(member)
        if finding.code == "nested-output-subset"
        for step in finding.steps
        for other, parents in enumerate(member.flow.parents)
    )


def _with_steps(model):
    steps = map(model.step_model, range(len(model.flow.steps)))
    return [model, *(member for step in steps for member in _with_steps(step))]
