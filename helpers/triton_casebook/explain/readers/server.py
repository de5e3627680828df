"""The readers that catalogue/server.toml names."""

import re

from triton_casebook.explain.near import Values, around, by_words
from triton_casebook.wording import Hit

_MISPLACED = {
    r"--(?:gpus|shm-size|rm|net|network|ulimit|ipc|runtime)\b": {
        "step": "that flag is Docker's: put it before the image name.",
    },
    r"option \W{1,3}--[\w-]*(?:credential|aws|s3)": {
        "step": (
            "no flag gives cloud credentials. Set the provider's usual variables, or name a JSON file in "
            "TRITON_CLOUD_CREDENTIAL_PATH."
        ),
    },
    r"argument: \S*tritonserver": {
        "step": "leave out the word tritonserver: the entrypoint already runs it.",
    },
    r"argument: [\u2013\u2014]": {
        "step": "retype its dash as two hyphens.",
    },
    "option \\W{1,3}--[\\w-]+ [^\\s'\\\"]": {
        "step": (
            "write it as --flag=value: with a space inside one argument, as in a Kubernetes list, the "
            "value becomes part of the name."
        ),
    },
    "unexpected argument: (?!-)": {
        "step": (
            "that word belongs to no flag: join it to its flag with =, quote a value that has spaces or a "
            "*, and repeat a flag for each further value. Look for a space after a line's backslash too."
        ),
    },
    r"option \W{1,3}--\w*(?:-\w+)*_": {
        "step": (
            "write the flag's name with hyphens, as tritonserver --help has it; if a wrapper built it, "
            "mend the wrapper."
        ),
    },
    "bool option": {
        "step": "give it true or false.",
    },
    "invalid option -- ": {
        "step": "write every flag in full, with two hyphens, as in --help: tritonserver has no short ones."
    },
}


def flag_meant(hit: Hit) -> Values | None:
    is_a_tools = re.search(r"perf_|\bld:|g\+\+|gcc|nvcc", around(hit))
    return None if is_a_tools else by_words(_MISPLACED)(hit)
