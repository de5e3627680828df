"""Get, start, attach to and stop real servers. Nothing here knows a case."""

import lazy_loader

# __init__.pyi lists the names. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
