"""Cut the absolute paths in free text down to what a reader needs: the model's folder and the file."""

import re

# The same on every machine: routes of an API, the system's files, NVIDIA's containers, and examples.
_PUBLIC = re.compile(
    r"(?:/(?:v\d+|apis?|health|metrics|predictions|inference\.\w+|grpc\.[\w.]+|proc|sys|dev(?!/shm/))"
    r"|(?:/usr|/usr/local)?/(?:bin|sbin|lib|lib64|include|cuda[\d.-]*)|/etc/(?:nginx|ssl|docker)|~/\.\w+"
    r"|/opt/tritonserver/(?:backends|bin|lib|lib64|repoagents|caches|include|python)|/opt/nvidia"
    r"|/usr/src/tensorrt|/workspace/(?:build|install)$|/var/run/docker\.sock|/path|/absolute/host"
    r"|\w\w://(?:[A-Z]+|https?))\.?(?:/|$)"
)
_ROOTS = r"~|<tmp>|/tmp|/dev/shm|/opt/tritonserver|/models|(?:file|s3|gs|as|hdfs):/"  # these stay in front
_SLASH = r"(?:\\?/)"
_ROOT = rf"(?:{_ROOTS})(?={_SLASH})"
_NAME = r"""[^\s/\\"'`<>|:;,()\[\]{}?*=]++"""
# A space ends a path, unless that is in quotes, or a folder goes on like "My Drive/" or "Files (x86)/".
_FOLDER = rf"{_NAME}(?: (?!HTTP/)[A-Z\d(][\w().-]*+){{0,3}}"
_QUOTED_FOLDER = rf"{_NAME}(?: (?!HTTP/)[\w(-][\w().-]*+){{0,5}}"
_QUOTED = (
    rf"""(?<=["'])(?:{_ROOT})?(?:{_SLASH}++{_QUOTED_FOLDER}(?={_SLASH}))*+{_SLASH}++{_NAME}(?=/?\\*["'])"""
)
_BARE = (
    r"(?:(?<![\w.~/\\>)}\]*$+%-])|(?<=\\[nt])|(?<=\dm))"  # also after an escaped line end or a colour code
    rf"(?:{_ROOT}|(?!{_SLASH}{_SLASH}))(?:{_SLASH}++{_FOLDER}(?={_SLASH}))*+{_SLASH}++{_NAME}"
)
_PATH = re.compile(rf"(?=[/~<fsgah\\])(?:{_QUOTED}|{_BARE})")
_WINDOWS = re.compile(rf":(?<=\b[A-Z]:)(?:\\++{_FOLDER}(?=\\))++\\++{_NAME}")
_HOME = re.compile(r"\A/(?:home|Users)/[^/]+")
_REPOSITORY = re.compile(r"models|model[_-]?(?:repo|repository|store)")


def shortened(text: str) -> str:
    """``/srv/acme/models/ranker/1/model.py`` becomes ``.../ranker/1/model.py``."""
    text = _PATH.sub(_short_path, text) if "/" in text else text
    return _WINDOWS.sub(_short_windows_path, text) if ":\\" in text else text


def _short_path(found: re.Match[str]) -> str:
    path = _HOME.sub("~", found[0].replace("\\/", "/"))
    root = named[0] if (named := re.match(_ROOT, path)) else ""
    parts = [part for part in path[len(root) :].split("/") if part]
    if re.fullmatch(_ROOTS, path.rstrip(".")) or _PUBLIC.match(path):
        return path if path.startswith("~") else found[0]
    needed = _needed(["models", *parts] if root == "/models" else parts)
    if root.endswith(":/"):  # the first name is a bucket's
        return "/".join([root, "...", *(needed[1:] if needed == parts else needed)])
    if len(needed) >= len(parts):
        return path
    return "/".join([root, "...", *needed]).removeprefix("" if root else "/")


def _short_windows_path(found: re.Match[str]) -> str:
    parts = _HOME.sub("", re.sub(r"\\+", "/", found[0][1:])).split("/")
    return ":" + "/".join(["...", *_needed(parts[1:])])


def _needed(parts: list[str]) -> list[str]:
    """From the package or the model's folder on. Failing that, the last name."""
    for packages in ("site-packages", "dist-packages"):
        if packages in parts:
            return parts[parts.index(packages) :]
    *_, grandparent, parent, last = "", "", "", *parts
    if parent.isdecimal() and grandparent and "." in last.rstrip("."):
        return parts[-3:]
    is_in_a_model = ".pbtxt" in last or last.rstrip(".").isdecimal()
    if is_in_a_model or (_REPOSITORY.fullmatch(grandparent) and "." in last.rstrip(".")):
        return parts[-2:]
    return parts[-1:]
