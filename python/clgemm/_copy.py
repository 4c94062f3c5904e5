"""Copies and conversions on the device. PyOpenCL's own take no strides, f16 or byte order."""

import functools
import math
import struct
import sys
import threading
from importlib import resources
from typing import Any

import numpy as np

from ._device import buffer_of, empty
from ._errors import InvalidError, UnsupportedError
from ._types import TYPES
from ._view import Array, Dtype, Shape, View, broadcast_strides, packed, reach_of

# As in _copy.cl: NumPy's kinds of integer, then the library's names.
KINDS = ("i", "u", "b", "f16", "bf16", "e4m3", "e5m2", "f32", "f64")

GROUP_SIZE = 64

# A kernel's arguments belong to all threads until it is enqueued.
kernel_lock = threading.Lock()


@functools.lru_cache(maxsize=16)
def kernel_for(cl_context: Any, device: Any) -> tuple[Any, int]:
    """With its group size. That is fixed, since PoCL compiles again for each."""
    cl = sys.modules["pyopencl"]
    source = resources.files(__package__).joinpath("_copy.cl").read_text()
    kernel = cl.Program(cl_context, source).build(devices=[device]).copy
    most = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device)
    return kernel, min(most, GROUP_SIZE)


def format_of(dtype: Dtype, device: Any) -> tuple[int, int, int, int]:
    kind = dtype.kind if dtype.kind in KINDS else TYPES[dtype.name].replace("c", "f")
    if kind == "f64" and "cl_khr_fp64" not in device.extensions:
        raise UnsupportedError(f"{device.name} has no f64, which an array of {dtype} needs")
    parts = 2 if dtype.kind == "c" else 1
    return KINDS.index(kind), dtype.itemsize // parts, parts, not dtype.isnative


def joined_axes(shape: Shape, source: Shape, target: Shape) -> list[list[int]]:
    """Sizes with both strides, fastest first. Each axis that joins another saves a division."""
    axes: list[list[int]] = []
    for size, *strides in sorted(zip(shape, source, target, strict=True), key=lambda a: abs(a[2])):
        if axes and strides == [stride * axes[-1][0] for stride in axes[-1][1:]]:
            axes[-1][0] *= size
        elif size > 1:
            axes.append([size, *strides])
    return axes


@functools.lru_cache(maxsize=256)
def job_for(
    queue: Any, source: tuple[Shape, Shape, Dtype], target: tuple[Shape, Shape, Dtype]
) -> Any:
    """A buffer with the kernel's struct job and its axes."""
    cl, shape = sys.modules["pyopencl"], target[0]
    axes = joined_axes(shape, broadcast_strides(*source[:2], shape, "a tensor"), target[1])
    if any(not to_stride for _, _, to_stride in axes):
        raise InvalidError(f"out has the strides {target[1]}, so its elements overlap")
    formats = *format_of(source[2], queue.device), *format_of(target[2], queue.device)
    job = struct.pack("=2q8i", math.prod(shape), len(axes), *formats)
    job += b"".join(struct.pack("=3q", *axis) for axis in axes)
    return cl.Buffer(
        queue.context, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=job
    )


def checked_buffer(queue: Any, name: str, array: Array) -> Any:
    """The library checks the buffers that it gets, and it never gets this one."""
    if array.context != queue.context:
        raise InvalidError(f"{name} belongs to another OpenCL context than the queue")
    lowest, end = (array.offset + each for each in reach_of(array))
    if lowest < 0 or end > array.base_data.size:
        raise InvalidError(
            f"{name} spans the bytes {lowest} to {end}, and its buffer has {array.base_data.size}"
        )
    return buffer_of(array)


def assign(queue: Any, name: str, source: Array, target: Array) -> None:
    """target[...] = source, for arrays that share no memory. Errors call both `name`."""
    if not target.size:
        return
    cl = sys.modules["pyopencl"]
    job = job_for(queue, *((each.shape, each.strides, each.dtype) for each in (source, target)))
    from_buffer, to_buffer = (checked_buffer(queue, name, each) for each in (source, target))
    if to_buffer.flags & cl.mem_flags.READ_ONLY:
        raise InvalidError(f"{name} is in a read-only buffer")
    with kernel_lock:
        kernel, group = kernel_for(queue.context, queue.device)
        kernel.set_args(
            from_buffer, np.int64(source.offset), to_buffer, np.int64(target.offset), job
        )
        items, waits = -(-target.size // group) * group, source.events + target.events
        event = cl.enqueue_nd_range_kernel(queue, kernel, (items,), (group,), wait_for=waits)
    target.events[:] = [event]


def copy_as(queue: Any, name: str, array: Array, view: View) -> Array:
    """In a plain buffer, which OpenCL keeps until its readers finish, as a pool would not."""
    copy = empty(queue, view)
    assign(queue, name, array, copy)
    return copy


def fetch(queue: Any, name: str, array: Array) -> Array:
    return copy_as(queue, name, array, packed(array.shape, array.dtype)).get()
