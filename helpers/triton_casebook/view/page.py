"""Cards, pictures and text as one HTML file that needs nothing else."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape, unescape
from importlib import resources
from pathlib import Path

from triton_casebook.errors import CasebookError
from triton_casebook.privacy import scrub

_SIGNATURE = '<meta name="generator" content="triton-casebook">'
# The browser itself then refuses any script and any request, whatever a page comes to hold.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_TEXT = re.compile(
    r"""(?:(?<=>)|^)(?:[^<]|<span>\$</span>)++|(?:(?<=alt=")|(?<=href=")|(?<=title="))[^"]+""",
)


@dataclass(frozen=True)
class Heading:
    text: str

    def _repr_html_(self) -> str:
        return f"<h2>{escape(self.text)}</h2>"


@dataclass(frozen=True)
class Diff:
    """A unified diff, with added and removed lines tinted."""

    text: str

    def _repr_html_(self) -> str:
        lines = (f'<span class="{_role(line)}">{escape(line)}</span>' for line in self.text.splitlines())
        return '<pre class="diff">' + "\n".join(lines) + "</pre>"


def _role(line: str) -> str:
    if line.startswith(("--- ", "+++ ", "@@")):
        return "place"
    return {"+": "added", "-": "removed"}.get(line[:1], "")


def write_page(path: str | os.PathLike[str], title: str, blocks: Iterable[object]) -> Path:
    """Write a page of ``blocks``: strings, ``Heading``, ``Diff``, pictures, and whatever has an HTML form.

    Secrets and local folders are scrubbed from its text. Only an earlier page of ours is ever replaced.
    """
    target = Path(path)
    require_replaceable(target)
    body = "\n".join(_block(block) for block in blocks if block is not None)
    title = scrub(title)
    text = document(title, f"<main><h1>{escape(title)}</h1>\n{body}</main>")
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, text)
    return target


def require_replaceable(path: Path) -> None:
    """Raise if ``path`` is somebody else's. Call it before long work whose result goes there."""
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


def scrub_html(html: str, clean: Callable[[str], str] = scrub) -> str:
    """Apply ``clean`` to the text of ``html`` as a reader sees it, so that escaping hides no secret."""

    def replace(match: re.Match[str]) -> str:
        text = unescape(match[0].replace("<span>$</span>", "$"))
        cleaned = clean(text)
        return match[0] if cleaned == text else escape(cleaned)

    return _TEXT.sub(replace, html)


def _block(block: object) -> str:
    if hasattr(block, "html"):  # a Picture, known by its method so that matplotlib is not imported here
        return figure(scrub_html(block.html()))
    if hasattr(block, "_repr_html_"):
        return f'<div class="wide">{scrub_html(block._repr_html_())}</div>'
    return f"<p>{escape(scrub(str(block)))}</p>"
