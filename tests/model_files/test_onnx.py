"""A config against its ONNX file. ``test_live.py`` holds the same rule against the real backend."""

import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from check.builders import step_config, write_repository
from model_files.graphs import Pair, add_weights, onnx_model, tensor, write_onnx
from triton_casebook.configs.onnx_file import NotRead, read_outline
from triton_casebook.ensembles import check

GRAPH = onnx_model([tensor("IN", ["n", 4])], [tensor("OUT", ["n", 4])])
FITS = """backend: "onnxruntime" max_batch_size: 8
input { name: "IN" data_type: TYPE_FP32 dims: [4] }
output { name: "OUT" data_type: TYPE_FP32 dims: [ 4 ] }"""
WEIGHT = numpy_helper.from_array(np.ones((4, 300), np.float32), "w")
OPEN = [tensor("OUT", ["n", "width"])]
MATMUL = onnx_model(
    [tensor("IN", ["n", 4])], OPEN, [helper.make_node("MatMul", ["IN", "w"], ["OUT"])], [WEIGHT]
)
CUSTOM = onnx_model([tensor("IN", ["n", 4])], OPEN, [helper.make_node("Mine", ["IN"], ["OUT"], domain="x")])
DOUBLED = onnx_model(
    [tensor("IN", ["n", None])], OPEN, [helper.make_node("Concat", ["IN", "IN"], ["OUT"], axis=1)]
)
SCALAR = onnx_model([tensor("IN", [])], [tensor("OUT", [])])
ZIPMAP = onnx_model([tensor("IN", ["n", 4])], [helper.make_tensor_sequence_value_info("OUT", 1, [4])])
CASES = {  # the config, the graph, and the severity with a part of the advice
    "fits": (FITS, GRAPH, None),
    "no-config": (None, GRAPH, None),
    "name": (FITS.replace('"IN"', '"input"'), GRAPH, "error Write 'IN'"),
    "type": (FITS.replace("FP32", "FP16", 1), GRAPH, "error Make it TYPE_FP32"),
    "batch-twice": (FITS.replace("[4]", "[-1, 4]"), GRAPH, "error Make its dims [4]"),
    "open-output": (FITS.replace("[ 4 ]", "[-1]"), GRAPH, "error Make its dims [4]"),
    "reshaped": (FITS.replace("[4]", "[2, 2] reshape { shape: [4] }"), GRAPH, None),
    "optional": (FITS.replace("[4]", "[4] optional: true"), GRAPH, "error Remove optional"),
    "fixed-batch": (FITS, onnx_model([tensor("IN", [1, 4])], [tensor("OUT", [1, 4])]), "error dynamic first"),
    "completed-batch": (FITS.replace("8", "0").partition("output")[0], GRAPH, None),
    "inferred": (FITS.replace("[ 4 ]", "[300]"), MATMUL, None),
    "inferred-not-open": (FITS.replace("[ 4 ]", "[-1]"), MATMUL, "error Make its dims [300]"),
    "not-inferred": (FITS, CUSTOM, "info Make its dims [-1]"),
    "varies-with-input": (FITS.replace("[ 4 ]", "[8]"), DOUBLED, "error Make its dims [-1]"),
    "scalar": (FITS.replace("8", "0").replace("4", "1"), SCALAR, None),
    "sequence": (FITS, ZIPMAP, "error zipmap"),
    "template": (FITS.replace("8", "${batch}").replace("[4]", "[${width}, 9]"), GRAPH, None),
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, (config, graph, _) in CASES.items():
        write_onnx(folder / name, config, graph)
    return check(folder).findings


@pytest.mark.parametrize("name", CASES)
def test_a_config_against_its_graph(judged, name):
    findings = [each for each in judged if (each.model, each.code) == (name, "onnx-mismatch")]
    severity, _, advice = (CASES[name][2] or "").partition(" ")
    assert [(each.severity, advice in each.fix) for each in findings] == [(severity, True)] * bool(severity)


def test_a_fitting_graph_earns_a_tick_and_a_scalar_needs_its_release(tmp_path):
    write_onnx(tmp_path / "m", *CASES["scalar"][:2])
    assert check(tmp_path, deployed=True).conclusion.tone == "good"
    assert "from Triton 2.39" in check(tmp_path, triton="23.04").errors[0].message


@pytest.mark.parametrize(
    "backend, file, data, reason",
    [
        ("onnxruntime", "model.onnx", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("onnxruntime", "model.onnx", MATMUL.SerializeToString()[:-900], "cut short"),
        ("onnxruntime", "model.onnx", b"<html>", "no ONNX model"),
        ("onnxruntime", "model.onnx/other.bin", b"x", "no ONNX file"),
        ("onnxruntime", "model.onnx", CUSTOM.SerializeToString(), "does not settle"),
        ("tensorrt", "model.plan", b"x", "does not read"),
        ("fil", "xgboost.json", b"x", "does not read"),
    ],
    ids=["lfs", "cut", "text", "folder", "unsettled", "plan", "fil"],
)
def test_a_file_that_was_not_read_earns_no_tick(tmp_path, backend, file, data, reason):
    result = check(write_onnx(tmp_path / "m", FITS.replace("onnxruntime", backend), data, f"1/{file}"))
    assert result.unjudged and result.conclusion.tone != "good"
    assert any(reason in each.message for each in result.findings if each.code == "model-file-not-read")


def test_weights_are_not_loaded_and_external_data_is_not_opened(tmp_path):
    graph = type(MATMUL).FromString(MATMUL.SerializeToString())
    outside = graph.graph.initializer.add(name="e", data_type=1, dims=[1], data_location=TensorProto.EXTERNAL)
    outside.external_data.add(key="location", value="../../absent")
    file = write_onnx(tmp_path / "m", CASES["inferred"][0], graph) / "1/model.onnx"
    add_weights(file, 2_000_000_000)
    tracemalloc.start()
    names = [each.name for each in read_outline(file).graph.initializer]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert names == ["w", "e", "weights"] and peak < 1 << 20
    assert check(tmp_path, deployed=True).conclusion.tone == "good"


def test_damaged_files_are_read_or_refused(tmp_path, monkeypatch):
    for seed in range(150):
        pick, data = random.Random(seed), bytearray(Pair(seed).model.SerializeToString())
        data[pick.randrange(min(len(data), 300))] = pick.randrange(256)
        write_onnx(tmp_path / f"m{seed}", FITS, bytes(data))
    result = check(tmp_path)
    assert result.unjudged and result.errors and result.text()
    monkeypatch.setattr("triton_casebook.configs.onnx_file._MOST_FIELDS", 1000)
    (tmp_path / "endless").write_bytes(b"\x28\x01" * 1001)
    with pytest.raises(NotRead, match="parts"):
        read_outline(tmp_path / "endless")


def test_onnx_is_imported_only_for_an_onnx_file(tmp_path):
    write_repository(tmp_path, m=step_config(), absent=FITS)
    script = (
        "import sys, triton_casebook.ensembles as e; e.check(sys.argv[1]); sys.exit('onnx' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], timeout=120).returncode == 0
