"""Errors of clients, connections and tools that were once misread. The labels are model-written."""

import itertools
import json
import re

import pytest

from triton_casebook.explain import explain
from triton_casebook.explain.near import fits
from triton_casebook.explain.readers.shapes import compare

SITE = '  File "/usr/lib/python3/site-packages'
SHAPE = "unexpected shape for input 'x' for model 'a'. Expected {}, got {}".format
NOT_JSON = "failed to parse the request JSON buffer: "
NO_BODY = "an exception occurred in the client while decoding the response: Parse error at offset 0"

# text, its one entry, words of the answer
READINGS = [
    # Requests
    (SHAPE("[-1,3,640,640]", "[1,480,640,3]"), "input-shape", "(array, -1, -3), and resize"),
    (SHAPE("[-1,3,224,224]", "[224,224,3]"), "input-shape", "Then add array[None]"),
    (SHAPE("[-1,1,3,224,224]", "[8,3,224,224]"), "input-shape", "dims: [3,224,224]"),
    (SHAPE("[1,3,224,224]", "[8,3,224,224]"), "input-shape", "fixes the batch at 1"),
    (SHAPE("[-1,3,224,224]", "[1,150528]"), "input-shape", "flat"),
    (SHAPE("[-1,3,224,224]", "[1,4,224,224]"), "input-shape", "RGB"),
    (SHAPE("[-1,1]", "[3]"), "input-shape", "send [3,1]"),
    (SHAPE("[-1,1]", "[1,45231]"), "input-shape", "a whole text or file is one element"),
    (SHAPE("[-1,128]", "[4,1,128]"), "input-shape", "squeeze(1)"),
    ("expected 2 inputs but got 3 inputs for model 'a'", "input-count", "send only"),
    ("inference input data-type is 'BYTES', model expects 'FP32' for 'a'", "input-type", "decoding"),
    ("input byte size mismatch for input 'x' for model 'a'. Expected 12, got 3", "input-bytes", "uint8"),
    (f"{NOT_JSON}Invalid value. at 0", "bad-json", "from its first byte"),
    (f"{NOT_JSON}The document is empty. at 0", "bad-json", "no JSON came"),
    (
        f"{NOT_JSON}The document root must not be followed by other values. at 9",
        "bad-json",
        "follows the JSON",
    ),
    ("attempt to access non-existing object member 'inputs'", "json-member", "instances"),
    ("> GET /api/status/a HTTP/1.1\n< HTTP/1.1 400 Bad Request", "http-bad-request", "older protocol"),
    ("failed to get model metadata: Request for unknown model: 'a' is not found", "unknown-model", "'a'"),
    ("Unable to parse 'shape': attempt to access JSON non-unsigned-integer", "json-member", "never -1"),
    ("Input must set only one of the following fields: 'data', 'binary_data_size'", "no-input-data", "both"),
    # Clients
    ("TypeError: Array object is not JSON serializable", "array-in-json", "set_data_from_numpy"),
    ("unary_unary() got an unexpected keyword argument '_registered_method'", "protobuf-version", "grpcio"),
    ("'InferenceServerClient' object has no attribute '_stream'", "client-half-made", "before it"),
    (
        f'{SITE}/tritonclient/grpc/_infer_result.py", line 9, in as_numpy\n'
        "ValueError: cannot reshape array of size 3 into shape (6,)",
        "client-result-bytes",
        "data_type",
    ),
    (
        "Exception in callback PollerCompletionQueue._handle_events\n"
        "BlockingIOError: [Errno 11] Resource temporarily unavailable",
        "client-two-loops",
        "one event loop",
    ),
    (
        f'{SITE}/tritonclient/http/__init__.py", line 9, in _get_error\n'
        "rapidjson.JSONDecodeError: Parse error at offset 0: The document is empty.",
        "reply-not-json",
        "curl -i",
    ),
    # Connections, and who made them
    (f"[408] {NO_BODY}", "gateway", "request_timeout_ms"),
    ("upstream connect error. reset reason: connection timeout", "gateway", "could not connect"),
    (f"[401] {NO_BODY}", "unauthorised", "headers="),
    ("501 Received http2 header with status: 404", "gateway", "no route"),
    ("failed to connect to all addresses; HTTP proxy returned response code 403", "gateway", "no_proxy"),
    (
        "Bad Gateway: HTTP status code 502; transport: received the unexpected content-type",
        "gateway",
        "HTTP/2",
    ),
    (
        "Error response from daemon: received unexpected HTTP status: 502 Bad Gateway",
        "image-pull",
        "registry",
    ),
    ("Failed to establish a new connection: [Errno -2] Name or service not known", "unknown-host", "resolve"),
    (
        "failed to load 'a' version 1: Internal: HTTPError: HTTP Error 403: Forbidden",
        "model-calls-out",
        "own",
    ),
    (
        "Invalid cert chain file.\nUnable to create secure server with credentials of type Ssl\n"
        "failed to start GRPC service: Unavailable - Socket '0.0.0.0:8001' already in use",
        "tls-files",
        "--grpc-server-cert",
    ),
    (f'{SITE}/tritonclient/http/_client.py", line 9, in load_model\nsocket.timeout', "deadline", "loads"),
    # Tools
    (
        "TimeoutError: Timeout occurred while waiting for config file /w/a.sock",
        "pytriton-handshake",
        "socket",
    ),
    (
        "Model a_config_default load failed: [StatusCode.CANCELLED] CANCELLED",
        "analyzer-server",
        "output-path",
    ),
    (
        "TritonModelAnalyzerException: The first 2 attempts to acquire measurements have failed.",
        "analyzer-failed",
        "--perf-output",
    ),
    (f'{SITE}/ultralytics/engine/results.py", line 9, in plot\nKeyError: 1204', "tool-raised", "metadata"),
    ("Thread [0] had error: [ 0] INTERNAL - failed to run model 'a_0_gpu1", "perf-random-data", "random"),
    (
        "undefined reference to `grpc::ChannelArguments::SetInt()'\nmake: *** [all] Error 2",
        "build-link",
        "ABI",
    ),
    (
        "Failed to load plugin 'deepstream/libnvdsgst_inferserver.so': libtritonserver.so: cannot open "
        "shared "
        'object file\nno element "nvinferserver"',
        "deepstream-no-plugin",
        "-triton image",
    ),
    # Values that name the cause
    ("HTTP error: 2 /v2/repository/models/a/load/ - 400", "http-bad-request", "ends in a slash"),
    ("> GET /v2/models/a/infer HTTP/1.1\n< HTTP/1.1 405 Method Not Allowed", "http-route", "POST, not GET"),
    ("ipv4:10.0.0.5:443: Trying to connect an http1.x server", "grpc-to-http-port", "pass ssl=True"),
    (
        "failed to connect to all addresses; ipv4:127.0.0.1:8001: Socket closed",
        "grpc-to-http-port",
        "Docker takes",
    ),
    (
        "failed to connect to all addresses; last error: tcp handshaker shutdown",
        "connection-refused",
        "firewall",
    ),
    ("curl: (7) Failed to connect to ::1 port 8000: Connection refused", "connection-refused", "127.0.0.1"),
    ("GRPC Execute Failed, message: Socket closed", "backend-hop-lost", "not at fault"),
    ("<HTTPSocketPoolResponse status=504 headers={}>", "gateway", "tired of waiting"),
    ("unexpected size 11364 for input 'x', expecting 0 for model 'a'", "input-bytes", "batch_byte_size"),
    (
        "input byte size mismatch for input 'x' for model 'a'. Expected 24, got 12",
        "input-bytes",
        "int32 for int64",
    ),
    ("input byte size mismatch for input 'x' for model 'a'. Expected 600, got 728", "input-bytes", ".npy"),
    ("in ensemble 'e', inference request batch-size must be <= 8 for 'a'", "batch-too-large", "crops"),
    ("'input' 'b' batch size does not match other inputs for 'a'", "batch-differs", "'b' is the odd one"),
    (
        "unexpected shape for input 'x' for model 'a'. Expected [-1,-1,8,8,3], got [1,8,8,3]",
        "input-shape",
        "batch twice",
    ),
    ("unexpected shape for input 'x' for model 'a'. Expected [-1,3], got [0,3]", "input-shape", "empty"),
    (
        "unpack_from requires a buffer of at least 50529031 bytes for unpacking 50529027 bytes",
        "string-encoding",
        "mark of numpy 2",
    ),
    (
        "unexpected explicit tensor data for input tensor 'x' of type 'INT32', expected datatype 'INT64'",
        "wrong-contents-field",
        "its datatype as INT64",
    ),
    ("rapidjson.JSONDecodeError: Parse error at offset 115: Invalid value.", "reply-not-json", "NaN"),
    ("Error parsing 'content-type' metadata: invalid value", "grpc-headers", "error page"),
    (
        "Request for unknown model: 'a' is not found\nexpecting 1 input, got 0",
        "unknown-model",
        "no loaded model",
    ),
    (
        "The grpc package installed is at version 1.66.2, but the code depends on grpcio>=1.67.0.",
        "protobuf-version",
        "'grpcio>=1.67.0'",
    ),
    # The word beside the message chooses the advice
    ("Bind for 0.0.0.0:8000 failed: port is already allocated", "port-in-use", "-p 9000:8000"),
    ("Socket '0.0.0.0:80' already in use", "port-in-use", "below 1024"),
    (
        "The server socket has failed to bind to [::]:29500 (errno: 98 - Address already in use)",
        "port-in-use",
        "MASTER_PORT",
    ),
    ("Locally cancelled by application!", "cancelled", "client's own code"),
    ("peer did not return a certificate", "tls-files", "--grpc-use-ssl-mutual"),
    ("> GET /v2/health/ready HTTP/1.1\n< HTTP/1.1 400 Bad Request", "http-bad-request", "--strict-readiness"),
    ("attempt to access JSON non-signed-integer as signed-integer", "json-member", "or 20.0, and quotes"),
    ("attempt to access JSON non-string as string", "json-member", "no object; for /generate"),
    (
        "unexpected size for input 'x', expecting 12 additional bytes for model 'a'",
        "input-bytes",
        "12 bytes early",
    ),
    (
        "expected number of inputs between 2 and 9 but got 1 inputs for model 'a'",
        "input-count",
        "from 2 to 9",
    ),
    (
        "Thread [0] had error: unexpected shape for input 'x' for model 'a'. Expected [-1,3], got [1,1,3]",
        "input-shape",
        "which -b adds",
    ),
    (
        "got unexpected numpy array shape [1, 8, 8, 3], expected [1, 3, 8, 8]",
        "client-array-shape",
        "channels come last",
    ),
    ("No module named 'tritonclient.grpc'; 'tritonclient' is not a package", "client-extras", "rename"),
    (
        "cannot import name 'builder' from 'google.protobuf.internal'",
        "protobuf-version",
        "--upgrade protobuf",
    ),
    (
        "fatal error: NvInfer.h: No such file or directory",
        "build-dependency",
        "TRITON_TENSORRT_INCLUDE_PATHS",
    ),
    ("undefined reference to `TRITONSERVER_ErrorNew'", "build-link", "libtritonserver.so"),
    ("provided data for input x has byte size 728, expect 600", "perf-data", "np.save"),
    ("mismatch in the data provided for x. Expected: 12 bytes, Got: 48 bytes", "perf-data", "48 where 12"),
    ("Failed to obtain stable measurement.", "perf-window", "--stability-percentage"),
    (
        "TritonModelAnalyzerException: Default configuration did not return a measurement.",
        "analyzer-failed",
        "by hand",
    ),
    ("Startup probe failed: HTTP probe failed with statuscode: 404", "health-probe", "path or port"),
    ("Failed to parse bboxes using custom parse function", "deepstream-parser", "custom parser refused"),
    (
        "ModuleNotFoundError: No module named 'google'\n\nRuntimeError: The installation does not include "
        "grpc support.",
        "client-extras",
        "'tritonclient[all]' protobuf",
    ),
    (
        'HTTP/1.1 400 Bad Request\n\n{"error":"Request for unknown model: \'a\' is not found"}',
        "unknown-model",
        "'a'",
    ),
    (
        "failed to connect to all addresses; ipv4:10.0.0.1:3128: Socket closed",
        "grpc-to-http-port",
        "no_proxy",
    ),
    ("Thread [0] had error: failed to run model 'a': CUDA out of memory.", "gpu-memory", "GPU"),
    (
        "Timeout occurred during inference request. Message: [Errno 111] Connection refused",
        "connection-refused",
        "Nothing accepts",
    ),
    ("a.cc:1:2: error: 'TRITONSERVER_MetricFamily' has not been declared", "build-compile", "C API"),
    ("a.cc:1:2: error: 'cudaSetDevice' was not declared in this scope", "build-compile", "without the GPU"),
    ("a.cc:1:2: error: 'unique_ptr' is not a member of 'std'", "build-compile", "C++ standard"),
    (
        "but they are set to NOTFOUND.\nPlease set them or make sure they are set:\nNVINFER_LIBRARY",
        "build-dependency",
        "TensorRT's",
    ),
    (
        "unexpected number of string elements 1 for inference input 'x', expecting 0",
        "string-encoding",
        "20.07",
    ),
    ("OpenAI response returns HTTP code 500:", "perf-openai", "read its log"),
]


