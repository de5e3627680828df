"""On a real verbose log, the models whose requests never ended are named, and no others."""

import contextlib
from pathlib import Path

import numpy as np
import pytest
import tritonclient.grpc as grpcclient
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from support import eventually
from triton_casebook.explain import explain
from triton_casebook.servers import Models, start_triton

EXECUTING = "I0102 03:{}.000000 1 python_be.cc:1] model {m}, instance {m}_0_0, executing 1 requests\n".format
RELEASED = (
    "I0102 03:{}.000000 1 python_be.cc:2] TRITONBACKEND_ModelInstanceExecute: model instance name {m}_0_0 "
    "released 1 requests\n"
).format
LOADED = "I0102 03:{}.0 1 python_be.cc:3] TRITONBACKEND_ModelInstanceInitialize: {m}_0_0 (CPU)\n".format


def call(model, start, end):
    return EXECUTING(start, m=model) + RELEASED(end, m=model)


def named(log):
    return {(found.code, found.model) for found in explain(log).diagnoses}


@pytest.mark.parametrize(
    ("log", "stuck"),
    [
        (EXECUTING("00:00", m="a"), ""),
        (EXECUTING("00:00", m="a") + call("b", "00:00", "00:01"), ""),
        (EXECUTING("00:00", m="a") + call("b", "00:09", "00:09") + EXECUTING("00:09", m="b"), "a"),
        (call("a", "00:00", "00:20") + EXECUTING("00:20", m="a") + call("b", "00:50", "00:50"), ""),
        (RELEASED("00:00", m="a") + call("b", "00:50", "00:50"), ""),
        (EXECUTING("00:00", m="a") + call("b", "00:50", "00:50") + LOADED("09:00", m="a"), "a"),
        (EXECUTING("00:00", m="a") + LOADED("09:00", m="a") + call("a", "09:09", "09:09"), ""),
    ],
    ids=["just stops", "stops soon", "goes on", "is slow", "starts late", "restart", "killed in mid-request"],
)
def test_only_a_log_that_goes_on_is_evidence(log, stuck):
    assert named(log) == {("never-returned", model) for model in stuck}


def test_a_log_that_stops_in_mid_request_says_that_it_proves_nothing():
    assert "no proof" in explain(EXECUTING("00:00", m="a")).notes[0]


def tensor(name, values, dtype=np.float32):
    data = np.array(values, dtype)
    made = grpcclient.InferInput(name, data.shape, np_to_triton_dtype(data.dtype))
    return [made.set_data_from_numpy(data)]


def provoke(release, expected):
    """Returns the log once it shows what is ``expected``, and the errors that the clients heard."""
    models, heard = Models.read(Path(__file__).with_name("hanging")), []
    with start_triton(models, release, args=["--log-verbose=1"]) as server, server.client() as client:

        def hear(result, error):
            heard.append(str(error))

        client.async_infer("lookup", tensor("KEY", [b"stale"], object), hear)
        client.start_stream(hear)
        client.async_stream_infer("pipeline", tensor("IN", [[1, 2, 3, 4]]))
        with contextlib.suppress(InferenceServerException):  # its process exits, and that request does end
            client.infer("fragile", tensor("X", [-1]), client_timeout=30)
        client.infer("talk", tensor("X", [[1]]), sequence_id=1, sequence_start=True)
        client.async_infer("talk", tensor("X", [[1]]), hear, sequence_id=2, sequence_start=True)

        def shows_it():
            client.infer("talk", tensor("X", [[1]]), sequence_id=1, client_timeout=30)
            return named(server.log()) >= expected

        eventually(shows_it)
        log, errors = server.log(), list(heard)
        client.stop_stream(cancel_requests=True)
    return log, errors


EVERYWHERE = {("never-returned", "lookup"), ("sequence-backlog", "talk")}


@pytest.mark.live
def test_on_an_old_release_a_full_queue_is_an_error():
    log, errors = provoke("2.33", EVERYWHERE)
    assert {each for each in named(log) if each[1] != "fragile"} - {("stub-died", None)} == EVERYWHERE
    assert ("step-queue-full", "pipeline") in named("\n".join(errors))


@pytest.mark.live
def test_on_the_newest_wheel_it_hangs():
    expected = EVERYWHERE | {("step-refused", "slow")}
    log, _ = provoke("2.51", expected)
    assert named(log) == expected and "its ensemble 'pipeline'" in repr(explain(log))
    lines = log.splitlines(keepends=True)
    first = next(number for number, line in enumerate(lines) if "model lookup, instance" in line)
    assert ("never-returned", "lookup") not in named(lines[: first + 1])


@pytest.mark.live
def test_on_a_current_release_it_fails(current):
    expected = EVERYWHERE | {("step-queue-full", "pipeline")}
    log, errors = provoke(None, expected)
    assert named(log) == expected and ("step-queue-full", "pipeline") in named("\n".join(errors))
