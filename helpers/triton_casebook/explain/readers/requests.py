"""The readers that catalogue/requests.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.explain.readers.callers import (
    shows_the_reason,
)
from triton_casebook.explain.readers.request_tensors import (
    read_count,
)
from triton_casebook.wording import Hit


def count_outside_an_ensemble(hit: Hit) -> Values | None:
    return None if "in ensemble" in hit.lead else read_count(hit)


_FILLERS = (
    " Before <<sequence-fillers-mended>>, the sequence batcher's own filler requests do this too: upgrade."
)


def by_length(hit: Hit) -> Values:
    """The four bytes that were taken for a string's length show what went wrong."""
    if re.match(r"\W{0,3}expecting 0\b", hit.trail):
        return {
            "cure": "send a shape that counts the strings. If the config reshapes this input to a scalar, "
            "upgrade: the TensorFlow backend of <<v2-protocol>> and <<tensorflow-scalars-last-miscounted>> "
            "counted that as none."
        }
    length = hit.number("n")
    if length is None or not 0 < length < 1 << 32:
        return {}
    prefix = length.to_bytes(4, "little")
    if len(set(prefix)) == 1 and prefix[0] != 0xFF:
        return {
            "detail": ". Its length is one byte four times over, which is the mark of numpy 2 in a Python "
            "backend built for numpy 1",
            "cure": ("install 'numpy<2' in the model's environment, or move to <<numpy-2-works>> or later."),
        }
    if prefix[:2] == bytes(2):
        return {"detail": ". Its length reads as big-endian"}
    if length > 1 << 24:
        return {
            "detail": ". What was read as a length is data: the lengths are missing, or the tensor holds "
            "numbers although data_type says TYPE_STRING",
            "aside": _FILLERS if "pybind11" in hit.above(1) else "",
        }
    if sizes := re.match(r"\W?at offset (\d{1,19}) \(actual buffer size is (\d{1,19})", hit.trail):
        left = int(sizes[2]) - int(sizes[1])
        return {"detail": f". One string states a length of {length} bytes, and only {left} follow"}
    return {}


def what_was_asked(hit: Hit) -> Values:
    name = hit.fields.get("model", "")
    if not name and re.match(r"\W{0,6} is not found", hit.trail) and re.search(r"''|\\'\\'", around(hit)):
        return {"detail": ". The name in the request is empty", "first": "wrong-name"}
    if name.endswith((".onnx", ".plan", ".pt")):
        return {"detail": ". That looks like a file's name, and not its folder's", "first": "wrong-name"}
    if "/" in name or name in ("v1", "v2", "models"):
        detail = (
            ". That is part of a URL or a path, where only the name of the model's folder belongs. The "
            "client's URL is only HOST:PORT"
        )
        return {"detail": detail, "first": "wrong-name"}
    return {"first": "wrong-name"} if re.search(r"version \d+ is not found", around(hit)) else {}


