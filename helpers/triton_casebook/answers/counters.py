"""What Triton's statistics say of a comparison: did a cache answer, and did the batcher join any requests?"""

import contextlib
from collections import Counter
from collections.abc import Sequence

from tritonclient.grpc.model_config_pb2 import ModelConfig

from triton_casebook.servers import Triton
from triton_casebook.servers.triton import CallFailed


def read_counters(server: Triton, configs: Sequence[ModelConfig]) -> dict[str, Counter[str]]:
    """Of each model with a cache or a batcher whose statistics can be read, over all its versions."""
    found: dict[str, Counter[str]] = {}
    for config in configs:
        if config.response_cache.enable or joins_requests(config):
            with contextlib.suppress(CallFailed):
                for version in server.call("ModelStatistics", name=config.name).model_stats:
                    counts = version.inference_stats
                    found.setdefault(config.name, Counter()).update(
                        hits=counts.cache_hit.count,
                        misses=counts.cache_miss.count,
                        joined=counts.success.count - version.execution_count,
                    )
    return found


def growth(before: dict[str, Counter[str]], after: dict[str, Counter[str]], key: str) -> dict[str, int]:
    return {name: after[name][key] - counts[key] for name, counts in before.items() if name in after}


def joins_requests(config: ModelConfig) -> bool:
    return bool(config.HasField("dynamic_batching") and config.max_batch_size > 1)
