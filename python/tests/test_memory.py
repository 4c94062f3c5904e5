"""Outputs that share memory with inputs, sub-buffers, and shared virtual memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clgemm
from clgemm import _copy


@pytest.fixture(params=["host", "buffer", "svm"])
def store(request):
    """Puts a copy of a NumPy array into each kind of memory."""
    if request.param == "host":
        return np.array
    queue = request.getfixturevalue("queue")
    allocator = request.getfixturevalue("svm_allocator") if request.param == "svm" else None
    return lambda array: pytest.importorskip("pyopencl.array").to_device(queue, array, allocator)


@pytest.fixture
def no_copies(monkeypatch):
    monkeypatch.setattr(_copy, "assign", lambda *_: pytest.fail("the call made a copy"))


# Each takes a matrix of 129 x 128, and gives arguments beside out=d[1:].
OVERLAPS = {
    "a": lambda d: {"a": d[:-1]},
    "b": lambda d: {"b": d[:-1]},
    "both": lambda d: {"a": d[1:], "b": d[1:]},
    "residual": lambda d: {"residual": d[:-1]},
    "transposed residual": lambda d: {"residual": d[1:].T},
    "one row as residual": lambda d: {"residual": d[1]},
    "bias per element": lambda d: {"bias": d[1:]},
}
FUSED_OVERLAPS = {
    "bias": lambda d: {"bias": d[5]},
    "scale": lambda d: {"scale_b": d[5]},
    "extra": lambda d: {"t0": d[:-1], "expression": "x + t0"},
}


@pytest.mark.parametrize(
    "overlap",
    [pytest.param(f, id=name, marks=pytest.mark.default_choice) for name, f in OVERLAPS.items()]
    + [pytest.param(f, id=name) for name, f in FUSED_OVERLAPS.items()],
)
def test_out_overlaps_an_input(draw, store, fetch, overlap):
    whole, apart = draw(129, 128), {"a": draw(128, 128), "b": draw(128, 128)}
    stored = store(whole)
    clgemm.matmul(**apart | overlap(stored), out=stored[1:])
    given = apart | overlap(whole)
    addends = sum(given.get(name, 0) for name in ("residual", "bias", "t0"))
    whole[1:] = given["a"] @ given["b"] * given.get("scale_b", 1) + addends
    assert_array_equal(fetch(stored), whole)


@pytest.mark.default_choice
@pytest.mark.parametrize("name", ["x", "w", "residual"])
def test_a_convolution_overlaps_an_input(draw, store, fetch, name):
    whole = draw(5, 64, 4)
    apart = {"x": draw(4, 64, 4), "w": draw(4, 1, 4), "residual": draw(4, 64, 4)}

    def arguments(d):
        return apart | {name: d[1, :4].reshape(4, 1, 4) if name == "w" else d[:-1]}

    stored, given = store(whole), arguments(whole)
    clgemm.conv(**arguments(stored), out=stored[1:])
    whole[1:] = given["x"] @ given["w"][:, 0].T + given["residual"]
    assert_array_equal(fetch(stored), whole)


def test_quantised_weights_under_the_output(draw, store, fetch):
    a, whole = draw(4, 16), draw(4, 4, dtype="i1").repeat(4, 1)
    stored = store(whole)
    clgemm.matmul(a, clgemm.Weights(stored, "i8"), out=stored.view("f4"))
    assert_array_equal(fetch(stored).view("f4"), a @ whole.T)


def test_rows_after_the_last_group_outlast_a_temporary(draw, store, fetch):
    whole, b = draw(7, 4), draw(2, 4, 4)
    stored = store(whole)
    clgemm.matmul(stored[:-1], b, counts=[1, 3], out=stored[1:])
    whole[1:5] = np.concatenate([whole[:1] @ b[0], whole[1:4] @ b[1]])
    assert_array_equal(fetch(stored), whole)


@pytest.mark.default_choice
@pytest.mark.parametrize("memory", ["sub-buffers", "svm and its buffer"])
def test_different_buffers_over_one_memory(request, draw, queue, memory):
    arrays = pytest.importorskip("pyopencl.array")
    shift = max(queue.device.mem_base_addr_align // 8 // 512, 1)
    whole, b = draw(128 + shift, 128), draw(128, 128)
    if memory == "sub-buffers":
        stored = arrays.to_device(queue, whole)
        low, high = (stored.data.get_sub_region(row * 512, b.nbytes) for row in (0, shift))
        out = arrays.Array(queue, b.shape, "f4", data=high)
    else:
        stored = arrays.to_device(queue, whole, request.getfixturevalue("svm_allocator"))
        low, out = stored.data.as_buffer(queue.context), stored[shift:]
    clgemm.matmul(arrays.Array(queue, b.shape, "f4", data=low), b, out=out)
    queue.finish()
    assert_array_equal(stored.get()[shift:], whole[:-shift] @ b)


@pytest.mark.default_choice
def test_interleaved_views_work_in_place(draw, store, fetch, no_copies):
    whole = draw(256, 256)
    d, low, high = store(whole), slice(128), slice(128, 256)
    clgemm.matmul(d[high, low], d[low, high], residual=d[high, high], alpha=-1, out=d[high, high])
    whole[high, high] -= whole[high, low] @ whole[low, high]
    assert_array_equal(fetch(d), whole)


def test_channel_slices_work_in_place(draw, store, fetch, no_copies):
    whole, w = draw(2, 5, 8), draw(4, 1, 4)
    stored = store(whole)
    clgemm.conv(stored[..., :4], w, out=stored[..., 4:])
    whole[..., 4:] = whole[..., :4] @ w[:, 0].T
    assert_array_equal(fetch(stored), whole)


@pytest.mark.parametrize("is_pooled", [False, True])
def test_a_result_comes_from_the_allocator_of_a(draw, queue, svm_allocator, is_pooled, no_copies):
    allocator = pytest.importorskip("pyopencl.tools").SVMPool(svm_allocator)
    a = draw(5, 5)
    stored = pytest.importorskip("pyopencl.array").to_device(
        queue, a, allocator if is_pooled else svm_allocator
    )
    result = clgemm.matmul(stored, stored[1:].T)
    assert type(result.data) is type(stored.data)
    assert_array_equal(result.get(), a @ a[1:].T)


def test_copies_follow_events_and_the_call_does_not_wait(draw, queue):
    cl, arrays = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array")
    unordered = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    own = cl.CommandQueue(queue.context, properties=queue.device.queue_properties & unordered)
    a, b, gate = draw(5, 4), draw(4, 4), cl.UserEvent(queue.context)
    source, stored = arrays.to_device(own, a), arrays.to_device(own, a * 0)
    stored.add_event(cl.enqueue_copy(own, stored.data, source.data, wait_for=[gate]))
    clgemm.matmul(stored[3::-1], b, out=stored[1:])
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert_array_equal(stored.get()[1:], a[3::-1] @ b)


def test_a_view_outside_its_buffer_is_refused(draw, upload, queue):
    small = upload(draw(2, 2, dtype="i2"))
    large = type(small)(queue, (4, 4), "i2", data=small.data)
    with pytest.raises(
        clgemm.InvalidError, match="a spans the bytes 0 to 32, and its buffer has 8"
    ):
        clgemm.matmul(large, draw(4, 4))
