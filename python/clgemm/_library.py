"""libclgemm and the little of OpenCL that NumPy arrays need, through ctypes."""

import ctypes
import functools
import os
import threading
import weakref
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

# clgemm_buffer, by the names of Operands.
BUFFERS = {"a": 0, "b": 1, "c": 2, "bias": 3, "out": 4, "scale_a": 6, "scale_b": 7, "zero_a": 8}
BUFFERS |= {"zero_b": 9, "counts": 10, "t0": 11, "t1": 12, "t2": 13}

CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU = 0x1000, 2


class Error(RuntimeError):
    """A failure, with the library's message."""


class InvalidError(Error, ValueError):
    """An argument is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """A sound request that the library or the device cannot serve."""


class BuildError(Error):
    """A kernel does not compile, as with a mistake in an expression."""


def _fields(kind: Any, names: str, suffix: str = "") -> list[tuple[str, Any]]:
    return [(name + suffix, kind) for name in names.split()]


class Operands(ctypes.Structure):
    """clgemm_operands, with a name for each element of its arrays."""

    _fields_ = [
        ("struct_size", c_size_t),
        *_fields(c_double, "alpha beta"),
        *_fields(c_void_p, "a b c bias out workspace"),
        *_fields(c_size_t, "a b c bias out", "_offset"),
        *_fields(c_double, "alpha_imag beta_imag"),
        *_fields(c_void_p, "scale_a scale_b zero_a zero_b counts t0 t1 t2"),
        *_fields(c_size_t, "scale_a scale_b zero_a zero_b counts t0 t1 t2", "_offset"),
        *_fields(c_double, "s0 s1 s2 s3 slope low high out_scale out_zero"),
        ("weights", c_void_p),
    ]


_SIGNATURES: dict[str, list[Any]] = {
    "clgemm_error_message": [c_char_p],
    "clgemm_context_create": [c_int, c_void_p, c_void_p, c_void_p],
    "clgemm_context_destroy": [None, c_void_p],
    "clgemm_context_cl_context": [c_void_p, c_void_p],
    "clgemm_context_cl_device": [c_void_p, c_void_p],
    "clgemm_context_load_database": [c_int, c_void_p, c_char_p, c_size_t],
    "clgemm_operands_init": [None, c_void_p, c_size_t],
    "clgemm_plan_text": [c_int, c_void_p, c_void_p, c_char_p],
    "clgemm_plan_destroy": [None, c_void_p],
    "clgemm_plan_problem": [c_char_p, c_void_p],
    "clgemm_plan_bytes": [c_size_t, c_void_p, c_int],
    "clgemm_plan_enqueue": [c_int, c_void_p, c_void_p, c_void_p, c_uint, c_void_p, c_void_p],
    "clgemm_weights_prepare": [c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_uint, c_void_p],
    "clgemm_weights_bytes": [c_size_t, c_void_p],
    "clgemm_weights_destroy": [None, c_void_p],
    "clGetDeviceInfo": [c_int, c_void_p, c_uint, c_size_t, c_void_p, c_void_p],
    "clGetMemObjectInfo": [c_int, c_void_p, c_uint, c_size_t, c_void_p, c_void_p],
    "clCreateCommandQueue": [c_void_p, c_void_p, c_void_p, c_uint64, c_void_p],
    "clReleaseCommandQueue": [c_int, c_void_p],
    "clCreateBuffer": [c_void_p, c_void_p, c_uint64, c_size_t, c_void_p, c_void_p],
    "clReleaseMemObject": [c_int, c_void_p],
    "clFinish": [c_int, c_void_p],
    "clEnqueueReadBuffer": [
        *(c_int, c_void_p, c_void_p, c_uint, c_size_t, c_size_t),
        *(c_void_p, c_uint, c_void_p, c_void_p),
    ],
}


@functools.cache
def library() -> ctypes.CDLL:
    name = os.environ.get("CLGEMM_LIBRARY") or "libclgemm.so.0"
    try:
        loaded = ctypes.CDLL(name)
        for symbol, (result, *arguments) in _SIGNATURES.items():
            function = getattr(loaded, symbol)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        advice = "install libclgemm and run ldconfig, or set CLGEMM_LIBRARY to libclgemm.so"
        raise Error(f"{error}; {advice}") from None
    return loaded


def check(status: int) -> None:
    if status:
        kind = {1: InvalidError, 2: UnsupportedError, 3: BuildError}.get(status, Error)
        raise kind(library().clgemm_error_message().decode(errors="replace"))


def check_opencl(error: int, call: str) -> None:
    if error:
        raise Error(f"{call} failed with the OpenCL error {error}")


def _release_with(owner: object, release: Any, handle: object) -> None:
    """Not at exit, when the driver may be gone, nor in a forked child."""
    process = os.getpid()
    weakref.finalize(owner, lambda: os.getpid() == process and release(handle)).atexit = False


class Context:
    """A clgemm_context, with a queue of its own for NumPy arrays."""

    def __init__(self, cl_context: int | None, cl_device: int | None) -> None:
        lib, error, kind = library(), c_int(), c_uint64()
        self.handle = c_void_p()
        check(lib.clgemm_context_create(byref(self.handle), cl_context, cl_device))
        _release_with(self, lib.clgemm_context_destroy, self.handle)
        self.cl = lib.clgemm_context_cl_context(self.handle)
        device = self.device = lib.clgemm_context_cl_device(self.handle)
        lib.clGetDeviceInfo(device, CL_DEVICE_TYPE, ctypes.sizeof(kind), byref(kind), None)
        self.is_cpu = bool(kind.value & CL_DEVICE_TYPE_CPU)
        self.queue = lib.clCreateCommandQueue(self.cl, device, 0, byref(error))
        check_opencl(error.value, "clCreateCommandQueue")
        _release_with(self, lib.clReleaseCommandQueue, self.queue)


# In the order of their first use.
planned_problems: dict[str, None] = {}


class Plan:
    def __init__(self, context: Context, text: str) -> None:
        lib = library()
        self.handle = c_void_p()
        check(lib.clgemm_plan_text(byref(self.handle), context.handle, text.encode()))
        _release_with(self, lib.clgemm_plan_destroy, self.handle)
        self.bytes = {name: lib.clgemm_plan_bytes(self.handle, i) for name, i in BUFFERS.items()}
        self.defaults = Operands()
        lib.clgemm_operands_init(byref(self.defaults), ctypes.sizeof(Operands))
        planned_problems[lib.clgemm_plan_problem(self.handle).decode()] = None


# Weights serve only the context that made them, so tuning cannot replace these.
contexts_with_weights: weakref.WeakSet[Context] = weakref.WeakSet()
contexts_with_weights_lock = threading.Lock()


class DeviceWeights:
    """A clgemm_weights. The operands' buffers must be complete, and are not needed afterwards."""

    def __init__(self, context: Context, plan: Plan, operands: Operands) -> None:
        lib = library()
        self.context, self.handle = context, c_void_p()
        sources = plan.handle, context.queue, byref(operands)
        check(lib.clgemm_weights_prepare(byref(self.handle), *sources, 0, None))
        _release_with(self, lib.clgemm_weights_destroy, self.handle)
        self.bytes: int = lib.clgemm_weights_bytes(self.handle)
        with contexts_with_weights_lock:
            contexts_with_weights.add(context)
