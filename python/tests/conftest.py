import os

import numpy as np
import pytest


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
