"""What the rules claim, on a real Triton. ``benchmarks/bench_files.py`` tries every mistake."""

import re

import pytest

from model_files.graphs import Pair, state_config, state_model, write_onnx
from model_files.live import compare_loads, loading_from, observe, try_mistakes
from model_files.mistakes import MISTAKES, write_pipeline
from triton_casebook.servers.choice import choose_installation

pytestmark = pytest.mark.live


@pytest.fixture
def onnx_runtime(current):
    if "onnxruntime" not in choose_installation(None).backends:
        pytest.skip("the installed server has no ONNX Runtime backend")


def test_mistakes_that_print_no_error(tmp_path):
    silent = {name: MISTAKES[name] for name in ("cast", "packed", "id-as-key", "implicit-state")}
    for name, faulty, sound in try_mistakes(tmp_path, silent):
        assert re.search(silent[name].seen, faulty) and "error" not in faulty
        assert not re.search(f"error|{silent[name].seen}", sound)


def test_check_refuses_what_the_onnx_backend_refuses(tmp_path, onnx_runtime):
    for seed in range(100):
        Pair(seed).write(tmp_path / f"m{seed}")
    outcomes = list(compare_loads(tmp_path))
    assert [each for each in outcomes if bool(each[1]) != bool(each[2])] == []
    assert 20 < sum(bool(refusal) for _, refusal, _, _ in outcomes) < 80


def test_states_are_swapped_and_a_missing_batch_dimension_is_refused(tmp_path, onnx_runtime):
    for name, outputs in (("apart", ("total_next", "total_len_next")), ("alike", ("o_total", "o_total_len"))):
        write_onnx(tmp_path / name, state_config(*outputs), state_model(*outputs))
    write_pipeline(tmp_path, "flat", is_faulty=True)
    with loading_from(tmp_path) as client:
        assert "[[3.0]]" in observe(client, "alike", "sequence")  # 1 + 2
        assert "[[2.0]]" in observe(client, "apart", "sequence")
        assert "unexpected shape for input" in observe(client, "flat", "once")
