"""Report pages in a real browser. They are rendered from the committed outputs and the example runs."""

import re
import shutil

import nbformat
import pytest

from triton_casebook import before_after, bundled, open_run
from triton_casebook.report.execute import Execution
from triton_casebook.report.notebooks import bundled_notebooks
from triton_casebook.report.results import case_of
from triton_casebook.report.site import write_report
from triton_casebook.view.page import write_page

pytestmark = pytest.mark.browser
BROKEN_ANCHORS = """[...document.querySelectorAll('a[href^="#"]')]
    .map(a => decodeURIComponent(a.hash.slice(1)))
    .filter(name => !document.getElementById(name))"""

TABLES_OFF_THE_EDGE = """[...document.querySelectorAll('table')]
    .filter(table => table.getBoundingClientRect().left + table.scrollWidth > innerWidth)
    .map(table => table.innerText.slice(0, 60))"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    executions = [Execution(path, nbformat.read(path, 4), folder / path.stem) for path in bundled_notebooks()]
    for execution in executions:
        if case := case_of(execution.path):
            shutil.copytree(bundled.DATA / "runs" / case.name, execution.runs_folder / case.name)
    return write_report(folder / "out", executions).index.parent


@pytest.mark.parametrize("width", [360, 1280], ids=["phone", "desktop"])
def test_pages_load_nothing_and_fit_the_screen(browser, site, width):
    files = sorted(site.rglob("*.html"))
    assert len(files) > len(bundled_notebooks())
    # With the pages' own policy off, a reference to the network would show up as a request.
    with browser.new_context(
        viewport={"width": width, "height": 800}, bypass_csp=True, offline=True
    ) as context:
        page, requests = context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        for file in files:
            page.goto(file.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, file.name
            assert page.evaluate("[...document.images].every(each => each.naturalWidth && each.alt)"), (
                file.name
            )
            assert page.evaluate(BROKEN_ANCHORS) == [], file.name
            assert width > 360 or page.evaluate(TABLES_OFF_THE_EDGE) == [], file.name
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri() for file in files]


def test_a_reader_can_follow_a_link_fold_code_and_print_the_answers(browser, site):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((site / "index.html").as_uri())
        page.locator(".case summary").first.click()
        page.get_by_text("Read the notebook").first.click()
        code, answer = page.locator(".code pre").first, page.locator(".prose details > p").first
        assert code.is_visible() and not answer.is_visible()
        page.locator(".code summary").first.click()
        assert not code.is_visible()
        page.get_by_label("Hide all code").check()
        assert page.locator(".code:visible").count() == 0
        page.emulate_media(media="print")
        assert answer.evaluate("each => each.checkVisibility()") and not page.locator("nav").is_visible()


def test_every_result_of_a_stored_run_is_on_a_phones_screen(browser, tmp_path):
    file = write_page(tmp_path / "run.html", "A run", [open_run("ensemble-deadlock").card()])
    with browser.new_context(viewport={"width": 360, "height": 800}) as context:
        page = context.new_page()
        page.goto(file.as_uri())
        boxes = [cell.bounding_box() for cell in page.locator("td", has_text="requests").all()]
    assert boxes and all(box["width"] > 250 and box["x"] + box["width"] <= 360 for box in boxes)


def test_a_tap_enlarges_a_figure_on_the_front_page_and_on_a_shared_one(browser, site, tmp_path):
    shared = write_page(tmp_path / "run.html", "A run", [before_after(open_run("ensemble-deadlock"))])
    with browser.new_context(viewport={"width": 360, "height": 800}, has_touch=True) as context:
        page = context.new_page()
        for file in (site / "index.html", shared):
            page.goto(file.as_uri())
            picture = page.locator("figure img:visible").first
            assert picture.bounding_box()["width"] <= 360
            picture.tap()
            assert picture.bounding_box()["width"] > 700


def test_the_front_page_leads_to_the_manual_and_to_a_search_that_works_offline(browser, site):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((site / "index.html").as_uri())
        assert page.locator("#manual + ol a").count() == len(list(bundled.DOCS.glob("*.md")))
        assert (site / page.get_by_text("Install it").get_attribute("href")).is_file()
        page.get_by_text("the reference of errors").click()
        found = page.locator("#found a:visible")
        for words, code in [
            ("Stream removed", "connection-lost"),
            ("is not at ready state", "model-not-ready"),
            ("<b>moon</b> kettle", None),
            ("unexpected shape for input 'mine' for model 'yolo'", "input-shape"),
        ]:
            page.get_by_label("Search the errors").fill(words)
            assert code in found.all_inner_texts()[:3] if code else found.count() == 0
        found.first.click()
        assert page.locator("h2:target").count() == 1
    reference = " ".join(file.read_text("utf-8") for file in site.glob("docs/errors/*.html"))
    assert "__future__" in reference and "__name__" in reference
    assert re.findall(r'href="(?!https://github\.com/|\.\./|#|data:)[^"]*', reference) == []
