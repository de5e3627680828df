"""Cards, tables, pages, figures and self-checks say what is so, whatever text they are given."""

import importlib
import random
import re
import warnings

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from triton_casebook import CasebookError, before_after, self_check, show_code
from triton_casebook.cases.transports import stored_gpu_runs
from triton_casebook.ensembles import race
from triton_casebook.runs import Run, Trial
from triton_casebook.runs.provenance import provenance
from triton_casebook.runs.store import RunWriter
from triton_casebook.sizes.hops import draw_torchserve_hops
from triton_casebook.view.cards import Card, Table, html_text
from triton_casebook.view.figures import drawing
from triton_casebook.view.fonts import can_draw, font_families
from triton_casebook.view.markup import scrub_html
from triton_casebook.view.page import write_page
from triton_casebook.view.progress import ProgressBar
from triton_casebook.view.teaching import what_is_known

HOSTILE = "a\x1b[2J\x1b]0;title\x07\x9b31m\u202e\udc80<b>"


def parsed(shown):
    return BeautifulSoup(shown._repr_html_(), "html.parser")


def trial(role, *outcomes, **more):
    history = pd.DataFrame({"outcome": outcomes, "detail": "why " * 40, "seconds": 0.123456789})
    return Trial(role, role, history, **more)


def test_backticks_become_code_and_nothing_else_becomes_markup():
    page = parsed(Card("Set `a<b>`", lines=["a lone ` stays"], table=Table(["`x`"], [["`$y$`"]])))
    assert [code.text for code in page.select("code")] == ["a<b>", "x", "$y$"]
    assert "a lone ` stays" in page.text


def test_a_paragraph_goes_under_its_row():
    paragraph = "many words " * 20
    table = Table(["Name", "Count", "Why", "Fix"], [["first", 1, paragraph, "this"], ["second", 2, "", ""]])
    assert [cell.text for cell in parsed(table).select("th")] == ["Name", "Count"]
    assert [cell.text for cell in parsed(table).select("td[colspan]")] == [f"Why: {paragraph}Fix: this"]
    assert repr(table).splitlines() == [
        "Name    Count",
        "first   1",
        f"    Why: {paragraph}",
        "    Fix: this",
        "second  2",
    ]


def test_wide_characters_keep_a_terminal_table_aligned():
    assert repr(Table(["a", "b"], [["前处理", 1]])).splitlines() == ["a       b", "前处理  1"]


def test_control_characters_reach_neither_terminal_nor_page():
    card = Card(HOSTILE, lines=[HOSTILE], table=Table([HOSTILE], [[HOSTILE]]), details=[(HOSTILE, HOSTILE)])
    with drawing(HOSTILE, HOSTILE) as picture:
        pass
    for text in (repr(card), card._repr_html_(), repr(show_code(HOSTILE)), repr(picture), picture.html()):
        assert text.replace("\n", "").isprintable()


def test_scrubbing_finds_a_secret_however_it_was_escaped_and_changes_nothing_else():
    chance = random.Random(1)
    for _ in range(300):
        secret = "k" + "".join(chance.choices("`$<>&\"' x", k=6)) + "y"
        html = Card(f"`see` {secret} end", table=Table(["a", secret, "c"], [[1, 2, 3]]))._repr_html_()
        assert scrub_html(html, str) == html
        hidden = scrub_html(html, lambda text, secret=secret: text.replace(secret, "[hidden]"))
        assert (
            hidden
            == Card("`see` [hidden] end", table=Table(["a", "[hidden]", "c"], [[1, 2, 3]]))._repr_html_()
        )


def test_scrubbing_keeps_the_case_of_svg_and_leaves_structure():
    start = "<?xml version='1.0'?>\n<svg viewBox='0 0 1 1'><clipPath id='key'/>"
    svg = start + "<!-- key --><a title='a>key'>key</a></svg>"
    assert scrub_html(svg, lambda text: text.replace("key", "x")) == (
        start + '<!-- x --><a title="a&gt;x">x</a></svg>'
    )
    assert html_text("$") == "<span>$</span>"


def test_a_page_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert write_page("~/page.html", "Title", ["text"]) == tmp_path / "page.html"
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(CasebookError, match="not a page that this tool wrote"):
        write_page("~/mine.html", "Title", [])
    assert not (tmp_path / "~").exists()


@pytest.mark.skipif(not can_draw("前"), reason="no font for Chinese is installed")
def test_chinese_is_drawn_with_a_fallback_font():
    with drawing("前处理", "alt") as picture:
        picture.figure.subplots().barh(["模型"], [1])
    picture.render()
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each missing glyph
        picture.figure.draw_without_rendering()
    assert font_families("plain") == ["DejaVu Sans"]
    assert not can_draw("\U0010fffd")


@pytest.mark.parametrize(
    ("made", "tone", "status"),
    [
        (trial("fault", "ok", "fault", expected=True), "fault", 0),
        (trial("fault", "ok"), "good", 0),
        (trial("fault", "ok", "error"), "unsure", 2),
        (trial("fault", "ok", doubt="too few"), "unsure", 0),
        (Trial("fault", "fault", not_run="no server"), "plain", 0),
    ],
)
def test_a_trial_has_one_conclusion(made, tone, status):
    assert (made.conclusion.tone, made.conclusion.exit_status) == (tone, status)
    assert (made.card().tone, made.card().headline) == (tone, made.to_json()["conclusion"]["headline"])
    judged = self_check(1, lambda _: not made.shows_fault(), "hint").headline
    assert judged == {"fault": "Not yet", "good": "Correct"}.get(tone, "Could not check")


