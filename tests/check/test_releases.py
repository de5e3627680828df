"""Findings and cures that depend on the release, and what an upgrade brings and ends."""

import io
import json
import tarfile

import pytest

from check.builders import decoupled_config, ensemble, step_config, write_repository
from support import cli, cli_json
from triton_casebook import CasebookError
from triton_casebook.configs import environment
from triton_casebook.ensembles import check, fix, preview_fix, read_models

STREAM = ensemble("IN", "OUT", "IN > source > s", "s > m > OUT")
TWICE = ensemble("IN", "OUT", "IN > source > s", "s > m > t", "t > m > OUT")
ONE, THREE = "instance_group { kind: KIND_CPU }", "instance_group { kind: KIND_CPU count: 3 }"
BATCHER, ORDERED = " dynamic_batching { }", " dynamic_batching { preserve_ordering: true }"
DECOUPLED = " model_transaction_policy { decoupled: true }"
LEVELS = " dynamic_batching { priority_levels: 2 default_priority_level: 1 }"
QUEUE = " dynamic_batching { preserve_ordering: true default_queue_policy { max_queue_size: 2 } }"
PACKED = 'parameters { key: "EXECUTION_ENV_PATH" value { string_value: "$$TRITON_MODEL_DIRECTORY/env.tgz" } }'


def severities(path, code, triton, **options):
    return [f.severity for f in check(path, triton=triton, **options).findings if f.code == code]


def limited(graph, limit):
    return str(graph).replace("  step {", f"  max_inflight_requests: {limit}\n  step {{", 1)


def streaming(folder, setting, graph=STREAM):
    return write_repository(folder, source=decoupled_config(), m=step_config(more=setting), e=graph)


