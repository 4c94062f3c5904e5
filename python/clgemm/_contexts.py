"""The devices, the one that serves arrays on the host, and the library's context for each queue."""

import ctypes
import dataclasses
import functools
import numbers
import os
import threading
from ctypes import byref, c_uint, c_uint64, c_void_p
from typing import Any

from ._errors import Error, InvalidError, UnsupportedError
from ._library import CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU, Context, check, check_opencl, library

CL_DEVICE_TYPE_GPU = 4
CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_GLOBAL_MEM_SIZE = 0x1002, 0x101F
CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION = 0x102B, 0x102C, 0x102D

# From here on, the library takes a number for part of a name.
MOST_DEVICES = 64


@dataclasses.dataclass(frozen=True)
class Device:
    """One that can run the library. `index` is as clgemm-info lists it."""

    index: int
    name: str
    kind: str  # "gpu", "cpu" or "accelerator"
    vendor: str
    driver: str
    compute_units: int
    memory_bytes: int


# Threads that miss the cache together would each make a context, and compile for it.
context_lock = threading.Lock()

# The process that started the driver, once there is one.
driver_process: int | None = None

# The index that set_device() chose, as a selector.
chosen: str | None = None


def refuse_forked_child() -> None:
    global driver_process
    process = os.getpid()
    driver_process = driver_process or process
    if driver_process != process:
        raise Error("OpenCL does not survive a fork; start processes with the spawn method")


def find(selector: str | None) -> int | None:
    """A cl_device_id."""
    found = c_void_p()
    check(library().clgemm_device_find(byref(found), selector and selector.encode()))
    return found.value


def describe(index: int, device: int | None) -> Device:
    def ask(parameter: int, answer: Any) -> Any:
        room = ctypes.sizeof(answer), byref(answer)
        check_opencl(library().clGetDeviceInfo(device, parameter, *room, None), "clGetDeviceInfo")
        return answer.value

    name, vendor, driver = (
        ask(parameter, ctypes.create_string_buffer(4096)).decode(errors="replace").strip()
        for parameter in (CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION)
    )
    bits = ask(CL_DEVICE_TYPE, c_uint64())
    kinds = {CL_DEVICE_TYPE_GPU: "gpu", CL_DEVICE_TYPE_CPU: "cpu"}
    kind = next((word for bit, word in kinds.items() if bits & bit), "accelerator")
    sizes = ask(CL_DEVICE_MAX_COMPUTE_UNITS, c_uint()), ask(CL_DEVICE_GLOBAL_MEM_SIZE, c_uint64())
    return Device(index, name, kind, vendor, driver, *sizes)


def devices_by_id() -> dict[int | None, Device]:
    refuse_forked_child()
    found = {}
    for index in range(MOST_DEVICES):
        try:
            device = find(str(index))
        except UnsupportedError:
            continue
        except InvalidError:
            break
        found[device] = describe(index, device)
    return found


def devices() -> list[Device]:
    """Those of all drivers. With no driver, the error says what to install."""
    return list(devices_by_id().values())


def select(selector: Device | int | str | None) -> Device:
    if not isinstance(selector, Device | numbers.Integral | str | None):
        raise TypeError(f"the selector is {selector!r}; give a Device, an index or a string")
    known = devices_by_id()
    # The library's names lack what changes with the driver, so it would not find a whole one.
    named = (each.index for each in known.values() if selector == each.name)
    wanted = selector.index if isinstance(selector, Device) else next(named, selector)
    if "\0" in str(wanted) or (isinstance(wanted, numbers.Integral) and int(wanted) < 0):
        raise InvalidError(f"the selector {selector!r} is negative or has a NUL")
    return known[find(None if wanted is None else str(wanted))]


def set_device(selector: Device | int | str | None) -> Device:
    """Chooses the device for arrays on the host and for tune(), in all threads, and returns it.

    `selector` is one of devices(), its index, "cpu", "gpu" or part of a name. None brings back the
    default: $CLGEMM_DEVICE, or else the best. Weights that have been used stay on their device.
    """
    global chosen
    device = select(selector)
    chosen = str(device.index)
    return device


def chosen_selector() -> str | None:
    return chosen


@functools.lru_cache(maxsize=16)
def context_for(cl_context: Any, cl_device: Any) -> Context:
    """For PyOpenCL's objects, or for None and a cl_device_id."""
    if cl_context:
        return Context(cl_context.int_ptr, cl_device.int_ptr)
    return Context(None, cl_device)


@functools.lru_cache(maxsize=64)
def context_of(queue: Any, selector: str | None) -> Context:
    with context_lock:
        if queue:
            return context_for(queue.context, queue.device)
        return context_for(None, find(selector))


def current_context(queue: Any) -> Context:
    """That of a PyOpenCL queue, or with None, the one for arrays on the host."""
    return context_of(queue, chosen)
