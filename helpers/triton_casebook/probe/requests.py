"""The requests that a load sends to a user's model."""

import json
from collections.abc import Sequence

import pandas as pd
from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.grpc.service_pb2 import ModelInferRequest

from triton_casebook.errors import NotRunnable
from triton_casebook.load import infer_request
from triton_casebook.probe.caching import distinct
from triton_casebook.probe.input_file import InputData
from triton_casebook.probe.inputs import samples, total_bytes
from triton_casebook.runs.trial import UNFINISHED

_MOST_BYTES = 256 * 2**20  # of all the distinct requests of a load


def is_decoupled(configs: Sequence[ModelConfig]) -> bool:
    return any(config.model_transaction_policy.decoupled for config in configs)


def has_cache(configs: Sequence[ModelConfig]) -> bool:
    return any(config.response_cache.enable for config in configs)


def requests_for(
    configs: Sequence[ModelConfig],
    input_data: InputData | None,
    count: int,
    outputs: Sequence[str] = (),
    must_run: bool = False,
) -> list[ModelInferRequest]:
    """Requests to the first of ``configs``, to send in rotation. Behind a cache, up to ``count`` new ones.

    ``must_run`` is for a trial that would show nothing if a cache answered it.
    """
    found = samples(configs[0], input_data)
    if has_cache(configs):
        count = max(1, min(count, _MOST_BYTES // max(1, total_bytes(found[0]))))
        copies = distinct(found[0], count, is_generated=not input_data)
        if copies is None and must_run:
            raise NotRunnable(
                "a response cache would answer in place of the steps, and no input can safely be varied to "
                "get past it. Turn response_cache off on a staging server"
            )
        found = copies or found
    return [infer_request(configs[0].name, each, outputs) for each in found]


def asked_for(config: ModelConfig, outputs: Sequence[str] = ()) -> dict[str, str]:
    """The column that says which outputs a request must get."""
    return {"outputs": json.dumps(list(outputs or (output.name for output in config.output)))}


def latency_fact(history: pd.DataFrame) -> dict[str, float]:
    """How long one request takes. Later deadlines follow it."""
    seconds = (history["done_s"] - history["sent_s"])[history["outcome"] != UNFINISHED].median()
    return {"latency_seconds": 0.0 if pd.isna(seconds) else round(float(seconds), 6)}
