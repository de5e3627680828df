"""What the values in a refused request's message show, and the change that they call for."""

import re

from triton_casebook.explain.near import Values, dims, numpy_cast, written
from triton_casebook.explain.readers.shapes import compare
from triton_casebook.wording import Hit

_NPY_HEADER = 128
# By the factor between two sizes: the usual mistake when too much came, and when too little did.
_MISTAKEN_TYPES = {
    2: ("float64 for float32, or int64 for int32", "int32 for int64, or float16 for float32"),
    4: ("float32 for uint8, or float64 for float16", "uint8 for float32"),
    8: ("int64 for uint8 or bool", "uint8 or bool for int64"),
}


def read_shape(hit: Hit) -> Values:
    got, wanted = dims(hit.fields.get("shape")), dims(hit.fields.get("wanted"))
    if got is None or wanted is None:
        return {}
    detail, cure = compare(got, wanted)
    if "had error" in hit.lead:
        cure = (
            "correct perf_analyzer's --shape, or the shape in --input-data. Both leave out the batch, "
            "which -b adds."
        )
    if len(got) == len(wanted) and "non-zero max_batch_size" in hit.below(1):
        detail += ". Triton's note on batching is beside the point"
    return {"detail": f": it has {written(got)} and must have {written(wanted)}. {detail}", "cure": cure}


def read_type(hit: Hit) -> Values:
    values = _conversion(hit)
    if "in ensemble" in hit.lead:
        values["declare"] = "have the step that writes it return"
    if re.match("tensorrt_llm|preprocessing|postprocessing", hit.fields.get("model", "")):
        values["aside"] = " TensorRT-LLM's types change: take the client and all configs from one release."
    return values


def _conversion(hit: Hit) -> Values:
    if hit.fields.get("want", "").upper().rstrip(".").endswith(("BYTES", "STRING")):
        return {"cast": "to one element for each text or file, as in np.array([data], dtype=object)"}
    if hit.fields.get("got", "").upper().endswith(("BYTES", "STRING")):
        return {"cast": "to numbers first, by decoding the image or tokenising the text"}
    return numpy_cast(hit)


def read_batch(hit: Hit) -> Values:
    if "infer_trtis" in hit.lead or "infer_grpc" in hit.lead:
        return {
            "cure": "lower max_batch_size in nvinferserver's config, and the batch-size of its GIE, to the "
            "model's; or raise the model's, if its file takes larger batches."
        }
    if "had error" in hit.lead:
        return {"cure": "lower perf_analyzer's -b, or raise max_batch_size."}
    if "in ensemble" in hit.lead:
        return {
            "cure": "if the step before it leaves out the batch dimension, add that. If it makes more rows "
            "than it gets, as a detector's crops do, raise max_batch_size here, or set it to 0 with -1 first "
            "in dims, or split them in a Python model."
        }
    return {}


def read_bytes(hit: Hit) -> Values:
    values = _byte_count(hit)
    if "in ensemble" in hit.lead:
        values.setdefault(
            "cure", "make that step return the data_type of its config: a Python model must cast with astype."
        )
    return values


def _byte_count(hit: Hit) -> Values:
    got, wanted = hit.number("n"), hit.number("m")
    if "additional input data" in hit.words.lower():
        return {
            "detail": ": the body goes on after the last input",
            "cure": "make each binary_data_size the length of that input's bytes, and send nothing after "
            "them. With a client library, take it from the server's release.",
        }
    if hit.words.lower().endswith("additional"):
        return {
            "m": "",
            "detail": f": the body ends {wanted} bytes early",
            "cure": "make binary_data_size and Inference-Header-Content-Length exact, and send the body as "
            "bytes: curl needs --data-binary, since -d drops some.",
        }
    if got == 0:
        return {
            "detail": ". No data came at all; from a Python model, numpy 2 on a release built for numpy 1 "
            "does that",
            "cure": (
                "if a Python model made this tensor, install 'numpy<2' there or move to <<numpy-2-works>>. "
                "If your "
                "client did, set the input's data, and send no empty batch."
            ),
        }
    if wanted == 0:
        return {
            "m": "",
            "detail": ". Triton expects none, so the request states no size for it, or a dimension of 0",
            "cure": (
                "send the real shape. Up to <<last-v1-protocol>>, a string input also needs "
                "batch_byte_size in the "
                "request's header, and each string follows its length in 4 bytes."
            ),
        }
    if not (got and wanted):
        return {}
    if got - wanted == _NPY_HEADER:
        return {
            "detail": f", but {_NPY_HEADER} more, as a .npy file's header has",
            "cure": "send the bare elements: array.tobytes(), or a file from array.tofile.",
        }
    factor, rest = divmod(max(got, wanted), min(got, wanted))
    if not rest and factor in _MISTAKEN_TYPES:
        example = _MISTAKEN_TYPES[factor][got < wanted]
        return {"detail": f". A factor of {factor} suggests elements of another type, such as {example}"}
    if not rest:
        return {
            "detail": f", but {got}. A factor of {factor} suggests that the data and the shape differ in the "
            "batch, the channels or another dimension"
        }
    return {
        "detail": f", but {got}. Raw data is the bare elements, not an encoded image, base64 or text; and "
        f"the byte size given for shared memory is the tensor's, not the region's"
    }


def read_count(hit: Hit) -> Values:
    least = re.search(r"between\s+(\d+)", hit.words)
    values = {"least": f"from {least[1]} to"} if least else {}
    if names := hit.fields.get("rest", "").partition("]")[0].replace("\\", ""):
        return values | {"detail": f"; missing: {names}"}
    if (hit.number("n") or 0) > (hit.number("m") or 0):
        values["cure"] = (
            "send only the inputs that GET /v2/models/MODEL lists, once each, or add the others to "
            "config.pbtxt: a tokenizer often adds token_type_ids. A batch is one tensor with more rows, not "
            "more inputs."
        )
    elif "had error" in hit.lead:
        values["cure"] = "put every input that GET /v2/models/MODEL lists into perf_analyzer's --input-data."
    return values
