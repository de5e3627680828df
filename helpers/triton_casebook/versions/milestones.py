"""The containers that ``explain`` names in its advice, and that no finding or cure depends on.

Each is the first with that change, unless its key says "last" or "reported". They were read from upstream's
source and reports, not measured.
"""

MILESTONES = {
    "last-swapped-input-map": "19.04",
    "last-v1-protocol": "20.03",
    "v2-protocol": "20.06",
    "tensorflow-scalars-last-miscounted": "20.07",
    "cloud-library-first-mended": "20.08",
    "s3-endpoints": "20.10",
    "sdk-image-renamed": "20.12",
    "last-python-backend-with-grpc": "21.03",
    "python-backend-uses-shm": "21.04",
    "execution-environments": "21.06",
    "first-stub-timeout": "21.06",
    "s3-https": "21.06",
    "sequence-fillers-mended": "21.06",
    "last-stub-timeout": "21.08",
    "bls": "21.09",
    "model-directory-variable": "21.09",
    "s3-without-config": "22.01",
    "bls-sequences": "22.02",
    "pytorch-named-inputs": "22.04",
    "onnx-auto-complete-on-cpu": "22.05",
    "pytorch-strings": "22.05",
    "auto-complete-by-default": "22.07",
    "signature-reported-ignored": "22.07",
    "gcs-needs-a-key": "22.08",
    "tensorflow-2-by-default": "22.08",
    "python-logger": "22.09",
    "empty-gpu-tensors": "22.10",
    "tensorrt-uint8": "22.10",
    "unload-race-mended": "22.11",
    "gcs-public-buckets": "23.01",
    "last-with-stale-errno": "23.01",
    "cloud-loop-last-reported": "23.02",
    "gcs-workload-identity": "23.03",
    "bls-preferred-memory": "23.04",
    "tensorflow-1-dropped": "23.04",
    "error-without-outputs": "23.06",
    "environment-folders": "23.07",
    "pytorch-kind-model": "23.07",
    "s3-http2": "23.07",
    "dlpack-strides-mended": "23.09",
    "onnx-scalars": "23.10",
    "cloud-library-reported-good": "23.12",
    "generate-stream-crash-mended": "23.12",
    "fil-precision-reported-good": "24.01",
    "float-parameters": "24.02",
    "image-without-onnx": "24.02",
    "tensorrt-data-dependent-shapes": "24.02",
    "fil-xgboost-1.7": "24.03",
    "async-decoupled-bls": "24.04",
    "fil-precision-reported": "24.04",
    "first-grpc-race-mended": "24.04",
    "openvino-dynamic-shapes": "24.04",
    "unique-shm-names": "24.04",
    "stub-not-restarted": "24.06",
    "tensorrt-bf16": "24.06",
    "cloud-library-reported": "24.07",
    "python-bf16": "24.08",
    "fil-ubjson": "24.10",
    "numpy-2-works": "24.11",
    "deferred-unregistering": "24.12",
    "second-grpc-race-mended": "24.12",
    "last-with-tensorflow": "25.02",
    "crashes-on-cancel-mended": "25.04",
    "onnx-tensorrt-device-mended": "25.04",
    "sagemaker-input-limit": "26.03",
    "azure-managed-identity": "26.05",
    "an-example": "26.06",
    "newest-python-backend-read": "26.07",
}

# The names of each class of pb_utils, read from python_backend's branches.
# "name:YY.MM" is the first that has a late one.
PB_UTILS_NAMES = {
    "InferenceRequest": (
        "inputs request_id correlation_id requested_output_names exec:21.09 async_exec:21.09 flags:22.02 "
        "set_flags:22.02 get_response_sender:22.05 parameters:23.03 timeout:23.03 trace:23.08 "
        "is_cancelled:23.10 set_release_flags:23.11"
    ),
    "InferenceResponse": "output_tensors has_error error parameters:25.02",
    "InferenceResponseSender": "send is_cancelled:23.10",
    "Tensor": (
        "name as_numpy triton_dtype to_dlpack:21.08 from_dlpack:21.08 is_cpu:21.08 shape:22.08 "
        "__dlpack__:23.05 __dlpack_device__:23.05"
    ),
    "TritonError": "message code:23.09",
    "Logger": "log log_info log_warn log_error log_verbose",
    "pb_utils": (
        "get_input_tensor_by_name get_output_tensor_by_name get_input_config_by_name "
        "get_output_config_by_name triton_string_to_numpy triton_to_numpy_type numpy_to_triton_type "
        "serialize_byte_tensor deserialize_bytes_tensor using_decoupled_model_transaction_policy:22.05 "
        "PreferredMemory:23.04 MetricFamily:23.05 get_model_dir:23.07 load_model:23.07 unload_model:23.07 "
        "is_model_ready:23.07"
    ),
}
