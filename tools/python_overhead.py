"""The host time that a repeated Python call on PyOpenCL arrays adds to clgemm_plan_enqueue."""

import statistics
import time
from collections.abc import Callable

import numpy as np
import pyopencl as cl
import pyopencl.array

import clgemm
from clgemm._library import library


def microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(5000):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def main() -> None:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    a, out = (cl.array.to_device(queue, np.ones((1, 8, 8, 8), np.float32)) for _ in range(2))
    w = cl.array.to_device(queue, np.ones((8, 3, 3, 8), np.float32))
    calls: dict[str, Callable[[], object]] = {
        "matmul(a, b, out=c)": lambda: clgemm.matmul(a, a, out=out),
        "matmul(a, b)": lambda: clgemm.matmul(a, a),
        "conv(x, w, padding=1, out=y)": lambda: clgemm.conv(a, w, padding=1, out=out),
        "conv(x, w, padding=1)": lambda: clgemm.conv(a, w, padding=1),
    }
    print(queue.device.name)
    # A driver's threads would share the cores with the caller, so the launch waits behind a gate.
    enqueue = library().clgemm_plan_enqueue
    inside: list[float] = []

    def timed_enqueue(*arguments: object) -> int:
        start = time.perf_counter()
        status: int = enqueue(*arguments)
        inside.append(time.perf_counter() - start)
        return status

    setattr(library(), "clgemm_plan_enqueue", timed_enqueue)  # noqa: B010
    for name, call in calls.items():
        call()
        gate = cl.UserEvent(queue.context)
        cl.enqueue_barrier(queue, wait_for=[gate])
        inside.clear()
        whole, launch = microseconds(call), statistics.median(inside) * 1e6
        gate.set_status(cl.command_execution_status.COMPLETE)
        queue.finish()
        print(f"{whole - launch:6.1f} us, and {launch:.1f} us in the launch: {name}")


if __name__ == "__main__":
    main()
