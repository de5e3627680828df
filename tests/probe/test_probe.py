import base64
import json

import numpy as np
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig

import triton_casebook as casebook
from support import cli, cli_json
from triton_casebook.bundled import EXAMPLE_REPOSITORY
from triton_casebook.cases import get_case
from triton_casebook.ensembles import race
from triton_casebook.probe import probe
from triton_casebook.probe.inputs import grown, samples
from triton_casebook.servers import Model, Models
from triton_casebook.servers.host import usable_cores

CONFIG = text_format.Parse(
    """max_batch_size: 4
    input { name: "IDS" data_type: TYPE_INT32 dims: [ -1 ] }
    input { name: "TEXT" data_type: TYPE_STRING dims: [ 1 ] optional: true }""",
    ModelConfig(),
)


def read(tmp_path, data, encoding="utf-8"):
    (tmp_path / "inputs.json").write_text(json.dumps({"data": data}), encoding)
    return samples(CONFIG, tmp_path / "inputs.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_perf_analyzer_input_forms(tmp_path, encoding):
    raw = base64.b64encode(np.array([7, 8], np.int32).tobytes()).decode()
    data = [
        {"IDS": [7, 8], "TEXT": ["é"]},
        [{"IDS": {"content": [7, 8], "shape": [2]}, "TEXT": {"b64": "w6k="}}],
        {"IDS": {"content": {"b64": raw}, "shape": [2]}, "TEXT": {"content": [{"b64": "w6k="}]}},
    ]
    found = [(each["IDS"].tolist(), each["TEXT"].tolist()) for each in read(tmp_path, data, encoding)]
    assert found == [([[7, 8]], [["é".encode()]])] * 3


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ([], "no inputs"),
        (5, "not a perf_analyzer input file"),
        ([{"ID": [1]}], "the model's inputs are"),
        ([{"IDS": [1.5]}], "entry 1: 'IDS'"),
        ([{"IDS": [1]}, {"IDS": {"content": [1], "shape": [2]}}], "entry 2"),
    ],
)
def test_bad_input_files(tmp_path, data, said):
    with pytest.raises(casebook.CasebookError, match=said):
        read(tmp_path, data)


def test_inputs_grow_along_a_variable_dimension():
    assert grown(CONFIG, samples(CONFIG)[0], 2**23)["IDS"].shape == (1, 2**21)


@pytest.fixture(scope="module")
def server():
    models = get_case("ensemble-deadlock").models().only("reported")
    models |= get_case("batch-size-limit").models().only("image_direct")
    with casebook.start_triton(models, "2.33") as running:
        yield running


def codes(found):
    return {finding["code"]: finding["severity"] for finding in found["findings"]}


@pytest.mark.live
@pytest.mark.skipif(usable_cores() < 2, reason="the race needs two cores")
def test_reading_sends_nothing_and_finds_the_extra_runs(server):
    quiet = cli_json("probe", "--url", server.url, "--model", "reported")
    assert quiet["server"] == {"name": "triton", "version": "2.33.0"}
    assert "join-race" in codes(quiet) and "extra-join-runs" not in codes(quiet)
    assert server.statistics("model_a").inference_count == 0
    race.widened_load(server)
    assert codes(probe(server.url, "reported").to_json())["extra-join-runs"] == "warning"


@pytest.mark.live
@pytest.mark.skipif(usable_cores() < 2, reason="the race needs two cores")
def test_a_load_with_the_users_inputs(server, tmp_path):
    data = [{"FEATURES": ["1", "2000"], "COLUMN_NAMES": ["x", "tick_us"]}]
    (tmp_path / "in.json").write_text(json.dumps({"data": data}))
    options = [
        "--input-data",
        tmp_path / "in.json",
        "--requests",
        1200,
        "--max-bytes",
        16,
        "--html",
        tmp_path / "p.html",
    ]
    found = cli_json("probe", "--url", server.url, "--model", "reported", "--load", *options, status=1)
    assert {"deadlock-seen", "subset-failure-seen", "largest-message"} <= set(codes(found))
    assert casebook.open_run(found["run_dir"])["deadlock rate"].total == 1200
    assert "deadlock-seen" in (tmp_path / "p.html").read_text()


@pytest.mark.live
def test_inputs_that_the_model_refuses_are_no_pass(server):
    done = cli("probe", "--url", server.url, "--model", "image_direct", "--load")
    assert (
        done.returncode == 2 and "failed for another reason" in done.stderr and "--input-data" in done.stdout
    )


@pytest.mark.live
def test_a_missing_model_lists_those_that_are_there(server):
    with pytest.raises(casebook.CasebookError, match="no ready model 'nope'.*reported"):
        probe(server.url, "nope")


@pytest.mark.live
def test_no_load_is_sent_that_could_crash_the_server():
    outer = """name: "outer" platform: "ensemble" max_batch_size: 8
    input { name: "RAW" data_type: TYPE_FP32 dims: [ -1 ] }
    output { name: "SCORE" data_type: TYPE_FP32 dims: [ 1 ] }
    ensemble_scheduling { step { model_name: "ranker" model_version: -1
        input_map { key: "RAW" value: "RAW" } output_map { key: "SCORE" value: "SCORE" } } }"""
    with casebook.start_triton(Models.read(EXAMPLE_REPOSITORY) | {"outer": Model(outer)}) as nested:
        assert (
            codes(cli_json("probe", "--url", nested.url, "--model", "outer", status=1))[
                "nested-output-subset"
            ]
            == "error"
        )
        with pytest.raises(casebook.CasebookError, match="No load was sent"):
            probe(nested.url, "outer", load=True)
        assert nested.statistics("normalise").inference_count == 0
