"""Whether an output on the device shares memory with an input."""

import ctypes
import functools
import types
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from ._library import check_opencl, library
from ._view import Array, Shape

CL_MEM_USE_HOST_PTR, CL_MEM_HOST_PTR = 8, 0x1103

# The exact answer can take exponential time, and beyond this a copy is cheaper.
MOST_WORK = 100_000

# A shape, strides in bytes, and the bytes of an element.
Footprint = tuple[Shape, Shape, int]


def place_of(data: Any) -> tuple[int, int]:
    """The buffer that owns the memory, or 0 for the host's address space; and the byte within."""
    if hasattr(data, "svm_ptr"):
        return 0, data.svm_ptr
    if data.flags & CL_MEM_USE_HOST_PTR:
        address = c_void_p()
        query = data.int_ptr, CL_MEM_HOST_PTR, ctypes.sizeof(address), byref(address), None
        check_opencl(library().clGetMemObjectInfo(*query), "clGetMemObjectInfo")
        return 0, address.value or 0
    parent = data.associated_memobject
    return (data.int_ptr, 0) if parent is None else (parent.int_ptr, data.offset)


def footprint_of(array: Array) -> Footprint:
    return array.shape, array.strides, array.dtype.itemsize


def phantom(footprint: Footprint, address: int) -> Array:
    """An array at a made-up address, for NumPy to reason about and never to read."""
    shape, strides, itemsize = footprint
    interface = {"shape": shape, "strides": strides, "typestr": f"|V{itemsize}", "version": 3}
    return np.asarray(
        types.SimpleNamespace(__array_interface__=interface | {"data": (address, True)})
    )


@functools.lru_cache(maxsize=1024)
def share_bytes(one: Footprint, other: Footprint, distance: int) -> bool:
    middle = 2 ** (8 * ctypes.sizeof(c_void_p) - 2)
    try:
        return np.shares_memory(phantom(one, middle), phantom(other, middle + distance), MOST_WORK)
    except RuntimeError:  # TooHardError, which moves between NumPy's versions
        return True


def shares_with_out(name: str, array: Array, out: Array) -> bool:
    """A residual that is the output itself does not count: the library updates that in place."""
    (owner, start), (its_owner, its_start) = place_of(out.base_data), place_of(array.base_data)
    if owner != its_owner:
        return False
    distance = its_start + array.offset - start - out.offset
    ours, theirs = footprint_of(out), footprint_of(array)
    is_out = not distance and ours == theirs and array.dtype == out.dtype
    return not (name == "c" and is_out) and share_bytes(ours, theirs, distance)


def overlaps_an_input(tensors: dict[str, Array]) -> bool:
    """Each query of a buffer costs every call, so those that have memory of their own get few."""
    out = tensors["out"]
    if not out.size:
        return False
    owner = place_of(out.base_data)[0]
    for name, array in tensors.items():
        if name == "out" or isinstance(array, np.ndarray) or not array.size:
            continue
        data = array.base_data
        if owner and (
            hasattr(data, "svm_ptr") or (data.associated_memobject or data).int_ptr != owner
        ):
            continue
        if (array is not out or name != "c") and shares_with_out(name, array, out):
            return True
    return False
