import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import clgemm

GEOMETRY = {"stride": (2, 1), "padding": [(1, 2), 0], "dilation": (1, 2), "groups": 2}


def reference(x, w):
    padded = np.pad(x, [(0, 0), (1, 2), (0, 0), (0, 0)])
    windows = sliding_window_view(padded, (3, 3), (1, 2))[:, ::2, :, :, :, ::2]
    halves = zip(np.split(windows, 2, 3), np.split(w, 2), strict=True)
    return np.concatenate([np.einsum("nyxcij,oijc->nyxo", *half) for half in halves], 3)


@pytest.mark.default_choice
def test_forward_and_its_gradients(draw):
    x, w = draw(2, 7, 8, 4), draw(6, 3, 2, 2)
    y = clgemm.conv(x, w, **GEOMETRY)
    assert_array_equal(y, reference(x, w))
    dy = draw(*y.shape)
    dx = clgemm.conv_data_gradient(dy, w, (7, 8), **GEOMETRY)
    dw = clgemm.conv_filter_gradient(dy, x, (3, 2), **GEOMETRY)
    assert (dx * x).sum() == (dw * w).sum() == (y * dy).sum() != 0
    assert_array_equal(clgemm.conv_transpose(dy, w, output_padding=(1, 0), **GEOMETRY), dx)
    assert_array_equal(clgemm.conv_bias_gradient(dy), dy.sum((0, 1, 2)))


def test_slices_and_channels_first_views_on_the_device(draw, upload):
    x, w, bias, wide = draw(2, 7, 8, 9), draw(6, 2, 3, 2), draw(6), draw(2, 4, 6, 10)
    residual, out = draw(2, 4, 6, 6), upload(wide)
    weights = upload(w).transpose((0, 2, 3, 1))
    clgemm.conv(
        upload(x)[..., 1:5], weights, bias=bias, residual=residual, out=out[..., 4:], **GEOMETRY
    )
    wide[..., 4:] = reference(x[..., 1:5], w.transpose(0, 2, 3, 1)) + bias + residual
    assert_array_equal(out.get(), wide)


def test_one_axis(draw):
    x, w = draw(1, 9, 1), draw(1, 3, 1)
    assert_array_equal(clgemm.conv(x, w, padding=1).ravel(), np.correlate(x.flat, w.flat, "same"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stride": 0}, "stride is 0"),
        ({"dilation": 4}, "more than the padded input of 5"),
        ({"padding": (1, 2, 3)}, r"padding is \(1, 2, 3\)"),
        ({"padding": -1}, "padding=-1"),
        ({"groups": 2}, "channels differ"),
    ],
)
def test_a_mistake_is_named(draw, options, cause):
    with pytest.raises(clgemm.InvalidError, match=cause):
        clgemm.conv(draw(1, 5, 5, 2), draw(2, 3, 3, 2), **options)