@pytest.mark.parametrize(("text", "code", "words"), READINGS, ids=[row[1] for row in READINGS])
def test_it_gets_the_one_right_reading(text, code, words):
    (found,) = explain(text).diagnoses
    assert found.code == code
    assert words in f"{found.summary} {found.advice}"


@pytest.mark.parametrize(
    "text",
    [
        "[Model Analyzer] No checkpoint file found, starting a fresh run.",
        "docker pull nvcr.io/nvidia/tritonserver:<xx.yy>-py3",
        "#5 [internal] load metadata for nvcr.io/nvidia/tritonserver:24.10-py3",
        "-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)\n-- Configuring done",
        "INFO: infer_trtis_backend.cpp:206 TrtISBackend id:1 initialized model: a",
    ],
)
def test_a_healthy_line_gets_no_diagnosis(text):
    assert explain(text).diagnoses == []


def test_the_readers_own_exception_is_not_blamed_on_the_tool_that_called_it():
    traceback = f'{SITE}/pytriton/decorators.py", line 9, in batch\n  File "serve.py", line 5, in infer\n'
    codes = {found.code for found in explain(traceback + "KeyError: 'image'").diagnoses}
    assert "tool-raised" not in codes


def test_every_shape_that_it_tells_you_to_send_is_one_that_the_model_takes():
    def shapes(sizes):
        return [list(shape) for rank in range(5) for shape in itertools.product(sizes, repeat=rank)]

    checked = 0
    for got, wanted in itertools.product(shapes([1, 3, 8]), shapes([-1, 1, 3])):
        advised = re.search(r"[Ss]end (\[[\d,]*\])(?! if)", compare(got, wanted).cure)
        if advised:
            assert fits(json.loads(advised[1]), wanted), (got, wanted)
            checked += 1
    assert checked > 500


