"""What must hold of every entry, however its message is dressed."""

import json
import re
import textwrap
from collections import Counter
from pathlib import Path

import pytest

import triton_casebook.explain
from triton_casebook import bundled
from triton_casebook.checking.registry import rules_in
from triton_casebook.explain import diagnose, explain
from triton_casebook.explain.catalogue import ENTRIES, TOPICS, declared
from triton_casebook.explain.reference import reference_pages, wordings
from triton_casebook.explain.releases import MARK, resolved
from triton_casebook.versions import KNOWN_FAULTS, RELEASE_CHANGES

REPORTS = [
    json.loads(line)
    for name in ("everyday-errors", "misread-errors", "symptoms")
    for line in Path(__file__).with_name(f"{name}.jsonl").read_text("utf-8").splitlines()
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
# These would be another error in that dress, such as a model's own call that failed while it loaded.
NEVER_DRESSED_SO = {
    "json": ["http-bad-request", "http-server-error"],
    "client": ["analyzer-refused"],
    "log": ["script-module"],
    "table": ["script-module", "http-bad-request", "http-server-error", "rate-limited", "json-member"],
}


@pytest.mark.parametrize("dress", DRESSES)
def test_each_example_gets_its_own_entry_and_no_other(dress):
    read = {
        code: [d.code for d in explain(DRESSES[dress](entry.example)).diagnoses]
        for code, entry in ENTRIES.items()
        if code not in NEVER_DRESSED_SO.get(dress, ()) and (entry.wordings or dress == "plain")
    }
    assert {code: codes for code, codes in read.items() if codes != [code]} == {}


def test_an_example_that_a_terminal_has_wrapped_is_still_recognised():
    missed = [
        code
        for code, entry in ENTRIES.items()
        if entry.wordings
        and not explain(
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
            if found := diagnose(entry.example[:end]):
                said = found.summary + found.advice
                assert not re.search(r"(?<!\$)\{[a-z]+[|}]|<<[a-z]", said), said


def test_no_advice_has_a_release_number_of_its_own():
    room = Path(triton_casebook.explain.__file__).parent
    others = {"client-not-installable", "container-toolkit"}  # those of Ubuntu and Docker
    texts = [path.read_text("utf-8") for path in room.glob("readers/*.py")]
    texts += [
        f"{e.means} {e.fix} {e.causes} {e.when} {e.by_release}" for c, e in ENTRIES.items() if c not in others
    ]
    texts += [f"{each['cause']} {each['test']} {each['cure']}" for each in declared("symptoms")["symptom"]]
    for text in texts:
        assert re.findall(r"(?<![\d.])(?:19|2\d)\.(?:0\d|1[0-2])(?!\d)", text) == []
        assert MARK.findall(resolved(text, None)) == []


def test_every_entry_has_a_source_and_its_relations_exist():
    for entry in ENTRIES.values():
        is_a_test = (Path(__file__).parents[2] / entry.source).is_file()
        assert is_a_test or re.fullmatch(r"https://\S+|[\w +-]+ [\d.a-z]+: .+", entry.source), entry.code
        assert set(entry.replaces) <= set(ENTRIES), entry.code
        assert {*entry.rules, *(code for cause in entry.causes for code in cause.rules)} <= set(rules_in())
        for message in entry.checked:
            assert any(next(wording.hits(message), None) for wording in entry.wordings), message


def test_the_reference_is_that_of_the_catalogue():
    docs = Path(__file__).parents[2] / "docs"
    pages = [docs / "errors.md", *docs.glob("errors/*")]
    written = {str(page.relative_to(docs)): page.read_text("utf-8") for page in pages}
    is_current = written == reference_pages()
    assert is_current, "run: python -m triton_casebook.explain.reference docs"


@pytest.mark.parametrize("words", ["Stream removed", "is not at ready state"])
def test_any_wording_can_be_looked_up(words):
    assert any(words.lower() in form for entry in ENTRIES.values() for form in wordings(entry))


def test_every_notebook_that_is_named_exists():
    named = {
        each.notebook for entry in ENTRIES.values() for each in explain(entry.example).diagnoses[0].candidates
    }
    named |= {each["notebook"] for each in declared("symptoms")["symptom"]}
    assert named <= {path.stem for path in bundled.NOTEBOOKS.glob("*.ipynb")}


@pytest.mark.parametrize("row", REPORTS, ids=lambda row: row["text"][:30])
def test_errors_from_public_reports(row):
    """The three files are model-labelled."""
    if "async_exec" in row["mentions_one_of"]:
        pytest.skip("its report has no cause")
    result = explain(row["text"])
    said = " ".join([*(f"{found.summary} {found.advice}" for found in result.diagnoses), *result.harmless])
    said += " ".join(f"{lead.cause} {lead.test} {lead.cure}" for lead in result.leads)
    assert any(re.search(pattern, said) for pattern in row["mentions_one_of"]), said
