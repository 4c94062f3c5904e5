"""clgemm.prepare. test_properties.py has it with random layouts and dtypes."""

import gc
import os
import re
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clgemm
from clgemm._library import library


def assert_same(result, expected):
    assert (type(result), result.dtype) == (type(expected), expected.dtype)
    assert_array_equal(*(x.get() if hasattr(x, "get") else x for x in (result, expected)))


@pytest.fixture
def packings(monkeypatch):
    """Gains an element for each call of clgemm_weights_prepare."""
    calls, pack = [], library().clgemm_weights_prepare
    monkeypatch.setattr(library(), "clgemm_weights_prepare", lambda *a: calls.append(a) or pack(*a))
    return calls


@pytest.fixture
def upload_elsewhere(queue):
    cl, arrays = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array")
    other = cl.CommandQueue(cl.Context([queue.device]))
    return lambda array: arrays.to_device(other, array)


@pytest.mark.default_choice
def test_one_copy_serves_every_m(draw, place, fetch, packings):
    b = draw(256, 256)
    prepared = clgemm.prepare(place(b).T)
    assert (prepared.shape, prepared.dtype, prepared.nbytes) == (b.shape, b.dtype, b.nbytes)
    for a in (draw(40, 256), draw(256), draw(0, 256), draw(33, 256)):
        assert_array_equal(fetch(clgemm.matmul(place(a), prepared)), a @ b.T)
    assert b.nbytes <= prepared.nbytes <= 1.1 * b.nbytes
    assert len(packings) == 1


@pytest.mark.parametrize("dtype", ["f4", "f2", "i1"])
@pytest.mark.parametrize("shape", [(257, 257), (256, 271)])
def test_the_memory_of_views_with_gaps(draw, place, fetch, shape, dtype):
    a, b = draw(1, shape[0]), draw(600, 600, dtype=dtype)
    view = np.s_[: 2 * shape[0] : 2, : shape[1]]
    prepared = clgemm.prepare(place(b)[view])
    assert prepared.nbytes == b[view].nbytes
    assert_array_equal(fetch(clgemm.matmul(a, prepared)), a @ b[view])
    assert b[view].nbytes <= prepared.nbytes <= 1.1 * b[view].nbytes


def test_it_is_a_snapshot_that_is_dropped(draw, place, fetch):
    a, b, scale = draw(3, 5), draw(5, 4, dtype="i1"), draw(4)
    sources = [place(b), place(scale)]
    prepared = clgemm.prepare(sources[0], scale_b=sources[1])
    held = [weakref.ref(each) for each in (*sources, *prepared._snapshot.values())]
    while sources:
        sources.pop().fill(0)
    assert_array_equal(fetch(clgemm.matmul(a, prepared)), a @ b * scale)
    gc.collect()
    assert [each() for each in held] == [None] * 4


@pytest.mark.parametrize("source", ["host", "device"])
def test_activations_on_either_side(draw, upload, source):
    a, b = draw(3, 5), draw(5, 4)
    b = upload(b) if source == "device" else b
    prepared = clgemm.prepare(b)
    for each in (upload(a), a):
        assert_same(clgemm.matmul(each, prepared), clgemm.matmul(each, b))


def test_shared_virtual_memory(draw, queue, svm_allocator):
    a, b = draw(3, 5), draw(5, 4)
    source = pytest.importorskip("pyopencl.array").to_device(queue, b, allocator=svm_allocator)
    assert_array_equal(clgemm.matmul(a, clgemm.prepare(source)).get(), a @ b)


@pytest.mark.parametrize("batch", [(), (3,), (2, 3), (2, 1), (2, 1, 3)])
def test_one_copy_serves_every_broadcast(draw, batch):
    """The axes join in one call and not in the next, and the matrices must keep their order."""
    b, scale = draw(*batch, 5, 4, dtype="i1"), draw(*batch, 1, 4)
    prepared = clgemm.prepare(b, scale_b=scale)
    whole = tuple(max(size, 2) for size in batch)
    for own in ((), batch, whole, whole[-1:], (*whole[:-1], 1), (4, *whole), (1, 1, 1, 1)):
        a = draw(*own, 3, 5)
        assert_array_equal(clgemm.matmul(a, prepared), a @ b * scale, err_msg=str(own))


def test_batches_that_need_the_weights_repeated(draw):
    b = draw(2, 1, 2, 1, 2, 5, 4)
    prepared, a = clgemm.prepare(b), draw(2, 3, 2, 2, 2, 3, 5)
    assert_array_equal(clgemm.matmul(a, prepared), a @ b)
    with pytest.raises(clgemm.InvalidError, match="hold b in the shape"):
        clgemm.matmul(draw(2, 2, 2, 3, 2, 3, 5), prepared)


@pytest.mark.parametrize("shape", [(5,), (5, 1), (1, 4), (0, 4), (5, 0)])
def test_vectors_and_empty_weights(draw, place, fetch, shape):
    b = draw(*shape)
    prepared = clgemm.prepare(place(b))
    for rows in ((3,), (), (2, 3), (1,)):
        a = draw(*rows, shape[0])
        assert_array_equal(fetch(clgemm.matmul(place(a), prepared)), a @ b)


