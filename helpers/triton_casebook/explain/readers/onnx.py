"""The readers that catalogue/onnx.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words, preceded_by
from triton_casebook.wording import Hit


def read_limits(hit: Hit) -> Values:
    values: Values = {"to": f"to {hit.fields['m']}"} if "m" in hit.fields else {}
    if found := re.search(r"for domain ([\w.]{1,60}) is till opset (\d{1,3})", around(hit, 3)):
        values["detail"] = f": it knows {found[1]} up to {found[2]}"
    return values


def read_operator(hit: Hit) -> Values:
    values = preceded_by(r"Fatal error: (?P<name>[\w.:]{1,80})(?:\(-?\d+\))? $")(hit)
    operator = (
        f"{hit.lead.rstrip().rpartition(' ')[2]} {hit.trail[:80]}"  # a model's name may end in _trt too
    )
    if re.search(r"_trt\b|\btrt[.:]", operator):
        values["hint"] = (
            "it is a TensorRT plugin: build a plan with trtexec and serve that, or export without the plugin."
        )
    return values


def bytes_short(hit: Hit) -> Values:
    given, needed = int(hit.fields["n"]), int(hit.fields["m"])
    if given == 0:
        return {}
    if needed in (2 * given, 4 * given, 8 * given):
        return {
            "hint": (
                f"it needs exactly {needed // given} times as much, so the data probably has a narrower "
                f"type than is declared, such as UINT8 for FP32, or INT32 for INT64."
            )
        }
    return {
        "hint": (
            "if only batches fail, requests of different shapes were joined: remove allow_ragged_batch, "
            "pad them alike, or use a newer Triton."
        )
    }


def which_size(hit: Hit) -> Values:
    said = around(hit, 3)
    if rank := re.search(r"invalid rank.{0,220}got: (\d+) expected: (\d+)", said):
        return {
            "detail": f": it has {rank[1]} dimensions, and the file {rank[2]}",
            "step": (
                "add or drop the batch dimension. With max_batch_size above 0 the file gets it in front of "
                "dims, and with 0 it does not; look at any reshape too."
            ),
        }
    size = re.search(r"index: (\d+) got: (\d+) expected: (\d+)", said)
    return {"detail": f": dimension {size[1]} is {size[2]}, and must be {size[3]}"} if size else {}


_RESHAPE_SIGNS = {
    r"requested shape: ?\{[^}]*\d{12}": {
        "why": (
            "the ONNX graph computed a garbage shape, which points at a bug of this ONNX Runtime or provider"
        ),
        "step": "try KIND_CPU, no accelerator, or another release.",
        "setting": "",
    },
    r"input shape: ?\{[^}]*(?<!\d)0[,}]": {
        "why": "a layer of the ONNX model got an empty tensor, as when nothing was detected",
        "step": "skip the call, or handle that case in the model.",
        "setting": "",
    },
    "re-use buffer": {
        "hint": "Give axes that can differ in size different names.",
    },
}


def read_reshape(hit: Hit) -> Values | None:
    return None if "[w:onnxruntime" in hit.lead else by_words(_RESHAPE_SIGNS)(hit)
