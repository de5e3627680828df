from .messages import digest_of as digest_of
from .messages import infer_request as infer_request
from .messages import read_outputs as read_outputs
from .streams import Script as Script
from .streams import Streams as Streams
from .unary import Calls as Calls
