"""What can still be said of an error that the catalogue lacks, from its status or kind. No diagnosis."""

import re
from collections.abc import Iterable

from triton_casebook.explain.readers.exceptions import step_by_words

_BY_STATUS = {
    r"triton error \[cuda\]|working triton installation|triton\.(?:runtime|compiler|language)": (
        "This looks like Triton the GPU compiler (pip's triton), which is another project than the "
        "inference server."
    ),
    r"(?:unavailable|version \d+): invalid[ _]arg|poll failed": (
        "The status says that a config was refused, or disagrees with its model's file. Compare names, "
        "types and dims, or delete the input and output lists and see what auto-complete makes of them."
    ),
    r"(?:unavailable|version \d+): not[ _]found": (
        "The status says that a file or a backend is missing. List the model's folder inside the container."
    ),
    r"(?:unavailable|version \d+): (?:internal|unknown)": (
        "The status says that the backend, or the model's own code, failed while loading. Load the model "
        "outside Triton, with its framework, in the same image."
    ),
    r"(?:unavailable|version \d+): (?:unavailable|unsupported)": (
        "The status says that the backend lacks something that the model needs: a file, a device or a "
        "feature. List the model's version folder, and run nvidia-smi, inside the container."
    ),
    r"creating server": (
        "The server stopped before it loaded any model, so look at its flags and its repository's path. "
        "Start it with only --model-repository, on an empty local folder, and add the rest back in turn."
    ),
    r"statuscode\.invalid_argument|code ?= ?invalidargument|invalid_argument: |\[400\]": (
        "The status says that the server refused the request. Compare it with GET /v2/models/MODEL/config."
    ),
    r"statuscode\.(?:internal|unknown)|code ?= ?(?:internal|unknown)|(?:exception:|13) internal|\[500\]": (
        "The status says that the model or its backend failed on this request. The server's log should have "
        "more."
    ),
    r"statuscode\.unavailable|code ?= ?unavailable|(?:exception:|14) unavailable|\[503\]": (
        "The status says that the connection failed, or that the server cannot take requests now. See "
        "whether it is still running, and whether is_server_ready passes from the same place."
    ),
}


def hints(lines: Iterable[str]) -> list[str]:
    """At most one for a line, and each once."""
    return list(dict.fromkeys(filter(None, map(_hint, lines))))


def _hint(line: str) -> str:
    for status, hint in _BY_STATUS.items():
        if re.search(status, line, re.IGNORECASE):
            return hint
    if re.search(r"^[A-Z]\w{1,40}Error: |object has no attribute", line):
        opening = "This is a Python exception. Give its whole traceback, which says whose code raised it."
        step = step_by_words(line)
        return f"{opening} If it is a model's: {step}" if step else opening
    return ""
