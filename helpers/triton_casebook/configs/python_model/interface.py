"""What the Python backend offers a model's code, after its ``pb_stub.cc`` and its utilities, up to r26.07."""

ADDED_LATER = (
    *("Tensor", "InferenceRequest", "InferenceResponse", "TritonError", "TritonModelException", "Logger"),
    *("PreferredMemory", "MetricFamily", "TRITONSERVER_MEMORY_GPU", "TRITONSERVER_MEMORY_CPU"),
    *("load_model", "unload_model", "is_model_ready", "get_model_dir"),
)
"""The module has these only once ``model.py`` has been imported."""

_MODULE = (
    *("get_input_tensor_by_name", "get_output_tensor_by_name"),
    *("get_input_config_by_name", "get_output_config_by_name", "using_decoupled_model_transaction_policy"),
    *ADDED_LATER,
    *("triton_string_to_numpy", "triton_to_numpy_type", "numpy_to_triton_type", "TRITON_STRING_TO_NUMPY"),
    *("serialize_byte_tensor", "deserialize_bytes_tensor", "ModelConfig", "np", "json", "struct"),
    *("TRITONSERVER_REQUEST_FLAG_SEQUENCE_START", "TRITONSERVER_REQUEST_FLAG_SEQUENCE_END"),
    *("TRITONSERVER_REQUEST_RELEASE_ALL", "TRITONSERVER_REQUEST_RELEASE_RESCHEDULE"),
    "TRITONSERVER_RESPONSE_COMPLETE_FINAL",
)
_LOGGER = (
    *("log_info", "log_warn", "log_error", "log_verbose", "log"),
    *("INFO", "WARNING", "ERROR", "VERBOSE", "LogLevel"),
)
_REQUEST = (
    *("inputs", "requested_output_names", "request_id", "correlation_id", "parameters", "flags"),
    *("get_response_sender", "is_cancelled", "exec", "async_exec", "timeout", "trace"),
    *("set_flags", "set_release_flags"),
)
_RESPONSE = ("output_tensors", "has_error", "error", "parameters")
_TENSOR = ("as_numpy", "name", "shape", "triton_dtype", "is_cpu", "to_dlpack", "from_dlpack")

OFFERED: dict[str, tuple[str, tuple[str, ...]]] = {
    "pb": ("pb_utils", _MODULE),
    "pb.Logger": ("pb_utils.Logger", _LOGGER),
    "request": ("A request", _REQUEST),
    "call": ("A request", _REQUEST),
    "response": ("A response", _RESPONSE),
    "answer": ("A response", _RESPONSE),
    "tensor": ("A pb_utils.Tensor", _TENSOR),
    "sender": ("A response sender", ("send", "is_cancelled")),
}
"""By dotted name or by kind of value: what to call it, and its attributes."""

MEANT = {"warning": "log_warn", "log_warning": "log_warn", "debug": "log_verbose", "log_debug": "log_verbose"}
CALL_NEEDS = ("model_name", "inputs", "requested_output_names")
KEYWORDS = {
    "pb.InferenceResponse": ("output_tensors", "error", "parameters"),
    "pb.InferenceRequest": (
        *CALL_NEEDS,
        *("model_version", "request_id", "correlation_id", "flags", "timeout", "parameters"),
        *("preferred_memory", "trace"),
    ),
}
SIGNATURES = {
    "auto_complete_config": "a @staticmethod, auto_complete_config(config)",
    "initialize": "initialize(self, args)",
    "execute": "execute(self, requests)",
    "finalize": "finalize(self)",
}
