"""Where a missing shared library or symbol comes from."""

# By the start of the name. The first that fits is taken.
LIBRARY_HINTS = {
    (
        "libGL.",
        "libglib",
        "libgthread",
        "libSM",
        "libX11",
        "libXext",
        "libXrender",
        "libxcb",
    ): (
        "it is a desktop library, which OpenCV usually asks for: install opencv-python-headless in place "
        "of opencv-python, or apt-get install libgl1 libglib2.0-0 libsm6 libxext6."
    ),
    ("libnvdla", "libnvos", "libnvrm", "libnvmedia"): (
        "it comes from a Jetson's JetPack: run with --runtime=nvidia, and use the build for that JetPack."
    ),
    ("libb64",): "run apt-get install libb64-0d, or use the container that the binary came from.",
    ("libre2", "libdcgm", "libarchive", "libnuma", "libssl", "libcrypto", "libboost", "libcurl"): (
        "the binary is from another image or Linux release: install that very version of the library, or run "
        "it in the container that it came from."
    ),
    ("libtriton_",): (
        "if the file is there, it was built for another processor, or a library that it needs is missing: "
        "build it inside this image."
    ),
    ("libmpi", "libucs", "libucp", "libucc", "libopen-"): (
        "it comes with HPC-X or Open MPI: add /opt/hpcx/ucx/lib, /opt/hpcx/ucc/lib and /opt/hpcx/ompi/lib "
        "to LD_LIBRARY_PATH, or install libopenmpi-dev."
    ),
    ("libtritonserver",): (
        "add the server's lib folder, /opt/tritonserver/lib, to LD_LIBRARY_PATH. If this image lacks it, "
        "use the server's; or take a plugin that needs it out of this program's LD_PRELOAD."
    ),
    ("libtorch", "libc10", "libmkl", "libonnxruntime", "libopenvino"): (
        "for a backend or its plugin, add the backend's folder, such as /opt/tritonserver/backends/pytorch, "
        "to LD_LIBRARY_PATH. For a Python package, install the build that goes with the installed framework."
    ),
    ("libnvinfer_plugin_tensorrt_llm", "libtensorrt_llm"): (
        "use the -trtllm-python-py3 image with the tensorrt_llm that it ships, and do not pip install "
        "another over it or replace its LD_LIBRARY_PATH."
    ),
    ("libsndfile",): "run apt-get install libsndfile1 in the image.",
    ("libgomp",): "run apt-get install libgomp1 in the image.",
    ("libnvcuvid", "libnvidia-encode"): "add video to the container's NVIDIA_DRIVER_CAPABILITIES.",
    ("libcuda.", "libnvidia-"): (
        "it comes from the host's driver: run the container with --gpus all. On a Jetson, use the JetPack "
        "build, or build without GPU metrics."
    ),
    (
        *("libcudart", "libcudnn", "libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse"),
        *("libcupti", "libcufile", "libcutensor", "libcudla", "libnccl", "libnv"),
    ): (
        "it belongs to another version of CUDA, cuDNN or TensorRT than is installed: use a build made "
        "for this image or JetPack, or install that version."
    ),
}

# Part of a symbol's name, its library, and what to do first.
SYMBOLS = [
    (
        "tensorrt_llm",
        "TensorRT-LLM",
        "use an image whose TensorRT-LLM is the version that you need, and do not pip install another over "
        "it.",
    ),
    (r"_z(?:t[vis])?nk?(?:3c10|2at|5torch|6caffe2)", "PyTorch", ""),
    (
        "tensorflow",
        "TensorFlow",
        "build it in the tensorflow container of the same YY.MM, not against pip's.",
    ),
    ("nvinfer1", "TensorRT", ""),
    (r"mkl_|ijit_", "MKL", "keep one MKL on the library path."),
    (
        r"^[\W_]*(?:nvjitlink|cublas|cudnn|nccl|cusparse)",
        "a CUDA library, or does not find it",
        "see with ldd which copy of it is loaded. Pip's nvidia-* packages may be mixed with the image's "
        "CUDA; a CPU-only image may lack it, or have only a stub.",
    ),
    (
        "tritonmodel|fastertransformer",
        "FasterTransformer",
        "install libtransformer-shared.so and the backend's library from one and the same build.",
    ),
    (r"\b_?py[a-z]+_", "Python", "use the Python version that it was built for."),
]
