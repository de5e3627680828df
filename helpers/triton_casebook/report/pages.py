"""The pages of a report: one a notebook, the docs that they link to, and the front page."""

from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from triton_casebook import bundled
from triton_casebook.collection.matrix import bundled_matrix, bundled_matrix_picture
from triton_casebook.report.cells import CODE_CSS, cells_html
from triton_casebook.report.contents import by_family
from triton_casebook.report.manual import ERRORS, rendered_docs, searched_entries, with_search_script
from triton_casebook.report.markup import PageMarkup
from triton_casebook.report.results import Outcome
from triton_casebook.runs import before_after
from triton_casebook.runs.provenance import describe, describe_software, provenance
from triton_casebook.runs.store import MANIFEST
from triton_casebook.view.figures import Picture
from triton_casebook.view.markup import scrub_html
from triton_casebook.view.page import document, figure
from triton_casebook.view.text import html_text

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_site(outcomes: Sequence[Outcome], redact: Callable[[str], str]) -> dict[str, str]:
    """Every page by its path in the site, the front page last."""
    made = provenance()
    software = describe_software(made)
    stems = [outcome.stem for outcome in outcomes]
    css = resources.files(__package__).joinpath("templates/site.css").read_text(encoding="utf-8") + CODE_CSS

    def page(template: str, title: str, **values: Any) -> str:
        body = _TEMPLATES.get_template(template).render(software=software, redact=redact, **values)
        return document(redact(title), body, css)

    def stamp(outcome: Outcome) -> str:
        return describe(made | {"created": outcome.execution.started.isoformat()})

    def shown(picture: Picture) -> Markup:
        return Markup(figure(scrub_html(picture.html(), redact)))

    is_ours = any(outcome.is_bundled for outcome in outcomes)
    listed = sorted(path.name for path in bundled.DOCS.glob("*.md")) if is_ours else []
    pages, docs = {}, set(listed)
    for index, outcome in enumerate(outcomes):
        markup = PageMarkup(outcome.execution.path, stems, kept=outcome.kept)
        pages[f"{outcome.stem}.html"] = page(
            "notebook.html",
            outcome.title,
            body=Markup(cells_html(outcome.execution, markup, redact)),
            headings=markup.headings,
            outcome=outcome,
            stamp=stamp(outcome),
            kept_pages=[name for name in outcome.kept if name.endswith(".html")],
            kept_runs=[name for name in outcome.kept if name.endswith(f"/{MANIFEST}")],
            following=outcomes[index + 1 : index + 2],
        )
        docs |= markup.docs
    manual = rendered_docs(docs, stems)
    for doc in manual.values():
        entries = list(searched_entries(manual.values())) if doc.name == ERRORS else []
        heading, end, rest = doc.body.partition("</h1>")
        values = {"heading": Markup(heading + end), "body": Markup(rest), "entries": entries}
        written = page("doc.html", doc.title, headings=doc.markup.headings, root=doc.markup.root, **values)
        pages[doc.page] = with_search_script(written) if entries else written
    of_case = {outcome.case.name: outcome for outcome in outcomes if outcome.case}
    cases = [outcome.case for outcome in outcomes if outcome.case]
    pages["index.html"] = page(
        "index.html",
        "Triton Casebook",
        outcomes=outcomes,
        with_code=lambda text: Markup(html_text(text)),
        cases=list(of_case.values()),
        families={title: [of_case[case.name] for case in some] for title, some in by_family(cases).items()},
        others=[outcome for outcome in outcomes if not outcome.case],
        products=sorted({case.product for case in cases if not case.is_triton}),
        manual=[manual[name] for name in listed],
        stamp=stamp(outcomes[0]),
        before_after=lambda run: shown(before_after(run)),
        matrix=lambda: shown(bundled_matrix_picture()),
        matrix_date=lambda: bundled_matrix()["provenance"]["created"][:10],
    )
    return pages
