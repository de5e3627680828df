"""The readers that catalogue/config.toml names."""

import difflib
import re
from typing import Any

from triton_casebook.explain.near import Values, around, by_words, differences, dims, preceded_by, written
from triton_casebook.explain.releases import release_range
from triton_casebook.wording import Hit

_NEWER_FIELDS = {"max_inflight_requests": "max-inflight-requests"}
_CLIENT_WORDS = {"shape": "dims", "dtype": "data_type", "type": "data_type"}
_SYNTAX_HINTS = {
    r": 1:1: expected identifier, got: \{": "write it as protobuf text: this file is JSON.",
    r": 1:1: expected identifier, got: <": (
        "download the raw file: this is a web page, or has a merge conflict."
    ),
    r"codepoint 239|control characters": "save the file as UTF-8 with no byte order mark.",
    r"non ascii codepoint": "retype that line: it has a curly quote or a no-break space.",
    r"expected string, got": "put that value in quotation marks.",
    r'expected integer(?: or identifier)?, got: \\?"': "take the quotation marks off that value.",
    r"expected integer, got: \(": "write a list in square brackets.",
    r"expected integer, got: [a-z?]": "write a number there: -1 for a size that varies.",
    r"expected identifier, got: /": "start a comment with #.",
    r"cannot cross line boundaries": "close the quotation mark.",
    r'found \\?"=': "write a colon in place of =.",
    r'\{\\?", found \\?"\]|expected integer, got: \]': "delete the comma before that closing bracket.",
    r'expected \\?",\\?", found': "put a comma between the items of that list, or close it with ].",
    r'\{\\?", found \\?"(?:true|false)': (
        "that setting is a block: write it with braces, as in dynamic_batching { }."
    ),
    r'\{\\?", found \\?"\\?"': (
        'that setting is a block. A parameter is written value { string_value: "..." }.'
    ),
    r"expected identifier, got: [\]}]": "count the braces and brackets up to that line: they do not pair.",
    r"expected identifier, got: \{": (
        "put the field's name before that brace, or square brackets around several blocks."
    ),
}


def read_placeholder(hit: Hit) -> Values | None:
    if not re.search(r'(?:got|integer|float): ?\\?"?\$|found \\?"\$|\$\{', hit.words):
        return None
    return {"where": f", at line {hit.fields['line']}"} if "line" in hit.fields else {}


def other_syntax(hit: Hit) -> Values | None:
    if read_placeholder(hit) is not None:
        return None
    step = next((hint for words, hint in _SYNTAX_HINTS.items() if re.search(words, hit.words.lower())), "")
    # The brace or quotation mark at its end is the very thing that the parser met.
    said = " ".join(hit.fields["rest"].replace('\\"', '"').split()).removesuffix('"}').rstrip(".")
    if said.endswith("got:") and hit.after.startswith("\n"):
        step = "close the brace or bracket that is still open where the file ends."
    return {"step": step, "rest": said}


def _blocks_with(name: str, config: Any) -> list[str]:
    """The outermost blocks that have a field of this name. ``config`` is protobuf's descriptor."""
    blocks = (field for field in config.fields if field.message_type)
    return [block.name for block in blocks if name in block.message_type.fields_by_name]


