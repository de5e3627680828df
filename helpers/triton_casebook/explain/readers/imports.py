"""The next step after a failed import, by the name of the module."""

import re
import sys

from triton_casebook.explain.near import Values
from triton_casebook.wording import Hit

_PACKAGES = {
    "cv2": "opencv-python-headless",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "skimage": "scikit-image",
    "paddle": "paddlepaddle",
    "google": "protobuf",
    "pkg_resources": "'setuptools<81'",
    "cuda": "cuda-python",
    "cupy": "cupy-cuda12x",
    "faiss": "faiss-cpu",
    "fitz": "pymupdf",
    "whisper": "openai-whisper",
    "zmq": "pyzmq",
    "dotenv": "python-dotenv",
    "Crypto": "pycryptodome",
    "nemo": "nemo_toolkit",
    "ruamel": "ruamel.yaml",
    "attr": "attrs",
    "dateutil": "python-dateutil",
    "bs4": "beautifulsoup4",
}
_NAMED_AS_ON_PYPI = re.compile(
    r"numpy|scipy|pandas|torch(?:vision|audio)|transformers|tokenizers|diffusers|accelerate|sentencepiece"
    r"|tiktoken|sentence_transformers|huggingface_hub|safetensors|einops|timm|peft|librosa|soundfile|numba"
    r"|requests|boto3|redis|pydantic|joblib|xgboost|lightgbm|catboost|spacy|nltk|onnx|keras|jax|matplotlib"
    r"|tqdm|shapely|pyclipper|ultralytics|packaging|six|typing_extensions|psutil|pycuda|mpi4py|omegaconf"
)
_KNOWN_CHANGES = {
    "cuda|cudart|nvrtc": "cuda-python 13 moved it to cuda.bindings: pip install 'cuda-python<13'.",
    "cached_download": "huggingface_hub 0.26 removed it: install an older one, or upgrade what imports it.",
    "builder|runtime_version": "the generated code is newer than the installed protobuf: upgrade protobuf.",
    "HfFolder": "huggingface_hub 1.0 removed it: install 'huggingface_hub<1', or upgrade what imports it.",
    "Mapping|MutableMapping|Iterable|Sequence|Callable": (
        "if it comes from collections, Python 3.10 keeps it in collections.abc: upgrade what imports it."
    ),
}
_MAKE_IMPORTABLE = (
    "put it beside model.py, or mount its parent folder and add that to the server's PYTHONPATH"
)
_WHERE = (
    "in the server's image or in an environment that conda-pack has packed and EXECUTION_ENV_PATH names "
    "(from <<execution-environments>>). Only the Python that Triton runs counts: if it is installed "
    "already, print sys.path "
    'from model.py. For a packed environment, check that the log says "Using Python execution env", and '
    "pack it again with the container's Python version and PYTHONNOUSERSITE=True."
)
_OTHER_PYTHON = (
    "its compiled part is missing for this Python: it was installed for another Python version or system "
    "than the stub's. Make the environment inside the Triton container, with the version of its python3, or "
    "build a stub for yours."
)
_IMAGES = {"vllm": "YY.MM-vllm-python-py3", "tensorrt_llm": "YY.MM-trtllm-python-py3"}
_USUALLY_OWN = ("app", "common", "config", "core", "helpers", "lib", "models", "modules", "src", "utils")


def is_published(name: str) -> bool:
    return name in _PACKAGES or bool(_NAMED_AS_ON_PYPI.fullmatch(name))


def cure_for(name: str) -> str:
    top, _, inner = name.rstrip(".").partition(".")
    if top.isdigit():
        return (
            f"Triton imports the model's file under that name. Check that the version folder {top} holds "
            "it, under the name in default_model_filename, and that the server's user may read both."
        )
    if top in _USUALLY_OWN:
        return (
            f"do not pip install that name, which suggests code of your own: {_MAKE_IMPORTABLE}. Triton "
            "puts the model's folder last on sys.path, so an installed package of that name hides it."
        )
    if top in sys.stdlib_module_names:
        return (
            f"{top} is a module of Python's own. If you have a package of that name, rename it; if not, the "
            "code needs another Python version than the server's."
        )
    if top in _IMAGES:
        return (
            f"use the image {_IMAGES[top]}, with no source checkout of {top} in the working directory or on "
            f"PYTHONPATH; or install the {top} of this release in the server's Python."
        )
    if name in ("tritonserver", "tritonfrontend"):
        return "pip install its wheel from /opt/tritonserver/python, which recent releases have."
    if re.search(r"(?:^|\.)_[a-zA-Z]\w*$", inner) and top not in ("sklearn", "scipy", "torch", "pandas"):
        return f"{top} is found, but {_OTHER_PYTHON}"
    if inner:
        return (
            f"{top} is found, but has no {inner}: install the version that the model was written or saved "
            f"with, built for the server's Python. Check too that no other file or folder is named {top}."
        )
    if name in ("torch", "tensorflow", "onnxruntime", "tensorrt"):
        return (
            f"Triton's backends come without their frameworks' Python packages: pip install {name}, {_WHERE}"
        )
    if name == "zmq":
        return f"PyTriton's proxy model needs it, as may your own code: pip install pyzmq, {_WHERE}"
    if top in _PACKAGES or _NAMED_AS_ON_PYPI.fullmatch(top):
        return f"install its package (probably pip install {_PACKAGES.get(top, top)}), {_WHERE}"
    return (
        f"if it is your own or your project's code, {_MAKE_IMPORTABLE}. If it is a published package, pip "
        f"install it {_WHERE}"
    )


def failed_name(hit: Hit) -> Values:
    name, source = hit.fields.get("name", ""), hit.fields.get("other", "")
    if "partially initialized" in hit.words + hit.trail:
        return {
            "other": "",
            "step": "two modules import each other, or a file of yours has a library's name. Rename that "
            "file, or move one import into the function that needs it.",
        }
    if source.partition(".")[0] in (*_USUALLY_OWN, "model"):
        return {
            "step": "another module of that name is found first: see the path at the end of the message. "
            "Rename yours, or put its folder first with sys.path.insert(0, ...)."
        }
    if name in ("_imaging", "_C", "_ccallback_c", "_psutil_linux", "cygrpc", "etree", "ft2font"):
        return {"step": _OTHER_PYTHON}
    if source == "typing":
        return {"step": "the code needs a newer Python than the server's: import it from typing_extensions."}
    if source and not source.startswith(("cuda", "huggingface_hub", "google.protobuf", "collections")):
        return {}
    return {"step": next((step for names, step in _KNOWN_CHANGES.items() if re.fullmatch(names, name)), "")}
