import subprocess
import sys

import psutil
import pytest

from support import eventually, family, is_gone
from triton_casebook import CasebookError, Models, attach, start_triton
from triton_casebook.errors import NotRunnable, StartFailed
from triton_casebook.servers import Triton
from triton_casebook.servers.endpoint import Endpoint
from triton_casebook.servers.nginx import start_nginx


@pytest.fixture(scope="module")
def server():
    with start_triton(Models.bundled("start").only("double")) as started:
        yield started


@pytest.mark.live
def test_it_fronts_both_ports_on_loopback_and_leaves_nothing(server):
    with start_nginx(server) as proxy:
        for url in (proxy.url, proxy.http.url):
            with attach(url) as through:
                assert through.config("double").name == "double"
        process, workspace = psutil.Process(proxy.process.pid), proxy.process.workspace
        listening = [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
        assert {f"{ip}:{port}" for ip, port in listening} == {proxy.url, proxy.http.address}
        assert {ip for ip, _ in listening} == {"127.0.0.1"}
        assert all(each.path.startswith(str(workspace.folder)) for each in process.open_files())
    assert is_gone([process], [workspace.shm_prefix]) and server.is_alive()


@pytest.mark.live
def test_a_wrong_directive_is_quoted(server):
    with pytest.raises(StartFailed, match='unknown directive "client_max_size"'):
        start_nginx(server, "client_max_size 8m;")


@pytest.mark.live
def test_it_goes_with_a_killed_owner(server):
    script = (
        "import sys, triton_casebook; from triton_casebook.servers.nginx import start_nginx\n"
        "proxy = start_nginx(triton_casebook.attach(sys.argv[1])); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, server.url], **pipes) as owner:
        owner.stdout.readline()
        processes, prefixes = family(owner.pid)
        assert "nginx" in [each.name() for each in processes] and prefixes
        owner.kill()
    eventually(lambda: is_gone(processes, prefixes))


def test_another_address_and_tls_are_refused():
    with Triton(Endpoint("127.0.0.1:1")) as plain, pytest.raises(CasebookError, match="loopback"):
        start_nginx(plain, "listen 8080;")
    with Triton(Endpoint("127.0.0.1:1", tls=True)) as secured, pytest.raises(NotRunnable, match="TLS"):
        start_nginx(secured)
