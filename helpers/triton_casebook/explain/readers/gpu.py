"""The readers that catalogue/gpu.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words, preceded_by
from triton_casebook.wording import Hit

_CPU_BUILD = r"does not support|not supported|enable_gpu=off|gpu build|cpu-only"
_OF_MODEL = preceded_by(r"of model (?P<model>\S+)")
_REACH = (
    "run the container with --gpus all (in Kubernetes, request nvidia.com/gpu), and check that nvidia-smi "
    "works inside it"
)


def why_no_instance(hit: Hit) -> Values:
    values = _OF_MODEL(hit) or {}
    if re.search(_CPU_BUILD, hit.words.lower()):
        values["why"] = "this server was built without GPU support"
        values["hint"] = (
            "set instance_group [ { kind: KIND_CPU } ], with no gpus and no GPU accelerator; or use the "
            "GPU image."
        )
    return values


def usable_gpus(hit: Hit) -> Values:
    """The message ends with the GPUs that the server can use."""
    values = _OF_MODEL(hit) or {}
    if re.search(r" are:\s*(?:[\"|]|$)", hit.trail):
        values["detail"] = ". It lists no usable GPU at all"
        values["hint"] = (
            f"{_REACH}; for an old card or a Jetson, lower --min-supported-compute-capability. To use the "
            f"CPU, set kind: KIND_CPU and remove gpus."
        )
    elif "device_count" in hit.words:
        values["hint"] = "the weights were saved on that GPU: give torch.load a map_location."
    elif "ordinal" in hit.words.lower():
        values["hint"] = (
            "compare nvidia-smi -L in the container with the numbers in instance_group, in the model's "
            "code, and for an LLM in its ranks and gpu_device_ids. The GPUs in sight are numbered from 0."
        )
    elif usable := re.search(r" are: (\d[\d, ]*)", hit.trail):
        values["detail"] = f". It can use only {usable[1].strip(', ')}"
    return values


_DRIVER_HINTS = {
    "named symbol not found": (
        "update Docker Desktop or nvidia-container-toolkit: error 500 comes under WSL from a driver of 555 "
        "or later."
    ),
    "nvml: unknown error": (
        "restart the container, and update nvidia-container-toolkit: a running one can lose its GPUs when "
        "systemd reloads."
    ),
    "not yet initialized": "start nvidia-fabricmanager on the host.",
    "unsupported display driver": (
        "reboot if the driver was updated. If not, take /usr/local/cuda/compat off the library path: the "
        "container's libcuda there may be hiding the "
        "host's newer one."
    ),
    "cuda error: initialization error": (
        "if it comes from a child process, start that with spawn: CUDA does not survive a fork."
    ),
    "version mismatch": "reboot: the driver was updated, and its old kernel module is still loaded.",
}
# The start script says why it chose minor version compatibility, in the words of these errors, and goes on.
_BANNER = re.compile("container but was unavailable|minor version compatibility")


def why_no_cuda(hit: Hit) -> Values | None:
    if _BANNER.search(around(hit, 2)):
        return None
    said = around(hit, 1)
    hint = next((f"{hint} Otherwise," for words, hint in _DRIVER_HINTS.items() if words in said), "")
    is_metrics = "initialize nvml" in hit.words.lower()
    return {"hint": hint, "also": "For the CPU only, start with --allow-gpu-metrics=false." * is_metrics}


_DRIVER_SIGNS = {
    "cuda failure 35": {
        "also": (
            "But first see that nvidia-smi works inside the container, which needs --gpus all. With no "
            "GPU, use Triton <<onnx-auto-complete-on-cpu>> or later, whose ONNX auto-complete needs none, "
            "or set KIND_CPU and --strict-model-config=true."
        )
    },
    "built for nvidia driver|unsatisfied|ptx|too old|newer cuda driver|in the installed cuda": {
        "why": "is older than this image's CUDA needs",
        "also": "A newer CUDA inside the container does not help.",
    },
    "forward compatibility|compat_not_supported": {
        "why": "is older than this image's CUDA, and only data-centre GPUs can bridge that",
        "also": "If the driver was just updated, reboot.",
    },
}


def why_too_old(hit: Hit) -> Values | None:
    return None if _BANNER.search(around(hit, 2)) else by_words(_DRIVER_SIGNS)(hit)