def test_groups(draw, place):
    b = draw(3, 5, 4)
    prepared = clgemm.prepare(b)
    for counts in ([4, 0, 1], [1, 1, 7]):
        a, options = place(draw(sum(counts) + 1, 5)), {"counts": counts, "bias": draw(3, 1, 4)}
        assert_same(clgemm.matmul(a, prepared, **options), clgemm.matmul(a, b, **options))
    with pytest.raises(clgemm.InvalidError, match=r"prepared as .*groups=3"):
        clgemm.matmul(a, prepared)


@pytest.mark.parametrize(
    ("stored", "activations"), [("f2", "f2 f4"), ("f4", "f2 f4 i2"), ("i1", "i1 u1 f2 f4")]
)
def test_one_copy_serves_several_dtypes(draw, place, packings, stored, activations):
    b = draw(5, 4, dtype=stored)
    prepared = clgemm.prepare(b)
    for dtype in activations.split():
        a = place(abs(draw(3, 5)).astype(dtype))
        assert_same(clgemm.matmul(a, prepared), clgemm.matmul(a, b))
    with pytest.raises(clgemm.InvalidError, match=r"hold b as \w+ since .* need it as f64"):
        clgemm.matmul(place(draw(3, 5, dtype="f8")), prepared)
    assert len(packings) == 1


def test_one_copy_serves_every_epilogue(draw, place):
    a, b = place(draw(3, 5)), draw(5, 4)
    prepared = clgemm.prepare(b)
    for options in (
        {"alpha": 0},
        {"bias": draw(3, 4), "residual": draw(4), "beta": 2, "activation": "relu"},
        {"scale_a": draw(3, 1), "out_dtype": "f2"},
        {"expression": "x * t0", "t0": draw(4), "b_expression": "x + s0", "s0": 2},
        {"b_expression": "x + s0", "s0": 3},
    ):
        assert_same(clgemm.matmul(a, prepared, **options), clgemm.matmul(a, b, **options))


@pytest.mark.parametrize(
    ("kind", "row", "scales", "zero", "block"),
    [("u4", 16, (5, 2), 8, 16), ("i8", 32, (5,), None, None), ("u2", 8, (1,), 1, None)],
)
def test_quantised_weights(draw, place, kind, row, scales, zero, block):
    data, scale = draw(5, row, dtype="i1").view("u1"), draw(*scales, dtype="f2")
    weights = clgemm.Weights(place(data), kind, place(scale), zero, block)
    prepared = clgemm.prepare(weights)
    assert (prepared.shape, prepared.dtype) == (data.shape, data.dtype)
    for a in (draw(3, 32), draw(32, dtype="f2")):
        assert_same(clgemm.matmul(a, prepared), clgemm.matmul(a, weights))
    with pytest.raises(clgemm.InvalidError, match=r"hold scale_b as f16 .* need it as f32"):
        clgemm.matmul(a, prepared, scale_a=np.float32(2))


def test_scales_and_zero_points_belong_to_the_weights(draw, place):
    x, w = place(draw(1, 4, 4, 3, dtype="i1")), draw(4, 2, 2, 3, dtype="i1")
    own = {"scale_b": place(draw(4)), "zero_b": place(draw(4, dtype="i8"))}
    prepared = clgemm.prepare(w, **own)
    assert_same(clgemm.conv(x, prepared, out_dtype="f4"), clgemm.conv(x, w, out_dtype="f4", **own))
    for weights in (prepared, clgemm.prepare(w)):
        for name, values in own.items():
            with pytest.raises(clgemm.InvalidError, match=f"{name} is part of prepared weights"):
                clgemm.conv(x, weights, out_dtype="f4", **{name: values})
    with pytest.raises(clgemm.InvalidError, match="zero_b must hold whole numbers that fit"):
        clgemm.conv(x, clgemm.prepare(w, zero_b=300))


@pytest.mark.default_choice
def test_a_filter_on_the_default_kernels(draw, place, fetch):
    x, w = draw(1, 6, 6, 16), draw(32, 3, 3, 16)
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (1, 2))
    result = clgemm.conv(place(x), clgemm.prepare(place(w)))
    assert_array_equal(fetch(result), np.einsum("nyxcij,oijc->nyxo", windows, w))


