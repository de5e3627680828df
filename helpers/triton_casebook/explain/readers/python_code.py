"""The readers that catalogue/python-code.toml names."""

import re

from triton_casebook.explain.context import frame_of
from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.explain.readers.exceptions import step_for
from triton_casebook.wording import Hit

_IN_A_MODEL = re.compile(
    r"model\.py|grpc execute failed|error generating|failed to process the request|python stub|pb_stub"
    r"|unavailable: |failed to load '"
    r"|tritonmodelexception|tritonpythonmodel|backend_utils|in ensemble|internal\] |internal: "
    r"|failed to create instance|error when running inference|(?:\n|\\n)\s{0,9}at:\s{0,9}(?:\n|\\n|$)"
    r"|inferenceserverexception: (?:\[\w{1,3}\] )?\w{1,40}error|\{.error.: ?.\w{1,40}error: "
)
_CLIENT = re.compile(r"(?:inferenceserver|rpc|runtimeexception|statusruntime)\w*$")
_AT_LOAD = re.compile(
    r"\): initialize|in initialize|\): <module>|failed to load|unavailable: |python stub|create instance"
)
_TRACEBACK_TO_ITS_END = re.compile(r"most recent call last\).*?(?:\n|\\n)[\w.]+(?:Error|Exception): ", re.S)
_START_OF_NAME = re.compile(r"(?:(?<![A-Za-z])|(?<=\\n))[A-Z][A-Za-z]{0,40}$")
_WRAPPED = re.compile(r".*message: ([A-Z]\w{0,40}(?:Error|Exception)): (.+)")
_LIBRARY_FRAME = re.compile(r"(?:-packages/(\w{1,40})|/(nvtabular|merlin))/\S{0,200}\.py(\(|\\?\", line)")
_CLASS = re.compile(r"[A-Z][a-z]+(?:[A-Z]+[a-z0-9]*)*|[A-Z]+[a-z]*Error")
_PYTHONS_OWN = re.compile(
    r"StopIteration|KeyboardInterrupt|\w+Warning|\w+NotFound|(?:NoSuch|Invalid)[A-Z]\w+"
)
_STUB_FRAMES = re.compile(r"At:[\s|]{0,200}(?:\\n\s*)?\S+\.py\(\d")
_VLLM_LOG = re.compile(r"error \d\d-\d\d \d\d:\d\d:\d\d \[?\w{1,40}\.py:\d")
_ONLY_A_CONSEQUENCE = re.compile(r"deaderror|initialization failed|failed to start|loop has|cancellederror")
_ASSERT_AT_LOAD = (
    "While loading, it often checks a file, a parameter of config.pbtxt, or that the server's Python has a "
    "build of torch with CUDA and sees a GPU."
)
_IN_AUTO_COMPLETE = (
    "Auto-complete is where model.py is first imported: check its imports, and that any packed environment "
    "was made on Linux, with the container's Python version."
)
_LLM_STEPS = {
    "vllm": (
        "run the same model and arguments with vLLM alone, in the same container. If you installed or "
        "upgraded vLLM, torch or transformers there, go back to the image as it comes: mixed versions give "
        "errors about arguments and attributes."
    ),
    "tensorrt_llm": (
        "take the example scripts, the converted checkpoint and the model templates from the TensorRT-LLM "
        "version that is installed (pip show tensorrt_llm), and look for the model in its support matrix."
    ),
}


def unless_a_traceback_follows(hit: Hit) -> Values | None:
    """For a wrapper whose message is a whole traceback, of which the last line says more."""
    wraps_one = "traceback (most recent" in hit.words.lower() + hit.trail
    return None if wraps_one and _TRACEBACK_TO_ITS_END.search(hit.words + hit.after) else {}


def _exception(hit: Hit) -> Values | None:
    """Only in a model: a client's traceback looks the same."""
    kind = _START_OF_NAME.search(hit.before[-60:])
    name = (kind[0] if kind else "") + hit.words.partition(":")[0]
    is_named_as_python_does = name[0].isupper() and not name.isupper() and (kind or name == "Exception")
    if not is_named_as_python_does or _CLIENT.search(name.lower()):
        return None
    above = hit.above(6)
    is_a_backends = ("/backends/" in above and "model.py" in above) or "/python_env_" in above
    near = hit.lead + hit.words.lower() + hit.below(2)
    if not (frame_of(hit) or is_a_backends or _IN_A_MODEL.search(near)):
        return None
    if unless_a_traceback_follows(hit) is None:
        return None
    values, message = {}, hit.fields["rest"]
    if wrapped := _WRAPPED.match(message):  # the error of a model that this one called
        name, message = wrapped.groups()
        values["rest"] = message
    if message.startswith("Traceback (most"):
        values["rest"] = "a traceback, cut off before the last line, which has the real error"
    return values | _reading(hit, name, message)


def _reading(hit: Hit, name: str, message: str) -> Values:
    library = _library(hit)
    is_at_load = bool(_AT_LOAD.search(hit.above(2) + hit.below(12))) and "execute" not in around(hit, 12)
    step = step_for(f"{name}: {message}", is_at_load=is_at_load, library=library)
    return {"value": name, "step": step, "inside": f"inside {library}" if library else ""}


