"""``probe`` through a real nginx, and beside a server on this machine."""

import numpy as np
import pytest
import tritonclient.grpc as grpcclient

from probe_models import MODELS, actor, serve
from support import eventually
from triton_casebook.probe import probe
from triton_casebook.servers import Models
from triton_casebook.servers.nginx import start_nginx

pytestmark = pytest.mark.live
TOKENS = {"data": [{"COUNT": [4]}]}


@pytest.fixture(scope="module")
def server():
    with serve(MODELS.only("echo", "sleeper") | Models.bundled("proxy-limits").only("typist")) as running:
        yield running


def found(result):
    return {finding.code: finding for finding in result.findings}


def address(server, protocol):
    return server.url if protocol == "grpc" else f"http://{server.http.address}"


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_the_proxys_size_limit_is_told_from_the_servers(server, protocol):
    with start_nginx(server) as proxy:
        result = probe(
            address(proxy, protocol), "echo", load=True, requests=40, direct_url=address(server, protocol)
        )
    assert (
        result.conclusion.exit_status == 1 and "client_max_body_size" in found(result)["largest-message"].fix
    )
    history = result.run["largest message"].history
    assert 2**20 < history["request_bytes"][history["is_refused"]].min() < 2**20 + 2048
    assert "Directly, none of up to 8," in found(result)["proxy-changes"].message


@pytest.mark.parametrize("protocol", ["grpc", "http"])
def test_a_read_timeout_is_the_proxys_and_no_hang(server, protocol):
    with start_nginx(server, "proxy_read_timeout 500ms; grpc_read_timeout 500ms;") as proxy:
        result = probe(address(proxy, protocol), "sleeper", load=True, input_data={"data": [{"X": [1500]}]})
    assert result.conclusion.exit_status == 1 and "gateway-timeout" in result.conclusion.headline
    assert "read_timeout" in found(result)["gateway-timeout"].fix
    assert set(found(result)) & {"model-hung", "load-inconclusive", "stuck-line"} == set()


def test_a_compressed_stream_gets_no_tick_and_one_that_flows_no_cross(server):
    settings = {"load": True, "requests": 2, "concurrency": 1}
    with start_nginx(server, "gzip on; gzip_types text/event-stream;") as proxy:
        held = probe(
            proxy.http.url, "typist", input_data=TOKENS, direct_url=address(server, "http"), **settings
        )
        too_short = probe(proxy.http.url, "typist", **settings)
    with start_nginx(server) as proxy:
        flowing = probe(proxy.http.url, "typist", input_data=TOKENS, **settings)
    assert held.conclusion.exit_status == 1 and "stream-held-back" in held.conclusion.headline
    assert held.run["whole responses, directly"].status == "no fault seen"
    assert "compresses" in too_short.run["whole responses"].doubt
    assert flowing.run["whole responses"].status == "no fault seen"
    assert "first response came after" in found(flowing)["stream-timing"].message


def test_reading_alone_finds_a_stuck_line_and_a_dead_process():
    models = Models({"locker": actor("hang_on_seven"), "fragile": actor("exit")})
    with serve(models) as running, running.client() as client:
        for model in models:
            seven = grpcclient.InferInput("X", [1], "INT32").set_data_from_numpy(np.int32([7]))
            client.async_infer(model, [seven], lambda result, error: None, client_timeout=120)
        eventually(lambda: running.statistics("fragile").inference_stats.fail.count)
        result = probe(running.url, metrics_url=running.metrics_url, watch=2)
    assert result.conclusion.exit_status == 1 and "stuck-line in 'locker'" in result.conclusion.headline
    assert (
        "model.py:" in found(result)["stuck-line"].message and found(result)["stub-died"].model == "fragile"
    )
    assert "time.sleep" not in (result.run.folder / "run.json").read_text()


def test_a_short_watch_does_not_call_a_slow_model_stuck():
    given = grpcclient.InferInput("X", [1], "INT32").set_data_from_numpy(np.int32([4000]))
    with serve(MODELS.only("sleeper")) as running, running.client() as client:
        client.async_infer("sleeper", [given], lambda result, error: None)
        result = probe(running.url, metrics_url=running.metrics_url, watch=1)
    assert result.conclusion.tone == "unsure" and not result.findings
