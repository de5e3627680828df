"""``--input-data`` means to us what it means to the real ``perf_analyzer``."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.utils import serialize_byte_tensor

import triton_casebook as casebook
from probe_models import actor
from triton_casebook.probe import probe
from triton_casebook.probe.caching import distinct
from triton_casebook.probe.inputs import samples
from triton_casebook.servers.perf import run_perf

MORE = """input { name: "TEXT" data_type: TYPE_STRING dims: [ -1 ] optional: true }
input { name: "FLAG" data_type: TYPE_BOOL dims: [ 2 ] optional: true }"""
CONFIG = actor("record", MORE).config


def b64(values):
    raw = serialize_byte_tensor(values).item() if values.dtype == object else values.tobytes()
    return base64.b64encode(raw).decode()


def written(tmp_path, *entries):
    (tmp_path / "in.json").write_text(json.dumps({"data": entries}))
    return tmp_path / "in.json"


X = {"content": [1], "shape": [1]}
TWO_TEXTS = b64(np.array([b"a\0b", "é".encode()], object))
ENTRIES = [
    {"X": {"b64": b64(np.int32([7, 8])), "shape": [2]}, "FLAG": [True, False]},
    {"X": X, "TEXT": {"b64": TWO_TEXTS, "shape": [2]}},
    {"X": X, "TEXT": {"content": {"b64": b64(np.array([b"one"], object))}, "shape": [1]}},
    {"X": X, "TEXT": {"content": ["", "é"], "shape": [2]}, "FLAG": {"b64": "AAE="}},
]
REFUSED = [
    {"X": X, "FLAG": ["false", "true"]},
    {"X": {"content": ["1"], "shape": [1]}},
    {"X": {"content": [True], "shape": [1]}},
    {"X": {"content": [1, 2], "shape": [1, 2]}},
    {"X": {"shape": [1]}},
    {"X": X, "FLAG": {"content": [True], "shape": [1]}},
]


@pytest.mark.live
def test_the_model_gets_what_perf_analyzer_sends(tmp_path):
    record = tmp_path / "record.txt"
    with casebook.start_triton(casebook.Models({"recorder": actor("record", MORE, file=record)})) as server:
        count = ["--request-count", str(len(ENTRIES))]
        run_perf(server, "recorder", count, input_data={"data": ENTRIES})
        theirs = record.read_text().splitlines()[: len(ENTRIES)]
        for url in (server.url, f"http://{server.http.address}"):
            record.unlink()
            probe(url, "recorder", load=True, input_data=written(tmp_path, *ENTRIES), requests=len(ENTRIES))
            assert record.read_text().splitlines()[: len(ENTRIES)] == theirs and len(set(theirs)) == 4
        for entry in REFUSED:
            record.write_text("")
            assert run_perf(server, "recorder", count, input_data={"data": [entry]}).status != 0, entry
            assert not record.read_text()


@pytest.mark.parametrize("entry", [*REFUSED, {"X": X, "TEXT": {"b64": "w6k=", "shape": [2]}}, {"X": [2**40]}])
def test_what_does_not_fit_is_refused(tmp_path, entry):
    with pytest.raises(casebook.CasebookError, match="entry 1: '.*does not fit"):
        samples(CONFIG, written(tmp_path, entry))


@given(arrays.arrays(st.sampled_from(["f4", "f8"]), st.integers(1, 12), elements=st.integers(-999, 999)))
def test_inputs_for_a_cache_all_differ_and_barely_move(values):
    copies = [each["X"] for each in distinct({"X": values}, 50, is_generated=False)]
    assert len({each.tobytes() for each in copies}) == 50
    assert all(np.allclose(each, values, rtol=1 / 32, atol=1e-30) for each in copies)


def test_integers_and_the_readers_own_strings_are_never_changed():
    sample = {"IDS": np.int64([1] * 64), "TEXT": np.array([b"1"], object)}
    assert distinct(sample, 2, is_generated=False) is None
    assert all((each["IDS"] == 1).all() for each in distinct(sample, 2, is_generated=True))


@pytest.mark.parametrize(("kind", "fits", "too_large"), [("FP16", 65504, 70000), ("FP32", 3e38, -1e39)])
def test_a_value_that_would_travel_as_infinity_is_refused(kind, fits, too_large):
    config = ModelConfig(input=[{"name": "X", "data_type": f"TYPE_{kind}", "dims": [1]}])
    assert np.isfinite(samples(config, {"data": [{"X": [fits]}]})[0]["X"]).all()
    with pytest.raises(casebook.CasebookError, match="does not fit in float"):
        samples(config, {"data": [{"X": [too_large]}]})
