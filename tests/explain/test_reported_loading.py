"""Errors of starting, loading and the backends that were once missed or misread.

The texts are from public reports and the libraries, with names replaced. The labels are model-written.
"""

import pytest

from triton_casebook.explain import explain

SERVING = "I0102 03:04:05.678901 1 http_server.cc:42] Started HTTPService at 0.0.0.0:8000"
USAGE = "Usage: tritonserver [options]\n" + "  --help\n\tPrint usage\n" * 50
PARSING = "Error parsing text-format inference.ModelConfig: "
NODE = "onnx runtime error 1: Non-zero status code returned while running Add node. Status Message: "
NO_BACKEND = (
    "failed to load '{}' version 1: Invalid argument: unable to find backend library for backend '{}'"
)
NO_VERSION = "at least one version must be available under the version policy of model '{}'"
PROFILE = "model expected the shape of dimension {} to be between {} and {} but received {}"
BATCHING_SHAPE = (
    "model 'a', tensor 'x': the model expects 1 dimensions (shape {}) but the model configuration specifies "
    "2 dimensions (an initial batch dimension because max_batch_size > 0 followed by the explicit tensor "
    "shape, making complete shape {})"
)

# text, its one entry, words of the answer
READINGS = [
    ("Autofiller failed to detect the platform for a", "autofill-gave-up", "harmless"),
    ("model output has different size for dims and reshape for a", "bad-reshape", "auto-complete"),
    ("engine.cpp (99) - Cuda Error in allocate: 2", "gpu-memory", "nvidia-smi"),
    ("Failed to allocate memory for requested buffer of size 8", "gpu-memory", "arena_shrinkage"),
    ("Cudnn Error in execute: 3", "cuda-library", "cuDNN"),
    ("CUDA failure 700", "illegal-access", "restart"),
    ("CUDA failure 209: no kernel image is available", "gpu-architecture", "compute capability"),
    ("pinned buffer: failed to perform CUDA copy: invalid argument", "cuda-copy", "some outputs on the CPU"),
    ("Unable to allocate pinned system memory: operation not supported", "no-cuda", "vGPU"),
    ("Failed to initialize CUDA memory manager: unknown error", "no-cuda", "although a driver is there"),
    (
        "Driver is present, but CUDA failed to initialize.\n [[ Named symbol not found (error 500) ]]",
        "driver-broken",
        "Docker Desktop",
    ),
    (
        "error running hook #0: nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.3",
        "old-driver",
        "upgrade",
    ),
    ("bash: ./tritonserver: cannot execute binary file", "wrong-architecture", "Jetson"),
    (f"{USAGE}Error: Use of '--load-model' requires setting it as well.", "control-mode", "explicit"),
    (f"{USAGE}Cannot parse pair option due to incorrect number of inputs.", "unknown-flag", "--flag=value"),
    ("Invalid config override: Unexpected token.", "config-json", "not pbtxt"),
    (
        "ld.so: object '/ops/a.so' from LD_PRELOAD cannot be preloaded (cannot open shared object file)",
        "missing-library",
        "'/ops/a.so'",
    ),
    ("exec: tritonserver: not found", "no-tritonserver", "trtserver"),
    ("bash: --model-repository=/models: No such file or directory", "no-tritonserver", "backslash"),
    (
        "Could not get MetaData for object at s3://b/a/config.pbtxt due to exception: , error message: No",
        "s3-access",
        "no config.pbtxt",
    ),
    (
        "Unable to create S3 filesystem client. Message: 'curlCode: 6, Couldn't resolve host name'",
        "s3-access",
        "cannot be reached",
    ),
    (
        "Could not get MetaData for bucket with name b : Permanent error in GetBucketMetadata: Anonymous",
        "gcs-access",
        "service account",
    ),
    (
        "unable to find 'tensorrtllm/model.py' for model 'a', in /opt/tritonserver/backends/tensorrtllm",
        "missing-backend",
        "use the YY.MM-trtllm",
    ),
    ("unable to find '/models/a/1/model.plan'", "missing-model-file", "version folder"),
    ("Could not determine backend for model 'model_repository'", "no-backend-named", "holds the models"),
    ("failed to open text file for read /models/a/config.pbtxt", "no-config", "strict-model"),
    ("Could not determine backend for model 'reports'", "no-backend-named", "Change: add a config.pbtxt"),
    ("Request for unknown model: 'v2' is not found", "unknown-model", "part of a URL"),
    (PARSING + "1:1: Expected identifier, got: {", "config-syntax", "JSON"),
    (PARSING + "2:10: Expected string, got: python", "config-syntax", "quotation marks"),
    ('Unknown enumeration value of "INT64" for field "data_type".', "unknown-value", "write TYPE_INT64"),
    (
        'Message type "inference.ModelConfig" has no field named "preferred_batch_size"',
        "unknown-field",
        "inside dynamic_batching",
    ),
    ('Message type "inference.ModelInput" has no field named "output"', "unknown-field", "not be closed"),
    ('Message type "inference.ModelOutput" has no field named "format"', "unknown-field", "inside input"),
    (BATCHING_SHAPE.format("[-1]", "[-1,1]"), "model-shape", "reshape { shape: [ ] }"),
    (BATCHING_SHAPE.format("[-1,8,8,3]", "[-1,3,8,8]"), "model-shape", "transpose"),
    ("unexpected datatype TYPE_INT64 for inference input ,expecting TYPE_INT32", "model-type", "version 10"),
    (
        "Unexpected input data type. Actual: (tensor(double)) , expected: (tensor(float))",
        "model-type",
        "data_type to TYPE_FP32",
    ),
    (NODE + "Cannot split using values in 'split' attribute.", "onnx-fixed-batch", "dynamic_axes"),
    (NODE + "Attempting to broadcast an axis by a dimension other than 1.", "onnx-shapes-clash", "truncate"),
    ("This is an invalid model. Error: Duplicate definition of name (x).", "onnx-inconsistent", "wiring"),
    (
        "Input type (torch.cuda.FloatTensor) and weight type (torch.cuda.HalfTensor) should be the same",
        "layer-type",
        "FP16",
    ),
    (
        "Input type (torch.FloatTensor) and weight type (torch.cuda.FloatTensor) should be the same",
        "torch-devices",
        "different devices",
    ),
    ("Unknown builtin op: torch_scatter::scatter_max.", "torch-operator", "library torch_scatter"),
    ("Unknown builtin op: aten::scaled_dot_product_attention.", "torch-operator", "newer Triton"),
    ("undefined symbol: _ZNK12tensorrt_llm8executor8Response", "undefined-symbol", "of TensorRT-LLM"),
    ("unable to load shared library: libnvinfer_plugin_tensorrt_llm.so.9", "library-not-loaded", "-trtllm-"),
    ("Serialization assertion plan->header.magicTag == rt::kPLAN_MAGIC_TAG", "engine-damaged", "Ultralytics"),
    ("expecting library version 8.6.1.2 got 8.6.0.12, please", "engine-version", "it is from 8.6.0.12"),
    ("Op type not registered 'PyFunc' in binary", "tf-operator", "calls Python"),
    ("Op type not registered 'NormalizeUTF8' in binary", "tf-operator", "tensorflow-text's"),
    ("Could not find variable sequential/dense/kernel.", "tf-variables", "Keras 3"),
    ("unable to find 'libtriton_tensorflow1.so' for model 'a'", "missing-backend", "tensorflow,version=2"),
    ("unable to find 'triton_python.dll' for model 'a'", "missing-backend", "Windows"),
    ("unexpected platform type 'pytorch' fo", "bad-platform", 'backend: "pytorch"'),
    ("Could not get MetaData for bucket with name 192.0.2.1:9000", "s3-access", "endpoint's host"),
    (
        "Could not get MetaData for bucket with name a, error message: No response body.",
        "s3-access",
        "refused the call",
    ),
    (
        "instance group a_0 of model a has kind KIND_GPU but server does not support GPUs",
        "no-gpu-instance",
        "built without GPU support",
    ),
    (
        "specifies invalid or unsupported gpu id 0. GPUs with at least 6.0 are: ",
        "wrong-gpu-id",
        "no usable GPU at all",
    ),
    (
        "specifies invalid or unsupported gpu id 2. GPUs with at least 6.0 are: 0, 1",
        "wrong-gpu-id",
        "only 0, 1",
    ),
    ("NCCL error a.cpp:129 'invalid usage'", "nccl", "as many ranks"),
    ("Detected Tesla V100S GPU, which is not supported by this container", "gpu-architecture", "too old"),
    (
        "/usr/lib/x86_64-linux-gnu/libstdc++.so.6: version `GLIBCXX_3.4.30' not found",
        "old-libstdc",
        "system's own",
    ),
    (
        "Unavailable: Failed to allocate CUDA memory with byte size 99 on GPU 0: CNMEM_STATUS_OUT_OF_MEMORY",
        "cuda-pool-full",
        "no room for 99 bytes",
    ),
    ("failed to allocate pinned system memory: initialization error", "no-cuda", "upgrade the host's driver"),
    (
        "configuration specified max-batch 100 but model signature does not support batching",
        "cannot-batch",
        "max_batch_size: 0",
    ),
    (
        "model 'a', tensor 'x':\nfor the model to support batching the shape",
        "cannot-batch",
        "dynamic first axis",
    ),
    (
        "model.py does not exist in the model repository path: /m/a/18446744073709551615/model.py",
        "missing-model-file",
        "negative number",
    ),
    ("Internal: failed to stat file /tmp/folderAb12Cd/1/model.onnx", "missing-model-file", "default name"),
    ("creating server: Internal - failed to stat file ~/models", "no-repository", "no shell expanded it"),
    ("failed to open text file for read /models/1/config.pbtxt", "no-config", "one level up"),
    (
        "loading: a:1\nfailed to load 'a' version 1: Invalid argument:",
        "load-failed",
        "ends before the reason",
    ),
    ("onnx runtime error 2: not enough space: expected 400, got 100", "onnx-input-bytes", "exactly 4 times"),
    ("Fatal error: EfficientNMS_TRT is not a registered function/op", "onnx-operator", "TensorRT plugin"),
    (
        "onnx runtime error 1:\nNon-zero status code returned while running Conv node.",
        "onnx-node-failed",
        "Conv",
    ),
    ("(129 vs. 136) : Ill-formed XGBoost model file", "fil-version", "git lfs pull"),
    ("isTuple() INTERNAL ASSERT FAILED. Expected Tuple but got GenericDict", "torch-results", "flat tuple"),
    ("UNAVAILABLE: Internal: failed to load model 'a': no moon", "torch-not-loaded", "torch.jit.load"),
    ("Current Version: 236, Serialized Engine Version: 239", "engine-version", "engine's is newer"),
    ("E0102 03:04:05.678901 1 logging.cc:43] no moon", "tensorrt-failed", "trtexec"),
    (
        "E0102 03:04:05.678901 1 logging.cc:43] no moon\nunable to create TensorRT engine",
        "engine-not-created",
        "version",
    ),
    (
        "E0102 03:04:05.678901 1 logging.cc:43] (Magic tag does not match)\nE0102 03:04:05.678901 1 "
        "logging.cc:43] INVALID_STATE: std::exception\nAutofiller failed to detect the platform for a",
        "autofill-gave-up",
        "trying its file as a plan",
    ),
    ("Attempting to use uninitialized value w1", "tf-variables", "freeze"),
    ("libb64.so.0d: cannot open shared object file", "missing-library", "'libb64.so.0d'"),
    ("| a | 1 | UNAVAILABLE: Internal:", "load-failed", "ends before the reason"),
    ("unable to load model 'a'", "load-failed", "'a' did not load"),
    ("model provides at most 0", "model-input-count", "Placeholder"),
    (
        "configuration expects datatype TYPE_FP32 for input 'x', model provides TYPE_INVALID",
        "model-type",
        "data_type to the model's type",
    ),
    (
        "Failed to allocate memory for requested buffer of size 18446744073709551360",
        "gpu-memory",
        "wrong shape",
    ),
    ("OOM when allocating tensor on /device:CPU:0 by allocator cpu", "gpu-memory", "The host ran out"),
    ("Poll failed for model directory 'a': Invalid model name", "no-backend-named", "which backend"),
    ("tritonserver: unrecognized option '--gpus=1'", "unknown-flag", "is Docker's"),
    ("Unexpected argument: \u2013model-repository=/models", "unknown-flag", "retype its dash"),
    ("expecting compute 7.5 got compute 8.6, please rebuild", "engine-gpu", "this GPU has 7.5"),
    ("unexpected 'platform' and 'backend' pair, got:, tensorflow", "bad-platform", "model.savedmodel/"),
    (
        "unexpected 'platform' and 'backend' pair, got:onnx, onnxruntime",
        "bad-platform",
        "delete the platform",
    ),
    ("unexpected platform type 'onnxruntime_onx' for a", "bad-platform", 'platform: "onnxruntime_onnx"'),
    (NO_BACKEND.format("qwen2.5-7b", "5-7b"), "missing-backend", "what follows the dot"),
    (NO_BACKEND.format("a", "ensemble"), "missing-backend", 'platform: "ensemble"'),
    (NO_BACKEND.format("a", "Python"), "missing-backend", 'backend: "python"'),
    (NO_VERSION.format(".git"), "stray-folder", "ls -a"),
    (NO_VERSION.format("..2024_01_01"), "stray-folder", "ConfigMap"),
    ("unexpected directory name 'a ' for model 'a', directory name must equal", "name-differs", "a space"),
    (PARSING + '7:19: Expected "{", found "true".', "config-syntax", "dynamic_batching { }"),
    (PARSING + '7:57: Expected "{", found "]".', "config-syntax", "delete the comma"),
    (PARSING + "7:1: Expected identifier, got: }", "config-syntax", "got: }"),
    ('Message type "inference.ModelInput" has no field named "shape".', "unknown-field", "'dims'"),
    ("tritonserver: unrecognized option '--model-repository /m'", "unknown-flag", "Kubernetes list"),
    ("Unexpected argument: false", "unknown-flag", "belongs to no flag"),
    ("Invalid argument - --model-repository must be specified", "no-repository", "lost on the way"),
    ("group a_0 of model a has kind KIND_GPU but specifies no GPUs", "no-gpu-instance", "--gpus all"),
    ("expected configuration for output 'boxes' for a_0", "model-input-count", "even outputs"),
    ("output 'OUTPUT__0' is a scalar which is not supported.", "scalar-tensor", "unsqueeze"),
    (
        "contradicting each other in terms of whether batching is supported",
        "cannot-batch",
        "for some tensors",
    ),
    (
        "either all model tensor configuration should specify their dims or none",
        "auto-complete-failed",
        "left out",
    ),
    ("TensorRT engine only supports max-batch 0", "config-outside-profile", "take it out of every tensor"),
    (PROFILE.format(0, 1, 1, 8), "outside-profile", "a batch of exactly 1"),
    (PROFILE.format(0, 1, 8, 0), "outside-profile", "the tensor is empty"),
    ("[TensorRT-LLM][ERROR] Version tag does not match.", "engine-version", "trtllm-build"),
    ("Invalid rank for input: x Got: 3 Expected: 4", "onnx-input-shape", "add or drop the batch"),
    (NODE + "Available memory of 0 is smaller than requested bytes of 256", "gpu-memory", "gpu_mem_limit"),
    ("onnx runtime error 1: pthread_setaffinity_np failed", "onnx-affinity", "intra_op_thread_count"),
    ("[E:onnxruntime:Default, env.cc:251] pthread_setaffinity_np failed", "onnx-placement", "It is no error"),
    ("Unable to allocate pinned system memory: out of memory", "no-cuda", "no room"),
    (
        "nvidia-container-cli: initialization error: libnvidia-ml.so.1: cannot open shared object file",
        "container-toolkit",
        "Docker Engine",
    ),
    ("Torch not compiled with CUDA enabled", "no-gpu", "for the CPU only"),
    (
        "Failed to process the request(s): Expected all tensors to be on the same device",
        "torch-devices",
        "in model.py",
    ),
    ("Bfloat16 is only supported on GPUs with compute capability", "gpu-architecture", "in float16"),
    (
        NODE + "indices element out of data bounds, idx=0 must be within the inclusive range [0,-1]",
        "index-out-of-range",
        "empty",
    ),
    ("failed to open/read file '/models/a/1/model.plan': No such file", "missing-model-file", "default name"),
    ("Failed to finalize CUDA memory manager: CNMEM_STATUS_CUDA_ERROR", "cuda-error", "comes at the start"),
    ("Failed to finalize CUDA memory manager: CNMEM_STATUS_OUT_OF_MEMORY", "gpu-memory", "its own pool"),
    (NODE + "SafeIntOnOverflow() Integer overflow", "onnx-node-failed", "heavy load"),
    ("CUDA failure 35: CUDA driver version is insufficient", "old-driver", "With no GPU"),
]

