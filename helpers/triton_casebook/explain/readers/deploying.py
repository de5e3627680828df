"""The readers that catalogue/deploying.toml names."""

import re

from triton_casebook.explain.near import Values, around
from triton_casebook.wording import Hit


def unless_told_better(hit: Hit) -> Values | None:
    """Triton's own words for a failed load say more, and of two consequences the first is kept."""
    if re.search("no version is available|failed to poll", hit.below(3)):
        return None
    is_any_pipelines = "pipeline" in hit.words.lower() or "unique-id" in hit.words.lower()
    return None if is_any_pipelines and "inferserver" not in around(hit, 12) else {}


_WHAT_TO_INSTALL: dict[str, Values] = {
    "or higher is required": {
        "name": "cmake",
        "cure": "install a CMake of at least that version, with pip install cmake or from Kitware's apt "
        "repository: the system's is too old.",
    },
    "rapidjson": {"cure": "apt-get install rapidjson-dev, then configure again in an empty build folder."},
    "cudnn": {
        "cure": "install cuDNN's development files, which the CUDA toolkit does not hold; or build in the "
        "release's container.",
    },
    "cuda|nvcc": {
        "cure": "install the CUDA toolkit, and put its bin on PATH or set CUDAToolkit_ROOT. To build without "
        "CUDA, pass -DTRITON_ENABLE_GPU=OFF, or leave --enable-gpu out."
    },
    "nvinfer|tensorrt": {
        "cure": "install TensorRT's development files, and give their folders in "
        "TRITON_TENSORRT_INCLUDE_PATHS and TRITON_TENSORRT_LIB_PATHS; or build in the release's container."
    },
    "torch": {
        "cure": "give libtorch's folders in TRITON_PYTORCH_INCLUDE_PATHS and TRITON_PYTORCH_LIB_PATHS, or "
        "the release's PyTorch image in TRITON_PYTORCH_DOCKER_IMAGE."
    },
    "triton(?:common|client|core|backend)": {
        "cure": "that is a part of Triton: build and install it from the same release branch, or unpack the "
        "release's clients archive, and add its lib/cmake to CMAKE_PREFIX_PATH."
    },
    "grpc|protobuf|absl|libevent|evhtp": {
        "cure": "Triton builds its own copy, from its third_party repository: run build.py or the top-level "
        "CMake project, not a subfolder's, and look above for a step that failed. In a project of your own, "
        "add that copy's folder to CMAKE_PREFIX_PATH."
    },
    "boost": {
        "cure": "install Boost's headers, in the version that this release's build.py downloads: the "
        "system's may be too old."
    },
}


def what_is_missing(hit: Hit) -> Values | None:
    if re.search(r"python\.h|cuda_utils|launcher\.c", around(hit, 2)):
        return None
    said = hit.words.lower() + hit.trail[:80]  # what precedes it is the path of the file that was being built
    return next((dict(values) for words, values in _WHAT_TO_INSTALL.items() if re.search(words, said)), {})
