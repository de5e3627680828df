"""Files and folders as people really have them."""

import contextlib
import os
import shutil

import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from check.builders import ensemble, step_config, write_repository
from check.mutants import mutant
from check.test_known_answers import CORPUS
from triton_casebook import CasebookError
from triton_casebook.configs.syntax import BadSyntax, outline
from triton_casebook.configs.values import plain_config
from triton_casebook.ensembles import check, read_models

HEALTHY = str(ensemble("IN", "OUT", "IN > m > washed", "washed > m > OUT"))
MISSPELT = str(ensemble("IN", "OUT", "IN > m > washed", "washd > m > OUT"))


def found(path, **options):
    return [(finding.severity, finding.code) for finding in check(path, **options).findings]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends_give_the_same_error_on_the_same_line(tmp_path, encoding, newline):
    text = f"# café\n{MISSPELT}"
    result = check(
        write_repository(tmp_path, m=step_config(), e=text.replace("\n", newline).encode(encoding))
    )
    (error,) = result.errors
    assert "washd" in text.splitlines()[error.line - 1]
    assert [f.code for f in result.findings[1:]] == ["encoding"] * (encoding not in ("utf-8", "latin-1"))


@pytest.mark.parametrize(
    "blank", ["${n}", "$N", "$(N)", "MAX_BATCH", "{{ n }}", "{n}", "<N>", "@N@", "%d", "#n"]
)
def test_a_template_is_still_checked_around_its_placeholders(tmp_path, blank):
    step = step_config().replace("[4]", f"[{blank}, 2]").replace("size: 0", f"size: {blank}")
    step = step.replace("TYPE_FP32", f"TYPE_{blank}")
    assert {severity for severity, _ in found(write_repository(tmp_path / "a", m=step, e=HEALTHY))} == {
        "info"
    }
    faulty = MISSPELT.replace("size: 0", f"size: {blank}")
    errors = check(write_repository(tmp_path / "b", m=step, e=faulty)).errors
    assert [error.code for error in errors] == ["unwritten-tensor"]


@pytest.mark.parametrize(
    "old, new",
    [
        ('"washd"', '"${tensor}"'),
        ('"washd"', "${tensor}"),
        ("  step {", "{% for s in steps %}  step {"),
        ("  step {", "${more_steps}\n  step {"),
    ],
)
def test_templated_wiring_is_never_an_error(tmp_path, old, new):
    findings = found(write_repository(tmp_path, m=step_config(), e=MISSPELT.replace(old, new)))
    assert ("info", "template") in findings and {severity for severity, _ in findings} == {"info"}


def test_bare_cr_line_ends_do_not_turn_the_file_into_one_comment(tmp_path):
    write_repository(tmp_path, m=step_config(), e=f"# note\n{MISSPELT}".replace("\n", "\r"), empty="")
    assert found(tmp_path) == [("error", "unwritten-tensor"), ("warning", "encoding"), ("info", "not-judged")]


def test_a_comment_inside_a_list_is_a_comment(tmp_path):
    step = step_config().replace("[4]", "[2, #channels,\n 2]")
    assert list(read_models(write_repository(tmp_path, m=step))[0].config.input[0].dims) == [2, 2]


@pytest.mark.parametrize(
    "text, line, column",
    [
        ('backend: "python"\ninput [ { name: "a" }\noutput { }', 3, 1),
        ('backend: "python\n', 1, 10),
        ("\n\nbackend: python", 3, 10),
        ("max_batch_size: 1\nmax_batch_size: eight", 2, 17),
        ("backend: “python”", 1, 10),
        ('backend: "python"\n}', 2, 1),
    ],
)
def test_a_syntax_error_has_line_and_column_and_stops_nothing_else(tmp_path, text, line, column):
    errors = check(write_repository(tmp_path, bad=text, m=step_config(), e=MISSPELT)).errors
    assert [error.code for error in errors] == ["syntax-error", "unwritten-tensor"]
    assert (errors[0].line, errors[0].column) == (line, column)


def test_newer_fields_are_notes_and_near_misses_are_errors(tmp_path):
    newer = HEALTHY.replace("  step {", "  step {\n    quantum { level: [1, 2] }") + "warp_drive: true\n"
    step = step_config().replace("TYPE_FP32", "TYPE_FP4") + "dynamic_bathcing { }\n"
    findings = found(write_repository(tmp_path, m=step, e=newer))
    assert findings[0] == ("error", "unknown-field") and set(findings[1:]) == {("info", "unknown-field")}


@pytest.mark.parametrize("text", ["# padding\n" * 200_000, "a {" * 300_000], ids=["large", "deep"])
def test_a_huge_or_deep_file_is_refused(tmp_path, text):
    write_repository(tmp_path, big=text, m=step_config(), e=MISSPELT)
    assert found(tmp_path) == [("error", "unwritten-tensor"), ("info", "unreadable-file")]
    with pytest.raises(CasebookError, match="1,048,576 bytes|32 levels"):
        check(tmp_path / "big")


