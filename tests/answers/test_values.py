"""Distances between answers, and the inputs that are made up."""

import gzip
import io
import json

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tritonclient.grpc.model_config_pb2 import ModelConfig

from answer_harness import tensor_text, texts
from triton_casebook.answers import values
from triton_casebook.answers.values import Value, distance, without_padding
from triton_casebook.probe.varied import made_up

TENSORS = arrays.arrays(st.sampled_from(["f2", "f4", "f8", "i8", "u1", "?"]), st.integers(0, 5))


def apart(one, other, **settings):
    return distance(Value([np.array(one)]), Value([np.array(other)]), **settings)


@pytest.mark.filterwarnings("error")
@given(st.data(), TENSORS)
def test_a_distance_is_a_number_and_zero_from_itself(data, one):
    other = data.draw(arrays.arrays(one.dtype, one.shape))
    assert apart(one, one.copy()) == 0 and 0 <= apart(one, other) <= 2


def test_a_masked_logit_hides_no_change_and_a_value_near_zero_is_not_magnified():
    assert apart([-1e9, 1.0, 2.0], [-1e9, 2.0, 1.0]) == 0.5
    assert apart([1e-7], [2e-7], typical=1) < 1e-6


def test_text_is_equal_or_not_but_for_its_decimals():
    def scores(label, score):
        return texts(json.dumps({"label": label, "score": score}).encode())

    assert apart(scores("cat", 0.8731), scores("cat", 0.8732)) == 0
    assert apart(scores("cat", 0.8), scores("cat", 0.4)) == 0.5
    assert apart(scores("cat", 0.8), scores("dog", 0.8)) == apart(texts(b"n 11"), texts(b"n 12")) == 1


@pytest.mark.parametrize(
    ("batched", "is_filling"), [([7, 8, 0, 0], True), ([1, 1, 7, 8], True), ([7, 8, 3, 4], False)]
)
def test_padding_at_either_end_is_no_change(batched, is_filling):
    alone = Value([np.array([7, 8])])
    trimmed, found = without_padding(Value([np.array(batched)]), alone, 0)
    assert (distance(trimmed, alone), found) == (0, is_filling)


def saved(save):
    file = io.BytesIO()
    save(file, np.float32([1, 0]))
    return file.getvalue()


@pytest.mark.parametrize(
    "content", [saved(np.savez), saved(np.save), gzip.compress(b"some text")], ids=["npz", "npy", "gzip"]
)
def test_a_file_that_lost_its_zeros_is_told_from_a_whole_one(content):
    assert not Value([texts(content)]).flaw
    assert Value([texts(content.rstrip(b"\0"))]).flaw == values.ZEROS_LOST


@given(st.sampled_from([b"PK\x03\x04", b"\x1f\x8b\x08", b"\x93NUMPY\x01\x00"]), st.binary(max_size=40))
def test_other_bytes_are_no_such_file(start, rest):
    assert not Value([texts(start + rest)]).flaw


def inputs_for(is_on_cpu=False, **tensors):
    return made_up(text_format.Parse(tensor_text("input", tensors), ModelConfig()), is_on_cpu)


def test_made_up_integers_are_safe_as_indexes_masks_and_lengths():
    lists = inputs_for(True, ids="INT64 -1", attention_mask="INT64 -1", input_lengths="INT32 1", N="INT32 1")
    for each in (each for inputs in lists[:2] for each in inputs):
        assert set(each["ids"]) <= {0, 1} and each["ids"][0] == 1 and each["attention_mask"].all()
        assert len(each["ids"]) == len(each["attention_mask"]) == each["input_lengths"] and each["N"] == 1
    assert len({each["ids"].tobytes() for each in lists[0]}) > 16


def test_integers_pass_one_only_as_a_last_resort_and_rise_slowly():
    *careful, wide = inputs_for(is_on_cpu=True, USER="INT32 1")
    assert {each["USER"].item() for inputs in careful for each in inputs} == {0, 1}
    assert {each["USER"].item() for inputs in inputs_for(USER="INT32 1") for each in inputs} == {1}
    assert [each["USER"].item() for each in wide[:10]] == [*range(1, 10), 1]
    beside_a_float = inputs_for(is_on_cpu=True, SIZE="INT32 2", X="FP32 4")
    assert all((each["SIZE"] == 1).all() for inputs in beside_a_float for each in inputs)


def test_made_up_inputs_are_small():
    assert max(each["X"].nbytes for each in inputs_for(X="FP32 3 -1 -1 1000")[0]) <= 2**20
    assert sum(each["X"].nbytes for each in inputs_for(X="FP32 3 1024 1024")[0]) <= 2**26
