"""The one part of the GPU code that needs no GPU: its DLPack structures, tried on host memory."""

import importlib.util
from types import SimpleNamespace

import numpy as np
import pytest

from triton_casebook.bundled import DATA
from triton_casebook.load import Calls, digest_of, infer_request
from triton_casebook.servers import Model, Models, start_triton


@pytest.fixture
def cuda():
    spec = importlib.util.spec_from_file_location("casebook_cuda", DATA / "models/casebook_cuda.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module._DLPACK_CUDA = 1  # DLPack's code for host memory, which numpy accepts
    return module


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_a_tensor_goes_out_and_comes_back_and_is_released(cuda, dtype):
    values, gpu = np.arange(6, dtype=dtype).reshape(2, 3), SimpleNamespace(index=0, wait=lambda: None)
    array = cuda.Gpu.from_dlpack(gpu, values.__dlpack__())
    assert (array.pointer, array.shape, array.dtype) == (values.ctypes.data, (2, 3), values.dtype)

    lent = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: array.to_dlpack()))
    assert np.array_equal(lent, values) and lent.dtype == values.dtype and len(cuda._lent) == 1
    del lent
    assert not cuda._lent


HOST_MODEL = b"""
from types import SimpleNamespace
import casebook_cuda as cuda
import triton_python_backend_utils as pb_utils

cuda._DLPACK_CUDA = 1

class TritonPythonModel:
    def execute(self, requests):
        assert len(cuda._lent) < 3, "Triton does not give tensors back"
        x = pb_utils.get_input_tensor_by_name(requests[0], "X")
        array = cuda.Gpu.from_dlpack(SimpleNamespace(index=0, wait=lambda: None), x.to_dlpack())
        return [pb_utils.InferenceResponse([pb_utils.Tensor.from_dlpack("Y", array.to_dlpack())])]
"""


@pytest.mark.live
@pytest.mark.parametrize("version", ["2.33", "2.51"])
def test_triton_takes_and_releases_these_capsules_in_host_memory(version):
    double = Models.bundled("start")["double"]
    echo = Models({"double": Model(double.text, {**double.files, "1/model.py": HOST_MODEL})})
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    with start_triton(echo, version) as server, Calls(server, 20) as calls:
        calls.drive(infer_request("double", {"X": x}), 20)
    history = calls.history()
    assert list(history["outcome"]) == ["ok"] * 20, history["detail"].iloc[-1]
    assert set(history["digest"]) == {digest_of({"Y": x})}
