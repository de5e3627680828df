"""The readers that catalogue/clients.toml names."""

import re

from triton_casebook.explain.near import (
    Values,
    around,
    by_words,
    dims,
    numpy_cast,
    written,
)
from triton_casebook.explain.readers.callers import (
    IN_A_MODEL,
    exception_text,
    innermost_of,
    traceback_above,
)
from triton_casebook.explain.readers.shapes import compare
from triton_casebook.wording import Hit

_WHICH_FIELD: dict[str, Values] = {
    r"protocol message \w+ has no|does not contain a definition": {
        "meaning": "the code sets a field that this message of the protocol does not have",
        "cure": "take the field's name from grpc_service.proto. If it is there, generate the stubs again "
        "from that file. Raw bytes go in the request's raw_input_contents.",
    },
    "utf-8": {
        "meaning": "a string field of a gRPC message holds bytes that are not UTF-8",
        "cure": "put binary data in bytes fields, and use stubs from the server's grpc_service.proto. If "
        "the field is an error message, read it in the server's log.",
    },
}


def unparsed_message(hit: Hit) -> Values | None:
    if re.search(r"onnx|graphdef|saved_?model|model\.py", around(hit, 8)):
        return None
    return by_words(_WHICH_FIELD)(hit)


def inside_the_client(hit: Hit) -> Values | None:
    return {"said": exception_text(hit)} if innermost_of(["tritonclient"], hit) else None


def read_cast(hit: Hit) -> Values:
    if hit.fields["got"].upper().startswith("BYTES"):
        return {"cast": "to numbers (dtype object means text, or uneven rows that need padding)"}
    if hit.fields.get("want", "").upper().startswith("BF16"):
        return {"cast": "to ml_dtypes.bfloat16 (older clients take float32 for BF16)"}
    return numpy_cast(hit)


def using_a_result(hit: Hit) -> Values | None:
    """A model's code calls as_numpy too, so the traceback must show a file that is not a model's."""
    traceback = traceback_above(hit)
    if ".py" not in traceback or re.search(f"{IN_A_MODEL}|pb_utils|model\\.py", traceback + hit.below(4)):
        return None
    return {} if "as_numpy" in hit.above(2) + hit.trail else None


def reading_a_result(hit: Hit) -> Values | None:
    return {} if re.search(r"tritonclient[/\\][^\n]*in as_numpy", around(hit, 6)) else None


def declared_shape(hit: Hit) -> Values:
    got, declared = dims(hit.fields.get("shape")), dims(hit.fields.get("wanted"))
    if not got or not declared:
        return {}
    if -1 in declared:
        return {"detail": "Here -1 is no wildcard: it belongs only in the config."}
    detail = compare(got, declared).detail
    return {
        "detail": f"If {written(declared)} is the model's, change the array instead: "
        f"{detail[0].lower()}{detail[1:]}."
    }


_CARRIED_OVER: dict[str, Values] = {
    "c_void_p": {
        "meaning": "an error of the old tensorrtserver client lost its message, most likely when it was "
        "pickled for another process, as Celery does",
        "cure": "catch it in the worker, and log str(error) there: that is the real error. Create the "
        "client inside each worker, after the fork.",
    },
    "__reduce__": {
        "meaning": "an object that cannot be pickled, most likely a gRPC client, was passed to another "
        "process",
        "cure": "pass the URL instead, and create the client inside each worker.",
    },
    "calling into grpc|fork support": {
        "meaning": "the process forked while gRPC was in use",
        "cure": "if the child calls Triton, create its client after the fork, or use the spawn start "
        "method. If it only runs another program, ignore this.",
    },
}


def carried_over(hit: Hit) -> Values | None:
    if re.search(f"{IN_A_MODEL}|shared.memory|mmap|failed to load", around(hit, 1)):
        return None
    return by_words(_CARRIED_OVER)(hit)


_IMAGE_CLIENT: dict[str, Values] = {
    "input format": {
        "meaning": "the example image_client needs the input's layout, and the model's config states none",
        "cure": "add format: FORMAT_NCHW or FORMAT_NHWC to that input in config.pbtxt, with three dims. "
        "Auto-complete never sets it.",
    },
    "input to have": {
        "meaning": "the example image_client needs an input of three dimensions, after the batch if "
        "max_batch_size is above 0, and the config has another number",
        "cure": "give the model its config.pbtxt, which auto-complete does not replace: dims such as "
        "[3,224,224], a format, and either max_batch_size above 0 or a reshape that adds the leading 1.",
    },
    "batching|batch size": {
        "meaning": "image_client's -b is above what the model's max_batch_size allows",
        "cure": "drop or lower -b, or raise max_batch_size if the model's file takes batches.",
    },
}


def what_it_lacks(hit: Hit) -> Values | None:
    return (
        None
        if re.search("unknown model|failed to get model", around(hit, 3))
        else by_words(_IMAGE_CLIENT)(hit)
    )


_WHY_NO_CLIENT: dict[str, Values] = {
    "is not a package": {
        "meaning": "a file or folder of yours named tritonclient hides the installed package",
        "cure": "rename it.",
    },
    "does not include": {
        "meaning": "the package tritonclient could not import one of the packages that this protocol needs",
        "cure": "run pip install 'tritonclient[all]'. If it persists, install what the ModuleNotFoundError "
        "above names: some releases forget protobuf or packaging.",
    },
}
_PACKAGES = {"grpc": "grpcio", "google": "protobuf"}


def why_no_client(hit: Hit) -> Values | None:
    if "other" not in hit.fields:
        return by_words(_WHY_NO_CLIENT)(hit)
    if "installation does not include" not in hit.below(25) and not innermost_of(["tritonclient"], hit):
        return None
    module = hit.fields["other"].partition(".")[0]
    return {
        "meaning": f"the package tritonclient imports {module}, which is not installed in this Python",
        "cure": (
            f"run pip install 'tritonclient[all]' {_PACKAGES.get(module, module)}: the extra brings what a "
            f"protocol needs, and some releases forget one package."
        ),
    }


_PROTOBUF_CURES: dict[str, Values] = {
    "descriptors cannot": {
        "cure": "the stubs are older than protobuf 4: upgrade tritonclient, or whichever package's _pb2.py "
        "the traceback shows; or pip install 'protobuf<3.21'."
    },
    "'builder'|runtime_version|gencode|internal_create_key|serialized_options|always_print": {
        "cure": "protobuf is older than the stubs: pip install --upgrade protobuf. If another package holds "
        "it back, take an older tritonclient, or use tritonclient.http."
    },
    "getprototype|including_default": {
        "cure": "protobuf is too new for the package in the traceback: upgrade that, or pip install "
        "'protobuf<5'."
    },
    "registered_method": {"cure": "grpcio is older than the stubs: pip install 'grpcio>=1.63'."},
}


def version_wanted(hit: Hit) -> Values | None:
    wanted = hit.fields.get("want", "").rstrip(".")
    if re.fullmatch(r"[\d.]+", wanted):
        return {"cure": f"run pip install 'grpcio>={wanted}', or take an older tritonclient."}
    return by_words(_PROTOBUF_CURES)(hit)