# text, the names of its causes in order
CAUSES = [
    ("Could not determine backend for model 'model_repository'", ["wrong-level", "no-config", "stray"]),
    ("unexpected platform type '' for a", ["no-config"]),
    ("Unable to create S3 filesystem client. Message: 'curlCode: 28, Timeout'", ["network", "endpoint"]),
    ("unable to create TensorRT runtime", ["no-gpu"]),
]

BANNER = (
    "WARNING: CUDA Minor Version Compatibility mode ENABLED.\n"
    "  CUDA Forward Compatibility is preferred over Minor Version Compatibility for use\n"
    "  with this container but was unavailable:\n  [[{}]]"
)
HEALTHY = [
    "E a.cc:967] could not open file to read NUMA node: /sys/bus/pci/devices/0000:01:00.0/numa_node",
    "W a.cc:983] Failed to place the graph without changing the devices of some resources.",
    "W0102 03:04:05.678901 1 logging.cc:46] no moon",
    "| Model | Version | Status |\n+-------+---------+--------+\n+-------+---------+--------+",
    BANNER.format("System has unsupported display driver / cuda driver combination cuInit()=803"),
    BANNER.format("Forward compatibility was attempted on non supported HW cuInit()=804"),
    "The specified dimensions in model config for a hints that batching is unavailable",
    "model layout for model a does not support batching while non-zero max_batch_size",
    "[W:onnxruntime:, a.cc:1] Expected shape from model of {1,9} does not match actual shape of {8,9}",
    "W a.cc:1] Allocator (GPU_0_bfc) ran out of memory. The caller indicates that this is not a failure",
    "Failed to load image Python extension: 'image.so: undefined symbol: _ZN3c104warnERKNS_7WarningE'",
    "[TRT] [W] Skipping tactic 3 due to insufficient memory. Try increasing the workspace size",
    "W a.cc:1] Could not load dynamic library 'liba.so'; dlerror: liba.so: cannot open shared object file",
    "Failed to allocate CUDA memory with byte size 8 on GPU 0: CNMEM_STATUS_OUT_OF_MEMORY, falling back to "
    "pinned system memory",
]


