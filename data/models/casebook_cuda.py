"""One CUDA kernel and DLPack, on the NVIDIA driver alone.

CuPy or PyTorch is what a real model should use. The case models cannot: they must run in NVIDIA's stock
container, which has neither, and in the Python 3.8 of the oldest builds without a download of gigabytes.
"""

import ctypes as c
import threading
from typing import Optional

import numpy as np

# numpy type: (PTX type, multiply-add instruction, DLPack type code)
_TYPES = {"float32": ("f32", "fma.rn", 2), "int32": ("s32", "mad.lo", 0), "int64": ("s64", "mad.lo", 0)}
_DLPACK_CUDA = 2
_THREADS = 256

# out[i] = x[i] * scale + offset + (y ? y[i] : 0), for i < n
_KERNEL = """
.visible .entry affine_{t}(.param .u64 p_out, .param .u64 p_x, .param .u64 p_y, .param .u64 p_n,
                           .param .{t} p_scale, .param .{t} p_offset) {{
    .reg .pred stop; .reg .u32 block, width, thread; .reg .u64 i, at, n, address; .reg .{t} v, a, b;
    mov.u32 block, %ctaid.x; mov.u32 width, %ntid.x; mov.u32 thread, %tid.x;
    cvt.u64.u32 i, thread; mad.wide.u32 i, block, width, i;
    ld.param.u64 n, [p_n]; setp.ge.u64 stop, i, n; @stop ret;
    mul.lo.u64 at, i, {size};
    ld.param.u64 address, [p_x]; add.u64 address, address, at; ld.{t} v, [address];
    ld.param.{t} a, [p_scale]; ld.param.{t} b, [p_offset]; {mad}.{t} v, v, a, b;
    ld.param.u64 address, [p_y]; setp.eq.u64 stop, address, 0; @stop bra store;
    add.u64 address, address, at; ld.{t} a, [address]; add.{t} v, v, a;
store:
    ld.param.u64 address, [p_out]; add.u64 address, address, at; st.{t} [address], v;
    ret;
}}
"""
PTX = ".version 6.0\n.target sm_50\n.address_size 64\n" + "".join(
    _KERNEL.format(t=t, mad=mad, size=np.dtype(name).itemsize) for name, (t, mad, _) in _TYPES.items()
)

_Deleter = c.CFUNCTYPE(None, c.c_void_p)


class _DLManagedTensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device_type", c.c_int32),
        ("device_id", c.c_int32),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
        ("manager", c.c_void_p),
        ("deleter", _Deleter),
    ]


_CAPSULE_NAME = b"dltensor"
_new_capsule = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(("PyCapsule_New", c.pythonapi))
_open_capsule = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(("PyCapsule_GetPointer", c.pythonapi))
_lent = {}  # what Triton still holds, by the address of its DLManagedTensor


@_Deleter
def _given_back(address: int) -> None:
    # Before 2.34 the Python backend starts copying this tensor and does not wait, so the next step of an
    # ensemble can read too early. It calls this in between (python_backend pull request 245 is the fix).
    array, *_ = _lent.pop(address)
    array.gpu.wait()


class Array:
    """Contiguous GPU memory. ``owner`` keeps it alive."""

    def __init__(self, gpu: "Gpu", pointer: int, shape: tuple, dtype: np.dtype, owner: object) -> None:
        self.gpu, self.pointer, self.shape, self.dtype, self.owner = gpu, pointer, shape, dtype, owner
        self.size = int(np.prod(shape))
        self.nbytes = c.c_size_t(self.size * dtype.itemsize)

    def to_dlpack(self) -> object:
        shape = (c.c_int64 * len(self.shape))(*self.shape)
        kind = (_TYPES[self.dtype.name][2], 8 * self.dtype.itemsize, 1)
        where = (self.pointer, _DLPACK_CUDA, self.gpu.index)
        tensor = _DLManagedTensor(*where, len(shape), *kind, shape, None, 0, None, _given_back)
        _lent[c.addressof(tensor)] = (self, tensor, shape)
        return _new_capsule(c.addressof(tensor), _CAPSULE_NAME, None)


