"""Models that load, and whose configs or code show a fault to come."""

import pytest

from check.builders import decoupled_config, ensemble, step_config, write_repository
from triton_casebook import Models
from triton_casebook.ensembles import check, check_configs, fix
from triton_casebook.report.journey import EXAMPLE_DEPLOYMENT

ONE_CPU = "instance_group { kind: KIND_CPU }"


def found(path, code, **options):
    return [finding for finding in check(path, **options).findings if finding.code == code]


def write_code(folder, body, setup="pass"):
    lines = [
        "class TritonPythonModel:",
        " def initialize(self, args):",
        f"  {setup}",
        " def execute(self, rs):",
    ]
    (folder / "1/model.py").write_text("\n".join([*lines, *(f"  {line}" for line in body.split("\n"))]))


@pytest.mark.parametrize(
    "case, code, models",
    [
        ("sequence-start", "sequence-idle", {"listener"}),
        ("sequence-start", "sequence-slots", {"listener", "listener_patient"}),
        ("bls-deadlock", "bls-rate-limit", {"limited_caller"}),
        ("stream-backlog", "unbounded-stream", {"video"}),
        (
            "bls-deadlock",
            "bls-cycle",
            {"planner", "retriever", "recursive", "planner_bounded", "retriever_bounded"},
        ),
    ],
)
def test_the_models_of_a_case_show_its_hazard(tmp_path, case, code, models):
    Models.bundled(case).write(tmp_path / "models")
    assert {finding.model for finding in found(tmp_path / "models", code)} == models
    assert check(tmp_path / "models", deployed=True).errors == []


@pytest.mark.parametrize(
    "body, setup, severity",
    [
        ("pb.InferenceRequest(model_name='m').exec()", "pass", "warning"),
        ("pb.InferenceRequest(model_name=self.me).exec()", "self.me = args['model_name']", "warning"),
        ("pb.InferenceRequest(model_name='e').exec()", "pass", "warning"),
        ("pb.InferenceRequest(model_name='n').exec()", "pass", "info"),
        ("pb.InferenceRequest(model_name='leaf').exec()", "pass", None),
        ("pb.InferenceRequest(model_name=rs[0].target).exec()", "pass", None),
        (
            "def later(): pb.InferenceRequest(model_name='m').exec()\nThread(target=later).start()",
            "pass",
            None,
        ),
        ("# pb.InferenceRequest(model_name='m')\npass", "pass", None),
    ],
)
def test_calls_that_lead_back(tmp_path, body, setup, severity):
    plain = dict.fromkeys(["m", "n", "leaf"], step_config())
    write_repository(tmp_path, **plain, e=ensemble("IN", "OUT", "IN > m > OUT"))
    write_code(tmp_path / "n", "pb.InferenceRequest(model_name='m').exec()")
    write_code(tmp_path / "m", body, setup)
    assert [f.severity for f in found(tmp_path, "bls-cycle") if f.model == "m"] == [severity] * bool(severity)


@pytest.mark.parametrize(
    "body, warned",
    [
        ("return [answer(r) for r in rs]", True),
        ("out = []\nreturn out", True),
        ("def helper(): return []\nreturn None", False),
        ("if not self.decoupled:\n return [answer(r) for r in rs]", False),
        ("return self.stream(rs)", False),
    ],
)
def test_a_decoupled_model_that_returns_responses(tmp_path, body, warned):
    write_code(write_repository(tmp_path, m=decoupled_config()) / "m", body)
    assert len(found(tmp_path, "decoupled-returns")) == warned


def test_pools_against_dockers_default(tmp_path):
    write_repository(tmp_path, m=step_config(), n=step_config())
    (note,) = found(tmp_path, "shm-pools", triton="23.04")
    assert note.severity == "info" and "128 MiB" in note.message and "--shm-size" in note.fix
    assert not found(tmp_path, "shm-pools", triton="24.10")
    write_repository(tmp_path, big=step_config("data_type: TYPE_FP32 dims: [3, 512, 512]", batch=16))
    assert [finding.model for finding in found(tmp_path, "shm-pools")] == ["big"]


