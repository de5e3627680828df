"""The readers that catalogue/crashes.toml names."""

import re

from triton_casebook.explain.near import Values, around
from triton_casebook.explain.readers.libraries import LIBRARY_HINTS, SYMBOLS
from triton_casebook.explain.readers.stacks import read_stack
from triton_casebook.wording import Hit

_SAID_WHY = re.compile(r"\bf\d{4} [^\n]{1,200}\.cc:\d{1,6}\] check failed: |triton\w*: [^\n]*assertion `")
_WHAT = re.compile(r"what\(\): {1,9}((?:[^\n\\]|\\[^n\n]){1,160})")
_THROWN = re.compile(r"an instance of \\?'([\w:]{1,80})")
_STEP_BY_EXCEPTION = {
    "length_error|bad_array_new_length": (
        "a size was negative or absurd. Look for a -1 that reached a buffer: an input or output whose dims "
        "are variable where the backend or client needs them fixed, or a malformed BYTES tensor. Then try "
        "the latest release."
    ),
    "null not valid|construction from null": (
        "a string that the code takes for granted is missing. Look for an unset environment variable, or a "
        "parameter or name that config.pbtxt lacks, and for a backend built for another release."
    ),
    "filesystem_error|filesystem error": (
        "the path in brackets cannot be used: list it inside the container, as the server's user, and "
        "correct the setting that names it."
    ),
    "future_error": (
        "one request was completed twice. In your own backend or C API code, set the promise only on the "
        "FINAL response. Otherwise it is a fault of the release, most often with decoupled models or BLS: "
        "upgrade."
    ),
    "without an active exception": (
        "a C++ thread was still running when its owner ended, which usually follows another error or an "
        "exit. Look above for that; at a normal stop it does no harm."
    ),
    "backend::BackendModel": (
        "a backend could not set up a model, and lost its own message. Check that the model's file has the "
        "name that the backend looks for, or set default_model_filename; then its instance_group and "
        "parameters. A later release may print the reason."
    ),
}


def read_uncaught(hit: Hit) -> Values | None:
    if "worker thread" in around(hit, 2) or _SAID_WHY.search(hit.above(2)):
        return None
    start = "\n".join((hit.words + hit.after).split("\n", 2)[:2])
    found = _WHAT.search(start) or _THROWN.search(start)
    reason = f"on an uncaught C++ exception: {found[1].strip().rstrip('.')}" if found else ""
    values = read_stack(hit) | {"reason": reason}
    step = next((step for words, step in _STEP_BY_EXCEPTION.items() if re.search(words, start)), "")
    if "backend::BackendModel" in start:
        values.setdefault("stack", "A backend threw it")
    return values | {"step": step} if step else values


def when_it_was_damaged(hit: Hit) -> Values:
    """An unload can also be one side of a race, so only a bad free beside it is taken for harmless."""
    said = around(hit, 2)
    if re.search(
        r"cleaning up|timeout \d{1,4}: found|unload|finalize|auto.complete|signal \((?:2|15)\)", said
    ):
        return {"only": ("at-exit",)} if re.search("free|munmap", hit.words) else {"first": "at-exit"}
    if re.search("stack smashing|addresssanitizer", hit.words.lower()):
        return {"first": "mixed-libraries"}
    values: Values = {"first": "under-load"} if re.search("reference count|malloc|corrupted", said) else {}
    if "dtype 17" in hit.trail:
        values["what"] = "native code freed numpy's dtype for objects, which string tensors have, too often"
    return values


_BAD_SHAPE = (
    "the file's name says whose code it is, most often TensorFlow's. Look for a tensor with a dimension of 0 "
    "or -1: an input too small for the model's layers, an empty batch, or a -1 in the config that an old "
    "release passes on. Run the same input outside Triton, and try the latest release."
)
_NO_THREAD = (
    "the system refused a new thread. Raise the container's pids and memory limits, or use fewer instances "
    "and threads."
)


def failed_check(hit: Hit) -> Values | None:
    """As glog, Abseil and TensorFlow log it before they abort."""
    place = re.search(r"(\w{1,60}\.(?:cc|cpp|h|cu)):\d{1,6}\] \W?$", hit.lead)
    is_fatal = re.search(r"\b[fe](?:\d{4} \d\d:| \S{1,200}$)", hit.lead.rstrip())
    if not (place and is_fatal):
        return None
    if "pthread_create" in hit.words + hit.trail:
        return {"source": place[1], "step": _NO_THREAD}
    is_about_a_shape = re.search(r"shape|tensor(?!flow)|dims?\b|size", f"{place[1]} {hit.words.lower()}")
    return {"source": place[1], "step": _BAD_SHAPE if is_about_a_shape else ""}


def dcgm_start(hit: Hit) -> Values:
    values = (
        {"why": ": it lacks permission, as is reported for GPUs in MIG mode"} if "-17" in hit.trail else {}
    )
    if "[model analyzer]" in hit.above(3):
        values["step"] = "Model Analyzer measures with it: give it a whole GPU, or use perf_analyzer alone."
    return values


def assertion_in_triton(hit: Hit) -> Values | None:
    return read_stack(hit) if re.search("triton\\w*: (?!.*rapidjson)", hit.lead) else None


