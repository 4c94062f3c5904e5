"""Listing devices and choosing one. Each test has a process in which PoCL shows two."""

import ctypes
import os
import subprocess
import sys

import pytest

import clgemm

PRELUDE = """
import numpy as np, pytest, clgemm
a = np.ones((4, 4), "f4")
def device_in_use():
    assert (clgemm.matmul(a, a) == 4).all()
    return clgemm._contexts.devices_by_id()[clgemm._contexts.current_context(None).device]
"""


def run(program, **settings):
    environment = os.environ | {"POCL_DEVICES": "basic pthread", "CLGEMM_DEVICE": ""} | settings
    command = [sys.executable, "-c", PRELUDE + program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if "fewer than two" in done.stderr:
        pytest.skip("there are not two devices")
    assert done.returncode == 0, done.stderr


def run_with_two(program):
    run('assert len(clgemm.devices()) > 1, "fewer than " "two"\n' + program)


def test_the_version_is_the_librarys():
    version = clgemm._library.library().clgemm_version
    version.restype = ctypes.c_char_p
    assert clgemm.__version__ == version().decode()


def test_devices_are_those_that_opencl_lists(queue):
    ours = next(each for each in clgemm.devices() if each.name == queue.device.name.strip())
    assert ours.compute_units == queue.device.max_compute_units
    assert (ours.vendor, ours.driver) == (queue.device.vendor, queue.device.driver_version)
    assert ours.kind == os.environ.get("CLGEMM_DEVICE", "cpu") and ours.memory_bytes > 1 << 20


def test_every_kind_of_selector():
    run_with_two("""
default = device_in_use()
for device in clgemm.devices()[-2:]:
    for selector in (device, device.index, np.int64(device.index), f" {device.index}", device.name):
        assert clgemm.set_device(selector) == device == device_in_use()
        assert clgemm.set_device(None) == default == device_in_use()
assert clgemm.set_device("CPU").kind == "cpu"
""")


def test_a_wrong_selector_changes_nothing():
    run_with_two("""
first = clgemm.set_device(0)
for selector in ("no such thing", 63, -1, "cpu\\0"):
    with pytest.raises(clgemm.InvalidError, match="choose from 0: |NUL|negative"):
        clgemm.set_device(selector)
with pytest.raises(TypeError, match="give a Device"):
    clgemm.set_device(1.5)
assert device_in_use() == first
""")


def test_weights_stay_and_tuning_follows(tmp_path):
    run_with_two(f"""
import os
os.environ["CLGEMM_DB"] = {str(tmp_path)!r}
for device in clgemm.devices()[-2:]:
    clgemm.set_device(device)
    weights = globals().get("weights") or clgemm.prepare(a)
    assert (clgemm.matmul(a, weights) == 4).all()
    clgemm.tune("matmul m=1 n=1 k=1", budget=0.01)
""")
    assert len(list(tmp_path.glob("*.json"))) == 2


def test_without_a_driver_the_error_says_what_to_install(tmp_path):
    program = """
for call in (clgemm.devices, device_in_use):
    with pytest.raises(clgemm.Error, match=r"install your GPU's OpenCL driver.*clgemm\\[pocl\\]"):
        call()
"""
    run(program, OCL_ICD_VENDORS=str(tmp_path), OCL_ICD_FILENAMES="")
