"""GGUF's blocks, against the dequantiser of the gguf package."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clgemm

gguf = pytest.importorskip("gguf")

# The first byte of each f16 factor in a block. That of mxfp4 is one byte of exponent.
FACTORS = {"q4_0": [0], "q4_1": [0, 2], "q5_0": [0], "q5_1": [0, 2], "q8_0": [0], "q2_k": [80, 82]}
FACTORS |= {"q3_k": [108], "q4_k": [0, 2], "q5_k": [0, 2], "q6_k": [208], "iq4_nl": [0]}
FACTORS |= {"iq4_xs": [0], "mxfp4": []}
EXTREMES = [0.0, -0.0, 2.0**-24, -(2.0**-24), 2.0**-14, 65504, -65504, 1 + 2.0**-10]


def random_blocks(name, shape, k, factors, exponents):
    """Returns the bytes, and the weights that they stand for."""
    kind = gguf.GGMLQuantizationType[name.upper()]
    weights, size = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(5)
    blocks = random.integers(0, 256, (*shape, k // weights, size), "u1")
    for first in FACTORS[name]:
        halves = random.choice(np.array(factors, "<f2"), (*blocks.shape[:-1], 1))
        blocks[..., first : first + 2] = halves.view("u1")
    if name == "mxfp4":
        blocks[..., 0] = random.choice(exponents, blocks.shape[:-1])
    data = blocks.reshape(*shape, -1)
    return data, gguf.dequantize(data, kind)


@pytest.mark.parametrize("name", FACTORS)
def test_every_weight_is_exact_at_extreme_scales(name):
    data, expected = random_blocks(name, (24,), 512, EXTREMES, [0, 1, 2, 100, 127, 128, 200, 251])
    found = clgemm.matmul(np.eye(512, dtype="f4"), clgemm.Weights(data, name))
    assert_array_equal(found, expected.T)


@pytest.mark.parametrize("rows", [1, 40])
def test_half_activations_do_not_round_the_weights(rows):
    data, expected = random_blocks("q4_k", (24,), 512, EXTREMES, [])
    x = np.eye(512, dtype="f2")[7::13][:rows]
    found = clgemm.matmul(x, clgemm.Weights(data, "q4_k"), out_dtype="f4")
    assert_array_equal(found, expected.T[7::13][:rows])


@pytest.mark.parametrize("name", ["q4_k", "q6_k", "mxfp4"])
def test_prepared_experts_with_an_epilogue(name):
    data, weights = random_blocks(name, (3, 9), 256, [0.01, -0.003], [120, 123])
    random = np.random.default_rng(6)
    x, bias = random.standard_normal((7, 256), "f4"), random.standard_normal(9, "f4")
    experts = clgemm.prepare(clgemm.Weights(data, name.upper()))
    found = clgemm.matmul(
        x, experts, counts=np.array([2, 0, 5], "i4"), bias=bias, activation="relu"
    )
    products = np.concatenate(
        [x[:2] @ weights[0].T.astype("f8"), x[2:] @ weights[2].T.astype("f8")]
    )
    assert_allclose(found, np.maximum(products + bias, 0), atol=1e-5 * np.abs(products).max())


@pytest.mark.default_choice
@pytest.mark.parametrize(("name", "block"), [("q4_k", 256), ("q6_k", 256), ("iq4_nl", 32)])
def test_int8_changes_nothing_where_the_rounding_is_exact(name, block):
    data, weights = random_blocks(name, (300,), 1024, [0.01, -0.003], [])
    x = np.random.default_rng(7).integers(-127, 128, (1024 // block, block)).astype("f4")
    x[:, 5] = 127
    x = (x * (1 + np.arange(len(x), dtype="f4")[:, None] % 3)).reshape(1, -1)
    found = clgemm.matmul(x, clgemm.Weights(data, name), math="int8")
    assert_allclose(found, x @ weights.T.astype("f8"), atol=1e-6 * (abs(x) @ abs(weights.T)).max())


@pytest.mark.default_choice
def test_int8_keeps_its_bound_and_hides_no_nan():
    data, weights = random_blocks("q4_k", (300,), 1024, [0.01, -0.003], [])
    packed = clgemm.Weights(data, "q4_k")
    x = np.random.default_rng(8).standard_normal((1, 1024), "f4") ** 3
    x[0, 256:512] = 0
    steps = np.repeat(abs(x).reshape(-1, 256).max(axis=1), 256) / 254
    error = clgemm.matmul(x, packed, math="int8") - x @ weights.T.astype("f8")
    assert np.all(abs(error) <= abs(weights) @ steps)
    for value in (np.nan, np.inf):
        x[0, 700] = value
        assert not np.isfinite(clgemm.matmul(x, packed, math="int8")).any()


def test_a_row_is_whole_blocks():
    with pytest.raises(clgemm.InvalidError, match="multiples of 256"):
        clgemm.matmul(np.ones((1, 96), "f4"), clgemm.Weights(np.zeros((2, 144), "u1"), "q4_k"))