@pytest.mark.parametrize("role", ["conv", "conv_transpose", "conv_data_gradient"])
@pytest.mark.parametrize(("side", "stride", "groups"), [(1, 1, 1), (3, 2, 2), (2, 2, 1)])
def test_one_filter_serves_every_image(draw, place, packings, role, side, stride, groups):
    w, operation = draw(16, side, side, 16 // groups), getattr(clgemm, role)
    prepared, options = clgemm.prepare(w), {"stride": stride, "groups": groups}
    for batch, size in ((0, 4), (1, 3), (2, 6), (1, 1 if role != "conv" else side)):
        x = place(draw(batch, size, size, 16))
        more = [(size - 1) * stride + side] if role == "conv_data_gradient" else []
        assert_same(operation(x, prepared, *more, **options), operation(x, w, *more, **options))
    assert len(packings) == 1


def test_the_first_use_with_a_result_decides_the_role(draw):
    x, w = draw(4, 4, 4), draw(4, 4, 4)
    prepared = clgemm.prepare(w)
    assert clgemm.matmul(x[:, :0], prepared).shape == (4, 0, 4)
    with pytest.raises(clgemm.InvalidError, match="do not match"):
        clgemm.matmul(draw(3, 5), prepared)
    assert_same(clgemm.conv(x, prepared), clgemm.conv(x, w))
    for other in (clgemm.matmul, clgemm.conv_transpose):
        with pytest.raises(clgemm.InvalidError, match=r'prepared as "conv .* the plan needs'):
            other(x, prepared)
    with pytest.raises(clgemm.InvalidError, match=r"the plan needs .*groups=2"):
        clgemm.conv(draw(4, 4, 8), prepared, groups=2)
    assert_same(clgemm.conv(x, prepared, stride=2), clgemm.conv(x, w, stride=2))


def test_another_context_is_refused(draw, upload, upload_elsewhere):
    a, b = draw(3, 5), draw(5, 4)
    for prepared in (clgemm.prepare(b), clgemm.prepare(upload(b))):
        assert_array_equal(clgemm.matmul(upload(a), prepared).get(), a @ b)
        with pytest.raises(clgemm.InvalidError, match="another OpenCL context"):
            clgemm.matmul(upload_elsewhere(a), prepared)
    with pytest.raises(clgemm.InvalidError, match="another OpenCL context"):
        clgemm.matmul(upload_elsewhere(a), clgemm.prepare(upload(b)))


def test_what_cannot_be_prepared(draw):
    x = draw(4, 4, 4)
    prepared = clgemm.prepare(x)
    for call in (
        lambda: clgemm.matmul(prepared, x),
        lambda: clgemm.matmul(x, x, bias=prepared),
        lambda: clgemm.conv_filter_gradient(x, prepared, 1),
        lambda: clgemm.prepare(prepared),
    ):
        with pytest.raises(TypeError, match="serve only as b of matmul"):
            call()
    with pytest.raises(TypeError, match="b is object"):
        clgemm.prepare(None)
    with pytest.raises(TypeError, match="Weights are for matmul"):
        clgemm.conv(x, clgemm.prepare(clgemm.Weights(x.astype("i1"), "i8")))
    with pytest.raises(clgemm.InvalidError, match="scale_b is given twice"):
        clgemm.prepare(clgemm.Weights(x.astype("i1"), "i8", scale=2), scale_b=2)


def test_threads_share_the_first_use(draw, place, fetch, packings):
    a, b, together = draw(4, 5), draw(5, 4), threading.Barrier(4)

    def product(rows, prepared):
        together.wait()
        return fetch(clgemm.matmul(place(a[:rows]), prepared))

    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            for result in pool.map(product, (1, 2, 3, 4), [clgemm.prepare(place(b))] * 4):
                assert_array_equal(result, a[: len(result)] @ b)
    assert len(packings) == 5


def test_weights_outlast_tuning(draw, place, fetch):
    a, b = draw(11, 13), draw(13, 19)
    used, unused = clgemm.prepare(place(b)), clgemm.prepare(place(b))
    clgemm.matmul(place(a), used)
    text = "matmul m=11 n=19 k=13 constant_b=1"
    assert text in clgemm.problems()
    assert [each["problem"] for each in clgemm.tune(text, budget=0.1)] == [text]
    for prepared in (used, unused):
        for rows in (11, 2):
            assert_array_equal(fetch(clgemm.matmul(place(a[:rows]), prepared)), a[:rows] @ b)


def test_bound_weights_get_the_tuned_kernel(tmp_path):
    program = """
import numpy as np, clgemm
a, b = np.ones((11, 13), "f4"), clgemm.prepare(np.ones((13, 19), "f4"))
clgemm.matmul(a, b)
clgemm.tune(budget=0.1)
assert (clgemm.matmul(a, b) == 13).all()
"""
    settings = os.environ | {"CLGEMM_DB": str(tmp_path), "CLGEMM_LOG": "1", "CLGEMM_KERNEL": ""}
    done = subprocess.run([sys.executable, "-c", program], env=settings, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert re.search(rb"constant_b=1.*\bapplication\b", done.stderr), done.stderr


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn"])
def test_the_dtypes_of_ml_dtypes(draw, place, name):
    dtype = getattr(pytest.importorskip("ml_dtypes"), name)
    b = place(draw(5, 4, dtype=dtype))
    prepared = clgemm.prepare(b)
    for a in (draw(3, 5, dtype=dtype), draw(3, 5)):
        assert_same(clgemm.matmul(a, prepared), clgemm.matmul(a, b))
