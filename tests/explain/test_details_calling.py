"""Messages that share an entry with others, and need advice of their own. The labels are model-written."""

import pytest

from triton_casebook.explain import explain

UNPACK = "unpack_from requires a buffer of at least {} bytes for unpacking {} bytes at offset 4".format
TAKEN = "failed to start {} service: Unavailable - Socket '{}' already in use".format
GOAWAY = "UNAVAILABLE: Socket closed (GOAWAY received; Error code: {}; Debug Text: {})".format

# text, its one entry, words of the answer, words that would be false
READINGS = [
    # Requests
    ("unexpected shape for input 'x' for model 'a'", "input-shape", "correct dims", None),
    (
        "unexpected shape for input 'x' for model 'a'. Expected [1,-1,-1,3], got [320,320,3]",
        "input-shape",
        "take the 1 out of dims",
        "max_batch_size",
    ),
    ("input 'x' does not exist in request", "input-name", "in this request", "case-sensitive"),
    ("The input 'x' has already been set with SetRaw", "duplicate-input", "sets the data of 'x'", "stack"),
    ("must set shape for variable-size input 'x'", "negative-shape", "no shape", "impossible"),
    ("unknown request input name START", "backend-input-name", "'START'", "FIL"),
    ("unable to find data for input tensor 'x'", "no-input-data", "has no data", "two forms"),
    (
        "contents field must not be specified when using raw_input_contents for 'x' for model 'a'",
        "no-input-data",
        "two forms",
        "no data",
    ),
    (
        'Parameter "priority" is a reserved parameter and cannot be specified.',
        "request-parameter",
        "rename",
        "floats",
    ),
    ("invalid value for 'classification' parameter", "classification", "1 or more", "shared memory"),
    (f"{UNPACK(8, 4)} (actual buffer size is 7)", "string-encoding", "only 3 follow", None),
    (
        "terminate called after throwing an instance of 'pybind11::error_already_set'\n"
        f"  what():  error: {UNPACK(3489662884, 3489662880)} (actual buffer size is 132)",
        "string-encoding",
        "sequence batcher",
        None,
    ),
    # HTTP
    ("JSON nesting depth exceeds maximum allowed limit (100)", "bad-json", "flat list", "not valid JSON"),
    (
        "Unable to parse 'shape': attempt to access JSON non-unsigned-integer",
        "json-member",
        "wrong type",
        "missing",
    ),
    ("attempt to access non-existing object member 'shape'", "json-member", "is missing", "wrong type"),
    (
        "Thread [0] had error: Shape does not match true shape of 'data'",
        "json-data-count",
        "--shape",
        "/generate",
    ),
    ("Raw request must only have 1 input (found 2)", "binary-header", "one raw tensor", "lengths"),
    ("Cannot compress data as ZLIB is not included in this build", "http-encoding", "uncompressed", "gzip"),
    (
        "Chunked request body exceeds maximum of 65536 non-empty chunks.",
        "http-encoding",
        "larger chunks",
        "gzip",
    ),
    (
        "> GET /v2/health/live HTTP/1.1\n< HTTP/1.1 400 Bad Request",
        "http-bad-request",
        "not live",
        "readiness",
    ),
    (
        "> GET /v1/models/a HTTP/1.1\n< HTTP/1.1 400 Bad Request",
        "http-bad-request",
        "another protocol",
        "older",
    ),
    # Clients
    ("cannot serialize bf16 tensor: invalid datatype", "client-not-array", "np.float32", "asarray"),
    ("cannot serialize bytes tensor: invalid datatype", "client-not-array", "dtype=object", "asarray"),
    ("'InferAsyncRequest' object has no attribute 'as_numpy'", "client-result-kind", "get_result", "await"),
    ("There is no current event loop in thread 'Thread-1'.", "client-loop", "no event loop", "outside"),
    ("InferenceServerException('c_void_p(1224)',)", "client-forked", "the real error", "socket"),
    ("TypeError: no default __reduce__ due to non-trivial __cinit__", "client-forked", "pickled", "socket"),
    ('Protocol message InferInputTensor has no "dims" field.', "client-stubs", "does not have", "2 GiB"),
    ("Error parsing 'grpc-status' metadata: not an integer", "grpc-headers", "headers", "content-type"),
    # Connections
    (TAKEN("HTTP", "10.0.0.5:8000"), "port-in-use", "not one of this machine", "mpirun"),
    (TAKEN("Metrics", "0.0.0.0:8002"), "port-in-use", "is taken", "certificate"),
    (TAKEN("GRPC", "0.0.0.0:8001"), "port-in-use", "certificate", None),
    (TAKEN("Vertex AI", "0.0.0.0:8080"), "port-in-use", "is taken", "default model"),
    ("No address added out of total 1 resolved for '0.0.0.0:8001'", "port-in-use", "most often", None),
    (
        "Unable to connect to Triton at 'localhost:8001'",
        "connection-refused",
        "not say why",
        "Nothing accepts",
    ),
    (
        "HTTP/2 client preface string missing or corrupt",
        "grpc-to-http-port",
        "was called",
        "gRPC client reached",
    ),
    ("Received http2 header with status: 302", "gateway", "redirected", "crashed"),
    ("Received http2 header with status: 464", "gateway", "another protocol", "crashed"),
    ("The plain HTTP request was sent to HTTPS port", "tls-plain-port", "pass ssl=True", "drop"),
    ("certificate verify failed: certificate has expired", "tls-untrusted", "renew", "root_certificates"),
    ("curl: (60) SSL certificate problem: self-signed certificate", "tls-untrusted", "--cacert", "gevent"),
    ("unsupported ssl key type encountered. Only PEM and DER are supported.", "tls-files", "DER", "missing"),
    # Tools
    ("No module named 'tensorrtserver'", "old-protocol", "not installed", "http_proxy"),
    ("KeyError: 'service_kind'", "tool-versions", "newer", "spelling"),
    ("perf_analyzer: unrecognized option '--verbose-csv'", "tool-versions", "option --verbose-csv", "file"),
    (
        "[FT][ERROR]  Assertion fail: /src/layers/Attention.cu:178",
        "fastertransformer",
        "shorter",
        "checkpoint",
    ),
    ("Perf Analyzer is not able to keep up with the desired load.", "perf-remarks", "--async", "interval"),
    ("WARNING: Pass contained only one request", "perf-remarks", "interval", "--async"),
    (
        "Triton metrics endpoint latency (7ms) is larger than",
        "perf-metrics",
        "--metrics-interval",
        "cannot read",
    ),
    (
        "Perf Analyzer does not support optional inputs at this time",
        "perf-option",
        "--shared-memory",
        "--help",
    ),
    ("can not specify batch size > 1 when using a sequence model", "perf-batch", "must be 1", "--shape"),
    ("The input or output 'x' is not found in the model configuration", "perf-data", "the names", "b64"),
    ("PyTritonClientClosedError: ModelClient is closed", "pytriton-client", "with block", "numpy"),
    ("PyTritonClientQueueFullError: Queue is full", "pytriton-client", "max_queue_size", "numpy"),
    ("OSError: AF_UNIX path too long", "pytriton-handshake", "107 bytes", "busy"),
    (
        "PyTritonInvalidOperationError: Cannot add model with the same name twice.",
        "pytriton-callable",
        "its own name",
        "numpy",
    ),
    ("Failed to parse classification attributes", "deepstream-parser", "classifier_func", "bbox"),
    ("failed to validate preprocess config", "deepstream-config", "not valid", "[property]"),
    # Platforms, installing and building
    (
        "no matching manifest for linux/arm64/v8 in the manifest list",
        "wrong-architecture",
        "architecture",
        "latest",
    ),
    ("bash: xx.yy: No such file or directory", "image-not-found", "the shell", "no image"),
    (
        "Error response from daemon: Container 4f1c is not running",
        "docker-failed",
        "docker logs",
        "never ran",
    ),
    ("Expect the default model 'a' is loaded", "one-default-model", "did not load", "cannot tell"),
    (
        "Could not find a version that satisfies the requirement tritonclient[all] (from versions: none)",
        "client-not-installable",
        "cannot reach",
        "no build",
    ),
    ("fatal error: cudnn.h: No such file or directory", "build-dependency", "cuDNN", "CUDAToolkit_ROOT"),
    (
        "a.cc:8:2: error: no matching function for call to 'f(std::string)'",
        "build-compile",
        "releases",
        "C++17",
    ),
    ("a.cc:8:2: error: 'optional' in namespace 'std' does not name a type", "build-compile", "C++17", None),
    # Connections. The first is TorchServe's, after a client had refused a response in mid-write.
    (GOAWAY(2, "byte distribution write error"), "connection-lost", "HTTP/2 error", "orderly"),
    (GOAWAY(0, "max_age"), "connection-lost", "orderly", "HTTP/2 error"),
    ("HTTP/2 error code: INTERNAL_ERROR\nReceived Goaway", "connection-lost", "HTTP/2 error", "orderly"),
    ("HTTP/2 error code: NO_ERROR\nReceived Goaway", "connection-lost", "orderly", "HTTP/2 error"),
]


@pytest.mark.parametrize(("text", "code", "true", "false"), READINGS, ids=[row[1] for row in READINGS])
def test_the_answer_is_that_of_this_wording(text, code, true, false):
    result = explain(text)
    (found,) = result.diagnoses or result.harmless
    answer = f"{found.summary} {found.advice}".lower()
    assert found.code == code
    assert true.lower() in answer
    assert false is None or false.lower() not in answer


def test_a_failed_reshape_points_to_the_export_before_random_data():
    text = "Thread [0] had error: failed to run model 'a': [enforce fail at reshape_op.h:102]"
    (found,) = explain(text).diagnoses
    assert found.candidates[0].name == "fixed-at-export"