def unknown_field(hit: Hit) -> Values:
    name = hit.fields.get("name", "")
    found = re.search(r"text-format [\w.]+: (\d{1,9}):", hit.lead)
    values: Values = {"line": found[1]} if found else {}
    if name in _NEWER_FIELDS:
        return values | {
            "hint": (f"only {release_range(_NEWER_FIELDS[name])} has this field: upgrade, or remove it.")
        }
    if hit.fields.get("value") == "inference.ModelParameter" and "string" not in name.lower():
        return values | {
            "hint": "a parameter has only string_value, so a quotation mark inside its text has probably "
            "ended it early: put a backslash before each."
        }
    if name == "version" and values.get("line") == "1":
        return values | {"hint": "if the file is a Git LFS pointer, run git lfs pull."}
    from tritonclient.grpc import model_config_pb2  # slow to import, and seldom needed

    message = re.sub(r"^(?:inference|nvidia\.inferenceserver)\.", "", hit.fields.get("value", "")).split(".")
    descriptor = model_config_pb2.DESCRIPTOR.message_types_by_name.get(message[0])
    for inner in message[1:]:
        descriptor = descriptor and descriptor.nested_types_by_name.get(inner)
    fields = list(descriptor.fields_by_name) if descriptor else []
    if name in fields:
        return values | {"hint": "later releases have this field: upgrade, or remove it."}
    config = model_config_pb2.ModelConfig.DESCRIPTOR
    if descriptor and name in config.fields_by_name:
        return values | {"hint": "it belongs outside all braces: one above it may not be closed."}
    if descriptor and (blocks := _blocks_with(name, config)):
        return values | {"hint": f"it belongs inside {' or '.join(blocks[:3])}."}
    near = difflib.get_close_matches(_CLIENT_WORDS.get(name, name), fields, 1, 0.75)
    return values | ({"hint": f"did you mean '{near[0]}'?"} if near else {})


def unknown_value(hit: Hit) -> Values:
    found = re.search(r"text-format [\w.]+: (\d{1,9}):", hit.lead)
    usual = {
        "TYPE_BYTES": "TYPE_STRING",
        "TYPE_FLOAT": "TYPE_FP32",
        "TYPE_FLOAT32": "TYPE_FP32",
        "TYPE_FLOAT16": "TYPE_FP16",
        "TYPE_INT": "TYPE_INT32",
        "TYPE_FLOAT64": "TYPE_FP64",
        "TYPE_DOUBLE": "TYPE_FP64",
        "TYPE_LONG": "TYPE_INT64",
    }
    value = hit.fields["value"].upper()
    right = usual.get(value) or usual.get(f"TYPE_{value}")
    if re.fullmatch(r"U?INT(?:8|16|32|64)|FP(?:16|32|64)|BOOL|STRING", value):
        right = f"TYPE_{value}"
    values: Values = {"line": found[1]} if found else {}
    if hit.fields["value"] in ("TYPE_BF16", "KIND_MODEL") and value[:4].lower() in hit.fields.get("name", ""):
        return values | {"hint": "later releases have this value: upgrade, or use another."}
    return values | ({"hint": f"write {right}."} if right else {})


_KINDS = {
    r"only supports cpu|only on tensorflow|kind \S+ not supported|unexpected instance kind": {
        "why": "a kind that its backend lacks in this release",
        "step": (
            "write a kind that the backend has: KIND_CPU or KIND_GPU. KIND_MODEL needs "
            "<<pytorch-kind-model>> for PyTorch."
        ),
    },
    r"one or more \W{1,3}instance group": {
        "why": "no instances",
        "step": "add instance_group [ { kind: KIND_CPU } ], or KIND_GPU.",
    },
    "one or more gpus": {
        "step": "delete gpus, or write kind: KIND_GPU.",
    },
}


def read_group(hit: Hit) -> Values:
    return (preceded_by(r"of model (?P<model>\S+)")(hit) or {}) | by_words(_KINDS)(hit)


_PARAMETER_SIGNS = {
    "not yet supported": {
        "why": "is not one that its backend supports",
        "step": "remove it, or use a newer Triton.",
    },
    r"values for\s+execution_mode": {"step": 'set execution_mode to "0" (sequential) or "1" (parallel).'},
    "common backend configuration": {
        "step": "correct the server's --backend-config flags: this value is not from config.pbtxt.",
        "setting": "",
    },
}


def read_parameter(hit: Hit) -> Values | None:
    if "[warning]" in around(hit):
        return None
    value = hit.fields.get("value")
    return ({"detail": f": {value}"} if value else {}) | by_words(_PARAMETER_SIGNS)(hit)


