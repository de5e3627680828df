"""Hold a response against the config. Triton checks none of this for a Python model."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def breach(output: Mapping[str, Any], returned: str, rows: int, facts: Mapping[str, Any]) -> str:
    """How the responses to a request of ``rows`` rows differ from the declared ``output``, if they do."""
    name, dims = output["name"], output["dims"]
    wanted = [rows, *dims] if facts["max_batch_size"] else dims
    for response in map(json.loads, returned.splitlines() if facts["has_shapes"] else ()):
        if name not in response:
            continue
        kind, shape = response[name]
        if kind != output["type"]:
            return f"'{name}' came as {kind}, and the config says {output['type']}"
        # What a streamed response's first dimension counts is the model's own affair.
        is_loose = facts["kind"] == "streams" and facts["max_batch_size"]
        if _fits(shape, wanted) or (is_loose and (_fits(shape, dims) or _fits(shape[1:], dims))):
            continue
        if facts["max_batch_size"] and _fits(shape[1:], dims):
            return f"'{name}' came with {shape[0]:,} row{'s' * (shape[0] != 1)} for a request of {rows}"
        batch = ", with the batch dimension" if facts["max_batch_size"] else ""
        return f"'{name}' came in the shape {shape}, and the config says {wanted}{batch}"
    return ""


def _fits(shape: Sequence[int], dims: Sequence[int]) -> bool:
    return len(shape) == len(dims) and all(want in (-1, size) for size, want in zip(shape, dims, strict=True))
