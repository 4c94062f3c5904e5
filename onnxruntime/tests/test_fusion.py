"""Small models give the CPU provider's results, in the steps that they should take."""

import numpy as np
import pytest
from graphs import encoder, model, normal, residual_network, tokens

TYPES = [("f4", 2e-5), pytest.param("f2", 5e-3, marks=pytest.mark.slow)]


@pytest.mark.parametrize(("dtype", "tolerance"), TYPES)
def test_an_encoder_layer(agreeing, dtype, tolerance):
    session = agreeing(encoder(dtype), tokens(1, 1), tokens(3, 11), tolerance=tolerance)
    assert session.subgraphs == 1
    assert session.kinds() == ["gather", "matmul", "map", "attention", "matmul", "norm", "matmul"]
    assert "n=96 k=32" in session.steps[1]
    assert "activation=gelu" in session.steps[-1]
    assert all("constant_b=1" in step for step in session.steps if "matmul" in step)


@pytest.mark.parametrize(("dtype", "tolerance"), TYPES)
def test_a_residual_network_stays_channels_last(agreeing, dtype, tolerance):
    feeds = ({"x": normal(*shape, dtype=dtype)} for shape in [(1, 3, 9, 9), (2, 3, 21, 17)])
    session = agreeing(residual_network(dtype), *feeds, tolerance=tolerance)
    assert session.kinds() == ["copy", "conv", "pool", "conv", "reduce", "matmul"]


def test_a_chain_is_one_kernel(agreeing):
    body = "a = Mul(x, x) b = Add(a, row) c = Less(b, x) d = Tanh(b) y = Where(c, d, a)"
    graph = model("float[m, 13] x", "y", body, row=normal(13))
    assert agreeing(graph, {"x": normal(5, 13)}).kinds() == ["map"]


def test_the_arena_reuses_memory(ours, capfd):
    body = " ".join(f"x{i + 1} = Softmax(x{i})" for i in range(20))
    session = ours(model("float[m, n] x0", "x20", body)).session
    session.run(None, {"x0": normal(64, 64)})
    assert f"an arena of {2 * 64 * 64 * 4 + 256} bytes" in capfd.readouterr().err


GELU_TANH = """c = Pow(p, three) d = Mul(c, weight) e = Add(p, d) f = Mul(e, root) g = Tanh(f)
    h = Add(g, one) i = Mul(p, half) y = Mul(i, h)"""
RELU6_SWISH = "a = Add(p, three) c = Clip(a, zero, six) m = Mul(p, c) y = Div(m, six)"
EPILOGUES = {
    "scale": ("q = Div(p, three) y = Add(q, row)", "bias=1"),
    "clamp": ("y = Clip(p, half, three)", "activation=clamp"),
    "leaky": ("y = LeakyRelu<alpha = 0.3>(p)", "activation=leaky_relu"),
    "silu": ("s = Sigmoid(p) y = Mul(s, p)", "activation=silu"),
    "hard_swish": ("h = HardSwish(p) y = Add(h, x)", "1.0f)) + t0)"),
    "relu6_swish": (RELU6_SWISH, "clamp(x"),
    "gelu_tanh": (GELU_TANH, "activation=gelu_tanh"),
    "layer_scale": ("a = Add(p, row) b = Mul(a, row) y = Add(b, x)", "((x * t0) + t1)"),
    "gate": ("r = Relu(p) y = Mul(r, x)", "(x * t0)"),
    "regrouped": ("r = Reshape(p, rows) y = Relu(r)", "activation=relu"),
    # These must stay out of it.
    "scaled_bias": ("a = Add(p, row) r = Relu(a) y = Div(r, three)", None),
    "reciprocal": ("y = Div(three, p)", None),
    "crossed_bounds": ("y = Clip(p, three, half)", None),
    "two_users": ("r = Relu(p) y = Sub(r, p)", None),
    "per_row": ("y = Add(p, column)", None),
    "nearly_swish": (RELU6_SWISH.replace("Div(m, six)", "Div(m, three)"), None),
    "nearly_gelu": (GELU_TANH.replace("Mul(c, weight)", "Mul(c, half)"), None),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EPILOGUES)