_PLATFORMS = {
    "onnxruntime_onnx": "onnxruntime",
    "tensorrt_plan": "tensorrt",
    "pytorch_libtorch": "pytorch",
    "tensorflow_savedmodel": "tensorflow",
    "tensorflow_graphdef": "tensorflow",
}
_NICKNAMES = {
    "onnx": "onnxruntime",
    "torch": "pytorch",
    "libtorch": "pytorch",
    "trt": "tensorrt",
    "tensorrt_llm": "tensorrtllm",
    "plan": "tensorrt",
    "onnx_runtime": "onnxruntime",
    "torchscript": "pytorch",
}
_SHIPPED_IN = {
    "onnxruntime": (
        "use the full YY.MM-py3 image: the -pyt, -trtllm and -vllm images leave it out, and so, by report, "
        "does <<image-without-onnx>>."
    ),
    "tensorflow": (
        "use the full image up to <<last-with-tensorflow>>, or convert the model to ONNX: later images "
        "leave it out."
    ),
    "tensorflow1": (
        "start with --backend-config=tensorflow,version=2: before <<tensorflow-2-by-default>>, Triton "
        "looks for version 1 unless told."
    ),
    "tensorflow2": "use a build that has TensorFlow 2, or convert the model to ONNX.",
    "pytorch": "use the full YY.MM-py3 image, or -pyt-python-py3.",
    "tensorrt": "use the full YY.MM-py3 image: the -pyt, -trtllm and -vllm images leave it out.",
    "fil": "use the full image on x86-64: ARM images, as pulled on a Mac, lack it.",
    "tensorrtllm": "use the YY.MM-trtllm-python-py3 image.",
    "vllm": "use the YY.MM-vllm-python-py3 image.",
    "openvino": "use the full image on x86-64.",
    "fastertransformer": "no NVIDIA image ships it: build the image of fastertransformer_backend.",
}
_BACKENDS = (*_SHIPPED_IN, "python", "dali")
_OWN_BUILD = (
    "For a build of your own, or a Jetson's, include that backend and point --backend-directory at its "
    "parent."
)


def backend_meant(hit: Hit) -> Values:
    name = hit.fields.get("name", "")
    if name.startswith("$"):
        return {"step": "fill in the placeholder: for TensorRT-LLM, with tensorrtllm or python."}
    if name and re.search(rf"['\"|] ?[\w-]*\.{re.escape(name.lower())}[\\'\" ]", around(hit)):
        return {
            "detail": ". With no backend in a config, Triton took what follows the dot in the model's name",
            "step": "put a config.pbtxt that names the backend in the model's folder, beside 1/.",
        }
    if ".dll" in hit.words.lower():
        return {"step": f"use a Linux container: Windows builds have only some of the backends. {_OWN_BUILD}"}
    if name == "ensemble":
        return {"step": 'write platform: "ensemble", and no backend.'}
    if name in _PLATFORMS:
        return {"step": f'that is the name of a platform: write backend: "{_PLATFORMS[name]}".'}
    if (meant := _NICKNAMES.get(name.lower(), name.lower())) != name and meant in _BACKENDS:
        return {"step": f'write backend: "{meant}".'}
    if name not in _BACKENDS and (near := difflib.get_close_matches(name, _BACKENDS, 1, cutoff=0.8)):
        return {"step": f'write backend: "{near[0]}", unless this is a backend of your own that is missing.'}
    return {"step": f"{_SHIPPED_IN[name]} {_OWN_BUILD}"} if name in _SHIPPED_IN else {}


def what_folder(hit: Hit) -> Values:
    name = hit.fields.get("model", "").lower()
    if "specify" in hit.words.lower() or "platform type" in hit.words.lower():
        return {"only": ("no-config",)}
    return {"first": "wrong-level"} if re.search(r"(?:models|repo|repository|store)$", name) else {}


