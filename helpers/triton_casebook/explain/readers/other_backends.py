"""The readers that catalogue/other-backends.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.wording import Hit

_OPERATION_HINTS = {
    r"(?:Eager)?PyFunc": (
        "it calls Python, which a SavedModel does not hold: rewrite it in TensorFlow's operations, or move "
        "it into a Python model."
    ),
    r"\w*(?:UTF8|Sentencepiece|Wordpiece|RegexSplit|Tokenize)|TFText": (
        "it is tensorflow-text's: name that package's .so files in LD_PRELOAD, built for this very "
        "TensorFlow; or tokenise in a Python model."
    ),
}


def read_operation(hit: Hit) -> Values:
    name = hit.fields.get("name", "")
    return next(({"hint": hint} for start, hint in _OPERATION_HINTS.items() if re.match(start, name)), {})


_FIL_SIGNS = {
    "raft failure": {
        "why": "failed in its GPU library",
        "step": (
            "the reason ends that line. Try KIND_CPU, or a smaller batch; if that runs, check GPU memory "
            "and the driver."
        ),
    },
    "node statistics": {
        "why": "cannot compute SHAP values, since the model's file lacks the counts for its nodes",
        "step": "take treeshap_output out of the config, or save the model with those counts.",
    },
    "too many categories": {
        "why": "cannot hold a feature with so many categories",
        "step": "train with fewer, numbered from 0; or try KIND_CPU.",
    },
}


def read_fil(hit: Hit) -> Values | None:
    return by_words(_FIL_SIGNS)(hit) if re.search("error|unavailable|fail|not found", around(hit)) else None
