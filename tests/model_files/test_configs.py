"""Implicit state, and tensors that change their number of dimensions between steps."""

import pytest

from check.builders import ensemble, step_config, write_repository
from model_files.graphs import state_config
from model_files.mistakes import write_pipeline
from triton_casebook.ensembles import check


def found(path, code):
    return [finding for finding in check(path).findings if finding.code == code]


@pytest.mark.parametrize(
    "outputs, is_swapped",
    [(("total_next", "total_len_next"), True), (("next_total", "next_total_len"), False)],
)
def test_states_whose_names_sort_apart(tmp_path, outputs, is_swapped):
    findings = found(write_repository(tmp_path, m=state_config(*outputs)), "state-order")
    assert ["'total' gets the value of 'total_len_next'" in each.message for each in findings] == [
        True
    ] * is_swapped


@pytest.mark.parametrize(
    "given, writer, reader, is_warned",
    [
        ("-1, 4", "python", "4", True),
        ("4", "python", "4", False),  # the batch is always 1
        ("-1, 4", "python", "-1, 4", False),
        ("-1, 4", "fil", "4", False),
    ],
)
def test_a_step_that_batches_feeds_one_that_does_not(tmp_path, given, writer, reader, is_warned):
    steps = ensemble("IN", "OUT", "IN > first > mid", "mid > second > OUT")
    steps.inputs["IN"], steps.outputs["OUT"] = (
        f"data_type: TYPE_FP32 dims: [{dims}]" for dims in (given, reader)
    )
    first = step_config(batch=8).replace("python", writer)
    write_repository(tmp_path, first=first, second=step_config(steps.outputs["OUT"]), e=steps)
    assert not check(tmp_path).errors and len(found(tmp_path, "rank-between-steps")) == is_warned


@pytest.mark.parametrize("is_faulty", [True, False])
def test_code_that_leaves_out_the_batch_dimension(tmp_path, is_faulty):
    write_pipeline(tmp_path, "p", is_faulty)
    assert len(found(tmp_path, "rank-between-steps")) == is_faulty
