"""Read a counter from a response, at a fraction of the cost of building an array."""

from typing import Any

from triton_casebook.errors import CasebookError

_SIGNED = {f"{prefix}INT{bits}": not prefix for prefix in ("", "U") for bits in (8, 16, 32, 64)}
_WIDTH = {name: int(name.partition("INT")[2]) // 8 for name in _SIGNED}


def read_counter(response: Any, name: str) -> int | None:
    """The one integer in output ``name`` of a ``ModelInferResponse``, or None if it has no outputs at all."""
    outputs = response.outputs
    for index in range(len(outputs)):
        output = outputs[index]
        if output.name == name:
            datatype, contents = output.datatype, response.raw_output_contents
            raw = contents[index] if index < len(contents) else b""
            if len(raw) != _WIDTH.get(datatype):
                raise CasebookError(
                    f"Output {name!r} is {datatype} {list(output.shape)} with {len(raw)} bytes here. "
                    "A counter must be one integer, and not in shared memory."
                )
            return int.from_bytes(raw, "little", signed=_SIGNED[datatype])
    if outputs:
        names = ", ".join(output.name for output in outputs)
        raise CasebookError(f"The response has no output {name!r}. Name one of: {names}.")
    return None
