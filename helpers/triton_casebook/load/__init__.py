"""The two recorders, through which every workload talks to a server. Nothing here knows a fault."""

from triton_casebook.load.messages import digest_of, infer_request, read_outputs
from triton_casebook.load.streams import Script, Streams
from triton_casebook.load.unary import Calls

__all__ = ["Calls", "Script", "Streams", "digest_of", "infer_request", "read_outputs"]
