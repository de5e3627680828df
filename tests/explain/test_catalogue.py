"""What must hold of every entry, however its message is dressed."""

import json
import re
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from triton_casebook import bundled
from triton_casebook.explain import explain
from triton_casebook.explain.catalogue import ENTRIES, TOPICS
from triton_casebook.explain.reference import reference_page
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES

EVERYDAY = [
    json.loads(line) for line in Path(__file__).with_name("everyday-errors.jsonl").read_text().splitlines()
]


def in_a_table(text):
    """As Triton's status table wraps a cell: anywhere, also inside a word."""
    cell = f"UNAVAILABLE: Internal: {' '.join(text.split())}"
    first, *rest = (cell[start : start + 47].ljust(47) for start in range(0, len(cell), 47))
    return "\n".join([f"| some | 1       | {first} |", *(f"|      |         | {part} |" for part in rest)])


DRESSES = {
    "plain": str,
    "json": lambda text: json.dumps({"error": text}),
    "go json": lambda text: json.dumps(text).replace("'", "\\u0027"),
    "client": lambda text: f"tritonclient.utils.InferenceServerException: [StatusCode.INTERNAL] {text}",
    "log": lambda text: f"triton-1  | E0102 03:04:05.678901 1 model.cc:42] {json.dumps(text)}",
    "table": in_a_table,
}


@pytest.mark.parametrize("dress", DRESSES)
def test_each_example_gets_its_own_entry_and_no_other(dress):
    read = {
        code: [d.code for d in explain(DRESSES[dress](entry.example)).diagnoses]
        for code, entry in ENTRIES.items()
        if (code, dress) not in [("script-module", "table"), ("script-module", "log")]  # no server logs that
    }
    assert {code: codes for code, codes in read.items() if codes != [code]} == {}


def test_an_example_that_a_terminal_has_wrapped_is_still_recognised():
    missed = [
        code
        for code, entry in ENTRIES.items()
        if not explain(
            textwrap.fill(entry.example, 60, break_long_words=False, break_on_hyphens=False)
        ).diagnoses
    ]
    assert missed == []


def test_codes_are_unique():
    counts = Counter(entry.code for topic in TOPICS for entry in topic.entries)
    assert [code for code, count in counts.items() if count > 1] == []


def test_every_wording_compiles_and_has_a_cue():
    for entry in ENTRIES.values():
        for wording in entry.wordings:
            assert wording.pattern.search("") is None
            assert len(wording.cue) >= 4, wording.source
            assert not re.search(r"(?<!\\)[A-Z]", wording.source), wording.source


def test_no_cue_is_in_the_lines_that_fill_a_verbose_log():
    """Such a cue has its pattern run over the whole log, which doubled the time."""
    busy = (
        "infer_handler.cc] New request handler for ModelInferHandler; received inference request, state "
        "from PENDING to EXECUTING; python_be.cc] model instance, executing 1 requests; response output; "
        "original inputs; non-pinned memory allocation; Internal response release; GRPC: using buffer for"
    )
    letters = re.sub("[^a-z]", "", busy.lower())
    assert [w.source for entry in ENTRIES.values() for w in entry.wordings if w.cue in letters] == []


def test_releases_come_from_the_one_table():
    for entry in ENTRIES.values():
        keys = [*entry.by_release, *(c.releases for c in entry.causes if c.releases)]
        assert set(keys) <= {*KNOWN_FAULTS, *RELEASE_CHANGES}


def test_a_cut_off_example_never_crashes_or_shows_a_template():
    for entry in ENTRIES.values():
        for end in range(len(entry.example), 10, -9):
            for found in explain(entry.example[:end]).diagnoses:
                said = found.summary + found.advice
                assert not re.search(r"(?<!\$)\{[a-z]+[|}]", said), said


def test_the_reference_page_is_that_of_the_catalogue():
    page = Path(__file__).parents[2] / "docs" / "errors.md"
    assert page.read_text("utf-8") == reference_page(), (
        "run: python -m triton_casebook.explain.reference > docs/errors.md"
    )


def test_every_notebook_that_is_named_exists():
    named = {
        each.notebook for entry in ENTRIES.values() for each in explain(entry.example).diagnoses[0].candidates
    }
    assert named <= {path.stem for path in bundled.NOTEBOOKS.glob("*.ipynb")}


@pytest.mark.parametrize("row", EVERYDAY, ids=lambda row: row["text"][:30])
def test_errors_from_public_reports(row):
    """everyday-errors.jsonl is model-labelled."""
    said = " ".join(f"{found.summary} {found.advice}" for found in explain(row["text"]).diagnoses)
    assert any(re.search(pattern, said) for pattern in row["mentions_one_of"]), said