def test_every_kind_of_path_finds_the_fault_across_models(tmp_path, monkeypatch):
    step = step_config().replace("TYPE_FP32", "TYPE_INT32")
    repository = write_repository(tmp_path / "tree" / "one", m=step, e=HEALTHY)
    write_repository(tmp_path / "tree" / "two", m=step_config(), e=HEALTHY)
    monkeypatch.chdir(repository / "e")
    for path in (
        tmp_path,
        repository,
        repository / "e",
        repository / "e/config.pbtxt",
        ".",
        "config.pbtxt",
        "..",
    ):
        assert found(path) == [("error", "type-mismatch")] * 2, path


@pytest.mark.parametrize("name", ["config.pbtxt.template", "config.pbtxt.in", "config_template.pbtxt"])
def test_other_file_names_are_read(tmp_path, name):
    write_repository(tmp_path, m=step_config(), e=MISSPELT)
    for model in "me":
        (tmp_path / model / "config.pbtxt").rename(tmp_path / model / name)
    assert found(tmp_path) == [("error", "unwritten-tensor")]


def test_files_that_triton_does_not_read_give_no_error(tmp_path):
    write_repository(tmp_path, m=step_config(), e=HEALTHY)
    (tmp_path / "e/config.pbtxt.gpu").write_text(MISSPELT)
    (tmp_path / "e/config.pbtxt.bak").write_text("{")
    (tmp_path / "label_map.pbtxt").write_text('item { id: 1 name: "cat" }')
    os.mkfifo(tmp_path / "m/pipe.pbtxt")
    assert found(tmp_path) == [("info", "unwritten-tensor")]


def test_links_are_followed_and_loops_are_not(tmp_path):
    elsewhere = write_repository(tmp_path / "store", m=step_config())
    repository = write_repository(tmp_path / "models", e=HEALTHY)
    (repository / "m").symlink_to(elsewhere / "m")
    (repository / "loop").symlink_to(repository)
    (repository / "dead").symlink_to("dead")
    result = check(repository)
    assert [model.name for model in result.models] == ["e", "m"] and not result.findings


def test_a_missing_version_folder_is_an_error_only_in_a_deployed_repository(tmp_path):
    write_repository(tmp_path, m=step_config(), net='backend: "onnxruntime"', e=HEALTHY)
    shutil.rmtree(tmp_path / "net/1")
    assert found(tmp_path) == [("info", "no-version")]  # weights that git does not hold
    shutil.rmtree(tmp_path / "e/1")
    assert found(tmp_path) == [("info", "no-version")] * 2
    (tmp_path / "net/1").mkdir()
    assert found(tmp_path) == [("error", "no-version")]


def test_auto_complete_leaves_tensors_unknown_and_code_is_not_run(tmp_path):
    wider = HEALTHY.replace('key: "x"', 'key: "extra"')
    write_repository(tmp_path, m=step_config(), e=wider)
    assert found(tmp_path) == [("error", "unknown-map-key")] * 2
    (tmp_path / "m/1/model.py").write_text(f"open('{tmp_path}/ran', 'w')\ndef auto_complete_config(c): ...")
    assert found(tmp_path) == [("info", "not-judged")] * 2 and not (tmp_path / "ran").exists()
    (tmp_path / "m/config.pbtxt").unlink()
    assert found(tmp_path) == [("info", "not-judged")]


def test_paths_with_nothing_to_check_say_so(tmp_path):
    with pytest.raises(CasebookError, match="does not exist"):
        check(tmp_path / "absent")
    with pytest.raises(CasebookError, match="No model config"):
        check(tmp_path)


def test_the_quick_reading_equals_protobufs():
    texts = [mutant(seed).text for seed in range(600)] + [HEALTHY, "input [ ] dynamic_batching: < >"]
    texts += [file.read_text(errors="replace") for file in CORPUS.rglob("*.pbtxt")]
    quick = 0
    for text in texts:
        with contextlib.suppress(BadSyntax):
            if (config := plain_config(outline(text))) is not None:
                assert config == text_format.Parse(text, ModelConfig()), text
                quick += 1
    assert quick > 400


@pytest.mark.parametrize(
    "data", [b"\xff\xfen\x00\x00\xd8a\x00", *map("name: 'm'".encode, ("utf-16-be", "utf-32"))]
)
def test_an_encoding_that_is_not_read_is_named(tmp_path, data):
    (finding,) = check(write_repository(tmp_path, m=data)).errors
    assert "UTF-16" in finding.message and "UTF-8" in finding.message
