"""The pages of docs/ in a site, and the search over the reference of errors."""

import base64
import hashlib
from collections.abc import Collection, Iterator
from importlib import resources
from typing import NamedTuple

from bs4 import BeautifulSoup

from triton_casebook import bundled
from triton_casebook.report.markup import PageMarkup, from_markdown

ERRORS = "errors.md"


class Doc(NamedTuple):
    name: str
    """Its path under docs/."""
    body: str
    markup: PageMarkup

    @property
    def page(self) -> str:
        return f"docs/{self.name.removesuffix('.md')}.html"

    @property
    def title(self) -> str:
        return self.markup.headings[0][2] if self.markup.headings else self.name


def rendered_docs(names: Collection[str], notebooks: Collection[str]) -> dict[str, Doc]:
    """These, and all that they link to."""
    docs: dict[str, Doc] = {}
    wanted = set(names)
    while wanted - docs.keys():
        name = min(wanted - docs.keys())
        markup = PageMarkup(bundled.DOCS / name, notebooks, root="../" * (name.count("/") + 1))
        docs[name] = Doc(name, markup.mend(from_markdown(markup.source.read_text("utf-8"))), markup)
        wanted |= markup.docs
    return docs


def searched_entries(docs: Collection[Doc]) -> Iterator[dict[str, str]]:
    """Each section of the reference's topics: its message and wordings, or its symptom."""
    for doc in docs:
        if doc.name.startswith("errors/"):
            for section in doc.body.split("<h2")[1:]:
                soup = BeautifulSoup(f"<h2{section}", "html.parser")
                heading, *parts = soup.find_all(["h2", "pre", "p", "li"])
                texts = [part.get_text(" ").strip() for part in parts]
                wordings = [text for text in texts if text.startswith("Wordings:")]
                yield {
                    "code": heading.get_text(),
                    "href": f"{doc.page.removeprefix('docs/')}#{heading['id']}",
                    "start": texts[0],
                    "text": " ".join([heading.get_text(), *texts[:2], *wordings]),
                }


def with_search_script(page: str) -> str:
    """The site's one script. The page's policy lets it run, by its digest, and no other."""
    script = resources.files(__package__).joinpath("templates/search.js").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = page.replace("default-src 'none';", f"default-src 'none'; script-src 'sha256-{digest}';", 1)
    return page.replace("</body>", f"<script>{script}</script>\n</body>")
