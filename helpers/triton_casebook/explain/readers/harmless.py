"""The readers that catalogue/harmless.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.explain.readers.crashes import is_a_refusal
from triton_casebook.wording import Hit


def while_guessing(hit: Hit) -> Values | None:
    """An old release tries every file as a TensorRT plan, and TensorRT logs errors if it is none."""
    said = around(hit, 4)
    if not re.search("autofiller failed|proceeding with simple config", said):
        return None
    if "magic tag" not in said:
        return None if re.match("invalid_state|deserialize", hit.words.lower()) else {}
    return {
        "detail": (
            ". The TensorRT errors come from trying its file as a plan, and matter only if it is one: then "
            "it is from another TensorRT version, and must be built again"
        )
    }


def fell_back(hit: Hit) -> Values | None:
    is_refused = "with byte size" in hit.words.lower() and is_a_refusal(hit)
    return None if is_refused or "no pinned memory pool" in around(hit) else {}


_ONNX_REMARKS = {
    "setaffinity": {
        "what": "that it cannot pin its threads to cores, as in a container with few",
        "step": "set the parameter intra_op_thread_count to the container's number of cores.",
    },
    "not assigned|memcpy": {
        "what": "that some nodes run on the CPU, as those that compute shapes usually do",
    },
    "openmp": {
        "what": "that this build takes its number of threads from OpenMP",
        "step": "set OMP_NUM_THREADS to choose it.",
    },
}


def onnx_warning(hit: Hit) -> Values | None:
    if re.search("failed to create|failed to load library", around(hit)):
        return None
    hint = "It goes away if the file is passed through onnxslim or onnx-simplifier."
    return {"hint": hint} if "initializer" in around(hit) else {}


def onnx_remark(hit: Hit) -> Values | None:
    """Some versions fail the load over thread affinity, in the words in which others only warn."""
    is_fatal = "affinity" in hit.words and re.search("onnx runtime error|runtimeerror", hit.lead)
    return None if is_fatal else by_words(_ONNX_REMARKS)(hit)
