"""The allow-list: the only strings of a config that are shared."""

import re

NAMES = {
    *("name", "platform", "backend", "runtime", "model_name", "model_namespace", "host_policy", "profile"),
    *("target_name", "source_input", "input_name", "output_name", "family"),
    *("label_filename", "default_model_filename", "key"),
}
"""Fields that name a model, a tensor, a backend or a file that Triton's own messages go by."""
MAPS_OF_NAMES = {"input_map", "output_map", "cc_model_filenames"}
MAPS_OF_FREE_TEXT = {"parameters", "metric_tags"}
"""Only their keys are shared, and the values of ``_SETTINGS``."""
LABELLED_FREELY = {"model_warmup", "initial_state"}
"""Their own ``name`` is free text."""

_PATH = r"(?!.*://)[^\s?=]+"
# A rule of `check` that reads a parameter needs its key here. The pattern says what the setting can be.
_SETTINGS = {
    "FORCE_CPU_ONLY_INPUT_TENSORS": r"(?i)yes|no|true|false|on|off|[yn01]",
    "EXECUTION_ENV_PATH": _PATH,
    "TRITON_BATCH_STRATEGY_PATH": _PATH,
    # Of the cases' own models:
    "hop_limit": r"default|\d+",
    "callee": r"[a-z_]+",
    "own_name": r"[a-z_]+",
}
PLAIN_PLACEHOLDER = re.compile(r"\$\{[A-Za-z_][\w.]*\}|\{\{ ?[A-Za-z_][\w.]* ?\}\}")
"""It has no room for a default value, and nobody's password looks like it."""


def is_shared(key: str, value: str) -> bool:
    """Whether the parameter ``key`` may show this ``value``."""
    is_setting = key in _SETTINGS and re.fullmatch(_SETTINGS[key], value)
    return bool(not value or is_setting or PLAIN_PLACEHOLDER.fullmatch(value))