def test_epilogues(agreeing, name):
    body, fused = EPILOGUES[name]
    numbers = dict(half=0.5, one=1.0, three=3.0, weight=0.044715, root=(2 / np.pi) ** 0.5)
    numbers |= dict(zero=0.0, six=6.0)
    tensors = dict(w=normal(16, 16), row=normal(16), column=normal(5, 1), rows=[-1, 16])
    graph = model("float[b, 5, 16] x", "y", f"p = MatMul(x, w) {body}", **numbers, **tensors)
    session = agreeing(graph, {"x": normal(2, 5, 16)}, tolerance=1e-3, optimise=False)
    assert session.kinds() == ["matmul"] + ["map"] * (not fused)
    assert (fused or "") in session.steps[0]


@pytest.mark.slow
def test_rms_norm_with_casts(agreeing):
    body = """w = Cast<to = 1>(x) s = Pow(w, two) m = ReduceMean(s, last) e = Add(m, epsilon)
        r = Sqrt(e) i = Reciprocal(r) n = Mul(w, i) h = Cast<to = 10>(n) y = Mul(gamma, h)"""
    constants = dict(two=2.0, last=[-1], epsilon=1e-6, gamma=normal(300, dtype="f2"))
    graph = model("float16[m, 300] x", "y", body, **constants)
    session = agreeing(graph, {"x": normal(7, 300, dtype="f2", scale=300)}, tolerance=2e-3)
    assert session.kinds() == ["norm"]


@pytest.mark.slow
def test_pytorchs_attention_with_grouped_heads(agreeing):
    def repeated(name):
        return f"""{name}0 = Unsqueeze({name}, third) {name}1 = Expand({name}0, repeats)
            {name}2 = Reshape({name}1, heads)"""

    body = f"""{repeated("k")} {repeated("v")} kt = Transpose<perm = [0, 1, 3, 2]>(k2)
        qs = Mul(q, scale) ks = Mul(kt, scale) s = MatMul(qs, ks) m = Where(seen, zero, hidden)
        l = Add(s, m) p = Softmax(l) n = IsNaN(p) g = Where(n, zero, p) y = MatMul(g, v2)"""
    inputs = "float[2, 6, 3, 8] q, float[2, 2, 5, 8] k, float[2, 2, 5, 8] v, bool[3, 5] seen"
    shapes = dict(third=[2], repeats=[1, 1, 3, 1, 1], heads=[2, 6, 5, 8])
    graph = model(inputs, "y", body, scale=0.6, zero=0.0, hidden=-np.inf, **shapes)
    feeds = {"q": normal(2, 6, 3, 8), "k": normal(2, 2, 5, 8), "v": normal(2, 2, 5, 8)}
    session = agreeing(graph, feeds | {"seen": np.tri(3, 5, -1, bool)})
    assert session.kinds() == ["map", "attention"]
    assert "kv_heads=2" in session.steps[1]


def test_a_sentence_of_padding_alone(agreeing):
    feeds = tokens(3, 11)
    feeds["mask"][1] = 0
    agreeing(encoder(), feeds)


@pytest.mark.parametrize("outputs", ["y", "y r"])
@pytest.mark.slow
def test_only_the_token_that_is_read_is_computed(agreeing, outputs):
    body = """r = Add(x, positions) n = LayerNormalization(r, row, row) p = MatMul(n, w)
        s = Add(p, r) y = Gather<axis = 1>(s, last)"""
    constants = dict(positions=normal(5, 32), row=normal(32), w=normal(32, 32), last=-1)
    session = agreeing(
        model("float[b, 5, 32] x", outputs, body, **constants), {"x": normal(3, 5, 32)}
    )
    assert any(step.startswith("matmul m=3 ") for step in session.steps)


