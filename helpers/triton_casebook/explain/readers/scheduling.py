"""The readers that catalogue/scheduling.toml names."""

import re

from triton_casebook.explain.near import Values
from triton_casebook.explain.readers.callers import traceback_above
from triton_casebook.wording import Hit


def what_was_awaited(hit: Hit) -> Values | None:
    traceback = traceback_above(hit)
    if re.search(r"huggingface|pypi|pythonhosted", hit.lead + hit.trail):
        return None
    if re.search(r"in (?:un)?load_model", traceback):
        return {
            "detail": ". The call loads or unloads a model, which can take minutes: allow it that long",
            "only": ("slow", "unreachable"),
        }
    if re.search(r"in (?:is_server_(?:live|ready)|_connect_socket|connect)\b", traceback):
        return {"meaning": "the client gave up before it had asked for any inference", "first": "unreachable"}
    return {}
