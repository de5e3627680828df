"""Messages that can outgrow a gRPC limit, and pools that can outgrow ``/dev/shm``."""

import math
from collections.abc import Iterator

from triton_casebook.checking.context import Context
from triton_casebook.checking.problem import Problem
from triton_casebook.checking.registry import rule
from triton_casebook.checking.topics import RUNNING
from triton_casebook.configs.findings import counted
from triton_casebook.configs.model import ParsedModel
from triton_casebook.configs.shm_growth import DOCKER_SHM_BYTES, mebibytes
from triton_casebook.configs.shm_pools import shm_needed
from triton_casebook.configs.tensors import static_spec
from triton_casebook.configs.wire import (
    GRPC_DEFAULT_LIMIT,
    PROTOBUF_LIMIT,
    Layout,
    largest_batch,
    message_bytes,
)
from triton_casebook.versions import CURES, KNOWN_FAULTS, advice

_DEFAULT_LIMITS = {
    GRPC_DEFAULT_LIMIT: "4 MiB, the default receive limit of most gRPC clients and proxies",
    PROTOBUF_LIMIT: "2 GiB, the most that any gRPC message can hold",
}
_SIDES: dict[str, Layout] = {"input": "request", "output": "response"}
_HTTP_LIMIT = 64 * 1024 * 1024
_WIDEST_ELEMENT = 8  # bytes
_HEADER_ROOM = 1024  # more than a tensor's name, type and shape take in any config but a freak


@rule("message-size", "info", RUNNING)
def message_size(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """One request or response can pass 4 MiB (gRPC's usual receive limit) or 2 GiB (the most that it allows).
    With `--limit` it is a warning. The finding gives the serialised size and the largest batch that fits.
    Strings and `-1` dims are not counted, so a model with no finding can still pass a limit. Send smaller
    batches, raise the limit on every hop, or use shared memory. See notebooks 03 and 08.
    """
    limits = {context.limit: f"your limit of {context.limit:,}"} if context.limit else _DEFAULT_LIMITS
    batched, largest = model.config.max_batch_size > 0, max(model.config.max_batch_size, 1)
    for side, layout in _SIDES.items():
        declared = getattr(model.config, side)
        at_most = sum(
            abs(math.prod(t.dims[:64])) * _WIDEST_ELEMENT * largest + _HEADER_ROOM for t in declared
        )
        if at_most < min(limits):  # nearly every model, and far quicker than the exact size
            continue
        tensors = [spec for tensor in declared if (spec := static_spec(tensor, tensor.name))]
        if not tensors:
            continue
        full = message_bytes(layout, tensors, largest, model=model.name, batched=batched)
        passed = []
        for bound, text in limits.items():
            if full > bound:
                fits = largest_batch(layout, tensors, bound, model=model.name) if batched else 0
                room = f"the largest batch that fits is {fits}" if fits else "not even one item fits"
                passed.append(f"{text} ({room})")
        if passed:
            batch = f" with a full batch of {largest}" if batched else ""
            about = "" if len(tensors) == len(declared) else "at least "
            yield Problem(
                ("max_batch_size",) if batched else (side,),
                f"A {layout}{batch} is {about}{full:,} bytes. That passes {', and '.join(passed)}.",
                "Send smaller batches, raise the limit on every hop, or use shared memory. "
                + _shared_memory_flag(context)
                + "Tensors between the steps of an ensemble cross no such limit.",
                "warning" if context.limit else "info",
                tensors=tuple(spec.name for spec in tensors),
            )


def _shared_memory_flag(context: Context) -> str:
    if not context.may_have("client-shm-refused"):
        return ""
    releases = KNOWN_FAULTS["client-shm-refused"].span.words(context.triton)
    return f"For shared memory {releases}, {CURES['allow-client-shm'].action}. "


@rule("json-size", "info", RUNNING)
def json_size(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """From Triton 2.59, HTTP refuses a JSON or compressed request of over 64 MiB, and a full batch can pass
    that. Uncompressed binary tensors, which `tritonclient` sends by default, are exempt. The text of a number
    is estimated, and strings and `-1` dims are not counted. It is reported only with such a `--triton`.
    """
    if not context.has("http-max-input-size"):
        return
    tensors = [spec for tensor in model.config.input if (spec := static_spec(tensor, tensor.name))]
    item = sum(math.prod(spec.dims) * (20 if "F" in spec.wire_type else 5) for spec in tensors)
    if (full := item * max(model.config.max_batch_size, 1)) > _HTTP_LIMIT:
        releases = KNOWN_FAULTS["http-input-limit"].span.words(context.triton)
        yield Problem(
            ("max_batch_size",) if model.config.max_batch_size else ("input",),
            f"As JSON, the largest request takes about {mebibytes(full)}. Triton {releases} refuses over "
            "64 MiB of JSON on HTTP.",
            advice("http-input-limit", context.triton),
            versions=KNOWN_FAULTS["http-input-limit"].affected,
            tensors=tuple(spec.name for spec in tensors),
        )


@rule("shm-pools", "info", RUNNING)
def shm_pools(model: ParsedModel, context: Context) -> Iterator[Problem]:
    """The Python models of one repository need more `/dev/shm` than the 64 MiB that Docker and Kubernetes
    give by default. Each instance has a pool there, which starts at 1 MiB (64 MiB before Triton 2.38) and
    grows to hold a batch. The finding is on the model that takes most, and gives a size that is enough for
    the declared tensors. A config cannot show how large your `/dev/shm` is. See notebook 12.

    For the configs of a running server, what it takes to load is not reported: that much is there.
    """
    need = context.once_per_repository(model, _shm_need)
    if need and model.peers.get(need[0]) is model:
        yield need[1]


def _shm_need(peers: list[ParsedModel], context: Context) -> tuple[str, Problem] | None:
    """The model that takes most, and what to say there."""
    if not context.may_have("shm-exhaustion"):
        return None
    need = shm_needed(peers, triton=context.triton)
    at_load = need.at_load > DOCKER_SHM_BYTES
    if not at_load and need.full_batch <= DOCKER_SHM_BYTES:
        return None
    if at_load and not any(model.folder for model in peers):  # a server's configs, so they did load
        return None
    most = max(need.models, key=lambda pools: pools.at_load if at_load else pools.full_batch)
    instances = counted(sum(pools.instances for pools in need.models), "Python instance")
    size, when = (need.at_load, "just to load") if at_load else (need.full_batch, "for one full batch each")
    return most.model, Problem(
        ("instance_group",) if at_load else ("max_batch_size",),
        f"With {instances}, this repository takes "
        f"{'at least ' * bool(need.unknown)}{mebibytes(size)} of /dev/shm "
        f"{when}, most of it in '{most.model}'. Docker and Kubernetes give 64 MiB by default.",
        f"Run Docker with {need.docker}, or in Kubernetes mount an emptyDir with medium: Memory at /dev/shm.",
    )
