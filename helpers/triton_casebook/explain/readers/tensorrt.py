"""The readers that catalogue/tensorrt.toml names."""

import re

from triton_casebook.explain.near import Values, around
from triton_casebook.wording import Hit

_LLM_BUILD = (
    "build the engine again with trtllm-build, in the very image and on the kind of GPU that will serve "
    "it, with no other tensorrt or tensorrt_llm installed over the image's."
)


def _builder(hit: Hit) -> Values:
    return {"how": _LLM_BUILD} if re.search(r"tensorrt.llm", around(hit, 3)) else {}


def read_versions(hit: Hit) -> Values:
    found = re.search(r"expecting library version ([\d.]*\d) got ([\d.]*\d)", around(hit))
    if found:
        return _builder(hit) | {"detail": f": it is from {found[2]}, and the server has {found[1]}"}
    tags = re.search(r"current version: (\d{1,9}), serialized engine version: (\d{1,9})", around(hit))
    if not tags:
        return _builder(hit)
    return _builder(hit) | {
        "detail": f": the engine's is {'newer' if int(tags[2]) > int(tags[1]) else 'older'}"
    }


def read_capabilities(hit: Hit) -> Values:
    found = re.search(r"expecting compute ([\d.]*\d) got compute ([\d.]*\d)", around(hit))
    detail = f": it is for compute capability {found[2]}, and this GPU has {found[1]}" if found else ""
    return _builder(hit) | ({"detail": detail} if detail else {})


def not_created(hit: Hit) -> Values:
    """A runtime is made before the file is read, so only CUDA can be at fault there."""
    return {"only": ("no-gpu",)} if "tensorrt runtime" in hit.words.lower() else _builder(hit)


def _range(hit: Hit) -> Values:
    if rank := re.search(r"model expected (\d) dimensions but received (\d)", around(hit, 1)):
        return {
            "why": f"has {rank[2]} dimensions, and the engine takes {rank[1]}",
            "step": (
                "add or drop the batch dimension: with max_batch_size above 0 the engine gets it in front "
                "of dims, and with 0 it does not."
            ),
        }
    found = re.search(r"dimension (\d+) to be between (\d+) and (\d+) but received (\d+)", around(hit, 1))
    if not found:
        return {}
    axis, least, most, got = map(int, found.groups())
    values = {"detail": f": dimension {axis} is {got}, and must be from {least} to {most}"}
    if got == 0:
        values["step"] = (
            "the tensor is empty, as when the step before detected nothing: skip the call, or pad it."
        )
    elif axis == 0 and least == most:
        values["step"] = (
            f"the engine was built for a batch of exactly {most}; trtexec fixes it at 1 unless it is given "
            f"shapes. Export with a dynamic first axis, and build with --minShapes at 1 and --maxShapes at "
            f"max_batch_size. Until then, send that batch, with no dynamic_batching."
        )
    return values


def config_limit(hit: Hit) -> Values:
    """Auto-complete takes the limit for 0 when dims have as many dimensions as the engine's tensors."""
    values = {"detail": _range(hit).get("detail")}
    if hit.number("m") == 0:
        return {
            "why": "asks for batches, and Triton finds no batch dimension in its dims or in the engine",
            "step": (
                "if dims include the batch dimension, take it out of every tensor; if a tensor is ragged, "
                "try --disable-auto-complete-config. Otherwise the engine has none that varies"
            ),
        }
    return values | ({"limit": f" (max_batch_size: {hit.fields['m']})"} if "m" in hit.fields else {})


def range_of_a_request(hit: Hit) -> Values | None:
    return None if "configuration specified invalid" in hit.lead else _range(hit)
