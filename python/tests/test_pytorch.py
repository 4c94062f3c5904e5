"""Every pass of a convolution beside PyTorch, where that is installed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clgemm

torch = pytest.importorskip("torch")


def channels_first(array):
    return torch.from_numpy(array).double().movedim(-1, 1).requires_grad_()


def assert_same(ours, theirs):
    assert_array_equal(ours, theirs.detach().movedim(1, -1).numpy())


@pytest.mark.parametrize("seed", range(12))
def test_all_passes_agree(draw, seed):
    random = np.random.default_rng(seed)
    rank, groups = seed % 3 + 1, int(random.choice([1, 1, 2, 8]))
    dtype = "f2" if seed % 2 else "f4"

    def sizes(least, most):
        return tuple(random.integers(least, most + 1, rank).tolist())

    ins, outs = (int(size) for size in random.choice([1, 3, 8, 64], 2))
    x = draw(2, *sizes(5, 12), ins * groups, dtype=dtype)
    w = draw(outs * groups, *sizes(1, 3), ins, dtype=dtype)
    geometry = {"stride": sizes(1, 3), "padding": sizes(0, 2), "dilation": sizes(1, 2)}
    options = {**geometry, "groups": groups, "out_dtype": "f4"}
    their_x, their_w = channels_first(x), channels_first(w)
    their_y = getattr(torch, f"conv{rank}d")(their_x, their_w, groups=groups, **geometry)
    y = clgemm.conv(x, w, **options)
    assert_same(y, their_y)

    dy = draw(*y.shape, dtype=dtype)
    their_y.backward(channels_first(dy))
    assert_same(clgemm.conv_data_gradient(dy, w, x.shape[1:-1], **options), their_x.grad)
    assert_same(clgemm.conv_filter_gradient(dy, x, w.shape[1:-1], **options), their_w.grad)

    geometry["padding"] = options["padding"] = 0
    transposed = getattr(torch, f"conv_transpose{rank}d")
    assert_same(
        clgemm.conv_transpose(dy, w, **options),
        transposed(channels_first(dy), their_w, groups=groups, **geometry),
    )
