"""What stops one model from loading: its settings, its files and its folders. test_live.py asks Triton."""

import json
import os
import re
from html import escape
from pathlib import Path

import pytest
from google.protobuf import json_format, text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

from check.builders import STEP_CODE, ensemble, step_config, write_repository
from triton_casebook import CasebookError
from triton_casebook.ensembles import check, fix

LOADS = [json.loads(line) for line in Path(__file__).with_name("loads.jsonl").read_text().splitlines()]
CODES = {
    "decoupled": "decoupled-returns",
    "ens_inflight": "newer-field",
    "ensemble_config": "misplaced-config",
    "env": "missing-file",
    "file": "missing-model-file",
    "model_file": "missing-model-file",
    "platform": "invalid-backend",
    "py": "invalid-tensor",
    "seq_cache": "invalid-setting",
    "s(?:eq|tate)": "invalid-sequence",
    "stray": "stray-folder",
    "type": "unknown-field",
    "unfilled": "template",
    "variable": "unbatchable-dims",
    "warm": "invalid-warmup",
}
USUAL_IN_A_CHECKOUT = {"misplaced-config", "missing-file", "missing-model-file", "stray-folder", "template"}
HEALTHY = str(ensemble("IN", "OUT", "IN > m > OUT"))


def serious(path, **options):
    return [(f.severity, f.code) for f in check(path, **options).findings if f.severity != "info"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("case", LOADS, ids=lambda case: case["name"])
def test_a_repository_is_judged_as_triton_treated_it(case, tmp_path):
    repository = write(tmp_path / "models", case["files"])
    deployed, checkout = serious(repository, triton="2.51", deployed=True), serious(repository, triton="2.51")
    if case["triton_2_51"] == "loads":
        assert deployed == checkout == []
        return
    code = next(code for start, code in CODES.items() if re.match(start, case["name"]))
    assert deployed == [("warning" if case["triton_2_51"].startswith("loads") else "error", code)]
    assert checkout == ([] if code in USUAL_IN_A_CHECKOUT else deployed)
    assert check(repository, triton="2.51").conclusion.tone != "good"


@pytest.mark.parametrize(
    "old, new, advice",
    [
        ("max_batch_size", "max_batchsize", "Write 'max_batch_size'"),
        ("TYPE_FP32", "TYPE_BYTES", "Write 'TYPE_STRING'"),
        ("TYPE_FP32", "FP32", "Write 'TYPE_FP32'"),
        ("TYPE_FP32", "TYPE_FLOAT32", "Write 'TYPE_FP32'"),
        ("KIND_CPU", "CPU", "Write 'KIND_CPU'"),
        ("dims", "dim", "Write 'dims'"),
        ("data_type", "datatype", "Write 'data_type'"),
        ("output {", "output { format: FORMAT_NCHW", "move it to 'input'"),
        ("instance_group", "max_queue_delay_microseconds: 9 instance_group", "'dynamic_batching'"),
        ("[4]", "[1_000]", "Correct the text"),
    ],
)
def test_a_word_that_triton_certainly_refuses_is_one_error(tmp_path, old, new, advice):
    (finding,) = check(write_repository(tmp_path, m=step_config(batch=4).replace(old, new, 1))).findings
    assert finding.severity == "error" and advice in finding.fix


def test_a_word_that_may_be_new_is_an_error_once_the_release_is_known(tmp_path):
    write_repository(tmp_path, m=step_config() + "warp_drive: true")
    assert serious(tmp_path) == [] and check(tmp_path).conclusion.tone == "unsure"
    assert (
        serious(tmp_path, triton="25.06") == serious(tmp_path, deployed=True) == [("error", "unknown-field")]
    )
    assert serious(tmp_path, triton="26.11", deployed=True) == []


@pytest.mark.parametrize(
    "setting, before, since",
    [
        ('runtime: "libtriton_python.so"', "23.12", "24.01"),
        ("sequence_batching { iterative_sequence: false }", "23.10", "23.11"),
        ('output { name: "h" data_type: TYPE_BF16 dims: 1 }', "22.04", "22.05"),
    ],
)
def test_a_word_is_refused_only_before_its_release(tmp_path, setting, before, since):
    write_repository(tmp_path, m=step_config() + setting)
    assert serious(tmp_path, triton=before) == [("error", "newer-field")]
    assert serious(tmp_path, triton=since) == serious(tmp_path) == []


def test_what_only_a_backend_or_a_later_release_refuses(tmp_path):
    write_repository(tmp_path / "tf", m='platform: "tensorflow_savedmodel"')
    assert serious(tmp_path / "tf", triton="25.03") == [("warning", "dropped-backend")]
    assert serious(tmp_path / "tf", triton="25.02") == []
    write_repository(
        tmp_path / "pt", m='backend: "pytorch" input { name: "a" data_type: TYPE_UINT32 dims: 1 }'
    )
    assert (
        serious(tmp_path / "pt", deployed=True).count(("warning", "backend-limit")) == 2
    )  # it has no output
    assert serious(tmp_path / "pt") == [("warning", "backend-limit")]


@pytest.mark.parametrize(
    "files, code",
    [
        ({"m/1/model.onnx": "version https://git-lfs.github.com/spec/v1"}, "missing-model-file"),
        ({"m/1/model.onnx": ""}, "missing-model-file"),
        ({".ipynb_checkpoints/x": ""}, "stray-folder"),
        ({"m/2_old/model.onnx": "weights"}, "stray-folder"),
        ({"group/inner/config.pbtxt": 'backend: "dali"', "group/inner/1/.keep": ""}, "stray-folder"),
        ({"n/1/config.pbtxt": 'backend: "onnxruntime"', "n/1/model.onnx": "weights"}, "misplaced-config"),
        ({"n/config.pbtxt.txt": 'backend: "onnxruntime"', "n/1/model.onnx": "weights"}, "misplaced-config"),
        ({"n/config.pbtxt": 'backend: "onnxruntime"', "n/v1/model.onnx": "weights"}, "no-version"),
        ({"n/1/model.pt": "weights"}, "invalid-backend"),
        (
            {"n/config.pbtxt": step_config(), "n/1/model.py": "class Model:\n  def execute(s): ..."},
            "invalid-code",
        ),
        ({"n/config.pbtxt": step_config(), "n/1/model.py": STEP_CODE + "\n  else"}, "invalid-code"),
    ],
)
def test_files_and_folders_are_errors_only_when_deployed(tmp_path, files, code):
    write(tmp_path, {"m/config.pbtxt": 'backend: "onnxruntime"', "m/1/model.onnx": "weights"})
    assert serious(tmp_path, deployed=True) == []
    write(tmp_path, files)
    assert serious(tmp_path, deployed=True) == [("error", code)]
    assert code == "no-version" or serious(tmp_path) == []


def test_a_placeholder_in_a_parameter_loads(tmp_path):
    write_repository(tmp_path, m=step_config() + 'parameters { key: "dir" value { string_value: "${dir}" } }')
    assert serious(tmp_path, deployed=True) == [("warning", "template")]


def test_a_dead_link_is_named_and_leaves_no_tick(tmp_path):
    write_repository(tmp_path, m=step_config(), n=step_config())
    (tmp_path / "n/config.pbtxt").unlink()
    (tmp_path / "n/config.pbtxt").symlink_to("../gone.pbtxt")
    (tmp_path / "elsewhere").symlink_to("/no/such/volume/elsewhere")
    result = check(tmp_path)
    assert sorted(model.name for model in result.unjudged) == ["elsewhere", "n"]
    assert serious(tmp_path) == [("warning", "unreadable-file")] * 2
    assert serious(tmp_path, deployed=True) == [("error", "unreadable-file")] * 2
    with pytest.raises(CasebookError, match="link to 'gone.pbtxt'"):
        check(tmp_path / "n/config.pbtxt")


def test_an_unreadable_folder_is_named(tmp_path, monkeypatch):
    write_repository(tmp_path, m=step_config(), locked=step_config())
    scandir = os.scandir

    def refuse(path):  # root, as which tests may run, is refused nothing
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    (finding,) = check(tmp_path).findings
    assert (finding.model, finding.code) == ("locked", "unreadable-file") and "denied" in finding.message


@pytest.mark.parametrize("wrap", [lambda fields: fields, lambda fields: {"config": fields}])
def test_json_is_read_and_judged(tmp_path, wrap):
    config = text_format.Parse(str(ensemble("IN", "OUT", "IN > m > OUY")), ModelConfig())
    text = json.dumps(wrap(json_format.MessageToDict(config, preserving_proto_field_name=True)))
    repository = write_repository(tmp_path / "models", m=step_config(), e=text)
    assert sorted(serious(repository)) == [("error", "json-config"), ("error", "unwritten-tensor")]
    assert [finding.code for finding in fix(repository, tmp_path / "out").unfixed] == ["unwritten-tensor"]
    saved = (repository / "e/config.pbtxt").rename(repository / "e/config.json")
    assert serious(repository) == serious(saved) == [("error", "unwritten-tensor")]


@pytest.mark.parametrize(
    "text, code",
    [
        ('{"backend": "python",}', "syntax-error"),
        ('{"max_batch_size": "many"}', "syntax-error"),
        ('// saved\n{"backend": "python"}', "syntax-error"),
        ("[]", "syntax-error"),
        ('{"config": 3}', "syntax-error"),
        ('{"backend": "python", "max_batchsize": 3}', "unknown-field"),
    ],
)
def test_bad_json_is_an_error_and_no_template(tmp_path, text, code):
    (tmp_path / "saved.json").write_text(text)
    assert serious(tmp_path / "saved.json", triton="2.51") == [("error", code)]


def test_an_empty_version_policy_serves_every_version(tmp_path):
    pinned = HEALTHY.replace("model_version: -1", "model_version: 1")
    write_repository(tmp_path, m=step_config() + "version_policy { }", e=pinned)
    write(tmp_path, {"m/2/model.py": STEP_CODE})
    assert serious(tmp_path) == []
    (tmp_path / "m/config.pbtxt").write_text(step_config())
    assert serious(tmp_path) == [("error", "missing-version")]


def test_a_variant_finds_its_steps_and_their_variants(tmp_path, monkeypatch):
    write_repository(tmp_path, m=step_config(), e=HEALTHY)
    write(tmp_path, {"e/configs/h100.pbtxt": HEALTHY})
    monkeypatch.chdir(tmp_path / "e/configs")
    assert check(tmp_path / "e/configs/h100.pbtxt").findings == check("h100.pbtxt").findings == []
    write(tmp_path, {"m/configs/a100.pbtxt": step_config().replace("FP32", "FP16")})
    messages = [finding.message for finding in check(tmp_path).errors]
    assert len(messages) == 2 and all(text.startswith("With --model-config-name=a100") for text in messages)


def test_every_view_of_a_result_says_the_same(tmp_path, monkeypatch):
    write_repository(tmp_path / "good", m=step_config())
    write_repository(tmp_path / "unsure", m=step_config().replace("[4]", "[${n}]"), n=step_config())
    write_repository(tmp_path / "fault", m=step_config(batch=-1))
    monkeypatch.setenv("HOME", str(tmp_path))
    for tone, mark, status in (("good", "✓", 0), ("unsure", "?", 0), ("fault", "✗", 1)):
        result = check(f"~/{tone}")
        assert (result.conclusion.tone, result.conclusion.exit_status) == (tone, status)
        headline = result.conclusion.headline
        assert result.to_json()["conclusion"].items() >= {"tone": tone, "headline": headline}.items()
        assert f"{mark} {escape(headline)}" in result._repr_html_() and result.text().endswith(headline)
    assert headline == "Error: invalid-setting in 'm'"
    unsure = check("~/unsure", triton="25.06")
    assert "'m' could not be judged" in unsure.conclusion.headline
    assert "read from source" in unsure.text() and "for Triton 25.06" in unsure.text()
    assert "${n}" not in unsure.text() and "${n}" in unsure.text(notes=True)
    assert fix("~/unsure", "~/copy").conclusion.tone == "unsure" and (tmp_path / "copy/m").is_dir()


def test_a_deployed_repository_with_no_model_says_what_is_wrong(tmp_path):
    (finding,) = check(write(tmp_path, {"net/model.onnx": "weights"}), deployed=True).errors
    assert finding.fix == "Move model.onnx into net/1/."