@pytest.mark.slow
@pytest.mark.parametrize("length", [8, 200, 768, 1001, 4096, 4104])
def test_the_norm_for_gpus(agreeing, monkeypatch, length):
    monkeypatch.setenv("CLGEMM_TEST_AS_GPU", "1")
    body = "y = LayerNormalization(x, scale, shift) z = RMSNormalization(x, scale)"
    constants = dict(scale=normal(length), shift=normal(length))
    graph = model(f"float[m, {length}] x", "y z", body, opset=23, **constants)
    agreeing(graph, {"x": normal(7, length) + 3})


def test_a_slice_of_rows_that_were_regrouped(agreeing):
    body = """p = MatMul(x, w) f = Reshape(p, other) s = Add(f, r) b = Reshape(s, own)
        y = Gather<axis = 1>(b, one)"""
    constants = dict(w=normal(32, 32), other=[5, 3, 32], own=[3, 5, 32], one=1)
    graph = model("float[3, 5, 32] x, float[5, 3, 32] r", "y", body, **constants)
    agreeing(graph, {"x": normal(3, 5, 32), "r": normal(5, 3, 32)}, optimise=False)


def test_a_residual_is_overwritten_only_by_its_last_reader(agreeing):
    body = """p = MatMul(u, w) a = Add(p, x) q = MatMul(a, w) b = Add(q, a)
        r = MatMul(v, w) c = Add(r, b)
        s = MatMul(u, w2) d = Add(s, c) t = MatMul(c, w) y = Add(t, d)"""
    inputs = "float[3, 32] x, float[3, 32] u, float[3, 32] v"
    graph = model(inputs, "y b", body, w=normal(32, 32), w2=normal(32, 32))
    session = agreeing(graph, {name: normal(3, 32) for name in ("x", "u", "v")}, optimise=False)
    assert session.kinds() == ["matmul"] * 5


MASKINGS = {
    "two sums": ("a = Add(s, bias) l = Add(row, a)", True),
    "a choice": ("l = Where(seen, s, lowest)", True),
    "a choice and a sum": ("n = Not(seen) a = Where(n, lowest, s) l = Add(a, bias)", True),
    "a choice that hides little": ("l = Where(seen, s, half)", False),
    "a scaled mask": ("a = Add(s, bias) l = Mul(a, half)", False),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MASKINGS)
def test_masks_of_attention(agreeing, name):
    """The first query sees no key."""
    masking, is_fused = MASKINGS[name]
    body = f"p = MatMul(q, k) s = Mul(p, half) {masking} w = Softmax(l) y = MatMul(w, v)"
    inputs = "float[2, 3, 8] q, float[2, 8, 5] k, float[2, 5, 8] v, bool[3, 5] seen"
    constants = dict(bias=normal(2, 3, 5), row=normal(5), half=0.5, lowest=np.finfo("f4").min)
    feeds = dict(
        q=normal(2, 3, 8), k=normal(2, 8, 5), v=normal(2, 5, 8), seen=np.tri(3, 5, -1, bool)
    )
    session = agreeing(model(inputs, "y", body, **constants), feeds, optimise=False)
    assert ("attention" in session.kinds()) == is_fused


@pytest.mark.slow
def test_a_convolution_takes_in_its_padding(agreeing):
    body = "p = Pad(x, pads) y = Conv<strides = [2, 2], pads = [1, 0, 0, 0]>(p, w)"
    graph = model(
        "float[1, 4, 7, 6] x", "y", body, pads=[0, 0, 1, 0, 0, 0, 2, 1], w=normal(8, 4, 3, 3)
    )
    assert agreeing(graph, {"x": normal(1, 4, 7, 6)}, optimise=False).kinds() == [
        "copy",
        "conv",
        "copy",
    ]