def pack(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


@pytest.mark.parametrize(
    "setting, shuffles_on",
    [
        (ONE, []),
        (ONE + BATCHER, ["25.06", "25.09", "26.08"]),
        (ONE + ORDERED, []),
        (ONE + BATCHER + DECOUPLED, []),
        (THREE, ["25.05", "25.06", "25.09", "26.08"]),
        (THREE + ORDERED, ["25.09"]),
    ],
)
def test_where_a_step_shuffles(tmp_path, setting, shuffles_on):
    streaming(tmp_path, setting)
    releases = ("25.05", "25.06", "25.09", "26.08")
    assert [each for each in releases if severities(tmp_path, "shuffled-responses", each)] == shuffles_on
    assert (check(tmp_path).conclusion.tone == "good") == (not shuffles_on)


@pytest.mark.parametrize(
    "setting, triton, instances, has_batcher, is_ordered",
    [
        (THREE, "24.10", 3, True, True),
        (THREE, "26.06", 1, False, False),
        (THREE, None, 1, False, False),
        (THREE + BATCHER, None, 1, True, True),
        (THREE + ORDERED, "26.06", 1, True, True),
        (ONE + BATCHER, "26.06", 1, True, True),
        (THREE + DECOUPLED, "24.10", 3, True, True),
        (THREE + DECOUPLED + BATCHER, None, 1, True, False),
        (THREE + DECOUPLED + ORDERED, "26.06", 1, True, False),
        (THREE + DECOUPLED, "26.08", 1, False, False),
        (THREE + LEVELS, "24.10", 1, True, False),
        (THREE + LEVELS, "26.06", 1, False, False),
        (
            "instance_group [{ kind: KIND_GPU gpus: [2, 3] count: 2 }, { kind: KIND_CPU }]",
            None,
            1,
            False,
            False,
        ),
        (f"instance_group {{ kind: KIND_CPU passive: true }}\n{THREE}\n{ONE}", None, 1, False, False),
        ("instance_group { kind: KIND_GPU count: 2 }", "26.06", 1, False, False),
    ],
)
def test_fix_writes_the_cure_that_holds(tmp_path, setting, triton, instances, has_batcher, is_ordered):
    result = fix(streaming(tmp_path / "models", setting), tmp_path / "out", triton=triton)
    (step,) = read_models(result.out / "m")
    assert step.instances == (instances, True) and not step.config.instance_group[0].passive
    assert step.config.HasField("dynamic_batching") == has_batcher
    assert step.config.dynamic_batching.preserve_ordering == is_ordered
    assert result.conclusion.tone == "good" and all(change.cost for change in result.changes)
    assert result.changes[0].cost in result.text()


def test_a_backend_that_adds_a_batcher_needs_preserve_ordering(tmp_path):
    plan = step_config(batch=8).replace('"python"', '"tensorrt"')
    graph = ensemble("IN", "OUT", "IN > source > s", "s > m > OUT", batch=8)
    models = write_repository(tmp_path / "models", source=decoupled_config(batch=8), m=plan, e=graph)
    assert severities(models, "shuffled-responses", "26.06") == ["warning"]
    assert (
        "+dynamic_batching { preserve_ordering: true }" in fix(models, tmp_path / "out", triton="26.06").diff
    )


@pytest.mark.parametrize("setting", [ORDERED, " sequence_batching { oldest { preserve_ordering: true } }"])
def test_a_decoupled_model_with_preserve_ordering(tmp_path, setting):
    models = write_repository(tmp_path / "models", m=decoupled_config() + setting)
    found = [severities(models, "ordered-decoupled-hang", each) for each in ("25.08", "25.09", "26.08", None)]
    assert found == [[], ["error"], ["info"], ["warning"]]
    fixed = fix(models, tmp_path / "out", triton="26.06")
    assert not fixed.unfixed and "preserve_ordering" not in (fixed.out / "m/config.pbtxt").read_text()


def test_an_inflight_limit_is_advised_only_where_it_does_not_hang(tmp_path):
    large = decoupled_config(form="data_type: TYPE_FP32 dims: [-1]")
    nested = ensemble("IN", "OUT", "IN > source > s", "s > inner > t", "t > m > OUT")
    side_by_side = ensemble("IN", "A B", "IN > source > s", "s > m > A", "s > m > B")
    graphs = {"chain": STREAM, "twice": TWICE, "nested": nested, "apart": side_by_side}
    steps = {"source": large, "m": step_config(), "inner": ensemble("a", "x", "a > m > x")}
    free = check(write_repository(tmp_path / "free", **steps, **graphs), triton="26.06")
    advised = {f.model for f in free.findings if f.code == "unbounded-stream" and "max_inflight" in f.fix}
    assert advised == {"chain", "apart"}
    bound = write_repository(tmp_path / "bound", **steps, **{n: limited(g, 4) for n, g in graphs.items()})
    hung = {f.model for f in check(bound).findings if f.code == "inflight-limit-hang"}
    assert hung == {"twice", "nested"} and not severities(bound, "unbounded-stream", "26.06")


def test_two_cures_in_one_ensemble_both_stay(tmp_path):
    graph = limited(ensemble("IN", "t OUT", "IN > source > s", "s > m > t", "t > m > OUT"), 4)
    result = fix(streaming(tmp_path / "models", ONE, graph), tmp_path / "out", triton="26.06")
    assert {change.code for change in result.changes} == {"inflight-limit-hang", "output-subset"}
    assert not result.unfixed and "max_inflight" not in (result.out / "e/config.pbtxt").read_text()


def test_a_stream_into_a_bounded_queue(tmp_path):
    models = streaming(tmp_path / "models", ONE + QUEUE)
    for triton, effect in (("24.10", "hangs"), ("26.06", "Exceeds maximum queue size")):
        (finding,) = check(models, triton=triton).findings
        assert finding.code == "step-queue-full" and effect in finding.message
        assert ("max_inflight_requests" in finding.fix) == (triton == "26.06")
    moved = check(models, triton="26.06", upgrade_from="24.10")
    assert [f.code for f in moved.cured] == ["queue-full-hang"] and not moved.findings
    assert moved.conclusion.headline == "Warning in both releases: step-queue-full in 'e'"
    assert preview_fix(moved) == fix(models, tmp_path / "new", triton="26.06").diff != ""
    assert fix(models, tmp_path / "out").conclusion.tone == "good"
    for limit, triton, found in ((2, "26.06", []), (3, "26.06", ["warning"]), (2, "26.02", ["warning"])):
        (models / "e/config.pbtxt").write_text(limited(STREAM, limit))
        assert severities(models, "step-queue-full", triton) == found


def test_a_full_queue_hangs_an_old_release_only_beside_another_step(tmp_path):
    chain = ensemble("IN", "OUT", "IN > other > s", "s > m > OUT")
    fork = ensemble("IN", "OUT", "IN > other > s", "IN > m > t", "s t > other > OUT")
    write_repository(tmp_path, other=step_config(), m=step_config(more=ONE + QUEUE), chain=chain, fork=fork)
    assert [(f.code, f.model) for f in check(tmp_path, triton="26.01").findings] == [
        ("queue-full-hang", "fork")
    ]
    assert not check(tmp_path, triton="26.02").findings


@pytest.mark.parametrize(
    "name, group, on_old, on_new, on_any",
    [
        ("resnet (v2)", "", ["error"], ["error"], ["error"]),
        ("m", "a`id`", ["error"], ["error"], ["error"]),
        ("my model", "", ["error"], [], ["warning"]),
        ("m#2", "", ["warning"], ["error"], ["warning"]),
        ("résumé-2.0_b", "", [], [], []),
    ],
)
def test_names_that_a_shell_would_read(tmp_path, name, group, on_old, on_new, on_any):
    config = step_config(more=f'instance_group {{ name: "{group}" kind: KIND_CPU }}')
    write_repository(tmp_path, **{name: config, f"{name} onnx": config.replace('"python"', '"onnxruntime"')})
    assert [severities(tmp_path, "unsafe-name", each) for each in ("24.10", "26.06", None)] == [
        on_old,
        on_new,
        on_any,
    ]


PYTHON_310 = {"./bin/activate": "export PATH=x", "./lib/python3.10/site-packages/numpy/a.py": ""}


@pytest.mark.parametrize(
    "files, triton, codes",
    [
        (PYTHON_310, "24.10", []),
        (PYTHON_310, "24.11", ["environment-python"]),
        (PYTHON_310, "23.04", ["environment-python"]),
        (PYTHON_310, None, ["unread-environment"]),
        (
            PYTHON_310 | {"lib/python3.10/site-packages/numpy-2.1.0.dist-info/A": ""},
            "24.10",
            ["environment-numpy"],
        ),
        ({"env/bin/activate": ""}, "24.10", ["invalid-environment"]),
        ({"bin/activate": "", "../x": ""}, "26.05", []),
        ({"bin/activate": "", "../x": ""}, "26.06", ["invalid-environment"]),
        ({"bin/activate": "", "/x": ""}, "26.06", ["invalid-environment"]),
        ({"bin/activate": "export HF_HOME=/x"}, "25.07", []),
        ({"bin/activate": "export HF_HOME=/x"}, "25.08", ["environment-activation"]),
        ({"bin/activate": "", "etc/conda/activate.d/cuda.sh": ""}, "25.08", ["environment-activation"]),
    ],
)
def test_a_packed_environment_is_listed(tmp_path, files, triton, codes):
    write_repository(tmp_path, m=step_config() + PACKED)
    pack(tmp_path / "m/env.tgz", files)
    before = sorted(tmp_path.rglob("*"))
    assert [finding.code for finding in check(tmp_path, triton=triton, deployed=True).findings] == codes
    assert sorted(tmp_path.rglob("*")) == before


def test_an_environment_that_was_not_read_earns_no_tick(tmp_path, monkeypatch):
    write_repository(tmp_path, m=step_config() + PACKED)
    pack(tmp_path / "m/env.tgz", PYTHON_310)
    (tmp_path / "m" / environment.STUB).touch()
    assert check(tmp_path, triton="26.06").conclusion.tone == "good"
    with monkeypatch.context() as patch:
        patch.setattr(environment, "MOST_ENTRIES", 1)
        assert [model.name for model in check(tmp_path, triton="26.06").unjudged] == ["m"]
    whole = (tmp_path / "m/env.tgz").read_bytes()
    for damaged in (whole[: len(whole) // 2], b"version https://git-lfs", b""):
        (tmp_path / "m/env.tgz").write_bytes(damaged)
        assert check(tmp_path, triton="26.06").conclusion.tone == "unsure"
        assert severities(tmp_path, "invalid-environment", "26.06", deployed=True) == ["error"]


@pytest.mark.parametrize(
    "code, found",
    [
        ("import os, imp", ["error"]),
        ("from collections import Mapping, deque", ["error"]),
        ("from distutils.version import LooseVersion", ["warning"]),
        ("def later():\n import asyncore", ["warning"]),
        ("import legacy", ["warning"]),
        ("try:\n import imp\nexcept ImportError:\n pass", []),
        ("import importlib, parser  # parser.py lies beside it\n'''\nimport imp\n'''", []),
    ],
)
def test_imports_that_the_releases_python_lacks(tmp_path, code, found):
    write_repository(tmp_path, m=step_config())
    (tmp_path / "m/1/model.py").write_text(f"{code}\nclass TritonPythonModel: pass")
    (tmp_path / "m/1/legacy.py").write_text("import legacy, imp")
    (tmp_path / "m/1/parser.py").touch()
    assert severities(tmp_path, "removed-import", "24.11", deployed=True) == found
    assert not severities(tmp_path, "removed-import", "23.04", deployed=True)


@pytest.mark.parametrize(
    "body, found",
    [
        ("def initialize(self, args):\n  self.is_ready = False", ["warning"]),
        ("@property\n def is_ready(self): return True", ["warning"]),
        ("def is_ready(self, name): return True", ["warning"]),
        ("def is_ready(self): self.wait()", ["warning"]),
        ("def is_ready(self): return True", []),
        ("def initialize(self, args):\n  is_ready = False", []),
    ],
)
def test_an_is_ready_that_triton_cannot_call(tmp_path, body, found):
    write_repository(tmp_path, m=step_config())
    (tmp_path / "m/1/model.py").write_text(f"class TritonPythonModel:\n {body}")
    assert severities(tmp_path, "readiness-hook", "26.03") == found
    assert not severities(tmp_path, "readiness-hook", "26.02")


def test_files_that_must_lie_inside_the_model(tmp_path):
    strategy = 'parameters { key: "TRITON_BATCH_STRATEGY_PATH" value { string_value: "%s/batch.so" } }'
    labelled = step_config().replace('name: "x"', 'name: "x" label_filename: "labels.txt"')
    own, shared = step_config() + strategy % "/models/own", step_config() + strategy % "/opt/shared_code"
    models = write_repository(tmp_path / "models", linked=labelled, own=own, shared=shared)
    (tmp_path / "labels.txt").touch()
    (models / "linked/labels.txt").symlink_to(tmp_path / "labels.txt")
    for triton, refused in (("26.01", []), ("26.02", ["linked"]), ("26.06", ["linked", "shared"])):
        assert [finding.model for finding in check(models, triton=triton).errors] == refused


def test_a_streamed_call_on_a_gpu(tmp_path):
    write_repository(tmp_path, m=step_config(more="instance_group { kind: KIND_GPU }"))
    code = "class TritonPythonModel:\n def execute(self, rs): pb.InferenceRequest().exec(decoupled=True)"
    (tmp_path / "m/1/model.py").write_text(code)
    assert [severities(tmp_path, "gpu-bls-deadlock", each) for each in ("26.06", "26.07")] == [["info"], []]


@pytest.fixture
def old_deployment(tmp_path):
    frames = "max_batch_size: 8 input { name: 'X' data_type: TYPE_FP32 dims: [3, 1080, 1920] }"
    models = write_repository(
        tmp_path / "models",
        py=step_config() + PACKED,
        m=step_config(),
        other=step_config(),
        trt=f'platform: "tensorrt_plan" {frames}',
        tf='platform: "tensorflow_graphdef"',
        racy=ensemble("IN", "A B OUT", "IN > m > A", "IN > other > B", "A B > m > OUT"),
    )
    pack(models / "py/env.tgz", {"bin/activate": "", "lib/python3.8/site-packages/a.py": ""})
    (models / "py/1/model.py").write_text("import imp\nclass TritonPythonModel: pass")
    (models / "trt/1/model.plan").write_text("weights")
    (models / "tf/1/model.graphdef").write_text("weights")
    return models


def test_an_upgrade_lists_what_it_brings_and_cures(old_deployment):
    result = check(old_deployment, triton="26.06", upgrade_from="23.04", deployed=True)
    assert {(f.severity, f.code, f.model) for f in result.findings} == {
        ("error", "removed-import", "py"),
        ("error", "environment-python", "py"),
        ("error", "dropped-backend", "tf"),
        ("warning", "rebuild-needed", "trt"),
        ("info", "json-size", "trt"),
    }
    assert "join-race" in [f.code for f in result.cured]
    assert "output-subset" in [f.code for f in result.unchanged]
    for shown in (result.text(), result._repr_html_()):
        assert all(word in shown for word in ("json-size", "join-race", "23.04 to 26.06", "allow-client-shm"))
        assert "2.70" not in shown
    assert not check(old_deployment, triton="23.04", upgrade_from="2.33").findings
    with pytest.raises(CasebookError, match="--triton"):
        check(old_deployment, upgrade_from="23.04")


def test_every_form_of_an_upgrade_has_what_it_cures(old_deployment, tmp_path):
    move = ["check", old_deployment, "--from", "23.04", "--triton", "26.06"]
    result = cli_json(*move, "--deployed", "--html", tmp_path / "page.html", status=1)
    assert "join-race" in [finding["code"] for finding in result["cured"]]
    assert "What the upgrade cures" in (tmp_path / "page.html").read_text()
    lines = cli(*move, "--format", "github").stdout.splitlines()
    assert [line[:5] for line in lines if "join-race" in line] == ["Cured"]
    (run,) = json.loads(cli(*move, "--format", "sarif").stdout)["runs"]
    assert "join-race" not in [each["ruleId"] for each in run["results"]]
    assert "Cured: join-race" in json.dumps(run["invocations"])
