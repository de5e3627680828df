"""What is made of a message: its values, its root, its release, and its line in the reader's files."""
# ruff: noqa: E501

import bz2
import gzip
import io
import itertools
import lzma
import zipfile

import pytest

from support import cli, cli_json
from triton_casebook.errors import CasebookError
from triton_casebook.explain import explain
from triton_casebook.explain.catalogue import ENTRIES
from triton_casebook.servers import Models
from triton_casebook.sizes import is_size_refusal
from triton_casebook.sizes.refusals import ONLY_SUSPECTED

DEADLOCK = ENTRIES["unexpected-deadlock"].example
SHAPE = (
    "unexpected shape for input 'X' for model 'scale'. Expected {}, got {}. NOTE: Setting a non-zero "
    "max_batch_size in"
)
LOG = """\
W0102 03:04:05.000001 1 pinned_memory_manager.cc:273] "Unable to allocate pinned system memory, pinned memory pool will not be available: CUDA driver version is insufficient for CUDA runtime version"
E0102 03:04:05.000002 1 logging.cc:40] 1: Serialization (Serialization assertion stdVersionRead == serializationVersion failed.Version tag does not match.)
E0102 03:04:05.000003 1 model_lifecycle.cc:642] "failed to load 'detect' version 1: Internal: unable to create TensorRT engine"
I0102 03:04:05.000004 1 pb_stub.cc:366] "Failed to initialize Python stub: ModuleNotFoundError: No module named 'cv2'\\n\\nAt:\\n  /models/prep/1/model.py(2): <module>\\n"
E0102 03:04:05.000005 1 model_lifecycle.cc:642] "failed to load 'prep' version 1: Internal: ModuleNotFoundError: No module named 'cv2'"
E0102 03:04:05.000006 1 model_lifecycle.cc:642] "failed to load 'odd' version 1: Internal: the moon is in the wrong phase"
E0102 03:04:05.000007 1 model_repository_manager.cc:703] "Invalid argument: ensemble 'all' depends on 'prep' which has no loaded version."
| detect | 1       | UNAVAILABLE: Internal: unable to create Tens |
|        |         | orRT engine                                  |
| server_version                   | 2.47.0                       |
error: creating server: Internal - failed to load all models
"""


def only(text, **options):
    (found,) = explain(text, **options).diagnoses
    return found


@pytest.mark.parametrize(
    ("wanted", "got", "words"),
    [
        (
            "[-1,3,640,640]",
            "[1,3,384,640]",
            "dimension 2 is 384, not 640. Triton's note on batching is beside the point",
        ),
        ("[-1,3,224,224]", "[3,224,224]", "send [1,3,224,224]"),
        ("[3,224,224]", "[1,3,224,224]", "one leading dimension too many"),
        ("[-1,3,224,224]", "[1,224,224,3]", "np.moveaxis(array, -1, -3)"),
        ("[-1,224,224,3]", "[1,3,224,224]", "np.moveaxis(array, -3, -1)"),
    ],
)
def test_a_shape_is_compared(wanted, got, words):
    found = only(SHAPE.format(wanted, got))
    assert words in f"{found.summary} {found.next_step}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ENTRIES["model-shape"].example, "write dims: [3,224,224]"),
        (ENTRIES["unknown-field"].example, "did you mean 'max_batch_size'"),
        ('Message type "inference.ModelEnsembling" has no field named "max_inflight_requests"', "from 2.63"),
        (ENTRIES["unknown-value"].example, "write TYPE_STRING"),
        (ENTRIES["input-type"].example, "astype(np.float32)"),
        (
            "unexpected datatype TYPE_INT64 for inference input 'x', expecting TYPE_INT32 for m_0_0",
            "data_type to TYPE_INT64",
        ),
        (
            "unable to find backend library for backend '${triton_backend}'",
            "template that was never filled in",
        ),
        ("unable to find 'libtriton_tensorflow_savedmodel.so'", 'backend: "tensorflow"'),
        (
            "in ensemble 'e', inference input 'X' data-type is 'FP64', but model 'm' expects 'FP32'",
            "not from your client",
        ),
        (ENTRIES["decoupled-join"].example, "One decoupled model is enough"),
        ("Received message larger than max (9000000 vs. 8388608)", "KServe"),
    ],
)
def test_the_values_are_used(text, words):
    found = only(text)
    assert words in f"{found.summary} {found.advice}"


def test_a_traceback_names_the_innermost_line_of_the_readers_own():
    frames = (
        "At:\n  /usr/lib/python3/site-packages/a/1/b.py(8): pad\n  /m/prep/1/model.py(27): split\n  "
        "/m/prep/1/model.py(21): execute"
    )
    assert only(f"message: ValueError: bad\n\n{frames}").place == "prep/1/model.py:27, in split"
    python = (
        'Traceback (most recent call last):\n  File "/m/prep/2/model.py", line 9, in execute\n    '
        "x[1]\nIndexError: no"
    )
    assert only(python).place == "prep/2/model.py:9, in execute"
    assert explain(python.replace("/m/prep/2/model.py", "client.py")).diagnoses == []


