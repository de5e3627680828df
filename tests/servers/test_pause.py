"""The preloaded pause, with the deadlock case's own models and plain requests, one at a time."""

import shutil

import numpy as np
import pytest
import tritonclient.grpc as grpcclient
from tritonclient.utils import InferenceServerException

from triton_casebook import Models, start_triton
from triton_casebook.servers.pause import why_no_pause

MODELS = Models.bundled("ensemble-deadlock")
REQUESTS = 50
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


def deadlocks(server, ensemble, requests=REQUESTS):
    inputs = [
        grpcclient.InferInput(name, [1, 1], "BYTES").set_data_from_numpy(np.array([[value]], object))
        for name, value in (("FEATURES", b"1"), ("COLUMN_NAMES", b"x"))
    ]
    failed = 0
    with server.client() as client:
        for _ in range(requests):
            try:
                client.infer(ensemble, inputs)
            except InferenceServerException as error:
                assert "unexpected deadlock" in str(error)
                failed += 1
    return failed


@pytest.mark.live
@needs_compiler
def test_it_shows_the_race_on_one_core_and_never_in_a_safe_graph():
    with start_triton(MODELS.only("reported", "one_branch"), "2.33", cores=1, pause=True) as server:
        assert server.is_paused and server.pauses() == 0 and "only adds a pause" in repr(server)
        assert deadlocks(server, "one_branch") == 0 and server.pauses() == 3 * REQUESTS
        assert deadlocks(server, "reported") > REQUESTS / 2


@pytest.mark.live
@needs_compiler
def test_a_mended_release_is_held_as_often_and_never_fails():
    with start_triton(MODELS.only("reported"), "2.36", pause=0.002) as server:
        assert "pause for 2 ms" in repr(server)
        assert deadlocks(server, "reported") == 0 and server.pauses() == 3 * REQUESTS


@pytest.mark.live
def test_a_library_that_did_not_load_is_not_claimed(monkeypatch, tmp_path):
    (tmp_path / "damaged.so").write_text("no library")
    monkeypatch.setattr("triton_casebook.servers.pause.pause_library", lambda: tmp_path / "damaged.so")
    with start_triton(Models(), pause=True) as server:
        assert not server.is_paused and "did not load the library" in repr(server)


def test_with_no_compiler_the_reason_is_given(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CASEBOOK_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "no C compiler" in why_no_pause()
