"""Get, start, attach to and stop real servers. Nothing here knows a case."""

from triton_casebook.servers.launch import start_triton
from triton_casebook.servers.models import Model, Models
from triton_casebook.servers.remote import attach
from triton_casebook.servers.server import Server
from triton_casebook.servers.triton import Triton

__all__ = ["Model", "Models", "Server", "Triton", "attach", "start_triton"]