def test_a_log_is_followed_to_its_roots():
    result = explain(LOG)
    assert [(d.model, d.code) for d in result.diagnoses] == [
        ("detect", "engine-version"),
        ("prep", "missing-module"),
    ]
    assert "'all' did not load" in result.diagnoses[1].advice
    assert [line for line, _ in result.unrecognised] == [6] and "wrong phase" in repr(result)
    assert len(result.harmless) == 1


def test_a_crash_gives_way_to_the_error_that_it_reports():
    text = "terminate called after throwing an instance of 'std::runtime_error'\n  what():  CUDA error: 999"
    assert [found.code for found in explain(text).diagnoses] == ["cuda-error"]


@pytest.mark.parametrize(("said", "model"), [("failed to load 'power' version 1: ", "power"), ("", None)])
def test_the_copy_of_a_cloud_model_does_not_give_it_a_name(said, model):
    text = f"{said}Internal: KeyError: 'gain'\n\nAt:\n  /tmp/folderSaZOJT/1/model.py(30): initialize"
    (found,) = explain(text).diagnoses
    assert found.model == model and "1/model.py:30" in found.place and "folder" not in found.place


def test_an_unknown_error_is_shown_with_what_to_try():
    result = explain(
        "I0102 03:04:05.1 1 a.cc:1] fine\nE0102 03:04:05.2 1 b.cc:2] the moon is in the wrong phase"
    )
    assert (result.diagnoses, result.conclusion.exit_status, result.conclusion.tone) == ([], 1, "unsure")
    assert "line 2: E0102" in repr(result) and "--log-verbose" in repr(result)


def test_an_unknown_reason_without_its_log_prefix_is_still_an_error():
    result = explain("Poll failed for model directory 'a': the moon is down")
    assert result.diagnoses or result.unrecognised


def test_a_message_that_lost_its_telling_words_gets_a_lead_and_no_diagnosis():
    result = explain("ase use the binary data format for input IMAGE")
    assert (result.diagnoses, result.leads[0].code) == ([], "half-in-json")


def test_a_bad_request_from_a_models_code_is_not_the_clients():
    text = "TritonModelException: unexpected shape for input 'x' for model 'b'. Expected [-1,3], got [3]"
    (found,) = explain(f"{text}\n\nAt:\n  /models/a/1/model.py(3): execute").diagnoses
    assert "not from your client" in found.advice and found.place.startswith("a/1/model.py:3")
    assert "not from your client" not in explain(text).diagnoses[0].advice


def test_a_bad_request_at_load_is_the_warmup_sample():
    found = only(
        "failed to load 'm' version 1: Invalid argument: expected 2 inputs but got 1 inputs for model 'm'"
    )
    assert found.place == "m/config.pbtxt, model_warmup" and "no client sent this" in found.next_step


@pytest.mark.parametrize(
    "text", ["Failed to process the request(s) for model insta", "batch-size must be <= 4 for 'sca"]
)
def test_half_of_a_name_is_no_name(text):
    assert only(text).model is None


def test_a_chain_of_ensembles_is_followed_in_any_order():
    chain = [
        f"ensemble '{outer}' depends on '{inner}' which has no loaded version."
        for outer, inner in ["ab", "bc", "cd"]
    ]
    for lines in itertools.permutations(
        [*chain, "failed to load 'd' version 1: Internal: No module named 'x'"]
    ):
        found = only(lines)
        assert found.model == "d" and all(f"'{name}'" in found.remarks[0] for name in "abc")


def test_a_worker_that_dies_at_load_is_not_blamed_on_size():
    assert only("Load model failed: resnet, error: Worker died.").family == "other"


def test_the_newer_cases():
    pool = only(ENTRIES["shm-pool-full"].example)
    assert (pool.family, pool.hops, pool.actual_bytes) == ("size", ["shared-memory"], 14680064)
    assert only(ENTRIES["sequence-start"].example).family == "order"
    assert "11_bls_deadlock" in only("Deadline Exceeded").advice
    assert "13_stream_backlog" in only("OOMKilled").advice


def test_the_size_cases_and_explain_recognise_the_same_refusals():
    for code, entry in ENTRIES.items():
        assert is_size_refusal(entry.example) == (entry.topic == "sizes" and code not in ONLY_SUSPECTED)


@pytest.mark.parametrize(
    ("release", "causes"),
    [
        ("23.04", ["join-race", "output-subset", "omitted-output"]),
        ("24.08", ["output-subset", "omitted-output"]),
        ("2.60", ["output-subset"]),
    ],
)
def test_causes_are_filtered_by_release(release, causes):
    for result in (
        explain(DEADLOCK, triton=release),
        explain(f"FROM nvcr.io/nvidia/tritonserver:{release}-py3\n{DEADLOCK}"),
    ):
        assert [each.name for each in result.diagnoses[0].candidates] == causes
        assert ("upgrade" in result.diagnoses[0].advice) == (release == "23.04")
        assert any("releases that we ran" in note for note in result.notes) == (release == "2.60")


