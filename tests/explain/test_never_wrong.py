"""No answer is sure of a wording that it was not checked against, and no error is lost in silence."""

import gzip
import io
import json
import random
import zipfile
from pathlib import Path

import pytest

from triton_casebook.errors import CasebookError
from triton_casebook.explain import explain, source, tally
from triton_casebook.explain.catalogue import ENTRIES
from triton_casebook.explain.source import Logs

MISREAD = Path(__file__).with_name("misread")
SHAPE = "unexpected shape for input 'X' for model '{}'. Expected [-1,3], got [1,5]".format
SERVING = 'I0301 10:00:01.000000 1 grpc_server.cc:2558] "Started GRPCInferenceService at 0.0.0.0:8001"\n'
OOM = "CUDA out of memory. Tried to allocate 2.00 GiB"


@pytest.mark.parametrize(
    ("text", "certain"),
    [
        ("label file path '../a' for output 'Y' in model 'other' is outside model directory", True),
        (
            "E0102 03:04:05.6 1 a.cc:1] \"failed to load 'm' version 1: Internal: "
            + ENTRIES["path-escapes"].example,
            True,
        ),
        ("the moon's reflection is outside model directory", False),
        ("Tensor name cannot be an empty string.", True),
        ("Tensor name cannot be an empty string while polling.", False),
    ],
)
def test_only_a_checked_wording_is_certain(text, certain):
    (found,) = explain(text).diagnoses
    assert (found.certain, "Not certain" in found.advice) == (certain, not certain)


def test_no_example_is_taken_for_an_unchecked_wording():
    assert [
        c for c, entry in ENTRIES.items() if "Not certain" in explain(entry.example).diagnoses[0].advice
    ] == []


@pytest.mark.parametrize(
    "line",
    [
        f'I0301 10:00:07.070151 1 model.py:4] "prompt: Why do I get {OOM}?"',
        f'I0301 10:00:07.070151 1 model.py:4] "the user asks why {OOM}"',
        f"INFO 03-01 10:00:07 logger.py:36] Received request 1: prompt: 'I get an error: {OOM}', params: "
        "none",
        json.dumps({"level": "info", "text_input": f"explain: {OOM}"}),
        f"prompt: {OOM}",
    ],
)
def test_a_prompt_that_quotes_an_error_is_no_fault(line):
    result = explain(SERVING + line)
    assert (result.diagnoses, result.unrecognised) == ([], []) and "only quotes" in result.harmless[0]


@pytest.mark.parametrize(
    "line",
    [
        f'E0301 10:00:07.070151 1 model.py:4] "prompt: hello failed: {OOM}"',
        f'I0301 10:00:07.070151 1 model.py:4] "Error in execute: {OOM}"',
        f'I0301 10:00:07.070151 1 model.py:4] "{OOM}"',
        json.dumps({"level": "info", "prompt": "hello", "error": OOM}),
    ],
)
def test_an_error_beside_a_prompt_is_one(line):
    assert [found.code for found in explain(SERVING + line).diagnoses] == ["gpu-memory"]


def test_a_server_that_started_without_a_gpu_is_not_at_fault():
    log = (MISREAD / "cpu-only.log").read_text()
    assert explain(log).diagnoses == [] and "harmless" in explain(log).harmless[0]
    assert explain(log.splitlines()[0]).diagnoses[0].code == "driver-broken"


@pytest.mark.parametrize("status", ["403 Client Error: Forbidden", "503 Server Error: Service Unavailable"])
def test_a_models_own_download_is_no_gateways_refusal(status):
    text = f"failed to load 'm' version 1: Internal: HTTPError: {status} for url: https://example.com/w.bin"
    assert [found.code for found in explain(text).diagnoses] == ["model-calls-out"]


def test_an_error_of_one_area_does_not_hide_one_of_another():
    text = ENTRIES["model-shape"].example + "\n" * 9 + ENTRIES["analyzer-refused"].example
    assert [found.code for found in explain(text).diagnoses] == ["model-shape", "analyzer-refused"]


def test_another_loggers_errors_are_shown_beside_a_known_one():
    result = explain(MISREAD / "other-loggers.log")
    assert result.diagnoses and [line for line, _ in result.unrecognised] == [2, 3, 4]
    assert [found.first_line for found in explain(MISREAD / "nginx-error.log").diagnoses] == [1, 3]


