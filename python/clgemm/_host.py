"""NumPy arrays."""

import contextlib
from ctypes import byref, c_int

import numpy as np

from ._errors import InvalidError
from ._library import Context, Operands, Plan, check, check_opencl, library
from ._notices import compiling
from ._view import Array, Dtype, View, argument_name, packed_like, reach_of

CL_MEM_READ_ONLY, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR = 4, 8, 32


def copy_as(array: Array, view: View) -> Array:
    copy: Array = np.ndarray(view.shape, view.dtype, strides=view.byte_strides)
    copy[...] = array
    return copy


def as_input(array: Array) -> Array:
    """A view that is mostly gaps is quicker to copy than to send."""
    if not array.size or array.dtype.hasobject:
        return array
    lowest, end = reach_of(array)
    if array.flags.aligned and end - lowest <= 2 * array.nbytes:
        return array
    return copy_as(array, packed_like(array.shape, array.strides, array.dtype))


def check_fit(name: str, array: Array, dtype: Dtype) -> None:
    if not np.array_equal(array.astype(dtype), array):
        raise InvalidError(f"{argument_name(name)} must hold whole numbers that fit {dtype}")


def lend(
    stack: contextlib.ExitStack, context: Context, operands: Operands, tensors: dict[str, Array]
) -> None:
    """Gives the operands a buffer for each array, until the stack closes."""
    lib, error = library(), c_int()
    for name, array in tensors.items():
        if not array.size:
            continue
        flags = CL_MEM_USE_HOST_PTR if context.is_cpu else CL_MEM_COPY_HOST_PTR
        if name != "out":
            flags |= CL_MEM_READ_ONLY
        elif not context.is_cpu and "counts" not in tensors:
            flags = 0
        start, size = array.ctypes.data if flags else None, reach_of(array)[1]
        buffer = lib.clCreateBuffer(context.cl, flags, size, start, byref(error))
        check_opencl(error.value, f"clCreateBuffer for the {size} bytes of {name}")
        stack.callback(lib.clReleaseMemObject, buffer)
        setattr(operands, name, buffer)


def launch(context: Context, plan: Plan, operands: Operands, tensors: dict[str, Array]) -> None:
    """The output is contiguous, and shares no memory with the rest."""
    lib, out = library(), tensors["out"]
    with contextlib.ExitStack() as stack:
        if plan.compiles_at_launch:
            plan.compiles_at_launch = False
            stack.enter_context(compiling())
        lend(stack, context, operands, tensors)
        stack.callback(lib.clFinish, context.queue)  # after Ctrl-C too, the arrays must outlive it
        check(lib.clgemm_plan_enqueue(plan.handle, context.queue, byref(operands), 0, None, None))
        if out.size:
            place = operands.out, True, 0, out.nbytes, out.ctypes.data
            check_opencl(lib.clEnqueueReadBuffer(context.queue, *place, 0, None, None), "reading")
