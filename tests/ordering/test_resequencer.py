"""The resequencer's promises, on generated arrivals and on real ``InferResult`` objects."""

import random
import sys
import threading
import time
from collections import Counter, namedtuple
from operator import attrgetter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tritonclient.grpc import InferResult, service_pb2
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from triton_casebook.errors import CasebookError
from triton_casebook.ordering import Resequencer, SequenceError
from triton_casebook.ordering.reorder_buffer import ReorderBuffer

Item = namedtuple("Item", "stream number tag", defaults=[0])
seeded = settings(derandomize=True, deadline=None, max_examples=200)
arrivals = st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.integers(-1, 12)), max_size=60).map(
    lambda pairs: [Item(*pair, tag) for tag, pair in enumerate(pairs)]
)


class Sink:
    def __init__(self):
        self.events = []

    def __call__(self, result, error):
        self.events.append(error or result)

    @property
    def results(self):
        return [event for event in self.events if not isinstance(event, Exception)]

    @property
    def errors(self):
        return [event for event in self.events if isinstance(event, Exception)]

    def story(self):
        return [(e.kind, *e.numbers) if isinstance(e, SequenceError) else e.number for e in self.events]


def resequencer(sink, **options):
    return Resequencer(sink, attrgetter("number"), stream=attrgetter("stream"), **{"max_wait": 60, **options})


def feed_items(items, **options):
    sink = Sink()
    with resequencer(sink, **options) as ordered:
        for item in items:
            ordered(item, None)
    return sink


def feed(numbers, **options):
    return feed_items([Item("a", number) for number in numbers], **options)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@seeded
@given(st.permutations([Item(stream, number) for stream in "abc" for number in range(8)]))
def test_any_permutation_is_restored_without_waiting_for_close(items):
    sink, seen = Sink(), set()
    with resequencer(sink) as ordered:
        for item in items:
            ordered(item, None)
            seen.add(item)
            ready = {i for i in seen if all(Item(i.stream, n) in seen for n in range(i.number))}
            assert set(sink.results) == ready  # nothing waits for another stream, or longer than it must
        assert not sink.errors and ordered.buffered == 0
    for stream in "abc":
        assert [item.number for item in sink.results if item.stream == stream] == list(range(8))


@seeded
@given(arrivals, st.integers(1, 8), st.integers(1, 3))
def test_nothing_is_lost_and_every_number_is_delivered_or_in_a_gap(items, bound, streams):
    sink = Sink()
    with resequencer(sink, max_buffered=bound, max_streams=streams) as ordered:
        for count, item in enumerate(items, 1):
            ordered(item, None)
            handed_on = len(sink.results) + sum(error.result is not None for error in sink.errors)
            assert count - handed_on == ordered.buffered <= bound
    turned_away = [error.result for error in sink.errors if error.kind != "gap"]
    assert Counter(sink.results + turned_away) == Counter(items)
    for stream in "abc":
        covered = []
        for event in (event for event in sink.events if event.stream == stream):
            if isinstance(event, Item):
                covered += [] if event.number is None else [event.number]
            elif event.kind == "gap":
                covered += event.numbers
        assert covered == list(range(len(covered)))


@seeded
@given(arrivals, st.integers(1, 8))
def test_duplicates_and_stragglers_are_told_apart(items, bound):
    sink = feed_items(items, max_buffered=bound)
    delivered = {item[:2] for item in sink.results}
    for error in (error for error in sink.errors if error.kind != "gap"):
        assert error.kind == ("duplicate" if error.result[:2] in delivered else "straggler")


@seeded
@given(arrivals, st.integers(1, 8))
def test_an_unnumbered_response_never_overtakes(items, bound):
    sink = feed_items(items, max_buffered=bound)
    for position, marker in enumerate(sink.results):
        if marker.number is None:
            assert all(i.tag > marker.tag for i in sink.results[position + 1 :] if i.stream == marker.stream)


def test_a_full_buffer_reports_the_gap_in_its_place():
    story = feed([1, 3, 4, 5, 2, 4], first=1, max_buffered=2).story()
    assert story == [1, ("gap", 2), 3, 4, 5, ("straggler", 2), ("duplicate", 4)]


def test_a_huge_jump_costs_nothing():
    gap, item = feed([2**63]).events
    assert (gap.numbers, item.number) == (range(2**63), 2**63)


def test_a_number_older_than_the_remembered_gaps_is_not_called_a_duplicate():
    sink = feed([*range(1, 400, 2), 0], max_buffered=1)
    assert [error.kind for error in sink.errors if error.kind != "gap"] == ["straggler"]


