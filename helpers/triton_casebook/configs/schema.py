"""Load the schema of a config without the rest of ``tritonclient.grpc``.

That package imports grpc and its clients, which take longer than all the work of a small ``check``.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_NAME = "tritonclient.grpc.model_config_pb2"


def load_schema_alone() -> None:
    """For the start of a command. Every later import of the schema, and of its package, finds this module."""
    import tritonclient

    spec = PathFinder.find_spec(_NAME, [f"{folder}/grpc" for folder in tritonclient.__path__])
    if _NAME not in sys.modules and spec and spec.loader:
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules[_NAME] = module
