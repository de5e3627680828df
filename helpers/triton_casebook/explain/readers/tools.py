"""The readers that catalogue/tools.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.explain.readers.callers import exception_text, innermost_of
from triton_casebook.wording import Hit

_WRITE_THE_FORM = (
    'write {"data": [{"NAME": {"content": [...], "shape": [...]}}]}, with every input, flat content of '
    'the right type, and no batch dimension. FP16 and binary data need {"b64": ...}, in which each string '
    "follows its length in 4 bytes."
)
_CURES_BY_EXCESS: dict[int, str] = {
    4: "for BYTES, the 4 bytes are the length that precedes each string in b64 or a binary file, and --shape "
    "counts strings, not bytes. Otherwise there is one element too many.",
    128: "np.save adds a header of 128 bytes: write the file with array.tofile.",
}
_CURES_BY_WORDS: dict[str, str] = {
    "unsupported input data|failed to open|unable to open|failed to parse --input-data": "give --input-data "
    "a JSON file, or a folder with one file named after each input, that exists where perf_analyzer runs; or "
    "zero or random.",
    "valid model input|not found in the model configuration": "use the names that GET /v2/models/MODEL "
    "lists, as the keys of the JSON or the names of the files.",
    "failed to parse the specified|formatting errors": "the file is not valid JSON: write it with json.dump, "
    "from array.flatten().tolist().",
}


def what_is_amiss(hit: Hit) -> Values:
    said = hit.words.lower() + hit.trail
    if sizes := re.search(
        r"(?:byte size|has) (?P<got>\d{1,19})(?: byte elements)?, expect (?P<wanted>\d{1,19})", said
    ) or re.search(r"expected: (?P<wanted>\d{1,19}) bytes, got: (?P<got>\d{1,19})", said):
        got, wanted = int(sizes["got"]), int(sizes["wanted"])
        cure = _CURES_BY_EXCESS.get(
            got - wanted,
            "give as many elements as the shape has, for one item without the batch, and in the input's own "
            "type; or correct --shape. b64 and binary files hold bare elements, not an encoded image.",
        )
        return {"detail": f": it has {got} where {wanted} are due", "cure": cure}
    cures = (cure for words, cure in _CURES_BY_WORDS.items() if re.search(words, said))
    return {"cure": next(cures, _WRITE_THE_FORM)}


def failed_on_its_input(hit: Hit) -> Values | None:
    line = around(hit)
    if re.search("out of memory|oom when|failed to allocate", line):
        return None
    return {"first": "fixed-at-export"} if re.search("reshape|same device|is on cuda", line) else {}


_PASSED_ON = r"statuscode\.|attempts to acquire|server readiness|did not launch|perf_analyzer (?:failed|took)"
_REFUSALS: dict[str, Values] = {
    "default config|config.pbtxt": {
        "cure": "give the model a config.pbtxt with its inputs and outputs, and see that --model-repository "
        "names the folder above the models, as this container sees it."
    },
    "is not on the path": {
        "cure": "give the path of the program itself, such as /opt/tritonserver/bin/tritonserver, not its "
        "folder. Old releases check it even with --triton-launch-mode docker: leave it out there, or upgrade."
    },
    "does not support|(?:is|are) not (?:currently |yet )?supported(?! by)": {
        "cure": "this release cannot profile that kind of model, or in that mode. Try the latest one; or "
        "profile each inner model alone, and measure the whole with perf_analyzer."
    },
    "is not specified": {
        "cure": "add that option. Its name differs between releases: see model-analyzer profile --help."
    },
    "is not supported by|does not exist in|yaml configuration|failed to set the value": {
        "cure": "correct that key's spelling, indentation or value, by the guide of this release; a flag "
        "newer than Model Analyzer needs an upgrade."
    },
    "version of model config": {
        "cure": "config.pbtxt has a field that is newer than this Model Analyzer: use the -py3-sdk image of "
        "the server's release."
    },
}


def read_refusal(hit: Hit) -> Values | None:
    return None if re.search(_PASSED_ON, around(hit)) else by_words(_REFUSALS)(hit)


def called_by_pytriton(hit: Hit) -> Values | None:
    """Only if the last frame is PyTriton's: further in, the wrong call is the function's own."""
    files = re.findall(r"[\w/.-]{1,200}\.py\b", hit.above(6))
    return {} if files and re.search("pytriton/(?:proxy|decorators)", files[-1]) else None


# By package: the tool's name, and what to try.
_TOOLS = {
    "genai_perf": (
        "genai-perf",
        "see in profile_export.json whether the responses are whole and not empty, and match "
        "--endpoint-type, --backend and --streaming to the server. Take genai-perf and perf_analyzer from "
        "one -py3-sdk image.",
    ),
    "model_analyzer": (
        "Model Analyzer",
        "run it again with --verbose, --perf-output and an empty checkpoint folder: it often trips over "
        "measurements that failed. Use the -py3-sdk image of the server's release.",
    ),
    "model_navigator": (
        "Model Navigator",
        "read navigator.log in its workspace, and run the reproduce script of the step that failed. Take "
        "Navigator, the framework and TensorRT from one release.",
    ),
    "mlflow_triton": (
        "MLflow's Triton plugin",
        "check that TRITON_MODEL_REPO is a folder that it can write, that the model's folder in it exists, "
        "and that the plugin deployed every model there: it expects its own files beside each.",
    ),
    "pytriton": (
        "PyTriton",
        "check the arguments of that call, and that the inference function takes and returns numpy arrays "
        "under the names that were bound, with one row for each of the batch. "
        "A Tensor's dtype is numpy's too. Upgrade nvidia-pytriton and tritonclient together.",
    ),
    "kserve": (
        "KServe's Python server",
        "a transformer's preprocess must return an InferRequest, or a v2 body, whose names, shapes and types "
        "are the predictor's. Send the same tensors straight to the predictor to rule Triton out.",
    ),
    "ultralytics": (
        "Ultralytics",
        "over Triton it cannot read the task, classes or image size from the file: write YOLO("
        '"http://HOST:8000/MODEL", task=...), and put the export\'s metadata in config.pbtxt as its Triton '
        "guide shows.",
    ),
}


def inside_a_tool(hit: Hit) -> Values | None:
    package = innermost_of([*_TOOLS, "tritonclient"], hit)
    if package not in _TOOLS:
        return None
    tool, cure = _TOOLS[package]
    return {"tool": tool, "cure": cure, "said": exception_text(hit)}