_BODY = '{"inputs": [{"name": "X", "shape": [1, 3], "datatype": "FP32", "data": [1, 2, 3]}]}'
_CLIENT_SIDE = r"failed to get model (?:metadata|config)|unable to (?:get|run)|failed to parse model|perf_"
_CURES_BY_PARSER_WORDS = {
    "document is empty": f"no JSON came. POST a body such as {_BODY}, with a Content-Length.",
    "root must not be followed": (
        "something follows the JSON. If that is binary data, set the header Inference-Header-Content-Length "
        "to the JSON's length in bytes, and see that no proxy drops it; on SageMaker, json-header-size in "
        "the content type. Otherwise look for a stray bracket."
    ),
    r"invalid value\. at 0(?!\d)": (
        "the body is not JSON from its first byte: an image, a form, a file's name, or text in single "
        f"quotes. Send {_BODY}; with curl, -d @FILE; with requests, json=. Triton decodes no image itself."
    ),
    "invalid value|missing a (?:comma|colon)": "look at that byte of the body. JSON has no NaN, True, None, "
    "single quotes or ..., and a quote inside a string must be escaped. Build the body with json.dumps, and "
    "send it with curl -d @FILE.",
    "missing a name for object member": (
        "a key is not in double quotes, or a comma comes last in an object. Build the body with json.dumps, "
        "not str. A shell, above all on Windows, strips quotes: use curl -d @FILE."
    ),
    "invalid (?:encoding|escape)|missing a closing quotation": (
        "a string holds a raw line end, a backslash, a quote or bytes that are not UTF-8. Build the body "
        "with json.dumps; send binary data in base64, or with binary_data=True."
    ),
}
_BY_MEMBER: dict[str, Values] = {
    r"member \W{0,4}inputs": {
        "detail": '. A body with "instances", or with bare tensor names, is of another protocol; bare names '
        "go to /generate"
    },
    r"\Wshape\W.*non-unsigned": {"detail": ". A request's shape holds the real sizes, never -1"},
    r"\Wdata\W.*non-(?:un)?signed": {
        "detail": ". An integer datatype takes no 1.0, no quotes, and no sign if unsigned"
    },
    r"\Wdata\W.*non-number": {"detail": ". A float datatype takes bare numbers: no text, base64 or null"},
    r"\Wdata\W.*non-array": {"detail": ". data is a list, also for one value or one base64 string"},
    "bytes array": {"detail": ". BYTES takes strings; for a list of byte values, the datatype is UINT8"},
}
_FOLLOW_THE_FORM = (
    f"follow {_BODY}. The datatype has no TYPE_ prefix, shape holds integers, and data must suit the "
    "datatype: numbers with no quotes, strings for BYTES."
)
_MEMBER_FAULTS: dict[str, Values] = {
    "non-existing": {
        "fault": "is missing",
    },
    "json non-|must be an array|bytes array": {
        "fault": "has the wrong type",
    },
}


def read_unparsed(hit: Hit) -> Values | None:
    if re.search(_CLIENT_SIDE, around(hit)):
        return None
    if "nesting" in hit.words.lower():
        return {
            "fault": "is refused",
            "rest": "its lists are nested too deeply",
            "cure": 'send "data" as one flat list: "shape" gives the dimensions.',
        }
    words = hit.fields.get("rest", "").lower()
    cures = (cure for pattern, cure in _CURES_BY_PARSER_WORDS.items() if re.search(pattern, words))
    return {"cure": next(cures, "")}


def read_member(hit: Hit) -> Values | None:
    line = around(hit)
    if re.search("shape does not match|unavailable: |failed to load", line):
        return None
    fault = by_words(_MEMBER_FAULTS)(hit)
    if "unable to parse" in line or not re.search("non-(?:string|number|(?:un)?signed|bool)", line):
        return fault | by_words(_BY_MEMBER)(hit) | {"cure": _FOLLOW_THE_FORM}
    cure = (
        'for /generate, give each key the type of that input in config.pbtxt: 20 for an integer, not "20" '
        "or 20.0, and quotes for a string. For /infer, data must suit the datatype, and id is a string."
    )
    if "non-string" in line:
        cure = (
            f"if the call loads a model, its config must be one JSON string, json.dumps(config), and no "
            f"object; {cure}"
        )
    return fault | {"cure": cure}


