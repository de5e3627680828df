"""Whole logs: repeats, encodings, size, rubbish, and the command."""

import io
import json
import random
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from triton_casebook.errors import CasebookError
from triton_casebook.explain import explain

ROWS = [json.loads(line) for line in Path(__file__).with_name("errors.jsonl").read_text().splitlines()]
HOP = "GRPC Execute Failed, message: Received message larger than max ({} vs. 4194304)"
REPORTED = HOP.format(4817136)
NOISE = 'I1225 06:00:01.000123 1 infer_request.cc:132] "Setting state from PENDING to EXECUTING"\n'
MIXED = "".join(f"{row['text']}\n{NOISE * 5}" for row in ROWS)


@pytest.mark.parametrize(
    "row", [row for row in ROWS if row["family"] != "other"], ids=lambda r: r["text"][:30]
)
@pytest.mark.parametrize("dress", [str, json.dumps], ids=["plain", "json"])
def test_repeats_are_counted_and_echoes_are_not(row, dress):
    (found,) = explain([dress(row["text"])] * 50).diagnoses
    assert found.count == 50


def test_sizes_of_one_error_are_gathered():
    (found,) = explain([NOISE, *(HOP.format(5_000_000 + i % 500) for i in range(1000))]).diagnoses
    assert (found.count, found.first_line, found.actual_bytes) == (1000, 2, 5_000_499)
    assert "5,000,000 to 5,000,499" in found.summary
    assert len(found.sizes) == 20


def test_neighbouring_errors_do_not_colour_each_other():
    plain = "Received message larger than max (5000000 vs. 4194304)"
    found = explain([REPORTED, plain, ROWS[3]["text"]]).diagnoses
    assert [(d.hops[0], d.certain) for d in found] == [
        ("backend-internal", True),
        ("client-receive", False),
        ("client-receive", True),
    ]


@pytest.mark.parametrize("block", [2, 333, 4001, 5000])
def test_block_boundaries_change_nothing(monkeypatch, block):
    whole = explain(MIXED).to_json()
    monkeypatch.setattr("triton_casebook.view.decoding.BLOCK", block)
    assert explain(MIXED.encode()).to_json() == whole


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "log").write_bytes(f"café\r\n\x1b[31m{REPORTED}\x1b[0m\r\n".encode(encoding))
    (found,) = explain(tmp_path / "log").diagnoses
    assert (found.first_line, found.example) == (2, REPORTED)


def test_text_pasted_from_a_web_page():
    text = f"{REPORTED}\noutput \u2018G\u2019 for ensemble \u2018p\u2019 is not written".replace(" ", "\xa0")
    assert [found.code for found in explain(text).diagnoses] == ["backend-hop", "not-written"]


def test_an_error_amid_binary_rubbish():
    rubbish = random.Random(0).randbytes(2_000_000)
    (found,) = explain(io.BytesIO(b"x" + rubbish + REPORTED.encode() + rubbish)).diagnoses
    assert found.actual_bytes == 4817136


def test_an_endless_line_is_read_in_bounded_memory(tmp_path):
    with open(tmp_path / "log", "w") as log:
        log.writelines(["x" * 1_000_000 + REPORTED] * 40)
    tracemalloc.start()
    try:
        (found,) = explain(tmp_path / "log").diagnoses
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.count == 40 and peak < 12_000_000


def test_distinct_errors_are_bounded():
    result = explain(f"output 'G' for ensemble 'e{i}' is not written" for i in range(150))
    assert len(result.diagnoses) == 100 and "50 are left out" in result.notes[0]


FRAGMENTS = st.sampled_from(sorted({word for row in ROWS for word in row["text"].split(" ")}))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(ROWS),
    st.lists(st.tuples(st.integers(0, 40), FRAGMENTS | st.text() | st.just("9" * 5000))),
)
def test_mutated_errors_never_crash(row, edits):
    words = row["text"].split(" ")
    for place, word in edits:
        words[place % len(words)] = word
    result = explain(" ".join(words))
    assert json.loads(json.dumps(result.to_json()))["diagnoses"] == [d.to_json() for d in result.diagnoses]
    assert all(line.isprintable() for line in repr(result).split("\n"))


def test_bad_sources_are_named(tmp_path):
    with pytest.raises(CasebookError, match="Cannot read the log"):
        explain(tmp_path)
    with pytest.raises(CasebookError, match="not int"):
        explain(7)


def command(*arguments, stdin=b""):
    line = [sys.executable, "-X", "importtime", "-m", "triton_casebook", "explain", *arguments]
    return subprocess.run(line, input=stdin, capture_output=True, timeout=60)


def test_the_command_reads_text_a_file_or_standard_input(tmp_path):
    (tmp_path / "server.log").write_text(REPORTED)
    runs = [
        command("--json", REPORTED),
        command("--json", str(tmp_path / "server.log")),
        command("--json", "-", stdin=REPORTED.encode("utf-16")),
    ]
    for done in runs:
        assert done.returncode == 0
        assert json.loads(done.stdout) == explain(REPORTED).to_json()
        assert b"pandas" not in done.stderr and b"matplotlib" not in done.stderr


def test_the_commands_exit_status():
    unrelated = command("--json", "The kettle is empty")
    assert (unrelated.returncode, json.loads(unrelated.stdout)["diagnoses"]) == (1, [])
    missing = command("absent.log")
    assert missing.returncode == 2 and b"no file absent.log" in missing.stderr


@pytest.mark.parametrize("error", [REPORTED, REPORTED.replace(" ", "\n"), NOISE.replace("I1225", "E1225")])
def test_one_error_deep_in_a_routine_log_is_found_on_its_line(error):
    result = explain(f"{NOISE * 10_000}{error}\n{NOISE * 10_000}")
    lines = [found.first_line for found in result.diagnoses] + [line for line, _ in result.unrecognised]
    assert any(10_001 <= line <= 10_001 + error.count("\n") for line in lines)
