import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clgemm

SHAPES = [
    ((5, 7), (7, 3)),
    ((7,), (7, 3)),
    ((5, 7), (7,)),
    ((7,), (7,)),
    ((2, 5, 7), (7,)),
    ((2, 1, 5, 7), (3, 7, 4)),
    ((2, 2, 2, 2, 2, 3, 4), (2, 2, 2, 2, 2, 4, 5)),
    ((5, 0), (0, 3)),
    ((0, 5, 7), (7, 3)),
    ((2, 0, 7), (2, 7, 3)),
]


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_shapes_are_those_of_numpy(draw, left, right):
    a, b = draw(*left), draw(*right)
    result = clgemm.matmul(a, b)
    assert type(result) is type(a @ b) and result.shape == (a @ b).shape
    assert_array_equal(result, a @ b)


VIEWS = [lambda x: x.T, lambda x: x[1:9, 2:10], lambda x: x[::2, ::2], lambda x: x[:, :1]]


@pytest.mark.parametrize("view", [*VIEWS, lambda x: x[::-1], lambda x: x.astype(">f4")])
def test_views(draw, view):
    a = view(draw(10, 10))
    assert_array_equal(clgemm.matmul(a, a.T), a @ a.T)


@pytest.mark.parametrize("view", VIEWS)
def test_views_on_the_device(draw, upload, queue, view):
    whole = draw(10, 10)
    a = view(upload(whole))
    result = clgemm.matmul(a, a.T)
    assert result.queue is queue
    assert_array_equal(result.get(), view(whole) @ view(whole).T)


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [("f4", "f8", "f8"), ("f2", "f2", "f2"), ("i1", "u1", "i4"), ("i2", "?", "i4")]
    + [("f4", "i1", "f4"), ("c8", "f4", "c8"), ("i8", "i8", "i8")],
)
def test_types(draw, left, right, result):
    a, b = draw(3, 4, dtype=left), draw(4, 5, dtype=right)
    product = clgemm.matmul(a, b)
    assert product.dtype == result
    assert_array_equal(product, a.astype(result) @ b.astype(result))


@pytest.mark.parametrize("shape", [(4,), (3, 1), ()])
def test_the_epilogue_broadcasts(draw, shape):
    a, b, bias, residual = draw(3, 5), draw(5, 4), draw(*shape), draw(*shape)
    result = clgemm.matmul(a, b, bias=bias.tolist(), residual=residual, alpha=2, activation="ReLU")
    assert_array_equal(result, np.maximum(2 * a @ b + bias + residual, 0))


def test_the_bias_of_a_vector_result(draw):
    a, b, bias = draw(3, 5), draw(5), draw(3)
    assert_array_equal(clgemm.matmul(a, b, bias=bias), a @ b + bias)


def test_out_may_be_a_view_or_an_input(draw, upload):
    a, b, wide = draw(4, 4), draw(4, 4), np.zeros((4, 8), "f4")
    expected, on_device = a @ b, upload(wide)
    clgemm.matmul(upload(a), b, out=on_device[:, 1::2])
    clgemm.matmul(a, b, out=wide[:, 1::2])
    assert_array_equal(on_device.get(), wide)
    assert_array_equal(wide[:, 1::2], expected)
    assert clgemm.matmul(a, b, out=a) is a
    assert_array_equal(a, expected)


def test_expressions(draw):
    a, b, mask = draw(2, 3, 5), draw(5, 4), draw(3, 4)
    result = clgemm.matmul(
        a, b, a_expression="fabs(x)", expression="x * s0 + t0", scalars=[2], tensors=[mask]
    )
    assert_array_equal(result, abs(a) @ b * 2 + mask)


def test_quantised_weights(draw):
    a, values, scale = draw(3, 32), draw(5, 32, dtype="i1") + 8, draw(5, 2)
    packed = (values[:, ::2] | values[:, 1::2] << 4).view("u1")
    result = clgemm.matmul(a, clgemm.Weights(packed, "u4", scale, zero=8, block=16))
    assert_array_equal(result, a @ ((values - 8) * scale.repeat(16, 1)).T)


def test_groups(draw):
    a, b = draw(6, 5), draw(3, 5, 4)
    expected = np.concatenate([a[:4] @ b[0], a[4:5] @ b[2], np.zeros((1, 4))])
    assert_array_equal(clgemm.matmul(a, b, counts=[4, 0, 1]), expected)


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"activation": "swish"}, ValueError, "activation=swish: use one of"),
        ({"activation": "relu m=9"}, ValueError, "use one of"),
        ({"expression": 'x" m="9'}, ValueError, "no quote"),
        ({"expression": "y"}, clgemm.BuildError, "expression:1:1"),
        ({"bias": [1, 2, 3]}, ValueError, r"bias has the shape \(3,\)"),
        ({"out": np.zeros((2, 3), "f4")}, ValueError, r"out has the shape \(2, 3\)"),
        ({"out_dtype": "f8"}, clgemm.UnsupportedError, "type=f32 with out_type=f64"),
        ({"beta": 1}, ValueError, "there is none"),
        ({"biass": 1}, TypeError, "biass"),
    ],
)
def test_a_mistake_is_named(draw, options, kind, cause):
    with pytest.raises(kind, match=cause):
        clgemm.matmul(draw(2, 2), draw(2, 2), **options)


def test_shapes_that_do_not_match(draw):
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(4, 2\) do not match"):
        clgemm.matmul(draw(2, 3), draw(4, 2))


def test_tuning_takes_the_problems_in_use(draw):
    a, b = draw(11, 13), draw(17, 13)
    clgemm.matmul(a, b.T)
    text = "matmul m=11 n=17 k=13 trans_b=1"
    assert text in clgemm.problems()
    assert [each["problem"] for each in clgemm.tune(text, budget=0.1)] == [text]
    assert_array_equal(clgemm.matmul(a, b.T), a @ b.T)
    with pytest.raises(clgemm.Error, match="k is missing"):
        clgemm.tune("matmul m=1 n=1")