def test_a_silent_stream_times_out_each_time_and_leaves_no_thread():
    sink, before = Sink(), set(threading.enumerate())
    ordered = resequencer(sink, max_wait=0.03)
    for number, events in ((1, 2), (4, 4)):
        ordered(Item("a", number), None)
        wait_until(lambda events=events: len(sink.events) == events)
        wait_until(lambda: set(threading.enumerate()) <= before)
    assert sink.story() == [("gap", 0), 1, ("gap", 2, 3), 4]


def test_end_reports_a_missing_tail_and_frees_the_stream():
    sink = Sink()
    with resequencer(sink, max_streams=1) as ordered:
        ordered(Item("a", 0), None)
        ordered(Item("b", 0), None)
        ordered.end("a", last=2)
        ordered(Item("b", 0), None)
        ordered.end("never heard", last=0)
    ordered(Item("b", 1), None)
    assert sink.story() == [0, ("refused", 0), ("gap", 1, 2), 0, ("gap", 0), ("refused", 1)]


def test_a_server_error_passes_at_once():
    sink, error = Sink(), InferenceServerException("model failed")
    with resequencer(sink) as ordered:
        ordered(result=Item("a", 1), error=None)
        ordered(result=None, error=error)
        assert sink.events == [error]


def test_a_callback_may_raise_or_close(caplog):
    seen = []

    def callback(result, error):
        if result and result.number == 0:
            ordered.close()
        seen.append(result.number if result else error.kind)
        raise ValueError("a bug in the application")

    ordered = resequencer(callback)
    for number in (3, 1, 0):
        ordered(Item("a", number), None)
    assert seen == [0, 1, "gap", 3]
    assert caplog.text.count("ValueError: a bug in the application") == 4


def test_many_threads_feed_one_resequencer():
    items = [Item(stream, number) for stream in "ab" for number in range(3000)]
    random.Random(0).shuffle(items)
    inside, sink = threading.Lock(), Sink()

    def callback(result, error):
        assert inside.acquire(blocking=False)  # a failure here loses the result, which the end notices
        time.sleep(0)
        sink(result, error)
        inside.release()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with resequencer(callback, max_buffered=len(items)) as ordered:
            threads = [
                threading.Thread(target=lambda part=items[i::6]: [ordered(item, None) for item in part])
                for i in range(6)
            ]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert not sink.errors
    for stream in "ab":
        assert [item.number for item in sink.results if item.stream == stream] == list(range(3000))


def infer_result(**outputs):
    response = service_pb2.ModelInferResponse()
    for name, array in outputs.items():
        response.outputs.add(name=name, datatype=np_to_triton_dtype(array.dtype), shape=array.shape)
        response.raw_output_contents.append(array.tobytes())
    return InferResult(response)


@pytest.mark.parametrize("dtype, first", [("int8", -2), ("uint8", 200), ("int32", 1), ("uint64", 2**63)])
def test_the_counter_is_read_from_an_output(dtype, first):
    sink = Sink()
    with Resequencer(sink, "N", first=first) as ordered:
        for step in (2, 0, 1):
            ordered(infer_result(X=np.zeros(3), N=np.array([[first + step]], dtype)), None)
    assert [result.as_numpy("N").item() - first for result in sink.results] == [0, 1, 2]


@pytest.mark.parametrize(
    "outputs, said",
    [
        ({"M": np.zeros(1, int)}, "Name one of: M"),
        ({"N": np.zeros(1, "float32")}, "FP32"),
        ({"N": np.zeros(2, "int32")}, "one integer"),
    ],
)
def test_a_response_with_no_usable_counter_is_handed_back(outputs, said):
    sink, result = Sink(), infer_result(**outputs)
    Resequencer(sink, "N")(result, None)
    (error,) = sink.events
    assert (error.kind, error.result) == ("unreadable", result) and said in str(error)


@pytest.mark.parametrize(
    "options",
    [{"max_wait": float("inf")}, {"max_wait": None}, {"max_buffered": 0}, {"stream": "ID"}, {"first": 0.5}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(CasebookError, match=next(iter(options))):
        Resequencer(print, "N", **options)


def test_a_result_is_held_for_all_of_max_wait():
    now = [0.0]
    limits = {"first": 0, "max_buffered": 9, "max_wait": 5, "max_streams": 1}
    buffer = ReorderBuffer(int, None, **limits, clock=lambda: now[0])
    buffer.accept(1)
    for now[0], held in ((4.9, 1), (5.0, 0)):
        buffer.expire()
        assert buffer.buffered == held
