"""Messages that need other advice than the other wordings of their entry.

The texts are from public reports, Triton's source and the libraries, or modelled on them, with names
replaced. The labels are model-written.
"""

import pytest

from triton_casebook.explain import explain

# text, its one entry, words of the answer, and words that would be false or beside the point
READINGS = [
    (
        "Not found: Op type not registered 'PyFunc' in binary running on a. Make sure the Op and Kernel are "
        "registered in the binary running in this process.",
        "tf-operator",
        "it calls Python",
        "LD_PRELOAD",
    ),
    (
        "unexpected platform type onnxruntime_onnx for faces\n",
        "bad-platform",
        "model 'faces'",
        "the model is",
    ),
    (
        "Could not get MetaData for bucket with name 10.0.0.1:9000",
        "s3-access",
        "the port is there",
        "lacks a port",
    ),
    (
        "Could not get MetaData for bucket with name models.example.com",
        "s3-access",
        "AWS_ACCESS_KEY_ID",
        "That leaves",
    ),
    (
        "File does not exist at gs://bucket/a/config.pbtxt",
        "gcs-access",
        "no such bucket or object",
        "no working credentials",
    ),
    ("Invalid azure storage path: as://account", "azure-access", "malformed", "AZURE_STORAGE_KEY"),
    ("failed to run warmup sample 'a': index 9 is out of bounds", "warmup", "own reason", "incomplete"),
    (
        "Custom batching initialization function failed for model a: no limit",
        "batch-strategy",
        "returned an error",
        "missing",
    ),
    (
        "Metric family 'a' in 'metric_identifier' is not a customizable metric in Triton core.",
        "metric-control",
        "ignored",
        "incomplete",
    ),
    ("the parameter 'A' is not yet supported by openvino backend", "bad-parameter", "remove it", "missing"),
    ("failed to convert 'four' to integral number", "bad-parameter", "cannot read: four", "{"),
    (
        'Unknown enumeration value of "TYPE_BF16" for field "data_type".',
        "unknown-value",
        "later releases",
        "spelling",
    ),
    (
        "shape tensors are only supported for TensorRT platform",
        "format-needs-3-dims",
        "is_shape_tensor",
        "three dims",
    ),
    ("unknown target output name 'A'", "batch-input", "declared output", "source_input"),
    ("Unavailable: polling is disabled", "control-mode", "only in poll mode", "restart with"),
    (
        "Error: Use of '--load-model' requires setting '--model-control-mode=explicit' as well.",
        "control-mode",
        "restart with",
        "polling",
    ),
    ("Unable to parse 'unload_dependents': not a bool", "load-parameters", "true or false", "pbtxt"),
    (
        'Invalid config override: (parameters[0].value): invalid value "A" for type Map',
        "config-json",
        "maps each name",
        "{",
    ),
    (
        "Failed to create local folder: /tmp/folderAb12Cd/variables",
        "temporary-folder",
        "its parent was made",
        "emptyDir",
    ),
    (
        "Tensor level tracing is not supported by the mode: opentelemetry",
        "trace-settings",
        "TENSORS out",
        "whole numbers",
    ),
    ("tritonserver: invalid option -- 'h'", "unknown-flag", "two hyphens", "another release"),
    (
        "/opt/tensorrtserver/nvidia_entrypoint.sh: line 92: exec: tritonserver: not found",
        "no-tritonserver",
        "run trtserver",
        "backslash",
    ),
    (
        "creating server: Internal - failed to stat file C:/Program Files/Git/models",
        "no-repository",
        "'C:/Program Files/Git/models'",
        "Docker",
    ),
    (
        "tritonserver.InvalidArgumentError: Model repository must be specified.",
        "no-repository",
        "model_repository=",
        "backslash",
    ),
    (
        "model name must not contain path traversal characters",
        "path-escapes",
        "no / and no ..",
        "copy the file",
    ),
    ("Request for unknown model: '' is not found", "unknown-model", "in the request is empty", "HOST:PORT"),
    ("Request for unknown model: 'model.onnx' is not found", "unknown-model", "a file's name", "HOST:PORT"),
    ("Model 'a_0' is not ready (user-defined check failed).", "model-not-ready", "is_ready()", "unloaded"),
    (
        "unable to load model 'a', sequence control 'START' dims [1] don't match expected dims [1]",
        "model-shape",
        "[-1,1]",
        "copy the shape",
    ),
    (
        "unexpected datatype INT64 for input 'users', expecting TYPE_FP32",
        "model-type",
        "data_type to TYPE_INT64",
        "to INT64",
    ),
    (
        "unexpected datatype TYPE_BYTES for inference input 'a', expecting TYPE_FP32",
        "model-type",
        "data_type to TYPE_STRING",
        "BYTES",
    ),
    (
        "GPU Execution Accelerator can only be set on non-CPU backend context",
        "accelerator",
        "is on the CPU",
        "lacks",
    ),
    (
        "unable to load model 'a', configuration expects 1 inputs, model provides at most 0",
        "model-input-count",
        "finds none",
        "declare every",
    ),
    (
        "Poll failed for model directory 'a': unable to get number of CUDA devices: unknown error",
        "driver-broken",
        "nvidia-smi",
        "allow-gpu-metrics",
    ),
    ("unknown flag: --gpus", "container-toolkit", "19.03", "nvidia-ctk"),
    (
        "NVRM: Xid (PCI:0000:00:1e): 31, pid=7, Ch 00000008",
        "gpu-hardware",
        "program's fault",
        "replace the machine",
    ),
    (
        "in 'encode_onnx': CUDA out of memory. Tried to allocate 2.00 GiB",
        "gpu-memory",
        "PyTorch keeps",
        "arena",
    ),
    (
        "OOM when allocating tensor with shape[8,8] on /device:CPU:0 by allocator cpu",
        "gpu-memory",
        "on this host",
        "nvidia-smi",
    ),
    ("libcurl.so.4: cannot open shared object file", "missing-library", "that very version", "CUDA"),
    (
        "liba.so: undefined symbol: _ZTVN5torch3jit6MethodE in tensorrt_llm",
        "undefined-symbol",
        "version of PyTorch",
        "version of TensorRT-LLM",
    ),
    (
        "unable to load shared library: %1 is not a valid Win32 application",
        "not-a-library",
        "64-bit Windows",
        "libcuda",
    ),
    ("CUDA memory pool disabled", "no-cuda", "set to 0", "Triton found no"),
    ("DCGM unable to start: DCGM initialization error", "gpu-metrics", "--gpus all", "affect"),
    ("Failed to open /proc/stat.", "gpu-metrics", "allow-cpu-metrics", "GPU"),
    (
        "Provided JSON could not be parsed as XGBoost model. Parsing error at offset 737352",
        "fil-version",
        "newer XGBoost",
        "LFS",
    ),
    (
        "Cannot deserialize model from a different version of Treelite",
        "fil-version",
        "Treelite version",
        "UBJSON",
    ),
    (
        "Load model from /models/a_trt/1/model.onnx failed:Fatal error: grid is not a registered function/op",
        "onnx-operator",
        "standard operators",
        "TensorRT plugin",
    ),
    (
        "Fatal error: EfficientNMS_TRT is not a registered function/op",
        "onnx-operator",
        "TensorRT plugin",
        "standard operators",
    ),
    (
        "Traceback of TorchScript:\n"
        '  File "code/__torch__/a/model.py", line 3\n'
        "RuntimeError: Expected all tensors to be on the same device, but found at least two devices, "
        "cuda:0 and cuda:1!\n",
        "torch-devices",
        "gpus: [ 0 ]",
        "args[",
    ),
    (
        "forward() Expected a value of type 'List[Tensor]' for argument 'images' but instead found type "
        "'Tensor'",
        "torch-arguments",
        "wrap the model",
        "INPUT__0",
    ),
    ("Failed to set input tensors for model instance a_0", "torch-failed", "could not pass", "traceback"),
    (
        "unable to load model 'a', expected 'serving_default' signature",
        "tf-not-saved-model",
        "lacks the tag or signature",
        "variables/",
    ),
    (
        "Starting from 23.04, Triton no longer supports Tensorflow 1.",
        "tf-too-new",
        "remove --backend-config",
        "export",
    ),
    (
        "[TensorRT-LLM][ERROR] The engine plan file is generated on an incompatible device",
        "engine-gpu",
        "trtllm-build",
        "from ONNX",
    ),
    (
        "Plugin not found, are the plugin name, version, and namespace correct?",
        "engine-plugin",
        "operator that TensorRT lacks",
        "engine uses",
    ),
    (
        "request specifies invalid shape for input 'a' for b. Error details: model expected 4 dimensions "
        "but received 3",
        "outside-profile",
        "batch dimension",
        "--maxShapes",
    ),
    (
        "TensorRT engine only supports max-batch 0",
        "config-outside-profile",
        "finds no batch dimension",
        "lower max_batch_size",
    ),
    (
        "Unavailable - OnnxLoader singleton has not been initialized",
        "backend-api",
        "most often",
        "usually from",
    ),
    ("exec /app/start.sh: exec format error", "wrong-architecture", "#!", "Next: pull"),
    (
        "BlockingIOError: [Errno 11] Resource temporarily unavailable",
        "no-threads",
        "most often",
        "may not start",
    ),
]


@pytest.mark.parametrize(("text", "code", "said", "unsaid"), READINGS, ids=[row[1] for row in READINGS])
def test_the_answer_fits_this_very_wording(text, code, said, unsaid):
    result = explain(text)
    assert [found.code for found in result.diagnoses] == [code]
    assert said in str(result)
    assert unsaid not in str(result)


def test_a_locked_file_is_no_lack_of_threads():
    assert not explain("unable to lock file, errno = 11, 'Resource temporarily unavailable'").diagnoses
