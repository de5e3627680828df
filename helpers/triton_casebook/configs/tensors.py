"""Small facts about a tensor as a config declares it."""

from collections.abc import Sequence
from typing import Any

from tritonclient.grpc.model_config_pb2 import DataType

from triton_casebook.configs.wire import TensorSpec

_TYPE_NAMES = {number: name for name, number in DataType.items()}
_MOST_DIMS = 64  # more is no real tensor, and would make the arithmetic slow


def type_name(data_type: int) -> str:
    return _TYPE_NAMES.get(data_type) or str(data_type)


def protocol_type(data_type: int) -> str:
    """As a request names it: ``FP32``, or ``BYTES`` for strings."""
    return type_name(data_type).removeprefix("TYPE_").replace("STRING", "BYTES")


def numpy_type(data_type: int) -> Any:
    """The scalar type of its arrays, ``np.object_`` for strings. None if it has none."""
    from tritonclient.utils import triton_to_np_dtype  # slow to import, and ``check`` does without

    return triton_to_np_dtype(protocol_type(data_type))


def dims_agree(left: Sequence[int], right: Sequence[int]) -> bool:
    return len(left) == len(right) and all(a == b or -1 in (a, b) for a, b in zip(left, right, strict=True))


def static_spec(tensor: Any, name: str = "") -> TensorSpec | None:
    """For anything with ``data_type`` and ``dims``. None if its size is not fixed, or not stated."""
    dims = tensor.dims[:]
    spec = TensorSpec(name, type_name(tensor.data_type), dims)
    return spec if 0 < len(dims) <= _MOST_DIMS and spec.is_static else None