@pytest.mark.parametrize(
    ("code", "words", "without", "with_it"),
    [
        ("region-unknown", "--allow-client-shm", "2.67", "2.68"),
        ("protobuf-limit", "--allow-client-shm", "2.67", "2.68"),
        ("out-of-order", "even with one instance", "2.58", "2.59"),
        ("killed", "max_inflight_requests", "2.62", "2.63"),
    ],
)
def test_later_changes_are_told_only_to_those_who_have_them(code, words, without, with_it):
    said = [words in only(ENTRIES[code].example, triton=each).advice for each in (without, with_it, None)]
    assert said == [False, True, True]


def test_the_release_that_is_given_wins_and_a_false_one_is_refused():
    result = explain(LOG, triton="2.33")
    assert result.triton.short == "2.33" and any("states 2.47" in note for note in result.notes)
    with pytest.raises(CasebookError, match="not a Triton release"):
        explain(LOG, triton="99.01")


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (SHAPE.format("[-1,3]", "[3]"), "scale/config.pbtxt:3", "dims: [ 3 ]"),
        ("unexpected inference output 'y' for model 'scale'", "scale/config.pbtxt:4", "Did you mean 'Y'?"),
        (
            "inference request batch-size must be <= 4 for 'scale'",
            "scale/config.pbtxt:2",
            "max_batch_size: 4",
        ),
        ("Request for unknown model: 'scael' is not found", "model 'scael'", "Did you mean 'scale'?"),
    ],
)
def test_the_repository_gives_the_line(tmp_path, text, place, words):
    Models.bundled("everyday-errors").write(tmp_path)
    found = only(text, repo=tmp_path)
    assert found.place == place and words in found.advice


def test_a_log_cannot_have_a_file_outside_the_model_quoted(tmp_path):
    Models.bundled("everyday-errors").write(tmp_path / "models")
    (tmp_path / "private.py").write_text("not for the page")
    text = "model instance 'scale_0', message: KeyError: 1\nAt:\n /m/scale/1/../../../private.py(1): execute"
    assert "not for the page" not in only(text, repo=tmp_path / "models").advice


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("server.log", data)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_compressed_logs(tmp_path, pack, encoding):
    (tmp_path / "log").write_bytes(pack(LOG.encode(encoding)))
    assert explain(tmp_path / "log").to_json() == explain(LOG).to_json()


def test_a_compressed_log_that_is_cut_off_damaged_or_foreign():
    packed = gzip.compress((LOG + "".join(f"line {n}\n" for n in range(9000))).encode())
    result = explain(packed[: len(packed) // 2])
    assert len(result.diagnoses) == 2 and any("cut off" in note for note in result.to_json()["notes"])
    with pytest.raises(CasebookError, match="Cannot unpack"):
        explain(packed[:10] + b"\xff" * 100)
    with pytest.raises(CasebookError, match="lz4cat"):
        explain(b"\x04\x22\x4d\x18" + bytes(20))


@pytest.mark.parametrize("block", [7, 1000, 4099])
def test_a_table_is_read_across_blocks(monkeypatch, block):
    whole = explain(LOG * 9).to_json()
    monkeypatch.setattr("triton_casebook.view.decoding.BLOCK", block)
    assert explain(LOG * 9).to_json() == whole


def test_the_command_takes_several_files_and_a_release(tmp_path):
    (tmp_path / "a.log.gz").write_bytes(gzip.compress(DEADLOCK.encode()))
    (tmp_path / "b.log").write_text("Exceeds maximum queue size")
    said = cli_json("explain", "a.log.gz", "b.log", "--triton", "24.08", cwd=tmp_path)
    assert [each["code"] for each in said["diagnoses"]] == ["unexpected-deadlock", "queue-full"]
    assert (said["triton"], said["conclusion"]["tone"]) == ("2.49.0", "fault")


@pytest.mark.parametrize("name", ["sever.log", "server.lgo", "serverlog", "./my server.log"])
def test_a_mistyped_file_is_not_read_as_an_error(tmp_path, name):
    (tmp_path / "server.log").write_text(DEADLOCK)
    done = cli("explain", name, cwd=tmp_path)
    assert done.returncode == 2 and "Did you mean server.log?" in done.stderr


def test_a_model_that_fails_under_perf_analyzer_may_only_dislike_random_data():
    failure = "Failed to process the request(s) for model instance 'a_0', message: KeyError: 'x'"
    assert "random" in str(explain(f"Thread [0] had error: {failure}"))
    assert "random" not in str(explain(failure))
