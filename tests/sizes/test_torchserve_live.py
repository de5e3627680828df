import ipaddress
import socket
from unittest import mock

import pandas as pd
import psutil
import pytest

from support import cli
from triton_casebook import open_run, sizes
from triton_casebook.cases import get_case
from triton_casebook.engine.session import Session
from triton_casebook.errors import CasebookError
from triton_casebook.runs import Evidence
from triton_casebook.servers.torchserve import start_torchserve
from triton_casebook.sizes import masks

CASE = "torchserve-size-limit"


@pytest.fixture(scope="module")
def case():
    """Started from a shell whose own settings must be ignored."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_URL", "not a URL")
        patch.setenv("TS_DEFAULT_WORKERS_PER_MODEL", "3")
        with Session(get_case(CASE)) as session:
            session.server()
            patch.undo()
            yield session


@pytest.mark.live
def test_every_port_is_on_loopback_and_the_shell_s_settings_are_ignored(case):
    front_end = psutil.Process(case.server().process.pid)
    workers = front_end.children(recursive=True)
    listening = [
        ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:"))
        for process in (front_end, *workers)
        for connection in process.net_connections()
        if connection.status in (psutil.CONN_LISTEN, psutil.CONN_NONE)
    ]
    assert len(listening) == 4 and all(address.is_loopback for address in listening)
    assert len(workers) == 1


@pytest.mark.live
def test_the_reported_error_appears_and_the_client_option_cures_it(case):
    control, fault, fix = (case.run(plan.name) for plan in get_case(CASE).plans)
    assert (control.status, fix.status, case.result.verdict) == (
        "no fault seen",
        "no fault seen",
        "reproduced",
    )
    assert fault.faults == fault.total
    assert "Received message larger than max (5649472 vs. 4194304)" in fault.example
    stored = open_run(case.result.folder)
    assert stored.pictures()[1].title.startswith("Client refuses 5,649,472 bytes")
    logs = "".join(stored.files.values())
    assert "hostname:<host>" in logs and f"ostname:{socket.gethostname()}" not in logs


@pytest.mark.live
def test_each_limit_is_found_to_the_byte_and_fails_in_its_own_way(case):
    for name, limit, status in [
        ("client receive", 4_194_304, "RESOURCE_EXHAUSTED"),
        ("server request", 10_000_000, "CANCELLED"),
        ("server response", 10_000_000, "INTERNAL: Worker died"),
    ]:
        search = sizes.find_limit(case.server(), name)
        assert search.limit == limit, search
        assert search.refusal.startswith(status) and str(limit + 1) in search.refusal
    assert (search.history["outcome"] == "refused").sum() == 1


@pytest.mark.live
def test_no_call_uses_a_connection_that_a_refusal_may_have_broken(case):
    with mock.patch.object(masks, "predict_mask", wraps=masks.predict_mask) as predict:
        refused = sizes.request_masks(case.server(), pixels=5_000_000, total=3).history
        search = sizes.find_limit(case.server(), "client receive")
    assert list(refused["status"]) == ["RESOURCE_EXHAUSTED"] * 3 and search.limit == 4_194_304
    channels = {id(call.args[0]) for call in predict.call_args_list}
    assert len(channels) == len(refused) + len(search.history)


@pytest.mark.live
def test_a_failure_of_the_model_is_not_the_fault(case):
    trial = case.explore("reported size", pixels=0)
    assert (trial.status, trial.faults, trial.total) == ("inconclusive", 0, 1)


@pytest.mark.live
def test_a_handler_that_cannot_load_is_quoted_and_leaves_no_process(tmp_path):
    handler = tmp_path / "broken.py"
    handler.write_text("raise RuntimeError('the weights are missing')")
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(CasebookError, match="the weights are missing"):
        start_torchserve(handler)
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.mark.parametrize(("prediction_bytes", "outcome"), [(100, "error"), (101, "fault")])
def test_a_dead_worker_is_a_size_fault_only_over_the_servers_limit(prediction_bytes, outcome):
    history = pd.DataFrame([{"outcome": "error", "status": "INTERNAL", "detail": "Worker died."}])
    facts = {"prediction_bytes": prediction_bytes, "response_limit": 100}
    assert list(masks.judge_masks(Evidence(history, facts=facts), "").history["outcome"]) == [outcome]


def test_settings_cannot_move_a_port():
    with pytest.raises(CasebookError, match="loopback"):
        start_torchserve(__file__, {"TS_GRPC_INFERENCE_PORT": "0"})


@pytest.mark.parametrize("option", [["--triton", "2.51"], ["--url", "not a URL"]])
def test_triton_options_are_refused(option):
    done = cli("reproduce", CASE, *option)
    assert done.returncode == 2 and "not about Triton" in done.stderr
