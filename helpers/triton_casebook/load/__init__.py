"""The two recorders, through which every workload talks to a server. Nothing here knows a fault."""

import lazy_loader

# __init__.pyi lists the names. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