def test_offending_rows_are_a_table_with_the_unfinished_first():
    made = trial("fault", "ok", "fault", "unfinished")
    assert "why" not in parsed(made).select_one("details").text  # the card's own line has it
    made.history.loc[2, "detail"] = "no answer"
    table = parsed(made).select_one("details table")
    assert [cell.text for cell in table.select("tr.continued td")] == [
        *("2", "unfinished", "0.1235"),
        *("1", "fault", "0.1235"),
    ]


@pytest.mark.parametrize(
    ("fixes", "ending"),
    [
        (["held", "held"], "none in 2 trials with a fix"),
        (["unsure"] * 3, "all 3 fixes were inconclusive"),
        (["failed"], "0 of 1 fixes removed it"),
        (["held", "failed", "unsure"], "of 3 fixes, 1 removed it, 1 failed, 1 was inconclusive"),
    ],
)
def test_the_title_tells_an_inconclusive_fix_from_a_failed_one(fixes, ending):
    kinds = {
        "held": trial("fix", "ok"),
        "failed": trial("fix", "fault"),
        "unsure": trial("fix", "ok", doubt="?"),
    }
    run = Run("case", {}, [trial("fault", "ok", "fault"), *(kinds[each] for each in fixes)])
    assert before_after(run).title == f"The fault hit 50% of requests; {ending}"


@pytest.mark.parametrize(
    ("error", "headline"),
    [
        (CasebookError("'model_c looks' is not possible now."), "Not yet"),
        (ConnectionRefusedError(), "Could not check"),
        (RuntimeError("[StatusCode.UNAVAILABLE] failed to connect to all addresses"), "Could not check"),
        (NameError("name 'server' is not defined"), "Could not check"),
        (TypeError("'int' object is not iterable"), "Not yet"),
    ],
)
def test_a_self_check_blames_the_answer_only_for_its_own_failures(error, headline):
    def is_right(answer):
        raise error

    assert self_check(1, is_right, "hint").headline == headline


def test_what_is_known_gives_the_cures_of_the_release_at_hand():
    def cures(*about, **options):
        return what_is_known(*about, **options).lines[-1]

    assert "on 2.51: Give the step dynamic_batching" in cures("shuffled-tokens", "2.51.0")
    assert "on 2.70: Give the step one instance and no" in cures("shuffled-tokens", "2.70.0")
    assert "where it occurs: Give the step one instance and no" in cures("shuffled-tokens")
    assert cures("stream-reordering", "2.70", cures=False) == "Triton 2.70 is not affected."


def test_controls_leave_no_bar_and_name_the_settings_of_each_result(monkeypatch):
    shown, during = [], []
    monkeypatch.delenv("TRITON_CASEBOOK_QUIET", raising=False)
    monkeypatch.setattr("triton_casebook.view.progress._DELAY", 0)
    module = importlib.import_module("triton_casebook.view.controls")
    monkeypatch.setattr(module, "display", lambda *items: shown.append(items))

    def experiment(in_flight):
        ProgressBar("load").update(1, 2)
        during.append((progress.value, box.disabled))
        raise CasebookError("No server.")

    row, _, progress = module.controls(experiment, in_flight=[1, 8]).children
    box = row.children[0]
    box.value = 8
    assert "<progress" in during[0][0] and during[0][1]
    assert progress.value == "" and not box.disabled
    label, card = shown[-1]
    assert "Result for in flight = 8" in label.data and card.tone == "unsure"


def test_an_interrupt_while_a_control_draws_its_figure_gives_a_card(monkeypatch):
    shown = []

    def display(*items):
        if "a figure" in items:
            raise KeyboardInterrupt
        shown.append(items[-1])

    module = importlib.import_module("triton_casebook.view.controls")
    monkeypatch.setattr(module, "display", display)
    box = module.controls(lambda size: "a figure", size=[1, 8]).children[0].children[0]
    box.value = 8
    assert shown[-1].headline == "Interrupted" and not box.disabled


def test_figures_give_no_all_clear_for_a_trial_that_broke():
    died = trial("fault", "ok", "error", failure="the server died")
    died.history["in_flight"] = 1
    assert race.draw_rates(died).title == "No verdict: fault is inconclusive"
    assert race.draw_extra_runs(died).title == "No trial got as far as Triton's counters"
    limits = dict.fromkeys(["client_limit", "request_limit", "response_limit"], 100)
    died.facts = {"request_bytes": 1, "prediction_bytes": 1, **limits}
    assert draw_torchserve_hops(died).title.startswith("The call failed")


def test_only_runs_made_on_a_gpu_are_shown_as_stored_gpu_runs(tmp_path, monkeypatch):
    assert stored_gpu_runs(tmp_path / "absent") == []
    monkeypatch.setenv("TRITON_CASEBOOK_RUNS", str(tmp_path))
    for device, gpu in (("CPU", None), ("CPU", "a card"), ("a card", "a card")):
        server = {"name": "triton", "version": "2.51.0", "device": device}
        RunWriter(Run("case", provenance() | {"gpu": gpu}, [trial("fault", "fault", server=server)])).save()
    (run,) = stored_gpu_runs(tmp_path)
    assert re.search(r"A stored run, not a live one: made \d{4}-.*a card", repr(run))


def test_counts_read_rightly_at_the_edges():
    assert trial("fault", "fault").finding == "fault in 1 of 1 request (100%)"
    assert trial("fault", "ok", *["fault"] * 999).finding == "fault in 999 of 1,000 requests (>99%)"
