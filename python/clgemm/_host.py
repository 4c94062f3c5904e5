"""NumPy arrays, and whatever NumPy makes arrays of."""

import contextlib
import sys
from ctypes import byref, c_int
from typing import Any

import numpy as np

from ._formula import TYPES, Array, Description, Keys, zero_dtype
from ._library import Context, InvalidError, Operands, Plan, check, check_opencl, library

CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR = 4, 8, 32


def is_on_device(array: Array) -> bool:
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(array, module.Array)


def span_of(array: Array) -> int:
    """The bytes from the first element to the end of the last."""
    axes = zip(array.shape, array.strides, strict=True)
    return int(array.size and array.itemsize + sum((size - 1) * stride for size, stride in axes))


def input_dtypes(a: np.dtype[Any], b: np.dtype[Any]) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """NumPy's promotion, except where the library takes the pair as it is."""
    if a.name in TYPES and b.name in TYPES and a.kind not in "iuc" and b.itemsize <= 2:
        if b.itemsize <= a.itemsize <= 4:
            return a.newbyteorder("="), b.newbyteorder("=")
    elif a.kind in "iu" and b.kind in "iu" and a.itemsize == b.itemsize == 1:
        return a, b
    common = np.result_type(a, b)
    if common.kind in "biu" and common.name not in ("int32", "int64"):
        common = np.result_type(common, np.int32)
    return common, common


def whole_numbers(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    converted = array.astype(dtype)
    if not np.array_equal(converted, array):
        raise InvalidError(f"{name} must hold whole numbers that fit {dtype}")
    return converted


def convert_addend(name: str, array: Array, tensors: dict[str, Array], words: Keys) -> Array:
    """Python's own numbers are 64-bit, which is more than the epilogue computes in."""
    a = tensors["a"].dtype
    if name == "counts":
        return whole_numbers(name, array, np.dtype(np.int32))
    if name.startswith("zero"):
        return whole_numbers(name, array, zero_dtype(tensors, name, words))
    if name.startswith("scale"):
        return array if array.itemsize == 2 else array.astype(a if a == "f8" else "f4", copy=False)
    if a.kind in "iu" and array.dtype.kind in "biu":
        return whole_numbers(name, array, np.result_type(a, np.int32))
    if a.kind != "c" and array.dtype.name in TYPES and array.itemsize <= 4:
        return array
    dtype = a if a.kind == "c" or a == "f8" else np.dtype("f4")
    return array.astype(dtype, casting="same_kind", copy=False)


def is_usable_view(array: Array) -> bool:
    """A view that is mostly gaps is quicker to copy than to send."""
    whole = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
    return whole and array.flags.aligned and span_of(array) <= 2 * array.nbytes


def prepare(tensors: dict[str, Array], words: Keys, queue: Any) -> None:
    """Gives the host's arrays types and strides that the library takes, and uploads them if there
    is a queue. A NumPy `out` leaves `tensors`, since launch() copies the result into it."""
    if "out" in tensors and not is_on_device(tensors["out"]):
        out = tensors.pop("out")
        if queue is not None or not isinstance(out, np.ndarray):
            raise TypeError("out must be an array of the same library as the inputs")
        if words.setdefault("out_dtype", out.dtype) != out.dtype:
            raise InvalidError(f"out is {out.dtype}, and out_dtype is {words['out_dtype']}")
    names = [name for name, array in tensors.items() if not is_on_device(array)]
    tensors.update({name: np.asarray(tensors[name]) for name in names})
    a, b = tensors["a"].dtype, tensors["b" if "b" in tensors else "a"].dtype
    dtypes = dict(zip("ab", (a, b) if "b_type" in words else input_dtypes(a, b), strict=True))
    for name in names:
        array = tensors[name]
        if name not in dtypes:
            array = convert_addend(name, array, tensors, words)
        array = array.astype(dtypes.get(name, array.dtype).newbyteorder("="), copy=False)
        if queue is not None:
            array = sys.modules["pyopencl.array"].to_device(queue, array.copy())
        elif not is_usable_view(array):
            array = array.copy()
        tensors[name] = array


def launch(
    context: Context,
    plan: Plan,
    operands: Operands,
    tensors: dict[str, Array],
    result: Description,
    given_out: Array,
) -> Array:
    if given_out is not None and given_out.shape != result.shape:
        raise InvalidError(
            f"out has the shape {given_out.shape}, and the result has {result.shape}"
        )
    lib, error = library(), c_int()
    out = tensors["out"] = np.zeros(result.shape, result.dtype)
    if given_out is not None and "counts" in tensors:
        out[...] = given_out
    with contextlib.ExitStack() as stack:
        for name, array in tensors.items():
            if not array.size:
                continue
            flags = CL_MEM_USE_HOST_PTR if context.is_cpu else CL_MEM_COPY_HOST_PTR
            if name != "out":
                flags |= CL_MEM_READ_ONLY
            elif not context.is_cpu and "counts" not in tensors:
                flags = 0
            start = array.ctypes.data if flags else None
            buffer = lib.clCreateBuffer(context.cl, flags, span_of(array), start, byref(error))
            check_opencl(error.value, f"clCreateBuffer for the {span_of(array)} bytes of {name}")
            stack.callback(lib.clReleaseMemObject, buffer)
            setattr(operands, name, buffer)
        stack.callback(lib.clFinish, context.queue)  # after Ctrl-C too, the arrays must outlive it
        check(lib.clgemm_plan_enqueue(plan.handle, context.queue, byref(operands), 0, None, None))
        if out.size:
            place = operands.out, True, 0, out.nbytes, out.ctypes.data
            check_opencl(lib.clEnqueueReadBuffer(context.queue, *place, 0, None, None), "reading")
    if given_out is None:
        return out if out.ndim else out[()]
    given_out[...] = out
    return given_out