def _platform_meant(hit: Hit) -> Values:
    if pair := re.search(r"got: ?(\w*), (\w+)", hit.trail):
        return _pair(*pair.groups())
    name = hit.fields.get("value", "")
    if name == "ensemble":
        return {
            "step": (
                "the name is right, so this server was built without ensembles: build it with "
                "--backend=ensemble."
            )
        }
    if name in _PLATFORMS:
        return {
            "step": (
                f"the name is right, so this build or release lacks the {_PLATFORMS[name]} backend: use one "
                f"that has it."
            )
        }
    if (backend := _NICKNAMES.get(name, name)) in _BACKENDS and backend != "tensorflow":
        return {"step": f'that names a backend: write backend: "{backend}" in its place.'}
    near = difflib.get_close_matches(name.lower(), [*_PLATFORMS, "ensemble"], 1)
    return {"step": f'write platform: "{near[0]}", or the one that fits the file.'} if near else {}


def platform_of(hit: Hit) -> Values:
    named = re.match(r" ([\w.-]{1,200})(?![\w.-])\W", hit.after) if hit.words.endswith(" for") else None
    return _platform_meant(hit) | ({"model": named[1]} if named and named[1] != "model" else {})


def _pair(platform: str, backend: str) -> Values:
    """TensorFlow has two platforms, and Triton tells them apart only by the file's default name."""
    if backend == "tensorflow":
        step = (
            'write platform: "tensorflow_savedmodel", with saved_model.pb and variables/ in '
            'MODEL/1/model.savedmodel/; or "tensorflow_graphdef" for a frozen graph.'
        )
    elif not platform:
        own = next((name for name, its in _PLATFORMS.items() if its == backend), "")
        step = f'this release wants both: add platform: "{own}".' if own else "correct backend."
    else:
        step = f"if the file is one for {backend}, delete the platform line. If not, correct backend."
    return {
        "value": platform,
        "why": f"{'does not go with' if platform else 'is needed for'} the backend {backend}",
        "step": step,
    }


_TENSOR = preceded_by(r"tensor \\?'(?P<name>[^'\\]+)")
_CONTROL_SHAPE = (
    "a sequence's control input has no dims to set: the file must have it as [1] with max_batch_size 0, or "
    "as [-1,1] with max_batch_size above 0. Change max_batch_size, or export it so."
)


def model_shape(hit: Hit) -> Values:
    """Triton gives the file's shape first, and then the config's with the batch dimension put in."""
    values = _TENSOR(hit) or {}
    if re.search("sequence control|for control input", around(hit)):
        return values | {"cure": _CONTROL_SHAPE}
    shapes = re.findall(r"\[[-\d, ]*\]", hit.words + hit.trail.partition("|")[0])
    model, config = dims(shapes[0]) if shapes else None, dims(shapes[1]) if shapes[1:] else None
    if model is None or config is None:
        return values
    batches = "initial batch dimension" in hit.trail
    cure = f"set max_batch_size: 0 and dims: {written(model)}."
    if not model:
        cure = (
            "the file has a scalar there: export it with shape [1]. From <<onnx-scalars>>, dims: [ 1 ] "
            "serves an ONNX scalar."
        )
    elif model[1:] and model[0] == -1:
        batched = f"dims: {written(model[1:])}"
        cure = (
            f"write {batched}: with max_batch_size above 0, Triton puts the batch dimension in front."
            if batches
            else f"write dims: {written(model)}, or {batched} with max_batch_size above 0."
        )
    elif model == [-1] and batches:
        cure = "write dims: [ 1 ] and reshape { shape: [ ] }."
    elif not batches:
        cure = f"write dims: {written(model)}, and keep max_batch_size: 0."
    elif model[0] > 0:
        cure += " To batch, export it again with a dynamic first axis."
    if model != config and sorted(model) == sorted(config):
        cure += " The same sizes are in another order, so the client must transpose too."
    elif len(model) == len(config) and differences(config[1:], model[1:]):
        cure += " If the config has the sizes that you want, export the model again with those axes dynamic."
    return values | {
        "detail": f": the file has {written(model)} and the config makes {written(config)}",
        "cure": cure,
    }


