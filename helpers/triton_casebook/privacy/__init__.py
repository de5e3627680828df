"""Keep secrets, local paths and host names out of whatever is stored or shared. See docs/privacy.md.

A config is shared by an allow-list, and free text is scrubbed. Names, roles, outcomes and keys are
structure, and stay.
"""

from triton_casebook.privacy.redactor import Redactor, hide, keep, scrub, scrub_values, without_secrets
from triton_casebook.privacy.sharing import hide_config_secrets, shareable_config, shareable_diff

__all__ = [
    "Redactor",
    "hide",
    "hide_config_secrets",
    "keep",
    "scrub",
    "scrub_values",
    "without_secrets",
    "shareable_config",
    "shareable_diff",
]