def test_a_required_input_that_stands_twice(tmp_path):
    write_repository(tmp_path, m=step_config() + 'input { name: "a" data_type: TYPE_FP32 dims: [4] }')
    assert [finding.severity for finding in found(tmp_path, "repeated-tensor")] == ["warning"]


def test_a_server_that_has_loaded_needs_no_room_to_load(tmp_path):
    write_repository(tmp_path, m=step_config(), n=step_config())
    configs = [model.config for model in check(tmp_path).models]
    for config, name in zip(configs, "mn", strict=True):
        config.name = name
    assert found(tmp_path, "shm-pools", triton="23.04")
    assert check_configs(configs, triton="23.04").findings == []
    configs[0].max_batch_size = 16
    configs[0].input[0].dims[:] = [3, 1024, 1024]
    assert "shm-pools" in [finding.code for finding in check_configs(configs, triton="24.10").findings]


@pytest.mark.parametrize("idle, severity", [(5000, "warning"), (100_000, "info"), (0, "info")])
def test_an_idle_limit_in_the_wrong_unit(tmp_path, idle, severity):
    batcher = f"max_sequence_idle_microseconds: {idle} oldest {{ max_candidate_sequences: 2 }}"
    write_repository(tmp_path, m=step_config(more=f"{ONE_CPU} sequence_batching {{ {batcher} }}"))
    (finding,) = found(tmp_path, "sequence-idle")
    assert finding.severity == severity
    assert ("write 5000000" in finding.message) == (severity == "warning")
    assert "max_batch_size" not in found(tmp_path, "sequence-slots")[0].fix  # it adds no slot to `oldest`


def test_a_folded_note_that_may_be_a_hang_is_named(tmp_path):
    models = tmp_path / "models"
    Models.bundled("bls-deadlock").only("planner", "retriever").write(models)
    for result in (check(models), fix(models, tmp_path / "out")):
        assert result.conclusion.tone == "unsure"
        assert "may be a fault: bls-cycle" in result.text()
    assert "may be a fault" not in check(models, deployed=True).text()
    assert check(EXAMPLE_DEPLOYMENT).doubts and "may be a fault" not in check(EXAMPLE_DEPLOYMENT).text()


NAMED = """backend: "python"
input { name: "pixel_values" data_type: TYPE_FP32 dims: [4] }
output { name: "MASK" data_type: TYPE_FP32 dims: [4] }
output { name: "scores_1" data_type: TYPE_FP32 dims: [4] }"""


@pytest.mark.parametrize(
    "body, meant",
    [
        ("pb.Tensor('mask', x)", ["MASK"]),
        ("pb.get_input_tensor_by_name(r, 'pixel_value')", ["pixel_values"]),
        ("pb.Tensor('MASK', pb.get_input_tensor_by_name(r, 'pixel_values'))", []),
        ("pb.Tensor('mask', x), pb.Tensor('MASK', x)", []),
        ("pb.Tensor('scores_0', x), pb.Tensor('debug', x)", []),
        ("pb.InferenceRequest(inputs=[pb.Tensor('mask', x)])", []),
        ("pb.Tensor(name, x), torch.Tensor(3), torch.Tensor()  # pb.Tensor('mask', x)", []),
    ],
)
def test_a_tensor_that_the_code_spells_otherwise(tmp_path, body, meant):
    write_code(write_repository(tmp_path, m=NAMED) / "m", body)
    assert [finding.tensors[0] for finding in found(tmp_path, "misspelt-tensor")] == meant


@pytest.mark.parametrize(
    "callee, in_checkout, deployed", [("embedder", 0, 0), ("embeder", 1, 1), ("elsewhere", 0, 1)]
)
def test_a_call_to_a_model_that_is_not_there(tmp_path, callee, in_checkout, deployed):
    write_repository(tmp_path, m=step_config(), embedder=step_config())
    write_code(tmp_path / "m", f"pb.InferenceRequest(model_name='{callee}').exec()")
    findings = found(tmp_path, "bls-missing-model")
    assert len(findings) == in_checkout and all("'embedder'" in finding.fix for finding in findings)
    for path in (tmp_path, tmp_path / "m"):
        assert len(found(path, "bls-missing-model", deployed=True)) == deployed
