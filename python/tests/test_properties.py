"""Random calls beside NumPy: dtypes, byte orders, strides, broadcasts and overlaps.

All of a call's tensors are views of one arena of bytes, and the whole arena is compared afterwards,
so a stray write fails too. CLGEMM_TEST_SEEDS asks for more cases.
"""

import math
import os

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import clgemm

SEEDS = int(os.environ.get("CLGEMM_TEST_SEEDS", 100))
ARENA_BYTES = 1 << 20

# For each type of result: pairs of inputs that give it. The first is the result's own.
PAIRS = {
    "f4": ["f4 f4", "f2 f4", "i2 f4", "u1 f4", "f4 u2", "i2 f2", "? f4"],
    "f8": ["f8 f8", "f4 f8", "i4 f4", "f2 i8", "u8 i1", "f8 u4"],
    "i4": ["i4 i4", "i2 i2", "u2 i1", "? i2", "i4 u1"],
    "u8": ["u8 u8", "u8 u1", "u4 u8", "? u8"],
    "c8": ["c8 c8", "f4 c8", "c8 i2", "f2 c8"],
}


class Case:
    """Lays views out in an arena, and makes the same views of the arena's copy on either side."""

    def __init__(self, seed, result, is_plain):
        self.random, self.result, self.is_plain = np.random.default_rng(seed), result, is_plain
        self.arena, self.used, self.layouts = np.zeros(ARENA_BYTES, "u1"), 0, {}

    def choose(self, *choices):
        return choices[self.random.integers(len(choices))]

    def broadcastable(self, shape):
        kept = shape[self.choose(0, self.random.integers(len(shape) + 1)) :]
        return tuple(self.choose(size, size, 1) for size in kept)

    def strides(self, shape, itemsize, may_repeat):
        """Plain ones keep their last axis adjacent or reversed, so that they share kernels."""
        axes = list(range(len(shape)))
        if not self.is_plain and self.choose(False, True):
            self.random.shuffle(axes)
        strides, step = [0] * len(shape), itemsize
        for axis in reversed(axes):
            if step > itemsize or not self.is_plain:
                step += self.choose(0, 0, 0, itemsize)
            factor = self.choose(*[1] * 8, -1, 0 if may_repeat and not self.is_plain else 1)
            strides[axis], step = step * factor, step * max(shape[axis], 1)
        return tuple(strides), step

    def add(self, name, shape, dtype):
        dtype = np.dtype(dtype).newbyteorder(self.choose("=", "=", "=", "S"))
        strides, size = self.strides(shape, dtype.itemsize, may_repeat=name != "out")
        start = self.used
        if name == "out" and self.choose(False, True):
            start = self.random.integers(self.used // 16) * 16
        self.used = max(self.used, start + size + 32 - size % 16)
        below = sum(max(n - 1, 0) * -s for n, s in zip(shape, strides, strict=True) if s < 0)
        offset = int(start + below + self.choose(0, dtype.itemsize))
        self.layouts[name] = {"shape": shape, "dtype": dtype, "strides": strides, "offset": offset}
        if name != "out":
            values = self.random.integers(0 if dtype.kind in "ub" else -3, 4, (2, *shape))
            self.view(name)[...] = values[0] + 1j * values[1] if dtype.kind == "c" else values[0]

    def view(self, name):
        return np.ndarray(buffer=self.arena, **self.layouts[name])

    def add_inputs(self, a_shape, b_shape):
        a, b = self.choose(*PAIRS[self.result]).split()
        self.add("a", a_shape, a)
        self.add("b", b_shape, b)
        return (self.view(name).astype(self.result) for name in "ab")

    def check(self, operation, product, queue):
        expected, options = product, {}
        for name, factor in (("residual", self.choose(1, 2)), ("bias", 1)):
            if self.choose(False, True):
                shape = self.broadcastable(product.shape)
                self.add(name, product.shape if self.is_plain else shape, self.result)
                expected = expected + self.view(name) * np.array(factor, self.result)
                options |= {"beta": factor} if name == "residual" else {}
        if self.choose(False, True, True):
            self.add("out", product.shape, self.result)
        memory = self.arena[: self.used].copy()
        if queue is None:
            views = {k: np.ndarray(buffer=memory, **v) for k, v in self.layouts.items()}
        else:
            arrays = pytest.importorskip("pyopencl.array")
            memory = arrays.to_device(queue, memory)
            views = {k: arrays.Array(queue, data=memory.data, **v) for k, v in self.layouts.items()}
        result = operation(views.pop("a"), views.pop("b"), **views, **options)
        if "out" in views:
            assert result is views["out"]
            # Comparing values first lets zeros have either sign.
            after = memory if queue is None else memory.get()
            result = self.view("out")
            result[...] = np.ndarray(buffer=after, **self.layouts["out"])
            assert_array_equal(after, self.arena[: self.used], err_msg=str(self.layouts))
        else:
            assert (result.dtype, result.shape) == (self.result, product.shape), self.layouts
            result = result if queue is None else result.get()
        assert_array_equal(result, expected, err_msg=str(self.layouts))


def with_prepared_b(operation):
    """The weights are bound by one call, and checked in the next."""

    def call(a, b, **options):
        prepared = clgemm.prepare(b)
        operation(a, prepared)
        return operation(a, prepared, **options)

    return call


def check_matmul(case, queue, matmul=clgemm.matmul):
    sizes = (2, 3, 5) if case.is_plain else (0, *(1, 2, 3, 5) * 6)
    m, n, k = (case.choose(*sizes) for _ in range(3))
    batch = tuple(case.choose(2, 3) for _ in range(case.choose(0, 0, 1, 2)))
    if not case.is_plain and not case.random.integers(12):
        batch = (2,) * 5
    shapes = [case.broadcastable(batch) + matrix for matrix in ((m, k), (k, n))]
    a, b = case.add_inputs(*(s if case.is_plain else case.choose(*[s] * 5, (k,)) for s in shapes))
    case.check(matmul, np.asarray(a @ b), queue)


def check_conv(case, queue, conv=clgemm.conv):
    batch, height, width, ins, outs = (case.choose(2, 3, 4) for _ in range(5))
    x, w = case.add_inputs((batch, height + 1, width, ins), (outs, 2, 1, ins))
    product = np.einsum("nyxcij,oijc->nyxo", sliding_window_view(x, (2, 1), (1, 2)), w)
    case.check(conv, product, queue)


@pytest.fixture(params=["host", "device"])
def side(request):
    return request.getfixturevalue("queue") if request.param == "device" else None


def seeds(share):
    return range(math.ceil(SEEDS * share))


@pytest.mark.parametrize("result", PAIRS)
def test_matmul(side, result):
    """Each layout compiles a kernel for each type, so only f32 has them all."""
    for seed in seeds(1):
        check_matmul(Case(seed, result, is_plain=result != "f4"), side)


@pytest.mark.parametrize("result", ["f4", "i4"])
def test_conv(side, result):
    for seed in seeds(0.5):
        check_conv(Case(seed, result, is_plain=result != "f4"), side)


@pytest.mark.parametrize("result", PAIRS)
def test_prepared_matmul(side, result):
    for seed in seeds(0.6):
        case = Case(seed, result, is_plain=result != "f4")
        check_matmul(case, side, with_prepared_b(clgemm.matmul))


@pytest.mark.parametrize("result", ["f4", "i4"])
def test_prepared_conv(side, result):
    for seed in seeds(0.3):
        check_conv(Case(seed, result, is_plain=result != "f4"), side, with_prepared_b(clgemm.conv))


@pytest.mark.default_choice
def test_prepared_calls_that_share_kernels(side):
    for seed in seeds(0.15):
        check_matmul(Case(seed, "f4", is_plain=True), side, with_prepared_b(clgemm.matmul))


@pytest.mark.default_choice
def test_calls_that_share_kernels(side):
    for seed in seeds(0.3):
        check_matmul(Case(seed, "f4", is_plain=True), side)
