"""Products with constant weights, which ONNX's node cases lack."""

import numpy as np
import pytest
from graphs import model, normal, whole

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("bits", "k", "has_zeros"),
    [(4, 96, True), pytest.param(4, 70, False, marks=slow), pytest.param(8, 64, True, marks=slow)],
)
def test_matmul_n_bits(agreeing, bits, k, has_zeros):
    n, blocks = 24, -(-k // 32)
    body = f"""y = com.microsoft.MatMulNBits<K = {k}, N = {n}, bits = {bits}, block_size = 32>
        (x, w, scales, {"zeros" if has_zeros else '""'}, "", bias)"""
    constants = dict(w=whole(n, blocks, 4 * bits), scales=normal(n * blocks), bias=normal(n))
    graph = model(
        f"float[b, m, {k}] x", "y", body, zeros=whole(n * -(-blocks * bits // 8)), **constants
    )
    session = agreeing(graph, {"x": normal(1, 1, k)}, {"x": normal(2, 9, k)})
    assert session.kinds() == ["matmul"]


@slow
@pytest.mark.parametrize("dtype", ["u1", "i1"])
def test_dynamic_quantisation(agreeing, dtype):
    body = """q, scale, zero = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, zero, zeros)
        f = Cast<to = 1>(p) both = Mul(scale, scales) s = Mul(f, both) y = Add(s, bias)"""
    # The CPU provider's sums of pairs saturate on some processors, past 7 bits.
    weights, zeros = whole(40, 24, dtype=dtype) // 2, whole(24, dtype=dtype) // 2
    graph = model(
        "float[m, 40] x", "y", body, w=weights, zeros=zeros, scales=normal(24), bias=normal(24)
    )
    session = agreeing(graph, {"x": np.zeros((2, 40), "f4")}, {"x": normal(9, 40)})
    assert "out_type=f32" in session.steps[-1]


@slow
def test_qlinear_conv_per_channel(agreeing):
    body = "y = QLinearConv<pads = [1, 0, 1, 2], group = 2>(x, sx, zx, w, sw, zw, sy, zy, bias)"
    scales = dict(sx=0.02, sw=np.abs(normal(8, scale=0.01)), sy=0.1)
    zeros = dict(zx=np.uint8(100), zw=np.zeros(8, "i1"), zy=np.uint8(120))
    weights = dict(w=whole(8, 3, 3, 3, dtype="i1") // 2, bias=whole(8, dtype="i2").astype("i4"))
    graph = model("uint8[n, 6, 7, 7] x", "y", body, **scales, **zeros, **weights)
    agreeing(graph, {"x": whole(2, 6, 7, 7)}, tolerance=1 / 128)


CONVOLUTIONS = {
    "depthwise": ("Conv<group = 6, pads = [1, 1, 1, 1]>", (6, 1, 3, 3), (9, 8)),
    "dilated": ("Conv<dilations = [3], pads = [3, 1]>", (6, 6, 3), (20,)),
    "volume": ('Conv<auto_pad = "SAME_LOWER", strides = [2, 1, 2]>', (6, 6, 2, 3, 2), (5, 4, 5)),
    "patches": ("Conv<strides = [4, 3]>", (6, 6, 4, 3), (9, 13)),
    "upsampling": ("ConvTranspose<strides = [4], pads = [2, 2]>", (6, 6, 8), (11,)),
    "grouped_up": (
        "ConvTranspose<group = 2, strides = [2, 3], output_padding = [1, 0]>",
        (6, 3, 3, 2),
        (4, 5),
    ),
}


@slow
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions(agreeing, name):
    call, shape, pixels = CONVOLUTIONS[name]
    graph = model(
        f"float[n, 6, {str(pixels)[1:-1].rstrip(',')}] x",
        "y",
        f"y = {call}(x, w, b)",
        w=normal(*shape),
        b=normal(6),
    )
    agreeing(graph, {"x": normal(1, 6, *pixels)}, {"x": normal(3, 6, *pixels)})


@slow
def test_a_slice_of_channels_is_read_in_place(agreeing):
    body = """c = Conv(x, w) a, b = Split<axis = 1, num_outputs = 2>(c) d = Conv(b, v)
        y = Concat<axis = 1>(a, d)"""
    graph = model("float[2, 4, 5, 5] x", "y", body, w=normal(16, 4, 1, 1), v=normal(3, 8, 1, 1))
    assert "in_pitch=16" in agreeing(graph, {"x": normal(2, 4, 5, 5)}).steps[2]


@slow
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((2, 1, 2, 1, 2, 3, 4), (2, 1, 2, 1, 4, 5)),
        ((4,), (3, 4, 2)),
        ((3, 0), (0, 2)),
        ((0, 4), (4, 2)),
    ],
)
def test_batches_vectors_and_empty_matrices(agreeing, a, b):
    graph = model(f"float{list(a)} a, float{list(b)} b", "y", "y = MatMul(a, b)")
    agreeing(graph, {"a": normal(*a), "b": normal(*b)})


@pytest.mark.slow
def test_weights_that_are_also_read_as_data_outlast_their_preparing(agreeing):
    body = "p = MatMul(x, w) g = Gather(w, ids) y = Add(p, g)"
    graph = model("float[m, 32] x, int64[m] ids", "y", body, w=normal(32, 32))
    agreeing(graph, *({"x": normal(m, 32), "ids": np.arange(m)} for m in (3, 5)))


@slow
def test_the_weights_of_a_qdq_model_are_prepared(agreeing):
    body = """q = QuantizeLinear(x, scale, zero) d = DequantizeLinear(q, scale, zero)
        f = DequantizeLinear<axis = 0>(w, scales, zeros) y = Conv(d, f)"""
    weights = dict(w=whole(8, 4, 3, 3, dtype="i1"), scales=normal(8), zeros=whole(8, dtype="i1"))
    graph = model("float[n, 4, 6, 6] x", "y", body, scale=0.03, zero=np.uint8(128), **weights)
    session = agreeing(graph, {"x": normal(2, 4, 6, 6)})
    assert session.kinds() == ["map", "copy", "conv", "copy"]
    assert "constant_b=1" in session.steps[2]
