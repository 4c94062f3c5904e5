import os

import numpy as np
import pytest


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "default_choice: runs on the library's own choice of kernels too, which compile slowly",
    )


def pytest_terminal_summary(terminalreporter):
    """In the form that tools/test collects."""
    reasons = {report.longrepr[2] for report in terminalreporter.stats.get("skipped", [])}
    for reason in sorted(reasons):
        terminalreporter.write_line(f"Skipped: in Python, {reason.removeprefix('Skipped: ')}")


@pytest.fixture
def draw():
    """Small integers, so that results are exact."""
    random = np.random.default_rng(1)
    return lambda *shape, dtype="f4": random.integers(-4, 5, shape).astype(dtype)


@pytest.fixture(scope="session")
def queue():
    cl = pytest.importorskip("pyopencl")
    kind = cl.device_type.GPU if os.environ.get("CLGEMM_DEVICE") == "gpu" else cl.device_type.CPU
    devices = [each for platform in cl.get_platforms() for each in platform.get_devices()]
    return cl.CommandQueue(cl.Context([next(each for each in devices if each.type & kind)]))


@pytest.fixture
def upload(queue):
    arrays = pytest.importorskip("pyopencl.array")
    return lambda array: arrays.to_device(queue, array)


@pytest.fixture
def svm_allocator(queue):
    tools = pytest.importorskip("pyopencl.tools")
    if queue.device.version.startswith("OpenCL 1.") or not queue.device.svm_capabilities:
        pytest.skip("the device has no shared virtual memory")
    return tools.SVMAllocator(queue.context, queue=queue)


@pytest.fixture(params=["host", "device"])
def place(request):
    """Puts a copy of a NumPy array on either side."""
    return np.array if request.param == "host" else request.getfixturevalue("upload")


@pytest.fixture
def fetch():
    return lambda array: array.get() if hasattr(array, "get") else array
