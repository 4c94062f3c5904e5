"""What a first call does to its process, so each test starts a fresh one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import clgemm

PRELUDE = """
import os, signal, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import clgemm
a = np.ones((4, 4), "f4")
"""


def output_of(program):
    command = [sys.executable, "-c", PRELUDE + program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.default_choice
def test_first_use_from_several_threads():
    program = """
together = threading.Barrier(4)
def first_call(factor):
    together.wait()
    return int(clgemm.matmul(a, a * factor).sum())
print(*ThreadPoolExecutor(4).map(first_call, range(4)))
print("contexts:", clgemm._contexts.context_for.cache_info().misses)
"""
    for _ in range(3):
        assert output_of(program) == "0 64 128 192\ncontexts: 1\n"


def test_threads_share_the_copies_on_the_device(draw, upload):
    def is_right(a):
        stored = upload(a)
        result = clgemm.matmul(stored[::-1], stored, bias=stored, residual=stored, beta=2)
        return (result.get() == a[::-1] @ a + 3 * a).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, draw(100, 4, 4)))


@pytest.mark.default_choice
def test_signal_handlers_outlast_the_first_call():
    program = """
numbers = signal.SIGUSR1, signal.SIGTERM
for number in numbers:
    signal.signal(number, lambda number, _: print(signal.Signals(number).name))
clgemm.matmul(a, a)
for number in numbers * 2:
    signal.raise_signal(number)
"""
    assert output_of(program).split() == ["SIGUSR1", "SIGTERM"] * 2


def test_a_forked_child_is_refused_even_after_tuning():
    program = """
clgemm.matmul(a, a)
clgemm._launch.forget_plans()
if not os.fork():
    try:
        clgemm.matmul(a, a)
    except clgemm.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "does not survive a fork" in output_of(program)
