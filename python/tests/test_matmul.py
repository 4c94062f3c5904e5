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


VIEWS = [
    lambda x: x[::-1],
    lambda x: x.T,
    lambda x: x[1:9, 2:10],
    lambda x: x[::2, ::2],
    lambda x: x[:, :1],
]


@pytest.mark.parametrize("view", VIEWS)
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


@pytest.mark.parametrize("shape", [(4,), (3, 1), ()])
def test_the_epilogue_broadcasts(draw, shape):
    a, b, bias, residual = draw(3, 5), draw(5, 4), draw(*shape), draw(*shape)
    result = clgemm.matmul(a, b, bias=bias.tolist(), residual=residual, alpha=2, activation="ReLU")
    assert_array_equal(result, np.maximum(2 * a @ b + bias + residual, 0))


@pytest.mark.parametrize("shape", [(5, 7), (3, 1, 1), (2, 1, 1, 7), (3, 5, 1), (2, 3, 5, 7)])
@pytest.mark.parametrize("beta", [None, 0, -2])
def test_a_bias_broadcasts_against_a_batch(draw, place, fetch, shape, beta):
    a, b, bias, residual = draw(2, 3, 5, 4), draw(4, 7), draw(*shape), draw(3, 5, 7)
    more = {} if beta is None else {"residual": place(residual), "beta": beta}
    result = clgemm.matmul(place(a), b, bias=place(bias), activation="relu", **more)
    assert_array_equal(fetch(result), np.maximum(a @ b + bias + (beta or 0) * residual, 0))


def test_an_integer_bias_joins_the_sums_whatever_its_shape(draw):
    a, b, bias = draw(3, 4, dtype="i1"), draw(4, 5, dtype="i1"), draw(5, dtype="i4")
    for each in (bias, np.tile(bias, (3, 1))):
        for residual in (None, 1.0):
            result = clgemm.matmul(a, b, bias=each, alpha=0.5, residual=residual, out_type="f32")
            assert_array_equal(result, (a @ b + bias) / 2 + (residual or 0))
    with pytest.raises(clgemm.UnsupportedError, match="added before the scales"):
        clgemm.matmul(a, b, bias=np.tile(bias, (3, 1)), scale_a=2, out_type="f32")


def test_scales_broadcast_against_a_batch(draw, place, fetch):
    a, b, rows, columns = draw(2, 3, 4, 5), draw(3, 5, 6), draw(3, 4, 1), draw(6, dtype="f2")
    result = clgemm.matmul(place(a), place(b), scale_a=place(rows), scale_b=place(columns))
    assert_array_equal(fetch(result), a @ b * rows * columns)
    with pytest.raises(clgemm.InvalidError, match=r"scale_a has the shape \(3, 2, 4, 1\)"):
        clgemm.matmul(a, b, scale_a=draw(3, 2, 4, 1))


def test_many_batch_axes_that_do_not_join(draw, place, fetch):
    a, b = draw(2, 1, 2, 1, 2, 3, 4), draw(2, 1, 2, 1, 4, 5)
    assert_array_equal(fetch(clgemm.matmul(place(a), place(b))), a @ b)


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


def test_the_names_of_the_library(draw, place, fetch):
    a, b, mask, wide = draw(3, 5), draw(5, 4), draw(3, 4), place(np.zeros((3, 8), "f2"))
    clgemm.matmul(
        place(a), b, expression="x * s1 + t2", s1=2, t2=mask, out_type="f16", out=wide[:, 4:]
    )
    assert_array_equal(fetch(wide)[:, 4:], a @ b * 2 + mask)


def test_quantised_weights(draw):
    a, values, scale = draw(3, 32), draw(5, 32, dtype="i1") + 8, draw(5, 2)
    packed = (values[:, ::2] | values[:, 1::2] << 4).view("u1")
    result = clgemm.matmul(a, clgemm.Weights(packed, "u4", scale, zero=8, block=16))
    assert_array_equal(result, a @ ((values - 8) * scale.repeat(16, 1)).T)
    with pytest.raises(clgemm.InvalidError, match="it needs 5 rows of 2"):
        clgemm.matmul(a, clgemm.Weights(packed, "u4", scale.T, block=16))
    with pytest.raises(TypeError, match="a is int16; quantised weights need"):
        clgemm.matmul(a.astype("i2"), clgemm.Weights(packed, "u4"))


def test_groups(draw, place, fetch):
    a, b = draw(6, 5), draw(3, 5, 4)
    expected = np.concatenate([a[:4] @ b[0], a[4:5] @ b[2], np.zeros((1, 4))])
    result = clgemm.matmul(place(a), b, counts=place(np.array([4, 0, 1])))
    assert_array_equal(fetch(result), expected)


@pytest.mark.parametrize("shape", [(4,), (2, 1, 4), (6, 1), (6, 4)])
def test_the_bias_of_groups(draw, shape):
    a, b, bias = draw(6, 5), draw(2, 5, 4), draw(*shape)
    every = a @ b + bias
    expected = np.concatenate([every[0, :4], every[1, 4:]])
    assert_array_equal(clgemm.matmul(a, b, counts=[4, 2], bias=bias), expected)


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
        ({"out_dtype": "i2"}, TypeError, "float32 cannot be stored as int16"),
        ({"beta": 1}, ValueError, "there is none"),
        ({"out_type": "f4"}, ValueError, "out_type is 'f4'; use one of f32"),
        ({"out_type": "f16", "out_dtype": "f2"}, ValueError, "give one of them"),
        ({"scalars": [1], "s0": 2}, ValueError, "give one of them"),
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
