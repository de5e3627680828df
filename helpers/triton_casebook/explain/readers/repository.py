"""The readers that catalogue/repository.toml names."""

import re

from triton_casebook.explain.near import Values, by_words
from triton_casebook.wording import Hit

_ODD_REPOSITORIES = {
    "error: model repository must be specified": {
        "why": "was started with no model repository",
        "step": (
            "in-process, give tritonserver.Server a model_repository=PATH. On a command line, pass "
            "--model-repository=PATH."
        ),
    },
    "output_model_repository": {
        "step": (
            "this is the folder in which Model Analyzer writes its variants, and the server must see it "
            "too. In docker mode, give --output-model-repository-path a folder that is mounted at the same "
            "path as on the host."
        )
    },
    "must be specified": {
        "why": "was started with no model repository",
        "step": (
            "pass --model-repository=PATH. If you did, it was lost on the way: look for a broken line with "
            "no backslash, a missing quote around sh -c, or an entrypoint that drops its arguments."
        ),
    },
    r"not a valid directory|\b(?:s3|gs|as)://": {
        "step": (
            "give a folder, not a file or an archive. In a bucket, there must be objects under that "
            "prefix, and another endpoint is written s3://HOST:PORT/BUCKET/PATH."
        ),
    },
    r"(?:file|directory) \w{2,12}://": {
        "step": (
            "Triton knows only s3://, gs:// and as://, and takes any other address for a local path. Use "
            "the store's S3 endpoint (s3://HOST:PORT/BUCKET/PATH), or mount or copy the repository."
        ),
    },
    r"(?:file|directory) (?:~|\$|%)": {
        "step": "write the path out: no shell expanded it.",
    },
    "(?:file|directory) ['\\\"]": {
        "step": (
            "take the quotation marks off: with no shell, as in a Kubernetes list, they become part of the "
            "path."
        ),
    },
    "/path/to/": {
        "step": "replace the documentation's /path/to with your own folder, as the container sees it.",
    },
    "program files/git": {
        "step": "set MSYS_NO_PATHCONV=1: Git Bash has rewritten the path.",
    },
    r"(?:file|directory) (?:/home/|/users/|[a-z]:[/\\])": {
        "hint": "this looks like a path of the host:",
    },
    r"(?:file|directory) \.": {
        "hint": "use an absolute path: this one depends on the server's working folder. Then",
    },
}


def read_repository(hit: Hit) -> Values:
    """A pattern's path ends at a space, such as the one in "Program Files"."""
    values = by_words(_ODD_REPOSITORIES)(hit)
    rest = re.match(r"(?: [\w.-]{1,60}/[^\s'\"]{0,200}){1,4}", hit.after)
    if rest and "path" in hit.fields and hit.words.endswith(hit.fields["path"]):
        values["path"] = hit.fields["path"] + rest[0]
    return values


_STATUS = re.compile(r"^\W*(?:Internal|Invalid argument|Not found|Unavailable|Unknown|Unsupported)\b")


def ends_the_text(hit: Hit) -> Values | None:
    """Only a message that is cut off before its reason: one that is not known must stay in view."""
    return None if re.search(r"\w", _STATUS.sub("", hit.after, count=1)) else {}
