"""``probe`` with no model: it only reads, and says what it could not see."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
import tritonclient.grpc as grpcclient

import triton_casebook as casebook
from probe_models import MODELS, actor, ensemble, serve
from support import cli, cli_json, eventually
from triton_casebook.probe import probe
from triton_casebook.servers import Model, Models

pytestmark = pytest.mark.live
RED = "red\x1b[31m"


def send(client, model, value=1, **options):
    given = grpcclient.InferInput("X", [1], "INT32").set_data_from_numpy(np.int32([value]))
    client.async_infer(model, [given], lambda result, error: None, **options)


@pytest.fixture(scope="module", autouse=True)
def from_afar():
    """These are about counters, so the stacks are out of reach, as on another machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("triton_casebook.stacks.stacks_at_port", lambda *given: None)
        yield


@pytest.fixture(scope="module")
def server():
    """One model is hung, one slow, one out of slots and one failing. The last has not loaded."""
    models = MODELS.only("selfish", "sleeper", "stateful", "crasher", "echo")
    models |= {
        RED: ensemble(("Y",), ("echo", "X", {"Y": "Y"}), kind="FP32"),
        "broken": Model(actor("echo").text, {"1/model.py": b"import absent"}),
    }
    with serve(models, "--exit-on-error=false") as running, running.client() as client:
        send(client, "selfish")
        send(client, "crasher")
        for sequence in (1, 2):
            send(client, "stateful", sequence_id=sequence, sequence_start=True)
        for _ in range(30):
            send(client, "sleeper", 1500, client_timeout=60)
        yield running


@pytest.fixture(scope="module")
def result(server):
    return probe(f"http://{server.http.address}", metrics_url=server.metrics_url)


def codes(findings):
    return {(each["model"], each["code"]) for each in findings}


def test_a_hang_is_told_from_a_slow_model(result):
    stuck = {finding.model for finding in result.findings if finding.code == "requests-stuck"}
    assert stuck == {"selfish"}
    assert result.to_json()["counters"]["sleeper"]["pending"] > 0


def test_every_model_is_examined_and_the_worst_comes_first(result):
    found = result.to_json()
    assert found["model"] is None and not found["trials"] and result.conclusion.exit_status == 1
    assert (found["findings"][0]["model"], found["findings"][0]["code"]) == ("broken", "model-not-ready")
    assert {("crasher", "failures-counted"), ("stateful", "sequence-slots-held")} <= codes(found["findings"])
    assert found["counters"]["echo"]["succeeded"] == 0
    assert any("START-flag errors of 'stateful'" in each for each in result.not_seen)


def test_it_reopens_with_its_figures(result, tmp_path):
    run = casebook.open_run(result.run.folder)
    assert (run.conclusion, run.findings) == (result.conclusion, result.to_json()["findings"])
    pending, times = run.pictures()
    assert "finished none" in pending.title and "sleeper" in times.title
    assert "requests-stuck" in run.write_page(tmp_path / "page.html").read_text()


def test_without_metrics_a_hang_is_not_seen(server):
    result = probe(server.url, "selfish")
    assert [finding.code for finding in result.findings] == ["server-not-ready"]
    assert any("--metrics-url" in each for each in result.not_seen)
    assert casebook.open_run(result.run.folder).pictures() == []


def test_a_short_watch_decides_nothing(server):
    result = probe(server.url, "selfish", metrics_url=server.metrics_url, watch=1)
    assert len(result.findings) == 1 and any("slow or hung" in each for each in result.not_seen)


def test_both_protocols_read_the_same(server):
    over_grpc, over_http = (probe(f"http://{port}") for port in (server.url, server.http.address))
    configs = [{k: v for k, v in r.run.files.items() if "configs/" in k} for r in (over_grpc, over_http)]
    del configs[0][f"configs/{RED}.pbtxt"]
    assert configs[0] == configs[1] and len(configs[0]) == 5
    assert "Only gRPC can ask for such a name" in " ".join(over_http.not_seen)


def test_wrong_metrics_keep_the_findings(server):
    found = cli_json("probe", "--url", server.url, "--metrics-url", server.http.address, status=1)
    assert ("crasher", "failures-counted") in codes(found["findings"])
    assert any("metrics could not be read" in note for note in found["not_seen"])


def test_sequences_that_wait_for_a_slot_show_while_another_keeps_it_busy():
    with serve(MODELS.only("stateful")) as busy, busy.client() as client:
        for sequence in (1, 2, 3):
            send(client, "stateful", sequence_id=sequence, sequence_start=True)
            eventually(lambda: busy.statistics("stateful").execution_count)
        with ThreadPoolExecutor(1) as pool:
            probing = pool.submit(probe, busy.url, metrics_url=busy.metrics_url)
            while wait([probing], 0.5).not_done:
                send(client, "stateful", sequence_id=1)
    assert ("stateful", "sequence-slots-held") in codes(probing.result().to_json()["findings"])


def test_a_model_whose_process_died_is_not_ready(current):
    with serve(Models({"fragile": actor("exit")})) as running, running.client() as client:
        send(client, "fragile")
        eventually(lambda: not running.has_model("fragile"))
        found = cli_json("probe", "--url", running.url, status=1)
    assert {("fragile", "model-not-ready"), ("the server", "server-not-ready")} <= codes(found["findings"])


def test_terminal_codes_stay_text(server):
    for model in ("nope", RED):
        done = cli("probe", "--url", server.url, "--model", model)
        assert "red\\x1b[31m" in done.stdout + done.stderr and "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        (None, {"load": True}, "--model"),
        ("broken", {}, "Triton says: .*absent"),
        ("ecko", {}, "Did you mean 'echo'"),
        ("echo", {"watch": 2}, "--metrics-url"),
        ("echo", {"metrics_url": "what ever"}, "metrics URL"),
        ("echo", {"headers": {"key-bin": "no base64!"}}, "base64"),
    ],
)
def test_each_mistake_is_named(server, model, options, said):
    with pytest.raises(casebook.CasebookError, match=said):
        probe(server.url, model, **options)


def test_restricted_statistics_and_health_lose_no_finding():
    flags = [
        f"--{kind}=statistics,health:key=value"
        for kind in ("grpc-restricted-protocol", "http-restricted-api")
    ]
    with serve(MODELS.only("cached"), *flags) as guarded:
        for url in (guarded.url, f"http://{guarded.http.address}"):
            result = probe(url)
            assert ("cached", "output-subset") in codes(result.to_json()["findings"])
            assert result.conclusion.exit_status == 0 and "restricted" in " ".join(result.not_seen)
            assert probe(url, "cached", load=True, requests=20, max_bytes=16).run.trials[0].faults == 0
        metered = probe(guarded.url, "echo", metrics_url=guarded.metrics_url)
        assert metered.to_json()["counters"]["echo"]["succeeded"]
