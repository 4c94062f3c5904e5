"""Promotion, unsigned integers and byte order, on the host and on the device alike."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clgemm


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [("f4", "f8", "f8"), ("f2", "f2", "f2"), ("i1", "u1", "i4"), ("i2", "?", "i4")]
    + [("f4", "i1", "f4"), ("c8", "f4", "c8"), ("i8", "i8", "i8"), ("i4", "f4", "f8")]
    + [("i1", "f2", "f2"), ("i2", "f2", "f4"), ("c8", "f8", "c16"), ("u4", "i1", "i8")]
    + [("u8", "i8", "f8"), ("u2", "u1", "i8"), ("u4", "u2", "u4"), (">f2", ">i2", "f4")],
)
def test_promotion(draw, place, fetch, left, right, result):
    a, b = draw(3, 4, dtype=left), draw(4, 5, dtype=right)
    a, b = (each % 5 if each.dtype.kind == "u" else each for each in (a, b))
    product = clgemm.matmul(place(a), place(b))
    assert product.dtype == result
    assert_array_equal(fetch(product), a.astype(result) @ b.astype(result))


@pytest.mark.default_choice
def test_f16_with_f32_is_f32(place, fetch):
    a, b = np.full((1, 2), 256, "f2"), np.full((2, 1), 256, "f4")
    product = fetch(clgemm.matmul(place(a), place(b)))
    assert (product.dtype, product.item()) == ("f4", 131072)


def test_convolutions_promote(place, fetch):
    x, w = np.full((1, 2, 1), 256, "f2"), np.full((1, 2, 1), 256, "f4")
    y = fetch(clgemm.conv(place(x), place(w)))
    assert (y.dtype, y.item()) == ("f4", 131072)


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
@pytest.mark.parametrize("wide", ["f4", "f8"])
def test_every_narrow_float_is_widened_exactly(place, fetch, name, wide):
    dtype = np.dtype(getattr(np if name == "float16" else pytest.importorskip("ml_dtypes"), name))
    a = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)[:, None]
    with np.errstate(invalid="ignore"):
        product = clgemm.matmul(place(a), place(np.ones((1, 1), wide)))
        assert_array_equal(fetch(product), a.astype(wide))


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [("i1", "bfloat16", "bfloat16"), ("bfloat16", "?", "bfloat16"), ("i2", "bfloat16", "f4")]
    + [("i1", "float8_e4m3fn", "f4"), ("float8_e5m2", "bfloat16", "f4")],
)
def test_promotion_with_ml_dtypes(draw, place, fetch, left, right, result):
    pytest.importorskip("ml_dtypes")
    a, b = draw(3, 4, dtype=left), draw(4, 5, dtype=right)
    product = fetch(clgemm.matmul(place(a), place(b)))
    assert product.dtype == result
    assert_array_equal(product.astype("f4"), a.astype("f4") @ b.astype("f4"))


@pytest.mark.parametrize(
    ("dtype", "left", "right", "terms", "expected"),
    [
        ("u1", 255, 255, 33025, 255 * 255 * 33025),
        ("u1", 255, 255, 33026, 255 * 255 * 33026),
        ("u2", 65535, 65535, 3, 3 * 65535**2),
        ("u4", 2**32 - 1, 2**31 + 1, 1, 2**31 - 1),
        ("u4", 2**31 + 1, 1, 1, 2**31 + 1),
        ("u8", 2**53 + 1, 1, 1, 2**53 + 1),
        ("u8", 2**63 + 1, 1, 3, 2**63 + 3),
    ],
)
def test_unsigned_sums_are_exact_or_wrap_as_in_numpy(
    place, fetch, dtype, left, right, terms, expected
):
    a, b = np.full((1, terms), left, dtype), np.full((terms, 1), right, dtype)
    assert fetch(clgemm.matmul(place(a), place(b))).item() == expected


def test_a_long_unsigned_sum_in_a_convolution(place, fetch):
    x = place(np.full((1, 40000, 1), 255, "u1"))
    assert fetch(clgemm.conv_filter_gradient(x, x, 1)).item() == 255 * 255 * 40000


def test_the_epilogue_of_unsigned_sums(place, fetch):
    a, one = place(np.full((1, 1), 2**31, "u4")), place(np.ones((1, 1), "u4"))
    assert fetch(clgemm.matmul(a, one, bias=1, activation="relu")).item() == 2**31 + 1
    with pytest.raises(clgemm.InvalidError, match="bias must hold whole numbers that fit uint32"):
        clgemm.matmul(a, one, bias=place(np.array([-1], "i4")))
    with pytest.raises(clgemm.UnsupportedError, match="uint32 with clamp or an expression"):
        clgemm.matmul(a, one, expression="x / 2")
    assert fetch(clgemm.matmul(a, one, expression="x / 2", out_dtype="i8")).item() == 2**30


def test_a_narrow_integer_out_wraps(place, fetch):
    a = np.full((2, 2), 60000, "u2")
    assert_array_equal(fetch(clgemm.matmul(place(a), place(a), out=place(a * 0))), a @ a)


def test_a_number_is_not_rounded():
    one = np.ones((1, 1), "i8")
    with pytest.raises(clgemm.InvalidError, match="alpha is 9007199254740993"):
        clgemm.matmul(one, one, alpha=2**53 + 1)


@pytest.mark.parametrize("dtype", [">f4", ">f2", ">i4", ">c8"])
def test_byte_order(place, fetch, dtype):
    ones = np.ones((2, 2), dtype)
    native = place(ones.astype(dtype[1:]))
    results = [
        clgemm.matmul(native, native, out_dtype=dtype),
        clgemm.matmul(native, native, out=place(np.zeros_like(ones))),
        clgemm.matmul(place(ones), place(ones), out_dtype=dtype),
    ]
    for result in results:
        assert result.dtype == dtype
        assert_array_equal(fetch(result), ones + ones)


def test_the_byte_order_of_other_tensors(place, fetch):
    ones = place(np.ones((2, 2), "f4"))
    values, counts = place(np.full(2, 3, ">f4")), place(np.array([2], ">i4"))
    result = clgemm.matmul(ones, ones, bias=values, residual=values, scale_b=values)
    assert_array_equal(fetch(result), np.full((2, 2), 12))
    assert_array_equal(fetch(clgemm.matmul(ones, ones[None], counts=counts)), np.full((2, 2), 2))


@pytest.mark.parametrize(
    ("dtype", "options", "kind", "cause"),
    [
        ("i4", {"bias": [0.5]}, clgemm.UnsupportedError, "bias is float64"),
        ("i4", {"residual": [2**40]}, ValueError, "residual must hold whole numbers"),
        ("f4", {"scale_b": [1j]}, TypeError, "scale_b is complex128"),
        ("f4", {"counts": [0.5]}, ValueError, "counts must hold whole numbers"),
    ],
)
def test_no_value_is_cut_to_fit(place, dtype, options, kind, cause):
    ones = place(np.ones((2, 2), dtype))
    with pytest.raises(kind, match=cause):
        clgemm.matmul(ones, ones[None], **{k: place(np.array(v)) for k, v in options.items()})
