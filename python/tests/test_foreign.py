"""Other libraries' arrays on the host."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clgemm
from clgemm import _foreign


class OnlyDlpack:
    """NumPy exports none of the small floats, so those go as integers and get their code here."""

    def __init__(self, values, code=None, device=1):
        self.values, self.code, self.device = values, code, device

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self):
        if self.code is None:
            return self.values.__dlpack__()
        capsule = self.values.view(f"u{self.values.itemsize}").__dlpack__()
        address = _foreign.capsule_pointer(capsule, b"dltensor")
        _foreign.DLTensor.from_address(address).code = self.code
        return capsule


@pytest.mark.parametrize("dtype", ["f4", "f2", "f8", "c8", "i1", "i8"])
def test_dlpack_with_any_strides(draw, dtype):
    a, b, bias = (draw(*shape, dtype=dtype) for shape in ((6, 8), (5, 4), (5,)))
    result = clgemm.matmul(OnlyDlpack(a[::-2, 1::2]), OnlyDlpack(b.T), bias=OnlyDlpack(bias))
    assert_array_equal(result, a[::-2, 1::2] @ b.T + bias)


@pytest.mark.parametrize(("name", "code"), [("bfloat16", 4), ("float8_e4m3fn", 10)])
def test_dlpack_in_small_floats(draw, name, code):
    dtype = getattr(pytest.importorskip("ml_dtypes"), name)
    a, b = draw(3, 4), draw(5, 4)
    out = OnlyDlpack(np.zeros((3, 5), "f4"))
    weights = clgemm.prepare(OnlyDlpack(b.astype(dtype).T, code))
    assert clgemm.matmul(OnlyDlpack(a.astype(dtype), code), weights, out=out) is out
    assert_array_equal(out.values, a @ b.T)


def test_dlpack_without_elements_or_axes(draw):
    empty = clgemm.matmul(OnlyDlpack(draw(2, 0)), OnlyDlpack(draw(0, 3)))
    assert_array_equal(empty, np.zeros((2, 3)))
    out = OnlyDlpack(np.zeros((), "f4"))
    clgemm.matmul(OnlyDlpack(np.ones(3, "f4")), np.ones(3, "f4"), out=out)
    assert out.values == 3


def test_dlpack_beside_device_arrays_and_in_weights(draw, upload):
    a, b, scale = draw(3, 4), draw(5, 4, dtype="i1"), draw(5)
    weights = clgemm.Weights(OnlyDlpack(b), "i8", scale=OnlyDlpack(scale))
    assert_array_equal(clgemm.matmul(upload(a), weights).get(), a @ b.T * scale)


def test_borrowed_memory_lasts_as_long_as_its_view():
    source = np.arange(4.0)
    alive = weakref.ref(source)
    view = _foreign.as_numpy(OnlyDlpack(source))
    assert np.shares_memory(view, source)
    del source
    gc.collect()
    assert alive() is not None
    del view
    gc.collect()
    assert alive() is None


def test_the_buffer_protocol():
    a = memoryview(array.array("f", range(6))).cast("B").cast("f", (2, 3))
    out = (ctypes.c_float * 2)()
    assert clgemm.matmul(a, array.array("f", [1, 1, 1]), out=out) is out
    assert list(out) == [3, 12]


def test_refusals(draw):
    a = draw(2, 2)
    with pytest.raises(TypeError, match="not on the host"):
        clgemm.matmul(OnlyDlpack(a, device=2), a)
    with pytest.raises(TypeError, match="DLPack's type 11"):
        clgemm.matmul(OnlyDlpack(a.astype("u1"), 11), a)
    with pytest.raises(TypeError, match="read-only"):
        clgemm.matmul(a, a, out=memoryview(bytes(16)).cast("f", (2, 2)))
    with pytest.raises(TypeError, match="out must be an array"):
        clgemm.matmul(a, a, out=[[0, 0], [0, 0]])


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16"])
def test_pytorch(draw, name):
    torch = pytest.importorskip("torch")
    a, b = draw(3, 4), draw(5, 4)
    x, w = (torch.from_numpy(each).to(getattr(torch, name)) for each in (a, b))
    result = clgemm.matmul(x, torch.nn.Parameter(w).T)
    assert result.dtype.name == name
    assert_array_equal(result.astype("f4"), a @ b.T)
    out = torch.empty(5, 3, dtype=x.dtype).T
    assert clgemm.matmul(x, clgemm.prepare(w.T), out=out) is out
    assert torch.equal(out, x @ w.T)
    single = torch.zeros((), dtype=x.dtype)
    assert clgemm.matmul(x[0], w[0], out=single) == x[0] @ w[0]


def test_pytorchs_lazy_signs(draw):
    torch = pytest.importorskip("torch")
    z = torch.complex(torch.from_numpy(draw(3, 3)), torch.from_numpy(draw(3, 3))).conj()
    assert_array_equal(clgemm.matmul(z, z.imag), (z @ z.imag.to(z.dtype)).numpy())
    with pytest.raises(TypeError, match="negated"):
        clgemm.matmul(z.real, z.real, out=z.imag)


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e5m2"])
def test_jax(draw, name):
    jnp = pytest.importorskip("jax.numpy")
    a, b = draw(3, 4), draw(4, 5)
    x, w = jnp.asarray(a, name), jnp.asarray(b, name)
    assert_array_equal(clgemm.matmul(x, w, out_dtype="f4"), a @ b)
    with pytest.raises(TypeError, match="immutable|read-only"):
        clgemm.matmul(x, w, out=jnp.zeros((3, 5), "bfloat16"))