class _Block:
    """An allocation that returns to its pool when the last user lets go."""

    def __init__(self, pointer: int, pool: list) -> None:
        self.pointer, self._pool = pointer, pool

    def __del__(self) -> None:
        self._pool.append(self.pointer)


class Gpu:
    def __init__(self, index: int) -> None:
        self.index = index
        self._driver = c.CDLL("libcuda.so.1")
        self._pools, self._lock = {}, threading.Lock()
        device, name, module = c.c_int(), c.create_string_buffer(128), c.c_void_p()
        self._context = c.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", c.byref(device), index)
        self._call("cuDeviceGetName", name, len(name), device)
        self._call("cuDevicePrimaryCtxRetain", c.byref(self._context), device)
        self._call("cuModuleLoadData", c.byref(module), PTX.encode())
        self.name = name.value.decode()
        self._kernels = {dtype: c.c_void_p() for dtype in _TYPES}
        for dtype, kernel in self._kernels.items():
            self._call("cuModuleGetFunction", c.byref(kernel), module, f"affine_{_TYPES[dtype][0]}".encode())

    def _call(self, function: str, *args: object) -> None:
        if self._context:
            self._driver.cuCtxSetCurrent(self._context)  # the context is per thread
        status = getattr(self._driver, function)(*args)
        if status:
            raise RuntimeError(f"{function} failed with CUDA error {status}")

    def _empty(self, shape: tuple, dtype: np.dtype) -> Array:
        # Allocating is slow and freeing stalls the device, so blocks are reused by powers of two.
        size = 1 << (int(np.prod(shape)) * dtype.itemsize).bit_length()
        with self._lock:
            pool = self._pools.setdefault(size, [])
            pointer = c.c_uint64(pool.pop() if pool else 0)
        if not pointer:
            self._call("cuMemAlloc_v2", c.byref(pointer), c.c_size_t(size))
        return Array(self, pointer.value, shape, dtype, _Block(pointer.value, pool))

    def upload(self, values: np.ndarray) -> Array:
        values = np.ascontiguousarray(values)
        array = self._empty(values.shape, values.dtype)
        self._call("cuMemcpyHtoD_v2", c.c_uint64(array.pointer), c.c_void_p(values.ctypes.data), array.nbytes)
        return array

    def download(self, array: Array) -> np.ndarray:
        values = np.empty(array.shape, array.dtype)
        self._call("cuMemcpyDtoH_v2", c.c_void_p(values.ctypes.data), c.c_uint64(array.pointer), array.nbytes)
        return values

    def from_dlpack(self, capsule: object) -> Array:
        tensor = _DLManagedTensor.from_address(_open_capsule(capsule, _CAPSULE_NAME))
        dtype = np.dtype({0: "int", 1: "uint", 2: "float"}[tensor.code] + str(tensor.bits))
        return Array(
            self, tensor.data + tensor.byte_offset, tuple(tensor.shape[: tensor.ndim]), dtype, capsule
        )

    def affine(self, x: Array, scale: float, offset: float, y: Optional[Array]) -> Array:
        if y is not None and (y.shape, y.dtype) != (x.shape, x.dtype):
            raise ValueError("the two tensors differ in shape or type")
        out = self._empty(x.shape, x.dtype)
        values = [
            np.array([each], np.uint64) for each in (out.pointer, x.pointer, y.pointer if y else 0, x.size)
        ]
        values += [np.array([each], x.dtype) for each in (scale, offset)]
        arguments = (c.c_void_p * len(values))(*(each.ctypes.data for each in values))
        grid = (x.size // _THREADS + 1, 1, 1, _THREADS, 1, 1)
        self._call("cuLaunchKernel", self._kernels[x.dtype.name], *grid, 0, None, arguments, None)
        self.wait()
        return out

    def wait(self) -> None:
        self._call("cuCtxSynchronize")
