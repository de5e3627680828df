import contextlib

import pytest
import trustme

from probe_models import DECOUPLED, actor
from triton_casebook.servers import Models, choose_installation
from triton_casebook.servers.process import Process, free_ports
from triton_casebook.servers.workspace import Workspace


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """A folder with ca.pem, and a .pem and a .key that it issued to the server and to a client."""
    authority, folder = trustme.CA(), tmp_path_factory.mktemp("keys")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for owner, name in (("server", "127.0.0.1"), ("client", "client.example")):
        issued = authority.issue_cert(name)
        issued.cert_chain_pems[0].write_to_path(folder / f"{owner}.pem")
        issued.private_key_pem.write_to_path(folder / f"{owner}.key")
    return folder


@pytest.fixture(scope="session")
def serve_tls(keys):
    """Starts a Triton with TLS on gRPC and ``double`` and ``ticker``. It gives both ports."""

    @contextlib.contextmanager
    def serve(*flags):
        program, ports = choose_installation().program(), free_ports(2)
        with Workspace() as workspace:
            models = Models.bundled("start").only("double")
            models |= {"ticker": actor("count", DECOUPLED, numbers=[0])}
            models.write(workspace.folder / "models")
            command = [*program.command(workspace, *ports), "--grpc-use-ssl=1", *flags]
            command += [f"--grpc-server-cert={keys}/server.pem", f"--grpc-server-key={keys}/server.key"]
            with Process("Triton", command, workspace, env=program.python.env) as process:
                process.wait_until(lambda: process.find_listener(ports), 60)
                yield ports

    return serve