@pytest.mark.parametrize(("text", "code", "words"), READINGS, ids=[row[1] for row in READINGS])
def test_it_gets_the_one_right_reading(text, code, words):
    (found,) = explain(text).diagnoses
    assert found.code == code
    assert words in f"{found.summary} {found.advice}"


@pytest.mark.parametrize(("text", "names"), CAUSES)
def test_the_text_orders_or_narrows_the_causes(text, names):
    (found,) = explain(text).diagnoses
    assert [cause.name for cause in found.candidates] == names


@pytest.mark.parametrize("lines", HEALTHY)
def test_a_warning_of_a_server_that_goes_on_is_no_fault(lines):
    result = explain(f"{lines}\n{SERVING}")
    assert (result.diagnoses, result.unrecognised) == ([], [])


def test_a_reason_that_is_not_known_stays_in_view():
    """Only a message that is cut off before its reason gets the entry that says where to find it."""
    assert [found.code for found in explain("failed to load 'a' version 1").diagnoses] == ["load-failed"]
    result = explain("failed to load 'a' version 1: Internal: no moon")
    assert not result.diagnoses and "no moon" in result.unrecognised[0][1]


def test_a_line_that_only_introduces_a_known_error_is_not_called_unrecognised():
    result = explain("failed to load 'a' version 1: Internal:\nCUDA out of memory")
    assert ([found.code for found in result.diagnoses], result.unrecognised) == (["gpu-memory"], [])


def test_a_table_with_a_model_is_not_called_empty():
    rule = "+-------+---------+--------+"
    assert not explain(
        f"| Model | Version | Status |\n{rule}\n| a     | 1       | READY  |\n{rule}"
    ).diagnoses


@pytest.mark.parametrize(
    "text",
    ["INFO Driver shutting down", "auto complete is not supported for this shell", "unable to load model x"],
)
def test_the_words_of_other_programs_are_left_alone(text):
    assert not explain(text).diagnoses