def _oddly_named(hit: Hit) -> Values | None:
    """An exception with no message, or whose class does not end in Error, where the stub's own would be."""
    name, message = hit.fields["value"], hit.fields.get("rest", "")
    is_plain = name.endswith(("Error", "Exception"))
    if not _CLASS.fullmatch(name) or name.startswith(("Assertion", "SystemExit")):
        return None
    if not is_plain and not (_PYTHONS_OWN.fullmatch(name) or _STUB_FRAMES.search(hit.after[:600])):
        return None
    said, has_traceback, _ = message.partition(", Traceback: ")  # as Merlin wraps an exception
    return _reading(hit, name, said) | ({"rest": said} if has_traceback else {})


def any_exception(hit: Hit) -> Values | None:
    return _oddly_named(hit) if "value" in hit.fields else _exception(hit)


def in_an_llm_library(hit: Hit) -> Values | None:
    """Their workers and tools print tracebacks of their own, with no frame of a model."""
    kind = _START_OF_NAME.search(hit.before[-60:])
    name = (kind[0] if kind else "") + hit.words.partition(":")[0]
    is_logged_by_vllm = _VLLM_LOG.search(hit.lead)
    if not kind or name.isupper() or _CLIENT.search(name.lower()):
        return None
    if not is_logged_by_vllm and _exception(hit) is not None:
        return None
    said = f"{name}: {hit.fields['rest']}"[:80]
    if any(f"{wrapper}: {said}" in hit.after for wrapper in ("Internal", "message", "stub")):
        return None  # Triton repeats it, with the model's name
    if _ONLY_A_CONSEQUENCE.search(said.lower()):
        return None
    library = "vllm" if is_logged_by_vllm else _library(hit)
    if library not in _LLM_STEPS:
        return None
    return {"value": name, "library": library, "step": _LLM_STEPS[library]}


def unnamed_failure(hit: Hit) -> Values | None:
    if unless_a_traceback_follows(hit) is None:
        return None
    return {"step": _IN_AUTO_COMPLETE} if "auto-complete" in around(hit) else {}


def read_assertion(hit: Hit) -> Values | None:
    if re.search(r"unavailable(?::| state)|failed to load|python stub", hit.lead):
        return {"step": _ASSERT_AT_LOAD}
    return {} if re.search(r"model\.py|process the request\(s\)|unavailable: ", around(hit, 6)) else None


def _library(hit: Hit) -> str:
    """The package of the innermost frame: the stub's first after the error, or Python's last before it."""
    _, has_list, frames = (hit.words + hit.after)[:700].partition("At:")
    innermost = frames.partition("): ")[0] if has_list else hit.before[-400:].rpartition("File ")[2]
    found = _LIBRARY_FRAME.search(innermost)
    return (found[1] or found[2]) if found else ""


_BESIDE_THE_MODEL = 'Build the path from os.path.dirname(__file__), or args["model_repository"]'


def missing_file(hit: Hit) -> Values | None:
    if not re.search(r"model\.py|unavailable|failed to load|stub|process the request", around(hit, 12)):
        return None
    path = hit.fields["path"]
    if "${" in path:
        step = "fill that parameter in, with the folder as the container sees it."
    elif "://" in path:
        step = "that call opens only local files. Download the file first, or put it in the model's folder."
    elif path.startswith(("~", "$")):
        step = "nothing expands ~ or a $ variable in this path. Write it out, as the container sees it."
    elif re.search(r"subprocess\.py|_execute_child", around(hit, 8)) or path.endswith("ldconfig"):
        step = "it is a program: install it in the server's image, and put its folder on the server's PATH."
    elif path.startswith("/"):
        step = (
            "list that path inside the container: a host path needs a mount, and a link needs its target. "
            f"{_BESIDE_THE_MODEL}, which is the model's own folder, without the version."
        )
    else:
        step = (
            "a relative path starts at the server's working directory, not at the model's folder. "
            f"{_BESIDE_THE_MODEL}, and check that the file is in the container."
        )
    return {"step": step}


def whose_none(hit: Hit) -> Values:
    """tritonclient's results have an as_numpy too, and only that one takes an argument."""
    said = around(hit, 8)
    is_in_a_model = re.search(r"model\.py|process the request|pb_utils|in ensemble", said)
    if is_in_a_model or not re.search(r"\.as_numpy\(\s*[^\s)]", said):
        return {}
    step = (
        "this is a client's result, which is None when the call failed. In the callback, test error first, "
        "and print it: that is the real message."
    )
    return {"step": step}


def when_it_was_used(hit: Hit) -> Values:
    frame = frame_of(hit)
    if frame and frame.function in ("initialize", "execute") and "At:" in hit.after:
        return {"only": ("old-or-copied",)}
    is_in_server = re.search(r"unavailable|failed to load|stub|process the request", around(hit))
    values: Values = {"only": ("used-on-import", "old-or-copied")} if is_in_server else {}
    is_logger = hit.fields["name"] == "Logger" and not (frame and frame.function == "<module>")
    return values | {"first": "old-or-copied"} if is_logger else values


_SURROGATES = {
    "can't encode": {
        "what": "a str holds half of a character (a surrogate), which UTF-8 cannot write",
        "step": (
            "it comes from cut-off JSON or from bytes decoded with surrogateescape. Mend it there, or encode "
            "with errors='replace'."
        ),
    },
}


def read_surrogates(hit: Hit) -> Values | None:
    return None if "dcgm" in around(hit, 4) else by_words(_SURROGATES)(hit)
