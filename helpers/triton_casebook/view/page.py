"""Cards, pictures and text as one HTML file that needs nothing else."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from importlib import resources
from pathlib import Path

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub
from triton_casebook.view.markup import scrub_html
from triton_casebook.view.text import html_text, plain_lines, plain_text

_SIGNATURE = '<meta name="generator" content="triton-casebook">'
# The browser itself then refuses any script and any request, whatever a page comes to hold.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_NOTEBOOK_LINK = re.compile(
    r'<a href="\w+\.ipynb">(\w+)</a>'
)  # no notebook lies beside a page that is shared


@dataclass(frozen=True)
class Heading:
    text: str

    def _repr_html_(self) -> str:
        return f"<h2>{html_text(self.text)}</h2>"


@dataclass(frozen=True)
class Diff:
    """A unified diff, with added and removed lines tinted."""

    text: str

    def _repr_html_(self) -> str:
        lines = plain_lines(self.text).splitlines()
        tinted = (f'<span class="{_role(line)}">{escape(line)}</span>' for line in lines)
        return '<pre class="diff">' + "\n".join(tinted) + "</pre>"


def _role(line: str) -> str:
    if line.startswith(("--- ", "+++ ", "@@")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def write_page(path: str | os.PathLike[str], title: str, blocks: Iterable[object]) -> Path:
    """Write a page of ``blocks``: strings, ``Heading``, ``Diff``, pictures, and whatever has an HTML form.

    Secrets and local folders are scrubbed from its text. Only an earlier page of ours is ever replaced.
    """
    target = expanded(path)
    require_replaceable(target)
    body = "\n".join(_block(block) for block in blocks if block is not None)
    title = plain_text(scrub(title))
    text = document(title, f"<main><h1>{escape(title)}</h1>\n{body}</main>")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, text)
    return target


def expanded(path: str | os.PathLike[str]) -> Path:
    """``path`` with ``~`` spelled out, which a shell does not do in ``--html=~/page.html``."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise CasebookError(f"There is no home folder for {path}. Give the path in full.") from None


def require_replaceable(path: Path) -> None:
    """Raise if ``path`` is somebody else's. Call it before long work whose result goes there."""
    path = expanded(path)
    if os.path.lexists(path) and not is_our_page(path):
        raise CasebookError(f"{path} exists and is not a page that this tool wrote. Choose another name.")


def is_our_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(400)


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a full disk or an interruption leaves the old one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def document(title: str, body: str, css: str = "") -> str:
    """The frame of every page. ``body`` is HTML."""
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return (
        f'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n{_SIGNATURE}\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,">\n<title>{escape(title)}</title>\n<style>\n{style}{css}</style>\n'
        f"</head>\n<body>\n{body}\n</body>\n</html>\n"
    )


def figure(image: str) -> str:
    """Wrap an ``<img>`` so that a tap enlarges it on a phone."""
    return f'<figure tabindex="0">{image}</figure>'


def _block(block: object) -> str:
    if hasattr(block, "html"):  # a Picture, known by its method so that matplotlib is not imported here
        return figure(scrub_html(block.html()))
    if hasattr(block, "_repr_html_"):
        html = _NOTEBOOK_LINK.sub(r"notebook \1", block._repr_html_())
        return f'<div class="wide">{scrub_html(html)}</div>'
    return f"<p>{html_text(scrub(str(block)))}</p>"
