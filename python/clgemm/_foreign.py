"""Other libraries' arrays on the host, as NumPy arrays over the same memory.

numpy.from_dlpack() knows neither bf16 nor the 8-bit floats, so DLPack's structs are read here.
"""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from ._types import numpy_dtype
from ._view import Array, Dtype

# The CPU, and memory that CUDA or ROCm has pinned.
HOST_DEVICES = (1, 3, 11)
READ_ONLY_FLAG, COPIED_FLAG = 1, 2

KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
SMALL_FLOATS = {(4, 16): "bfloat16", (10, 8): "float8_e4m3fn", (12, 8): "float8_e5m2"}


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = [
        ("version", c_int32 * 2),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    ]


capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def dtype_of(tensor: DLTensor) -> Dtype:
    if tensor.lanes == 1 and (tensor.code, tensor.bits) in SMALL_FLOATS:
        return numpy_dtype(SMALL_FLOATS[tensor.code, tensor.bits])
    if tensor.lanes == 1 and tensor.code in KINDS and tensor.bits % 8 == 0:
        return np.dtype(f"{KINDS[tensor.code]}{tensor.bits // 8}")
    raise TypeError(
        f"an array has DLPack's type {tensor.code} with {tensor.lanes} x {tensor.bits} bits,"
        " which the library lacks"
    )


class Borrowed:
    """An array's base. The capsule is never marked as used, so it frees its tensor when it goes."""

    def __init__(self, capsule: object) -> None:
        name = capsule_name(capsule)
        address, flags = capsule_pointer(capsule, name), 0
        if name == b"dltensor_versioned":
            managed = DLManagedTensorVersioned.from_address(address)
            tensor, flags = managed.tensor, managed.flags
        else:
            tensor = DLTensor.from_address(address)
        self.capsule, self.dtype = capsule, dtype_of(tensor)
        size, axes = self.dtype.itemsize, range(tensor.ndim)
        self.__array_interface__ = {
            "version": 3,
            "typestr": f"|V{size}",
            "shape": tuple(tensor.shape[axis] for axis in axes),
            "strides": tuple(tensor.strides[i] * size for i in axes) if tensor.strides else None,
            # An empty tensor may have no address, which NumPy would not take.
            "data": (
                (tensor.data or address) + tensor.byte_offset,
                bool(flags & (READ_ONLY_FLAG | COPIED_FLAG)),
            ),
        }


def from_dlpack(values: Any) -> Array:
    try:
        capsule = values.__dlpack__(max_version=(1, 0))
    except TypeError:  # from before DLPack 1.0
        capsule = values.__dlpack__()
    borrowed = Borrowed(capsule)
    return np.asarray(borrowed).view(borrowed.dtype)


def offers_dlpack(values: Any) -> bool:
    if not hasattr(values, "__dlpack_device__"):
        return False
    device = values.__dlpack_device__()[0]
    if device not in HOST_DEVICES and not hasattr(values, "__array__"):
        raise TypeError(f"the {type(values).__name__} is not on the host; copy it there first")
    return device in HOST_DEVICES


def as_numpy(values: Any) -> Array:
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    # PyTorch exports no tensor that has a gradient, and drops a sign that is yet to be applied.
    for method in ("detach", "resolve_conj", "resolve_neg"):
        values = getattr(values, method)() if hasattr(values, method) else values
    try:
        if offers_dlpack(values):
            return from_dlpack(values)
    except BufferError:
        if not hasattr(values, "__array__"):
            raise
    return np.asarray(values)


def as_writable_numpy(out: Any) -> Array:
    """Never a copy, which would lose the result."""
    if isinstance(out, np.ndarray):
        return out
    kind = type(out).__name__
    if hasattr(out, "is_neg") and out.is_neg():
        raise TypeError("out is a negated view; use resolve_neg()")
    try:
        array = from_dlpack(out) if offers_dlpack(out) else np.asarray(memoryview(out))
        # JAX's arrays are immutable, though DLPack does not say so. This writes no element.
        if hasattr(out, "__dlpack__") and hasattr(out, "__setitem__"):
            out[slice(0) if array.ndim else False] = 0
    except (TypeError, BufferError) as error:
        raise TypeError(f"out must be an array on the host that can be written: {error}") from None
    if not array.flags.writeable:
        raise TypeError(f"out is a read-only {kind}")
    return array
