"""Client certificates on Triton's gRPC port, and HTTPS, which needs a proxy in front of Triton."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading

import numpy as np
import pytest
import tritonclient.http as httpclient
from cryptography.hazmat.primitives import serialization

import triton_casebook as casebook
from support import cli, cli_json

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def ports(serve_tls, keys):
    with serve_tls("--grpc-use-ssl-mutual=1", f"--grpc-root-cert={keys}/ca.pem") as ports:
        yield ports


@pytest.fixture
def settings(ports, keys, monkeypatch):
    monkeypatch.setenv("TRITON_URL", f"grpcs://127.0.0.1:{ports[0]}")
    for name, file in (("CA_CERT", "ca.pem"), ("CLIENT_CERT", "client.pem"), ("CLIENT_KEY", "client.key")):
        monkeypatch.setenv(f"TRITON_{name}", str(keys / file))
    return monkeypatch


@pytest.fixture
def proxy(ports, keys):
    """Ends mutual TLS and passes the bytes on to Triton. It gives its port and what clients sent."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=keys / "ca.pem")
    context.load_cert_chain(keys / "server.pem", keys / "server.key")
    context.verify_mode, sent = ssl.CERT_REQUIRED, bytearray()

    def relay(connection, *_):
        connection.settimeout(10)
        with (
            contextlib.suppress(OSError),
            context.wrap_socket(connection, server_side=True) as client,
            socket.create_connection(("127.0.0.1", ports[1]), 10) as triton,
        ):
            while ready := select.select([client, triton], [], [], 10)[0]:
                if not (data := ready[0].recv(2**16)):
                    return
                if ready[0] is client:
                    sent.extend(data)
                (triton if ready[0] is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server.server_address[1], sent
        server.shutdown()


def doubled_over_http():
    given = httpclient.InferInput("X", [1, 2], "FP32").set_data_from_numpy(np.float32([[1, 2]]))
    with casebook.attach() as server, server.http_client() as client:
        return client.infer("double", [given]).as_numpy("Y").tolist()


def test_a_client_certificate_carries_calls_and_streams(settings):
    found = cli_json("probe", "--model", "ticker", "--load", "--requests", 200)
    trial = {t["name"]: t for t in found["trials"]}["whole responses"]
    assert trial["total"] > 1 and trial["status"] == "no fault seen"
    with casebook.attach() as server:
        assert server.client().is_model_ready("double")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"CLIENT_CERT": "", "CLIENT_KEY": ""}, "TRITON_CLIENT_CERT"),
        ({"CLIENT_KEY": ""}, "TRITON_CLIENT_KEY is not set"),
        ({"CLIENT_CERT": ""}, "TRITON_CLIENT_CERT is not set"),
        ({"CLIENT_KEY": "server.key"}, "not a certificate and its key"),
        ({"CLIENT_CERT": "client.key", "CLIENT_KEY": "client.pem"}, "not a certificate and its key"),
        ({"CLIENT_KEY": "locked.key"}, "needs a password"),
        ({"CA_CERT": "client.key"}, "no PEM certificate"),
        ({"CA_CERT": "absent.pem"}, "does not exist"),
    ],
)
def test_each_mistake_with_the_files_is_named(settings, keys, change, said):
    key = serialization.load_pem_private_key((keys / "client.key").read_bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (keys / "locked.key").write_bytes(
        key.private_bytes(*form, serialization.BestAvailableEncryption(b"word"))
    )
    env = {f"TRITON_{name}": file and keys / file for name, file in change.items()}
    done = cli("probe", "--model", "double", env=env, timeout=60)
    assert done.returncode == 2 and said in done.stderr, done.stderr


def test_https_carries_the_certificate_and_the_headers(settings, proxy):
    port, sent = proxy
    settings.setenv("TRITON_HTTP_URL", f"https://127.0.0.1:{port}")
    settings.setenv("TRITON_HEADERS", "Authorization: Bearer over-https")
    assert doubled_over_http() == [[2, 4]]
    assert b"Bearer over-https" in sent


def test_probe_works_over_https_alone(settings, proxy):
    port, sent = proxy
    options = ["--url", f"https://127.0.0.1:{port}", "--header", "Authorization: Bearer over-https"]
    found = cli_json("probe", *options, "--model", "double", "--load", "--requests", 30, "--max-bytes", 64)
    assert (found["trials"][0]["total"], found["trials"][0]["status"]) == (30, "no fault seen")
    assert b"POST /v2/models/double/infer" in sent and b"Bearer over-https" in sent


def test_https_refuses_a_certificate_for_another_name(settings, proxy):
    port, sent = proxy
    settings.setenv("TRITON_HTTP_URL", f"https://localhost:{port}")
    with pytest.raises(ssl.SSLError, match="localhost"):
        doubled_over_http()
    assert not sent


def test_plain_http_can_stand_beside_grpc_with_tls(settings, ports):
    settings.setenv("TRITON_HTTP_URL", f"http://127.0.0.1:{ports[1]}")
    assert doubled_over_http() == [[2, 4]]
