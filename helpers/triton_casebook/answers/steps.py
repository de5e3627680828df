"""Find the first step of an ensemble that goes wrong: compare each by itself, on the inputs that it gets."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.answers.asking import Inputs
from triton_casebook.answers.checker import BY_COMPARISON, Comparison
from triton_casebook.answers.workload import MOST_INPUTS, Load, asker_for, compare
from triton_casebook.configs.flow import Flow
from triton_casebook.errors import NotRunnable
from triton_casebook.load.recorder import ANSWERED
from triton_casebook.runs import Evidence
from triton_casebook.runs.trial import OK
from triton_casebook.servers import Triton

_FEWEST_REQUESTS = 70  # for a step


def compare_steps(server: Triton, model: str, inputs: Sequence[Inputs], load: Load, kind: str) -> Evidence:
    """The evidence of the first step that fails or has a fault like that ``kind``, or else of the last.

    The fact ``path`` has a faulty one's index in each ensemble on the way. ``passed`` are those before it.
    """
    configs = server.configs(model)
    steps = _count(configs[0], {each.name: each for each in configs})
    walk = _Walk(server, load, steps, BY_COMPARISON if kind in BY_COMPARISON else (kind,))
    walk.through(configs[0], inputs[: walk.most_inputs], [])
    if walk.evidence is None:
        raise NotRunnable("no step could be given its inputs")
    facts = {"sought": kind, "path": walk.path, "passed": walk.passed, "is_whole": walk.is_whole}
    return dataclasses.replace(walk.evidence, facts=walk.evidence.facts | facts)


def _count(config: ModelConfig, configs: Mapping[str, ModelConfig]) -> int:
    return sum(_count(configs[step.model_name], configs) for step in config.ensemble_scheduling.step) or 1


class _Walk:
    def __init__(self, server: Triton, load: Load, steps: int, kinds: Sequence[str]) -> None:
        self._kinds = kinds
        self._server, self._until = server, time.monotonic() + load.seconds
        share, self._left = max(_FEWEST_REQUESTS, load.requests // steps), load.requests
        self.most_inputs = min(MOST_INPUTS, share // 7)
        self._load = dataclasses.replace(
            load, requests=share - self.most_inputs, seconds=load.seconds / min(steps, 3), is_made_up=False
        )
        self.evidence: Evidence | None = None
        self.path: list[int] = []
        self.passed: list[str] = []
        self.is_whole = True

    def through(self, config: ModelConfig, tensors: Sequence[Inputs], path: list[int]) -> Sequence[Inputs]:
        """Add the steps' outputs to each request's ``tensors``. Returns none if the walk ends here."""
        flow = Flow.of(config)
        for index in flow.order:
            step, version = flow.steps[index], config.ensemble_scheduling.step[index].model_version
            version = str(version) if version > 0 else ""
            configs = self._server.configs(step.model)
            configs[0] = self._server.call("ModelConfig", name=step.model, version=version).config
            inputs = [
                _fitted(configs[0], {own: known[name] for own, name in step.reads.items() if name in known})
                for known in tensors
            ]
            if configs[0].ensemble_scheduling.step:
                if not self.through(configs[0], inputs, [*path, index]):
                    return []
            elif not self._passes(configs, inputs, version, [*path, index]):
                return []
            tensors = [
                {**known, **{name: given[own] for own, name in step.writes.items() if own in given}}
                for known, responses in zip(tensors, self._outputs(configs, inputs, version), strict=False)
                for given in responses
            ][: self.most_inputs]
            if not tensors:
                self.is_whole = False
                return []
        return tensors

    def _passes(
        self, configs: Sequence[ModelConfig], inputs: list[Inputs], version: str, path: list[int]
    ) -> bool:
        if self._left < 1 or time.monotonic() > self._until:
            self.is_whole = False
            return False
        load = dataclasses.replace(self._load, requests=min(self._load.requests, self._left))
        self.evidence = compare(self._server, configs, [inputs], load, version)
        self._left -= self.evidence.history["request"].nunique()
        if any(fault.kind in self._kinds for fault in Comparison(self.evidence).faults):
            self.path = path
        if self.path or (self.evidence.history["outcome"] != OK).any():
            self.is_whole = False
            return False
        self.passed.append(configs[0].name)
        return True

    def _outputs(self, configs: Sequence[ModelConfig], inputs: list[Inputs], version: str) -> list[list[Any]]:
        """For each request in turn, the outputs of its first and last responses."""
        found: list[list[Any]] = []
        with asker_for(self._server, configs, self._load, version) as asker:
            for each in inputs[: max(0, self._left)]:
                (reply,) = asker.ask([each], self._load.wait)
                self._left -= 1
                if reply.status != ANSWERED:
                    return []
                found.append(
                    [one.outputs for one in dict.fromkeys([*reply.responses[:1], *reply.responses[-1:]])]
                )
                if len(found) > 1 and asker.now() > self._load.seconds / 4:
                    break
        return found


def _fitted(config: ModelConfig, inputs: Inputs) -> Inputs:
    """Between a step that batches and one that does not, an ensemble adds or drops the batch dimension."""
    ranks = {each.name: len(each.dims) + (config.max_batch_size > 0) for each in config.input}
    fitted = {}
    for name, values in inputs.items():
        missing = ranks.get(name, values.ndim) - values.ndim
        fitted[name] = (
            values[np.newaxis]
            if missing == 1
            else values[0]
            if missing == -1 and len(values) == 1
            else values
        )
    return fitted