def test_unknown_lines_are_shown_or_counted_and_a_fatal_one_is_shown():
    log = (MISREAD / "many-unknown.log").read_text()
    result = explain(log.replace("gadget", "gizmo").replace("reactor", "core") + log)
    assert len(result.unrecognised) + result.more_unrecognised == 42
    assert "reactor core ejected" in repr(result) and "And 34 more" in repr(result)


def test_a_line_that_is_taken_for_part_of_a_known_error_is_named():
    result = explain(f"{SHAPE('m')}\nE0301 10:00:01.0 1 a.cc:1] the gadget is wobbly")
    assert [line for line, _ in result.beside] == [2] and "line 2" in repr(result)


@pytest.mark.parametrize("damage", [lambda packed: packed[:20], lambda packed: packed[:10] + b"\xff" * 50])
def test_a_damaged_file_hides_none_after_it(tmp_path, damage):
    damaged = damage(gzip.compress(random.Random(0).randbytes(500)))
    (tmp_path / "a.gz").write_bytes(damaged)
    (tmp_path / "b.log").write_text(SHAPE("m"))
    (tmp_path / "c.log").write_text(SERVING)
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.writestr("a.gz", damaged)
        archive.writestr("b.log", SHAPE("m"))
    for logs in (Logs([tmp_path / "a.gz", tmp_path / "b.log"]), tmp_path / "both.zip"):
        result = explain(logs)
        assert result.diagnoses[0].code == "input-shape" and result.conclusion.exit_status == 0
        assert "a.gz" in result.conclusion.not_seen[0] and "a.gz" in repr(result)
    assert explain(Logs([tmp_path / "a.gz", tmp_path / "c.log"])).conclusion.exit_status == 2


def test_a_log_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 1000)
    (tmp_path / "log").write_text(SERVING * 20)
    for log in (tmp_path / "log", io.BytesIO(gzip.compress(SERVING.encode() * 20))):
        with pytest.raises(CasebookError, match="larger than the limit"):
            explain(log)


def test_models_that_fail_alike_share_one_piece_of_advice():
    failed = "failed to load 'm{}' version 1: Internal: ModuleNotFoundError: No module named 'cv2'".format
    result = explain([*map(failed, range(3)), SHAPE("other")])
    assert len(result.diagnoses) == 4 and repr(result).count("Next:") == 2
    assert "The same for model 'm2'" in repr(result)


def test_a_flood_is_counted_as_if_each_line_were_read(monkeypatch):
    texts = [
        lambda n: SHAPE(f"m{n % 3}"),
        lambda n: f"Received message larger than max ({5_000_000 + n} vs. 4194304)",
        lambda n: f"upstream said: status code {413 if n > 2900 else 502}",
        lambda n: f"gadget {n} is wobbly",
        lambda n: SHAPE(f"m{n // 2950 * 7}"),
    ]
    ids = random.Random(0)
    log = "".join(
        f'E0102 03:04:{n // 100:02}.{n:06} 1 a.cc:1] "[request id: {ids.getrandbits(64):016x}] '
        f'{texts[n % 5](n)}"\n'
        for n in range(3000)
    )
    monkeypatch.setattr("triton_casebook.view.decoding.BLOCK", 20_000)
    read = []
    take = tally.Account._take
    monkeypatch.setattr(tally.Account, "_take", lambda self, hits: read.append(1) or take(self, hits))
    counted, lines_read = explain(log), len(read)
    monkeypatch.setattr(tally, "_FLOOD", 10**9)

    def gist(result):
        return [(d.code, d.model, d.count, d.first_line, d.actual_bytes) for d in result.diagnoses]

    assert gist(counted) == gist(explain(log)) and lines_read < 1500


@pytest.mark.parametrize(
    ("text", "release", "said", "not_said"),
    [
        (
            "the tokens arrive out of order",
            "26.06",
            "one instance and no dynamic_batching",
            "step dynamic_batching {",
        ),
        ("the tokens arrive out of order", "24.10", "preserve_ordering: true", "does not keep"),
        ("in ensemble 'p', Exceeds maximum queue size", "26.06", "max_inflight_requests", "back-off"),
        ("in ensemble 'p', Exceeds maximum queue size", "25.01", "max_queue_size", "max_inflight_requests"),
        (ENTRIES["triton-http"].example, "26.06", "binary", "not from a stock"),
        ("Deadline Exceeded", "26.06", "remove preserve_ordering", "its ensemble hangs where"),
    ],
)
def test_advice_is_the_cure_that_holds_in_the_release(text, release, said, not_said):
    advice = explain(text, triton=release).diagnoses[0].advice
    assert said in advice and not_said not in advice
