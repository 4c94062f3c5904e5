"""From a call's arrays to a cached plan, and its launch."""

import functools
import os
import sys
from collections.abc import Callable, Mapping
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from . import _host
from ._formula import Array, Description, Keys, NeedsCopy, Options, Shape, View
from ._library import Context, Error, InvalidError, Operands, Plan, check, library

Describe = Callable[[dict[str, View], Any, Keys, Any], Description]
Signature = tuple[tuple[str, Shape, Shape, Any], ...]

TENSORS = {"bias": "bias", "residual": "c", "out": "out"}
TENSORS |= {name: name for name in ("scale_a", "scale_b", "zero_a", "zero_b")}
WORDS = {"activation", "math", "expression", "a_expression", "b_expression", "out_dtype"}


@functools.lru_cache(maxsize=16)
def context_for(cl_context: Any, cl_device: Any) -> Context:
    return Context(cl_context.int_ptr, cl_device.int_ptr) if cl_context else Context(None, None)


@functools.lru_cache(maxsize=64)
def context_of(queue: Any) -> Context:
    return context_for(queue.context, queue.device) if queue else context_for(None, None)


def view_of(name: str, shape: Shape, strides: Shape, dtype: Any) -> View:
    if any(
        size > 1 and (s < 0 or s % dtype.itemsize) for size, s in zip(shape, strides, strict=True)
    ):
        raise InvalidError(f"{name} has the strides {strides}; they must be whole elements, from 0")
    return View(shape, tuple(max(stride, 0) // dtype.itemsize for stride in strides), dtype)


@functools.lru_cache(maxsize=1024)
def plan_for(
    context: Context,
    describe: Describe,
    geometry: Any,
    words: tuple[tuple[str, Any], ...],
    signature: Signature,
) -> tuple[Plan, Description]:
    views, keys = {each[0]: view_of(*each) for each in signature}, dict(words)
    out_dtype = keys.pop("out_dtype", None)
    description = describe(views, geometry, keys, out_dtype)
    plan = Plan(context, description.text)
    for name, view in views.items():
        wanted = plan.bytes[name] // view.dtype.itemsize
        if name not in ("a", "b", "c", "out") and wanted and wanted != view.size:
            raise InvalidError(f"{name} has {view.size} values, and the problem needs {wanted}")
    return plan, description


def forget_plans() -> None:
    for cached in (plan_for, context_of, context_for):
        cached.cache_clear()


def sort_options(
    options: Mapping[str, Any], tensors: dict[str, Array], words: Keys, numbers: dict[str, Any]
) -> None:
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"there is no argument {name!r}")
        if value is None:
            continue
        if name in TENSORS:
            tensors[TENSORS[name]] = value
        elif name in WORDS:
            words[name] = value
        elif name in ("tensors", "scalars"):
            if len(value) > (most := 3 if name == "tensors" else 4):
                raise InvalidError(f"there are {len(value)} {name}; the most is {most}")
            named = {f"{name[0]}{i}": each for i, each in enumerate(value)}
            (tensors if name == "tensors" else numbers).update(named)
        elif name in ("alpha", "beta"):
            numbers[name], numbers[f"{name}_imag"] = value.real, value.imag
        else:
            numbers[name] = value
    if "c" in tensors:
        numbers.setdefault("beta", 1)
    elif numbers.get("beta") or numbers.get("beta_imag"):
        raise InvalidError("beta multiplies the residual, and there is none")


def find_queue(tensors: dict[str, Array]) -> tuple[Any, bool]:
    """The queue of the first PyOpenCL array, or None; and whether all are PyOpenCL arrays."""
    module = sys.modules.get("pyopencl.array")
    found = [each for each in tensors.values() if isinstance(each, module.Array)] if module else []
    for each in found:
        if each.queue is not None:
            return each.queue, len(found) == len(tensors)
    if found:
        raise InvalidError("no PyOpenCL array has a queue; use with_queue()")
    return None, False


def launch_on_device(plan: Plan, operands: Operands, queue: Any, tensors: dict[str, Array]) -> None:
    waits = []
    for name, array in tensors.items():
        if array.base_data is not None:
            setattr(operands, name, array.base_data.int_ptr)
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


@functools.lru_cache(maxsize=256)
def pattern_of(cl_context: Any, shape: Shape, dtype: Any) -> Array:
    """An array that owns one byte. PyOpenCL makes one like it much faster than a new one."""
    byte = sys.modules["pyopencl"].Buffer(cl_context, 0, 1)
    return sys.modules["pyopencl.array"].Array(cl_context, shape, dtype, data=byte)


def contiguous(array: Array, shape: Shape) -> Array:
    if isinstance(array, np.ndarray):
        return np.broadcast_to(array, shape).copy()
    from ._matmul import gather  # which is built on this module

    return gather(array, shape)


def run(
    describe: Describe,
    geometry: Any,
    tensors: dict[str, Array],
    options: Mapping[str, Any],
    words: Keys,
) -> Array:
    numbers: dict[str, Any] = {}
    if options:
        sort_options(options, tensors, words, numbers)
    queue, all_on_device = find_queue(tensors)
    context = context_of(queue)
    if context.process != os.getpid():
        raise Error("OpenCL does not survive a fork; start processes with the spawn method")
    given_out = tensors.get("out")
    if not all_on_device:
        _host.prepare(tensors, words, queue)
    while True:
        signature = tuple([(name, t.shape, t.strides, t.dtype) for name, t in tensors.items()])
        try:
            plan, result = plan_for(context, describe, geometry, tuple(words.items()), signature)
            break
        except NeedsCopy as need:
            tensors[need.name] = contiguous(tensors[need.name], need.shape)
    operands = Operands.from_buffer_copy(plan.defaults)
    for name, number in numbers.items():
        setattr(operands, name, number)
    if queue is None:
        return _host.launch(context, plan, operands, tensors, result, given_out)
    if given_out is None:
        pattern = pattern_of(queue.context, result.shape, result.dtype)
        empty_like = sys.modules["pyopencl.array"].empty_like
        tensors["out"] = empty_like(pattern, queue=queue, allocator=tensors["a"].allocator)
        if "counts" in tensors:
            tensors["out"].fill(0)
    launch_on_device(plan, operands, queue, tensors)
    return tensors["out"]