def test_the_frame_around_an_error_is_no_unrecognised_line():
    result = explain("  File 'a.py', line 9, in check\n    raise error\nValueError: the moon is low")
    assert "raise error" not in [text for _, text in result.unrecognised]
    heading = "<_InactiveRpcError of RPC that terminated with:\n\tstatus = StatusCode.UNKNOWN\n"
    assert explain(heading + '\tdetails = "Exceeds maximum queue size"').unrecognised == []
    assert "The status says" in str(explain(heading + '\tdetails = "the moon is low"'))


def test_a_path_that_the_code_is_still_building_has_no_trailing_slash():
    (found,) = explain('post(host + "/v2/models/" + name + "/infer")\n400 Bad Request').diagnoses
    assert "ends in a slash" not in found.summary


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Connection refused", "not-listening"),
        ("connect: No route to host", "wrong-address"),
        ("failed to connect to all addresses; ipv4:127.0.0.1:8000: Connection refused", "wrong-port"),
        ("curl: (52) Empty reply from server", "wrong-protocol"),
        ("> POST /v2/models/a/infer HTTP/1.1\ncurl: (52) Empty reply from server", "server-died"),
        ("code = Unimplemented desc = Method not found or not permitted", "method-not-offered"),
    ],
)
def test_the_cause_that_the_text_points_to_comes_first(text, first):
    (found,) = explain(text).diagnoses
    assert found.candidates[0].name == first


@pytest.mark.parametrize("reason", ["no version is available", "failed to poll from model repository"])
def test_deepstreams_own_lines_follow_from_tritons_reason(reason):
    result = explain(
        f"ERROR: infer_trtis_server.cpp:1 Triton: failed to load model a, err_msg:failed to load 'a', "
        f"{reason}\n"
        "ERROR: infer_trtis_backend.cpp:45 failed to load model: a, nvinfer error:NVDSINFER_TRITON_ERROR\n"
        "WARN nvinferserver error: gstnvinferserver_impl start failed\n"
        "** ERROR: <main:655>: Failed to set pipeline to PAUSED"
    )
    (found,) = result.diagnoses
    assert (found.model, result.unrecognised) == ("a", [])
    assert found.code != "deepstream"
