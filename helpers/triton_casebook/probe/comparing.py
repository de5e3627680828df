"""The trials that compare a user's model with itself: its inputs, and its bounds."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np
from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.answers.asking import Inputs
from triton_casebook.answers.checker import BREAKS_CONFIG
from triton_casebook.answers.counters import read_counters
from triton_casebook.answers.steps import compare_steps
from triton_casebook.answers.workload import Load, compare, may_use_gpu
from triton_casebook.configs.flow import DEADLOCK_ERROR
from triton_casebook.probe.bounds import Bounds
from triton_casebook.probe.caching import distinct
from triton_casebook.probe.inputs import as_rows, samples
from triton_casebook.probe.sequences import new_id
from triton_casebook.probe.varied import made_up
from triton_casebook.runs import Evidence
from triton_casebook.servers import Triton


def answers(server: Triton, bounds: Bounds, latency: float | None = None) -> Evidence:
    configs = server.configs(bounds.model)
    lists = _inputs(configs, bounds)
    evidence = compare(server, configs, lists, _load(server, configs, bounds, latency))
    offered = enumerate(itertools.chain(*lists), 1) if not bounds.input_data else ()
    daring = [number for number, inputs in offered if not all(map(_is_positive, inputs.values()))]
    return dataclasses.replace(evidence, facts=evidence.facts | {"daring_inputs": daring})


def _is_positive(values: np.ndarray) -> bool:
    return values.dtype.kind == "O" or bool((values > 0).all())


def steps(
    server: Triton,
    bounds: Bounds,
    latency: float | None = None,
    numbers: Sequence[int] = (),
    kind: str = BREAKS_CONFIG,
) -> Evidence:
    """``numbers`` are those of the inputs that the ensemble has answered. With none, it gets the plainest."""
    configs = server.configs(bounds.model)
    offered = list(itertools.chain(*_inputs(configs, bounds)))
    inputs = [offered[number - 1] for number in numbers] or samples(configs[0], bounds.input_data)[:1]
    return compare_steps(server, bounds.model, inputs, _load(server, configs, bounds, latency), kind)


def _inputs(configs: Sequence[ModelConfig], bounds: Bounds) -> Sequence[Sequence[Inputs]]:
    if bounds.input_data:
        return [samples(configs[0], bounds.input_data)]
    lists = made_up(configs[0], is_on_cpu=not may_use_gpu(configs), has_one_length=bool(bounds.sequences))
    return [*(as_rows(configs[0], each) for each in lists), samples(configs[0])]  # the ones have passed


def _load(server: Triton, configs: Sequence[ModelConfig], bounds: Bounds, latency: float | None) -> Load:
    load = Load(
        bounds.sequences or bounds.requests,
        bounds.concurrency,
        bounds.seconds,
        wait=bounds.wait(latency, 1),
        past=DEADLOCK_ERROR,
        is_made_up=not bounds.input_data,
        new_id=functools.partial(new_id, list(configs)) if bounds.sequences else None,
    )
    is_cached = any(each["hits"] + each["misses"] for each in read_counters(server, configs).values())
    return dataclasses.replace(load, fresh=_past_a_cache) if is_cached else load


def _past_a_cache(inputs: Inputs) -> Inputs:
    copies = distinct(dict(inputs), 1, is_generated=False)
    return copies[0] if copies else inputs
