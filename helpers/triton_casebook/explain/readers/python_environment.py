"""The readers that catalogue/python-environment.toml names."""

import re
import sys

from triton_casebook.explain.context import frame_of
from triton_casebook.explain.near import Values, around
from triton_casebook.explain.readers.imports import cure_for, is_published
from triton_casebook.wording import Hit

_IN_SERVICE = ("out-of-memory", "native-crash", "stalled")


def while_loading(hit: Hit) -> Values | None:
    said = hit.lead + hit.words.lower()
    is_loading = re.search(r"failed to load|unavailable(?::| state)|create instance|initialize stub", said)
    return {} if is_loading and "process the request" not in said else None


def in_service(hit: Hit) -> Values:
    said = around(hit)
    if "will be restarted" in around(hit, 2):
        return {"only": _IN_SERVICE}
    values: Values = {
        "after": ". From <<stub-not-restarted>> Triton does not start another: load the model again"
    }
    return values | {"only": _IN_SERVICE} if re.search(r"process the request|in ensemble", said) else values


_UNPACKING = {
    "path is empty": ("is an empty path", "give the archive's path, or remove the parameter."),
    "ld_library_path": (
        "cannot be used, because the stub has no LD_LIBRARY_PATH, or cannot set it",
        "start the server with that variable set, as NVIDIA's images do; sudo and some launchers drop it.",
    ),
    "link": (
        "could not be unpacked",
        "a link in the archive could not be made. Load one model at a time (--model-load-thread-count=1), "
        "or unpack the archive yourself and name that folder (from <<environment-folders>>).",
    ),
    "path contains|path is absolute": (
        "holds a path that leads outside it, which Triton refuses from <<environment-paths-checked>>",
        "find that path with tar -tzf, and pack the environment again from inside its folder, with "
        "conda-pack.",
    ),
    "archive_write": (
        "could not be unpacked",
        "check that /tmp is writable and has room for the whole environment, and that the archive has no "
        "absolute paths.",
    ),
    "archive_read_open": (
        "cannot be opened as a tar.gz",
        "run tar -tzf on it inside the container, as the server's user. It must be readable, and "
        "conda-pack's tar.gz: not a zip, a Git LFS pointer or, before <<environment-folders>>, a folder.",
    ),
    "archive_read": (
        "is cut off or damaged",
        "test it with tar -tzf, and copy it again. In poll mode, move it into place only once it is whole.",
    ),
    "activate": (
        "has no bin/activate at its top",
        "make it with conda-pack, which adds that script. A tar of the environment's folder has one level "
        "too many, and a plain conda folder lacks the script.",
    ),
    "not currently supported": (
        "cannot be used on Windows",
        "install the packages in the server's own Python, and remove the parameter.",
    ),
}


def environment_step(hit: Hit) -> Values:
    path = hit.fields.get("path", "")
    if not path:
        said = hit.words.lower() + hit.trail
        found = (each for words, each in _UNPACKING.items() if re.search(words, said))
        trouble, step = next(found, ("", ""))
        return {"trouble": trouble, "step": step}
    if path.startswith("/tmp/folder"):
        step = (
            "the model came from cloud storage, and Triton downloads only the model's own folder. Put the "
            "archive inside that folder, with no .. in its path, or on the server's own disk."
        )
    elif "://" in path:
        step = (
            "it must be a local path. Put the archive into the model's folder, and write "
            "$$TRITON_MODEL_DIRECTORY/env.tar.gz."
        )
    elif path.startswith("$$TRITON_MODEL_DIRECTORY"):
        step = (
            "this release does not know $$TRITON_MODEL_DIRECTORY, which came in "
            "<<model-directory-variable>>. Upgrade, or give the full path."
        )
    elif "TRITON_MODEL_DIRECTORY" in path:
        step = "write exactly $$TRITON_MODEL_DIRECTORY, with two dollar signs, at the start of the path."
    else:
        step = (
            "list that path inside the container, where a host path does not count. "
            "$$TRITON_MODEL_DIRECTORY is the folder of config.pbtxt, not the version folder: put the "
            "archive there, and write $$TRITON_MODEL_DIRECTORY/env.tar.gz."
        )
    return {"trouble": "is not there for the server", "step": step}


_LEFT_THE_STANDARD_LIBRARY = {
    "distutils": "3.12",
    "imp": "3.12",
    "asyncore": "3.12",
    "cgi": "3.13",
    "audioop": "3.13",
    "aifc": "3.13",
    "imghdr": "3.13",
}
_SCRIPT_FRAME = re.compile(
    r'file "(?![^"\n]*(?:-packages|/\d{1,9})/)[^"\n]{1,300}", line \d{1,9}, in <module>'
)
_IN_A_PICKLE = re.compile(r"find_class|unpickle|pickle\.py|serialization\.py|(?:pickle|joblib|torch)\.load")
_OWN_ENTRIES = (
    "encodings",
    "triton_python_backend_utils",
    "c_python_backend_utils",
    "tritonclient",
    "tritongrpcclient",
    "tritonhttpclient",
    "geventhttpclient",
    "tensorrtserver",
    "numpy.core",
    "numpy._core",
)


def _is_a_scripts(hit: Hit) -> bool:
    """A traceback that passes through no model's folder, outside a server's log."""
    above = hit.above(30)
    is_in_server = re.search(r"model\.py|pb_stub|unavailable|failed to load|\.cc:\d", above)
    has_traceback = "traceback (most recent call last)" in above or _SCRIPT_FRAME.search(above)
    return bool(has_traceback and not is_in_server)


def _is_standard(name: str) -> bool:
    """Not so "code.utils": that is a package of the reader's, hidden by a standard module's name."""
    return name.partition(".")[0] in _LEFT_THE_STANDARD_LIBRARY or name in sys.stdlib_module_names


def _has_its_own_entry(name: str) -> bool:
    return name.startswith(_OWN_ENTRIES) or _is_standard(name)


def scripts_package(hit: Hit) -> Values | None:
    return {} if _is_a_scripts(hit) and not _has_its_own_entry(hit.fields["name"]) else None


def standard_module(hit: Hit) -> Values | None:
    name = hit.fields["name"]
    if not _is_standard(name) or name.startswith(_OWN_ENTRIES):
        return None
    top = name.partition(".")[0]
    if version := _LEFT_THE_STANDARD_LIBRARY.get(top):
        stopgap = " Until then, pip install setuptools brings it back." if top == "distutils" else ""
        return {"step": f"Python {version} removed it: upgrade the package that imports it.{stopgap}"}
    return {}


def read_package(hit: Hit) -> Values | None:
    name = hit.fields["name"]
    if _has_its_own_entry(name) or name == "model" or _is_a_scripts(hit):
        return None
    is_whole = is_published(name)  # even if the text ends with it
    note = (
        " A pickle or torch.load asks for it: the file stores its classes by module name, so that code must "
        "be importable as it was when saved."
        if _IN_A_PICKLE.search(around(hit, 4))
        else ""
    )
    return {"step": cure_for(name) + note} | ({"name": name} if is_whole else {})


def model_of_frame(hit: Hit) -> Values:
    """spaCy's "model 'en_core_web_sm'" is none of Triton's."""
    frame = frame_of(hit)
    return {"model": frame.model} if frame else {}
