"""The one part of the GPU code that needs no GPU: its DLPack structures, with numpy as the other side."""

import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest

from triton_casebook.bundled import DATA


@pytest.fixture
def cuda():
    spec = importlib.util.spec_from_file_location("casebook_cuda", DATA / "models/casebook_cuda.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module._DLPACK_CUDA = 1  # DLPack's code for host memory, which numpy accepts
    return module


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_a_tensor_goes_out_and_comes_back_and_is_released(cuda, dtype):
    values, gpu = np.arange(6, dtype=dtype).reshape(2, 3), SimpleNamespace(index=0)
    array = cuda.Gpu.from_dlpack(gpu, values.__dlpack__())
    assert (array.pointer, array.shape, array.dtype) == (values.ctypes.data, (2, 3), values.dtype)

    lent = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: array.to_dlpack()))
    assert np.array_equal(lent, values) and lent.dtype == values.dtype and len(cuda._lent) == 1
    del lent
    assert not cuda._lent