def read_types(hit: Hit) -> Values:
    """Backends write INT64 or TYPE_BYTES for types that a config spells TYPE_INT64 and TYPE_STRING."""
    names = {side: hit.fields.get(side, "").rstrip(".:;").removeprefix("TYPE_") for side in ("got", "want")}
    spelt = {
        side: f"TYPE_{name.replace('BYTES', 'STRING')}"
        for side, name in names.items()
        if re.fullmatch(r"U?INT\d{1,2}|[BF][FP]\d\d|BOOL|BYTES|STRING", name)
    }
    if "sequence control" in hit.words.lower():
        spelt["hint"] = "A control other than CORRID gets its type from int32_false_true or fp32_false_true."
    return spelt | _type_hints(hit)


def _type_hints(hit: Hit) -> Values:
    if "tensor(" in hit.words:  # ONNX Runtime's own names
        onnx_names = {"float": "FP32", "float16": "FP16", "double": "FP64"}
        names = {side: name.rstrip(")") for side, name in hit.fields.items()}
        sides = {side: f"TYPE_{onnx_names.get(name, name.upper())}" for side, name in names.items()}
        return sides | {"hint": "If your own code calls onnxruntime, cast the array there, with astype."}
    if "TYPE_INVALID" in hit.fields.get("want", "").upper():
        return {
            "want": None,
            "hint": "Triton cannot serve the model's type, so it must be exported with a cast.",
        }
    if "TYPE_INVALID" in hit.fields.get("got", "").upper():
        return {"hint": "TYPE_INVALID means that the config gives no data_type."}
    types = {hit.fields.get(side, "").upper().strip(".").removeprefix("TYPE_") for side in ("got", "want")}
    if types == {"FP16", "FP32"} and "FP32" in hit.fields["want"].upper():
        return {"hint": "A model that computes in FP16 usually keeps FP32 inputs and outputs."}
    is_tensorrt = "for inference" in hit.words.lower() and types == {"INT32", "INT64"}
    return {"hint": "TensorRT keeps INT64 from version 10, and made it INT32 before."} if is_tensorrt else {}


def fixed_shape(hit: Hit) -> Values | None:
    if "model layout for" in hit.lead:  # OpenVINO only warns
        return None
    if shape := dims(hit.fields.get("shape")):
        return {"detail": f": one has {written(shape)}", "dims": f"({written(shape)} for that one)"}
    return by_words(_BATCH_HINTS)(hit)


_BATCH_HINTS = {
    "whether batching is supported": {
        "why": "has dims that leave out the batch dimension for some tensors, and include it for others",
        "step": (
            "compare each with the file. Leave the first dimension out of all, with max_batch_size above "
            "0, or put it in all, with 0"
        ),
    },
    "hints for dynamic batching|engine doesn't support": {
        "why": "has dims that leave out a batch dimension, but its engine has none that can vary",
    },
}
_COUNT_SIGNS = {
    "expected configuration for": {
        "what": "tensors",
        "step": (
            "a TensorRT engine needs every one of its inputs and outputs in the config, even outputs that "
            "you do not want. Add the one that is named, or delete both lists and let auto-complete fill "
            "them in."
        ),
    },
    "already appeared": {
        "what": "tensors",
        "step": "list each tensor once, as an input or as an output.",
    },
    "missing (?:required )?input": {
        "step": "send that input with every request, and declare it, without optional: true.",
    },
}
_NO_INPUTS = (
    "export it again, with its inputs; the config cannot mend it. In a TensorFlow graph only a Placeholder "
    "is an input, and freezing or converting can replace it."
)


def read_counts(hit: Hit) -> Values:
    if hit.number("m") == 0:
        return {"detail": ": the backend finds none in it", "step": _NO_INPUTS}
    if {"n", "m"} <= hit.fields.keys():
        return {"detail": f": {hit.fields['n']} against {hit.fields['m']} in the file"}
    named = {"detail": f": see '{hit.fields['name']}'"} if "name" in hit.fields else {}
    return named | by_words(_COUNT_SIGNS)(hit)
