"""How the reader's own notebooks show a result or an error: in the words of their settings, with no secret.

Advice is stored with flags, for whoever opens the run. A notebook is saved with its outputs, and passed on.
"""

import re
from typing import Any

from IPython import get_ipython

from triton_casebook.errors import CasebookError
from triton_casebook.explain import Explanation
from triton_casebook.privacy import without_secrets
from triton_casebook.view.cards import Card, ShownAsCard
from triton_casebook.view.markup import scrub_html
from triton_casebook.view.options import name_options, named

_SPELLED_ALIKE = """
    triton deployed outputs limit model fault out keep_names url serve direct_url metrics_url ca_cert watch
    load input_data counter requests concurrency seconds max_bytes timeout sequences pause pid notes
"""
_KEYWORDS = {keyword.replace("_", "-"): keyword for keyword in _SPELLED_ALIKE.split()}
_KEYWORDS |= {"from": "upgrade_from", "set": "values", "header": "headers"}
_FLAG = rf"(?<![\w-])--({'|'.join(_KEYWORDS)})(?![\w-])(?: ([A-Z]+\b|\d+\b|http://[\w:/]+))?"
_WHOLE_COMMAND = r"`(?:triton-casebook|check|fix|probe|rehearse|stacks) [^`]*`"
_ADVICE = re.compile(rf"{_WHOLE_COMMAND}|{_FLAG}( (?=--))?")


def reworded(text: str) -> str:
    """Each flag as its setting, or else as its keyword. A whole command stays, since it can be run."""

    def instead(found: re.Match[str]) -> str:
        flag, value, before_another = found.groups()
        if not flag:
            return found[0]
        name = "The result's text(notes=True)" if flag == "notes" else named(_KEYWORDS[flag])
        value = "" if not value or value.isalpha() else value if value.isdigit() else f'"{value}"'
        said = f"{_KEYWORDS[flag]}={value}" if not name else f"{name} = {value}" if value else name
        return f"{said}, " if before_another else said

    return _ADVICE.sub(instead, text)


def _shown(text: str) -> str:
    return without_secrets(reworded(text))


def _forms(result: Any) -> dict[str, str]:
    # The flags in an explanation are perf_analyzer's and the server's.
    clean = without_secrets if isinstance(result, Explanation) else _shown
    return {"text/html": scrub_html(result._repr_html_(), clean), "text/plain": clean(repr(result))}


def name_settings(**names: str) -> None:
    """From now on, results and errors in this notebook say ``names[keyword]`` for each of these keywords."""
    name_options(**names)
    shell: Any = get_ipython()
    if shell is None:
        return

    def show_error(shell: Any, kind: type, error: CasebookError, trace: Any, tb_offset: Any = None) -> None:
        error.args = (_shown(str(error)),)
        shell.showtraceback((kind, error, trace))

    formatter = shell.display_formatter.mimebundle_formatter
    formatter.for_type(Card, _forms)
    formatter.for_type(ShownAsCard, _forms)
    shell.set_custom_exc((CasebookError,), show_error)