_BY_PATH: dict[str, Values] = {
    r"> host:[ \t\r]*\n": {
        "cure": "set it to the service's host name; in KServe, the one in the InferenceService's status.url.",
        "detail": ". The Host header is empty, so a gateway cannot route the request",
    },
    r"/v2/\S{0,200}\b(?:infer|generate\w*|ready|live|config|stats|index|(?:un)?load)/(?![\w/])": {
        "cure": "take the slash off.",
        "detail": ". Its path ends in a slash, and Triton's routes have none",
    },
    r"/v2/[\w/.%-]{0,200}//|:\d+//v2": {
        "cure": "fill in the name or version that is empty, or drop the slash after the port.",
        "detail": ". Its path has two slashes in a row",
    },
    r"/v2/models/[^/\s]+/versions/(?![\d{$])": {
        "cure": "write the number of the version's folder, or leave /versions/N out.",
        "detail": ". The version in its path is no whole number",
    },
    r"/v2/models/[^/\s]+/(?:\d+|version/\d+)/": {
        "cure": "write the version as /v2/models/MODEL/versions/N/infer, or leave it out."
    },
    r"/v2/models/[^/\s]+/(?:un)?load": {
        "cure": "loading is POST /v2/repository/models/MODEL/load, on a server with "
        "--model-control-mode=explicit."
    },
    r"/v2/models\S{1,200}[:/]predict": {
        "cure": "POST to /v2/models/MODEL/infer.",
        "detail": ". Triton has no predict route",
    },
    r"get\W{1,3}/v2/(?:repository/|models/\S{1,200}/(?:infer|generate))": {
        "cure": "add -X POST; a browser sends only GET.",
        "detail": ". That route takes POST, not GET",
    },
    r"/v2/models(?![/\w])": {"cure": "Triton lists its models at POST /v2/repository/index."},
    "/v1/(?:chat/)?completions": {
        "cure": "start the OpenAI front end, a separate program on port 9000; or POST to "
        "/v2/models/MODEL/generate.",
        "detail": ". That route is not tritonserver's",
    },
    "server: (?:istio-envoy|envoy|nginx)": {
        "detail": ". It came through a gateway, which may have sent it elsewhere: check the Host header first"
    },
    "/v1/models": {
        "cure": "Triton's routes start with /v2: GET /v2/models/MODEL, and POST /v2/models/MODEL/infer with "
        "a body of inputs.",
        "detail": ". Its path is of another protocol: TensorFlow Serving's, KServe's v1 or OpenAI's",
    },
    "/api/(?:status|infer|health)": {
        "cure": (
            "since <<v2-protocol>>, Triton's routes start with /v2: GET /v2/health/ready, GET "
            "/v2/models/MODEL, "
            "POST /v2/models/MODEL/infer. Use tritonclient, not tensorrtserver. If the server is that old "
            "itself, its reason is in the response's NV-Status header."
        ),
        "detail": ". Its path is of an older protocol",
    },
    ":800[01]/metrics": {"cure": "metrics have their own port: call HOST:8002/metrics."},
    ":8002/v2": {"cure": "8002 serves only /metrics: call the HTTP port, 8000."},
    r"pytriton/triton\.py": {
        "cure": "free that port (ss -ltnp), or set TritonConfig(http_port=...).",
        "detail": ". PyTriton was calling the server that it had just started, so another program probably "
        "holds its HTTP port",
    },
}
_NOT_READY: dict[str, Values] = {
    "/v2/health/live": {
        "meaning": "the server is not live because its start failed, or it is too old to have this route",
        "cure": (
            "read the first error in its log. A server of <<last-v1-protocol>> or earlier has only "
            "/api/health/live: "
            "upgrade it. If the log shows neither, another program or http_proxy answers at that port."
        ),
    },
    "/v2/health": {
        "meaning": "the health check failed: a model is not ready, or the server is too old to have this "
        "route",
        "cure": "see in the server's log which model is not READY; --strict-readiness=false passes the check "
        "without it. A server of <<last-v1-protocol>> or earlier has only /api/health/ready: upgrade it. "
        "If the log shows neither, another program or http_proxy answers at that port.",
    },
    r"/v2/models/\S{1,200}/ready": {
        "meaning": "that model or version is not loaded",
        "cure": "compare its name with POST /v2/repository/index, which also gives the reason.",
    },
}


def no_route(hit: Hit) -> Values | None:
    if shows_the_reason(hit) or re.search(r"huggingface|github|pypi|http\+docker", around(hit)):
        return None
    return by_words(_BY_PATH, 12)(hit)


def bad_request(hit: Hit) -> Values | None:
    return None if shows_the_reason(hit) else by_words(_BY_PATH | _NOT_READY, 12)(hit)


def read_reply(hit: Hit) -> Values | None:
    line = around(hit)
    if re.search(r"model\.py|failed to load|unavailable: internal: json", line):
        return None
    if not re.search(r"parse error at offset [1-9]\d", line):
        return {}
    return {
        "meaning": "the reply starts as JSON and then goes wrong, so it probably is Triton's",
        "cure": "give each thread its own HTTP client. Ask for outputs with binary_data=True, since JSON "
        "cannot hold NaN, infinity or bytes that are not UTF-8; and see that no proxy drops the header "
        "Inference-Header-Content-Length.",
    }
