"""Markdown and HTML fragments, made to work in a site that loads nothing and links to nothing absent."""

import base64
import mimetypes
import os
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup, Tag
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from triton_casebook import bundled
from triton_casebook.report.allowlist import allowed_html


def from_markdown(text: str, attachments: dict[str, dict[str, str]] | None = None) -> str:
    renderer = IPythonRenderer(escape=False, attachments=attachments or {}, exclude_anchor_links=True)
    return MarkdownWithMath(renderer=renderer).render(text)


def anchor(heading: str) -> str:
    """A code host's anchor for a heading. Jupyter's anchor for the same heading maps to it too."""
    return re.sub(r"[^\w-]", "", heading.strip().lower().replace(" ", "-"))


def _label_cells(table: Tag) -> None:
    """Let a phone stack each row of a wide table. A data frame's rows begin with their headings."""
    columns = [heading.get_text() for heading in table.select("thead tr:first-child th")]
    if len(columns) > 2 and "stacks" not in table.get_attribute_list("class"):
        table["class"] = "stacks"
        for row in table.select("tbody tr"):
            for cell, column in zip(reversed(row.select("td")), reversed(columns), strict=False):
                cell["data-column"] = f"{column}: " if column else ""


@dataclass
class PageMarkup:
    """Mends the fragments of one page, and gathers its headings and the docs that it links to."""

    source: Path
    notebooks: Collection[str]
    """The stems of the notebooks in the site."""
    root: str = ""
    """The way from this page to the top of the site."""
    kept: Collection[str] = ()
    """The paths in the site of the files that this notebook left."""
    headings: list[tuple[int, str, str]] = field(default_factory=list)
    docs: set[str] = field(default_factory=set)
    _anchors: Counter[str] = field(default_factory=Counter)

    def mend(self, html: str) -> str:
        soup = BeautifulSoup(allowed_html(html), "html.parser")
        for heading in soup.find_all(["h1", "h2", "h3", "h4"]):
            self._name(heading)
        for link in soup.select("a"):
            if target := self._target(str(link.get("href", ""))):
                link["href"] = target
            elif link.has_attr("id"):
                del link["href"]
            else:
                link.unwrap()
        for image in soup.find_all("img"):
            self._embed(image)
        for table in soup.find_all("table"):
            _label_cells(table)
            table.wrap(soup.new_tag("div", attrs={"class": "wide", "tabindex": "0"}))
        return str(soup)

    def _name(self, heading: Tag) -> None:
        text = heading.get_text().strip()
        name = anchor(text)
        repeats = self._anchors[name]
        self._anchors[name] += 1
        heading["id"] = f"{name}-{repeats}" if repeats else name
        self.headings.append((int(heading.name[1]), str(heading["id"]), text))

    def _target(self, href: str) -> str | None:
        if re.match(r"(https?|mailto):", href):
            return href
        if ":" in href.partition("#")[0] or href.startswith("//"):
            return None
        parts = urlsplit(href)
        path = PurePosixPath(unquote(parts.path))
        fragment = f"#{anchor(unquote(parts.fragment))}" if parts.fragment else ""
        if not parts.path:
            return fragment
        if path.suffix == ".ipynb" and path.stem in self.notebooks:
            return f"{self.root}{quote(path.stem)}.html{fragment}"
        if kept := next((name for name in self.kept if f"/{path}".endswith(f"/{name}")), None):
            return f"{self.root}{quote(kept)}"
        if path.suffix == ".md" and (doc := self._doc(path)):
            self.docs.add(doc)
            return f"{self.root}docs/{quote(doc.removesuffix('.md'))}.html{fragment}"
        return None

    def _doc(self, path: PurePosixPath) -> str | None:
        """Its path under docs/. A notebook may also name the copy of that folder which ``lab`` makes."""
        if self.source.is_relative_to(bundled.DOCS):
            file = Path(os.path.normpath(self.source.parent / path))
        elif inside := re.search(r"docs/((?:\w+/)?[\w-]+\.md)$", str(path)):
            file = bundled.DOCS / inside[1]
        else:
            return None
        is_a_doc = file.is_relative_to(bundled.DOCS) and file.is_file()
        return file.relative_to(bundled.DOCS).as_posix() if is_a_doc else None

    def _embed(self, image: Tag) -> None:
        address = str(image.get("src", ""))
        if address.startswith("data:"):
            return
        file = self.source.parent / unquote(address)
        kind = mimetypes.guess_type(file.name)[0] or ""
        if kind.startswith("image/") and len(address) < 200 and file.is_file():
            image["src"] = f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"
        else:
            image.replace_with(f"[Picture left out: {image.get('alt') or 'it is not part of the notebook'}]")
