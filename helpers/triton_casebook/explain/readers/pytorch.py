"""The readers that catalogue/pytorch.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.wording import Hit


def read_origin(hit: Hit) -> Values:
    if "version" in hit.words.lower() and "name" not in hit.fields:
        hint = "export it with the PyTorch of the same YY.MM container, or use a newer Triton."
        return {"what": "a newer file format, one", "hint": hint}
    library, colons, _ = hit.fields.get("name", "").partition("::")
    if not colons or library in ("aten", "prim", "quantized"):
        return {}
    if library == "torchvision":
        return {
            "hint": (
                "export it with the torch and torchvision of the same YY.MM container. If it still fails, "
                "this build of the backend lacks torchvision: name its library in LD_PRELOAD. In Python, "
                "import it before torch.jit.load."
            )
        }
    return {
        "hint": (
            f"it comes from the library {library}, which must be loaded too: use a release whose PyTorch "
            f"backend ships it, or name its .so in LD_PRELOAD, built in the pytorch container of the same "
            f"YY.MM. In Python, import it before torch.jit.load."
        )
    }


_RESULT_SIGNS = {
    "output index which": {
        "step": (
            "the number after __ in an output's name is its place among forward's results, from 0. Correct "
            "it, list no more outputs than it returns, or make it return a flat tuple: a list or dict "
            "counts as one."
        ),
    },
    "list of string": {
        "step": "a string tensor must have one dimension in all: write max_batch_size: 0 and dims: [ -1 ].",
    },
}


def read_results(hit: Hit) -> Values | None:
    return None if "expected tuple but got string" in around(hit) else by_words(_RESULT_SIGNS)(hit)


_DEVICE_SIGNS = {
    r"cuda:\d and cuda:\d|different gpus": {
        "hint": (
            "by default Triton puts an instance on every GPU, so set gpus: [ 0 ] in instance_group for a "
            "quick cure. To use them all,"
        ),
    },
}


def read_devices(hit: Hit) -> Values | None:
    if "1d cpu int64" in hit.words.lower():
        return {"step": "call .cpu() on the lengths that pack_padded_sequence is given, and export again."}
    said = around(hit, 4)
    is_exported = re.search("torchscript|__torch__|<--- here|pytorch execute failure", around(hit, 30))
    if "failed to process the request" in said or ("model.py" in said and not is_exported):
        return {
            "step": (
                "in model.py, move the model and every input to one device with .to(device). The "
                "instance's GPU is args['model_instance_device_id'], and inputs arrive on the CPU."
            )
        }
    return by_words(_DEVICE_SIGNS)(hit)
