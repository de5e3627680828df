"""The plumbing of notebook 07: its example, the ensemble that it rehearses, and the link to a page."""

import os
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import quote

from triton_casebook.bundled import DATA
from triton_casebook.checking.checker import CheckResult
from triton_casebook.graphs.findings import worst_first
from triton_casebook.rehearse.originals import outermost_ensembles

EXAMPLE_DEPLOYMENT = DATA / "example-deployment"
EXAMPLE_ERROR = (
    "[StatusCode.INVALID_ARGUMENT] in ensemble 'product_tagger', [request id: <id_unknown>] unexpected "
    "deadlock, at least one output is not set while no more ensemble steps can be made"
)


def likeliest_ensemble(checked: CheckResult, error: object) -> str | None:
    """The one that the error names, else the one with the worst finding."""
    names = [model.name for model in checked.ensembles]
    quoted = [name for name in re.findall(r"ensemble '?([^\s',]+)", str(error)) if name in names]
    worst = worst_first(checked, outermost_ensembles(checked) or checked.ensembles)
    return next(iter([*quoted, *(model.name for model in worst)]), None)


@dataclass(frozen=True)
class Link:
    """To a file, by its path from the notebook."""

    text: str
    path: Path

    def _repr_html_(self) -> str:
        link = f'<a href="{quote(self._relative)}" target="_blank">{escape(self._relative)}</a>'
        return f"{escape(self.text)}: {link}"

    def __repr__(self) -> str:
        return f"{self.text}: {self._relative}"

    @property
    def _relative(self) -> str:
        return Path(os.path.relpath(self.path)).as_posix()
