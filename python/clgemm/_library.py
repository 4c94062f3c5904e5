"""libclgemm and the little of OpenCL that NumPy arrays need, through ctypes."""

import ctypes
import functools
import os
import shutil
import threading
import time
import weakref
from ctypes import byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from typing import Any

from . import _native
from ._errors import BuildError, Error, InvalidError, UnsupportedError
from ._notices import CACHED_SECONDS, compiling

# clgemm_buffer, by the names of Operands.
BUFFERS = {"a": 0, "b": 1, "c": 2, "bias": 3, "out": 4, "scale_a": 6, "scale_b": 7, "zero_a": 8}
BUFFERS |= {"zero_b": 9, "counts": 10, "t0": 11, "t1": 12, "t2": 13}

CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU = 0x1000, 2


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
        ("keys", c_int64),
    ]


_SIGNATURES: dict[str, list[Any]] = {
    "clgemm_error_message": [c_char_p],
    "clgemm_device_find": [c_int, c_void_p, c_char_p],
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


POCL_ADVICE = (
    "; on Linux for x86-64, pip install 'clgemm[pocl]' brings PoCL, which needs gcc and libc6-dev"
)


def load(path: str) -> ctypes.CDLL:
    """With OpenCL's functions too, which Windows does not find through another library."""
    loaded = ctypes.CDLL(path)
    for symbol, (result, *arguments) in _SIGNATURES.items():
        is_loaders = _native.IS_WINDOWS and not symbol.startswith("clgemm_")
        function = getattr(ctypes.CDLL(_native.LOADER_NAME) if is_loaders else loaded, symbol)
        function.restype, function.argtypes = result, arguments
        setattr(loaded, symbol, function)
    return loaded


def lacks_loader(error: Exception) -> bool:
    """Windows does not say which library is missing."""
    if _native.IS_WINDOWS:
        return not shutil.which(_native.LOADER_NAME, os.F_OK)
    return str(error).startswith(_native.LOADER_NAME)


@functools.cache
def library() -> ctypes.CDLL:
    try:
        return load(_native.library_path())
    except (OSError, AttributeError) as error:
        if lacks_loader(error):
            raise Error(
                f"there is no OpenCL loader ({_native.LOADER_NAME}); install your GPU's OpenCL"
                f" driver, or PoCL (pocl-opencl-icd) to run on the CPU{POCL_ADVICE}"
            ) from None
        advice = "install libclgemm and run ldconfig, or set CLGEMM_LIBRARY to libclgemm.so"
        raise Error(f"{error}; {advice}") from None


def check(status: int) -> None:
    if status:
        kind = {1: InvalidError, 2: UnsupportedError, 3: BuildError}.get(status, Error)
        message = library().clgemm_error_message().decode(errors="replace")
        raise kind(message + POCL_ADVICE if message.startswith("no OpenCL") else message)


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
        start = time.monotonic()
        with compiling():
            check(lib.clgemm_plan_text(byref(self.handle), context.handle, text.encode()))
        # A driver for a CPU makes the machine code of a new kernel at its first launch.
        self.compiles_at_launch = context.is_cpu and time.monotonic() - start > CACHED_SECONDS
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
