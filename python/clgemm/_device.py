"""PyOpenCL arrays. The caller has imported PyOpenCL, so this package need not depend on it."""

import ctypes
import functools
import sys
from ctypes import byref, c_void_p
from typing import Any

from ._errors import InvalidError
from ._library import Operands, Plan, check, library
from ._view import Array, View, reach_of


def array_class() -> Any:
    """An empty tuple until PyOpenCL is imported, which another thread may be halfway through."""
    return getattr(sys.modules.get("pyopencl.array"), "Array", ())


def find_queue(tensors: dict[str, Array], fallback: Any = None) -> tuple[Any, bool]:
    """The queue of the first PyOpenCL array, or `fallback`; and whether all are PyOpenCL arrays."""
    kind = array_class()
    found = [each for each in tensors.values() if isinstance(each, kind)]
    for each in found:
        if each.queue is not None:
            return each.queue, len(found) == len(tensors)
    if found and fallback is None:
        raise InvalidError("no PyOpenCL array has a queue; use with_queue()")
    return fallback, False


@functools.lru_cache(maxsize=256)
def pattern_of(queue: Any, view: View) -> Array:
    """An array that owns one byte. PyOpenCL makes one like it much faster than a new one."""
    byte = sys.modules["pyopencl"].Buffer(queue.context, 0, 1)
    return array_class()(queue, view.shape, view.dtype, strides=view.byte_strides, data=byte)


def empty(queue: Any, view: View, allocator: Any = None) -> Array:
    return sys.modules["pyopencl.array"].empty_like(pattern_of(queue, view), allocator=allocator)


def upload(queue: Any, array: Array) -> Array:
    """With its strides, and unlike to_device(), without waiting for the queue."""
    cl, buffer = sys.modules["pyopencl"], None
    if array.size:
        memory = (ctypes.c_char * reach_of(array)[1]).from_address(array.ctypes.data)
        buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=memory)
    return array_class()(queue, array.shape, array.dtype, strides=array.strides, data=buffer)


def buffer_of(array: Array) -> Any:
    """OpenCL keeps a buffer that is made over shared virtual memory in that very memory."""
    data = array.base_data
    return data.as_buffer(array.context) if hasattr(data, "svm_ptr") else data


def launch(queue: Any, plan: Plan, operands: Operands, tensors: dict[str, Array]) -> None:
    waits, shared = [], {}
    for name, array in tensors.items():
        data = array.base_data
        if hasattr(data, "svm_ptr"):
            # Two buffers over the same memory would be undefined.
            if data.svm_ptr not in shared:
                shared[data.svm_ptr] = buffer_of(array)
            data = shared[data.svm_ptr]
        if data is not None:
            setattr(operands, name, data.int_ptr)
        if array.offset:
            offset, rest = divmod(array.offset, array.dtype.itemsize)
            if rest:
                raise InvalidError(f"{name} starts {array.offset} bytes in, between two elements")
            setattr(operands, f"{name}_offset", offset)
        waits += array.events
    event = c_void_p()
    handles = (c_void_p * len(waits))(*[each.int_ptr for each in waits]) if waits else None
    enqueue = library().clgemm_plan_enqueue
    check(enqueue(plan.handle, queue.int_ptr, byref(operands), len(waits), handles, byref(event)))
    # The launch has waited for the output's earlier events, so it stands for them.
    tensors["out"].events[:] = [sys.modules["pyopencl"].Event.from_int_ptr(event.value, False)]