_GROWTH_HINTS = {
    "onnx ?runtime|arena|requested buffer": (
        "ONNX Runtime's arena keeps what the largest shape took: set the parameter "
        "memory.enable_memory_arena_shrinkage to gpu:0. For a KIND_CPU instance, it is the host's memory."
    ),
    "oom when allocating|dst tensor|resource_?exhausted": (
        "TensorFlow keeps all that it takes, even after an unload: cap it with "
        "--backend-config=tensorflow,gpu-memory-fraction."
    ),
    r"tensorrt.llm|\(/app/ten|tllm": (
        "For TensorRT-LLM, lower the KV cache's share (kv_cache_free_gpu_mem_fraction), or build with a "
        "smaller max_batch_size and max_num_tokens, or for more GPUs."
    ),
    "tried to allocate|torch": (
        "PyTorch keeps freed blocks: in a Python model, run under torch.inference_mode() and on the "
        "instance's own GPU; for the backend, set ENABLE_CACHE_CLEANING. For vLLM, lower "
        "gpu_memory_utilization or max_model_len."
    ),
    r"logging\.cc|\[trt\]|error code \d|cuda error in ": (
        "A TensorRT instance reserves memory for its profile's largest shapes: build with smaller "
        "--maxShapes."
    ),
    "nvjpeg": "Each decoding thread of DALI has buffers of its own: lower num_threads.",
    "nvmapmemalloc": "A Jetson's GPU shares the host's memory, so free that too.",
}


def whose_memory(hit: Hit) -> Values | None:
    said = around(hit)
    if "java.lang" in said:
        return None
    if "finalize cuda memory manager: cnmem" in said:
        return {
            "cap": (
                "Triton found no room for its own pool at the start: lower --cuda-memory-pool-byte-size, "
                "or hide a full GPU with CUDA_VISIBLE_DEVICES. Then"
            )
        }
    if "is smaller than requested bytes" in said:
        return {
            "cap": (
                "raise or remove gpu_mem_limit, which ONNX Runtime's arena has reached. If the GPU is full "
                "too,"
            )
        }
    if "device:cpu" in said:
        return {
            "whose": "host",
            "tool": "free or docker stats",
            "hint": "The failing allocator is the CPU's, so raise the container's limit.",
        }
    if re.search(r"(?:of size|bytes of) \d{13}|allocate \d{4,}(?:\.\d+)? gib", said):
        return {
            "cap": (
                "no GPU has that much, so look first for a wrong shape, or garbage in a length. ONNX "
                "Runtime is also reported to ask for such sizes under heavy load, until it is restarted. "
                "For that,"
            )
        }
    return {"hint": next((hint for words, hint in _GROWTH_HINTS.items() if re.search(words, said)), "")}


def is_a_refusal(hit: Hit) -> bool:
    """A full pool is only a warning where Triton falls back to other memory."""
    is_an_error = re.search(r"unavailable|statuscode|exception|error", hit.lead)
    return bool(is_an_error) and not re.search("falling back|preallocated", hit.words.lower() + hit.below(1))


def only_a_refusal(hit: Hit) -> Values | None:
    return {} if is_a_refusal(hit) else None


def read_threads(hit: Hit) -> Values | None:
    """The same reason is given for a busy socket or a locked file."""
    said = around(hit)
    if re.search(r"recv|socket|connect|read from|write to|\bf?lock", said):
        return None
    if re.search("thread|system_error", said):
        return {}
    return {"why": "the system refused a resource for now, most often a thread or a process", "unsure": True}


_NOT_PRELOADED = (
    "LD_PRELOAD needs its path inside the container that prints this: mount or copy it there. Until then "
    "its operators or plugins are missing."
)


def whose_symbol(hit: Hit) -> Values:
    symbol = hit.trail[:200].lstrip().partition(" ")[0]
    return next(
        (
            {"what": what, "hint": hint and f"{hint} Also,"}
            for part, what, hint in SYMBOLS
            if re.search(part, symbol)
        ),
        {},
    )


def _library(hit: Hit) -> Values | None:
    if preloaded := re.search(r"object \\?'?([^\s'\"\\]{1,200})\W{0,3} from LD_PRELOAD", hit.before[-300:]):
        return {"name": preloaded[1], "hint": _NOT_PRELOADED}
    found = re.search(r"([\w.+-]{1,100}\.so(?:\.\d\w*)*): $", hit.before[-120:])
    found = found or re.search(r"\b(lib[\w+-]{1,100}\.so(?:\.\d\w*)*)", around(hit))
    name = found[1] if found else ""
    if name.startswith("libpython") or (name.startswith("libmkl") and "undefined symbol" in hit.above(1)):
        return None
    if name.startswith("libcudart") and "perf_" in hit.lead:
        return {"name": name, "hint": "install that version of the CUDA runtime, or use the -py3-sdk image."}
    hint = next((text for starts, text in LIBRARY_HINTS.items() if name.startswith(starts)), "")
    return {"name": name, "hint": hint}


def library_named(hit: Hit) -> Values:
    """For a message that was cut before the loader's reason."""
    if "libstdc++" in hit.trail:
        return {
            "hint": "it probably needs a newer libstdc++ than this image has: build it in the image. Then"
        }
    values = _library(hit) or {}
    return {"hint": f"if {values['name']} is missing, {values['hint']} Then"} if values.get("hint") else {}


def library_not_warned_of(hit: Hit) -> Values | None:
    return None if re.search("\\bw\\d{4} |: w |could not load dynamic", hit.lead) else _library(hit)
