"""ONNX Runtime's own operators, and others that ONNX's node cases say little about."""

import numpy as np
import pytest
from graphs import model, normal, rng, whole

pytestmark = pytest.mark.slow
KINDS = {"float32": "float", "int32": "int32", "int64": "int64", "uint8": "uint8", "int8": "int8"}


@pytest.fixture
def node(agreeing):
    """Checks one node. Its operands are fed, but for those that are wrapped in a list."""

    def check(call, *operands, outputs="y", **settings):
        names = ['""' if each is None else f"x{i}" for i, each in enumerate(operands)]
        named = dict(zip(names, operands, strict=True))
        feeds = {name: each for name, each in named.items() if isinstance(each, np.ndarray)}
        constants = {name: each[0] for name, each in named.items() if isinstance(each, list)}
        inputs = ", ".join(
            f"{KINDS[each.dtype.name]}{list(each.shape) or ''} {name}"
            for name, each in feeds.items()
        )
        body = f"{outputs} = {call}({', '.join(names)})"
        wanted = outputs.replace('""', "").replace(",", " ")
        return agreeing(model(inputs, wanted, body, **constants), feeds, optimise=False, **settings)

    return check


def ints(*numbers):
    return np.array(numbers, "i4")


@pytest.mark.parametrize("name", ["Gelu", "QuickGelu", "BiasGelu", "FastGelu"])
def test_gelus(node, name):
    bias = [[normal(24)]] if name in ("BiasGelu", "FastGelu") else []
    node(f"com.microsoft.{name}", normal(2, 3, 24, scale=3), *bias)


@pytest.mark.parametrize(
    ("name", "vectors"), [("", 1), ("", 3), ("Simplified", 1), ("Simplified", 2)]
)
def test_norms_with_a_skip(node, name, vectors):
    call = f"com.microsoft.Skip{name}LayerNormalization<epsilon = 0.01>"
    parameters = [[normal(24)] for _ in range(vectors)]
    node(call, normal(2, 3, 24), normal(2, 3, 24), *parameters, outputs='y, "", "", sum')


@pytest.mark.parametrize(
    ("attributes", "shape", "positions"),
    [
        ("interleaved = 0", (2, 3, 32), rng.integers(9, size=(2, 3))),
        ("interleaved = 1", (2, 4, 3, 8), np.array([4])),
        ("num_heads = 2, rotary_embedding_dim = 8", (2, 3, 32), rng.integers(9, size=(2, 3))),
    ],
)
def test_rotary_embedding(node, attributes, shape, positions):
    call = f"com.microsoft.RotaryEmbedding<{attributes}>"
    node(call, normal(*shape), positions, [normal(9, 4)], [normal(9, 4)])


PADDINGS = {
    "none": None,
    "ends": ints(5, 2),
    "ends and starts": ints(5, 4, 2, 0),
    "keys": rng.integers(2, size=(2, 5)).astype("i4") | ints(1, 0, 0, 0, 0),
    "queries and keys": np.tile(np.tri(5, dtype="i4"), (2, 1, 1)),
}


@pytest.mark.parametrize("padding", PADDINGS)
def test_attention_with_its_projections(node, padding):
    weights = [normal(24, 48, scale=0.2)], [normal(48)]
    operands = normal(2, 5, 24), *weights, PADDINGS[padding], None, normal(1, 2, 5, 5)
    session = node("com.microsoft.Attention<num_heads = 2>", *operands)
    assert "constant_b=1" in session.steps[0]
    assert "attention" in session.kinds()


@pytest.mark.parametrize("padding", [np.ones((2, 1), "i4"), np.zeros((1, 1), "i4")])
def test_one_padding_for_all_keys(node, padding):
    weights = [normal(24, 48, scale=0.2)], [normal(48)]
    node("com.microsoft.Attention<num_heads = 2>", normal(2, 5, 24), *weights, padding)


def test_a_padding_with_the_offsets_of_its_sequences(node):
    call, padding = "com.microsoft.MultiHeadAttention<num_heads = 2>", ints(3, 2, 0, 3, 6, 0, 3, 6)
    node(call, *normal(3, 2, 3, 16), None, padding)


@pytest.mark.parametrize(("cap", "is_fused"), [(0.0, True), (50.0, False)])
def test_attention_keeps_a_nan_and_zeroes_a_hidden_query(ours, cap, is_fused):
    inputs = ", ".join(f"float[1, 1, 3, 8] {name}" for name in "qkv") + ", bool[3, 3] seen"
    graph = model(inputs, "y", f"y = Attention<softcap = {cap}>(q, k, v, seen)", opset=23)
    feeds = dict(zip("qkv", normal(3, 1, 1, 3, 8), strict=True), seen=np.tri(3, 3, -1, bool))
    feeds["q"][0, 0, 2, 0] = np.nan
    session = ours(graph, optimise=False)
    hidden, first, spoilt = session.run(feeds)[0][0, 0]
    assert ("attention" in session.kinds()) == is_fused
    assert not hidden.any()
    np.testing.assert_allclose(first, feeds["v"][0, 0, 0], rtol=1e-6)
    assert np.isnan(spoilt).all()


def test_scores_may_pass_the_limit_of_a_tensor(ours):
    """There are 2^31 of them. Equal keys make each output the mean of the values."""
    inputs = ", ".join(f"float[1, 32, 8192, 4] {name}" for name in "qkv")
    q, v = normal(2, 1, 32, 8192, 4)
    session = ours(model(inputs, "y", "y = Attention(q, k, v)", opset=23), optimise=False)
    (y,) = session.run({"q": q, "k": np.zeros_like(q), "v": v})
    np.testing.assert_allclose(y, np.broadcast_to(v.mean(2, keepdims=True), y.shape), atol=1e-5)


def test_multi_head_attention(node):
    call, bias = "com.microsoft.MultiHeadAttention<num_heads = 2>", [normal(48)]
    queries, keys, values = normal(3, 2, 3, 16)
    past = normal(2, 2, 2, 2, 8)
    node(call, queries, keys, values, bias, PADDINGS["keys"], None, *past, outputs="y, k, v")
    node(call, queries, *normal(2, 2, 2, 7, 8), bias, None, normal(2, 1, 3, 7))


DECODINGS = {  # queries, the cache's rows, and each sequence's keys
    "prompt": (4, 0, [4, 4]),
    "padded prompt": (4, 0, [4, 2]),
    "token": (1, 5, [6, 6]),
    "tokens at two places": (1, 5, [3, 6]),
    "roomy cache": (1, 9, [4, 4]),
    "later prompt": (3, 2, [5]),
}


@pytest.mark.parametrize("form", ["plain", "packed and turned", "biased"])
@pytest.mark.parametrize("name", DECODINGS)
def test_group_query_attention(node, name, form):
    queries, rows, keys = DECODINGS[name]
    batch, is_packed = len(keys), form == "packed and turned"
    new = [normal(batch, queries, heads * 16) for heads in (4, 2, 2)]
    new = [np.concatenate(new, 2), None, None] if is_packed else new
    past = normal(2, batch, 2, rows, 16)
    for sequence, count in enumerate(keys):
        past[:, sequence, :, max(count - queries, 0) :] = 0
    more = [[normal(9, 8)], [normal(9, 8)]] if is_packed else []
    more = [None, None, None, normal(batch, 1, queries, max(keys))] if form == "biased" else more
    attributes = f"num_heads = 4, kv_num_heads = 2, do_rotary = {int(is_packed)}"
    lengths = ints(*keys) - 1, np.array(max(keys), "i4")
    call = f"com.microsoft.GroupQueryAttention<{attributes}>"
    session = node(call, *new, *past, *lengths, *more, outputs="y, k, v")
    assert any("kv_heads=2" in step for step in session.steps)


def quantised(*shape):
    return whole(*shape), [np.float32(0.02)], [np.uint8(120)]


ONE_STEP = 1.01 / 128
QLINEAR = {
    "Add": (2, 0.03),
    "Mul": (2, 0.04),
    "Sigmoid": (1, 0.008),
    "LeakyRelu<alpha = 0.2>": (1, 0.02),
    "Softmax<axis = 1, opset = 13>": (1, 1 / 256),
    "Softmax<axis = 2, opset = 11>": (1, 1 / 1024),
    "GlobalAveragePool": (1, 0.004),
    "AveragePool<kernel_shape = [3, 2], pads = [1, 0, 1, 1]>": (1, 0.01),
}


@pytest.mark.parametrize("call", QLINEAR)
def test_qlinear(node, call):
    count, scale = QLINEAR[call]
    operands = [each for _ in range(count) for each in quantised(2, 9, 4, 5)]
    out = [np.float32(scale)], [np.uint8(100)]
    node(f"com.microsoft.QLinear{call}", *operands, *out, tolerance=ONE_STEP)


def test_qlinear_concat(node):
    operands = [np.float32(0.03)], [np.uint8(9)], *quantised(2, 3), *quantised(2, 9)
    node("com.microsoft.QLinearConcat<axis = 1>", *operands, tolerance=ONE_STEP)


@pytest.mark.parametrize("out", [(), ([np.float32(0.1)], [np.uint8(100)])], ids=["f32", "u8"])
def test_qgemm(node, out):
    weights = (
        [whole(24, 40, dtype="i1") // 2],
        [np.abs(normal(24, scale=0.01))],
        [np.zeros(24, "i1")],
    )
    bias = [whole(24, dtype="i2").astype("i4") // 8]
    operands = *quantised(3, 40), *weights, bias, *out
    session = node(
        "com.microsoft.QGemm<transB = 1>", *operands, tolerance=ONE_STEP if out else 1e-6
    )
    assert session.kinds() == ["matmul"]


@pytest.mark.parametrize(
    ("equation", "left", "right"),
    [
        ("bqhd,bkhd->bhqk", (2, 3, 4, 5), (2, 6, 4, 5)),
        ("bhwc, hkc -> bhwk", (2, 3, 4, 5), (3, 6, 5)),
        ("i,j->ji", (3,), (4,)),
        ("...ij,...jk->...ik", (2, 3, 4, 5), (2, 1, 5, 6)),
        ("a...cd,dce->ea...", (2, 3, 4, 5, 6), (6, 5, 7)),
        ("ij,ij->", (3, 4), (3, 1)),
    ],
)
def test_einsum(node, equation, left, right):
    node(f'Einsum<equation = "{equation}">', normal(*left), normal(*right))
    node(f'Einsum<equation = "{equation}">', normal(*left), [normal(*right)])


def test_a_constant_of_einsum_broadcasts_to_each_shape(agreeing):
    body = 'y = Einsum<equation = "bhd,hdn->bn">(x, w)'
    feeds = ({"x": normal(2, heads, 8)} for heads in (1, 4, 5))
    agreeing(model("float[b, h, 8] x", "y", body, w=normal(1, 8, 16)), *feeds, optimise=False)


@pytest.mark.parametrize("equation", ["ii,ij->j", "ij,kl->il", "ij,jk"])
def test_other_einsums_are_left(node, equation):
    node(f'Einsum<equation = "{equation}">', normal(3, 3), normal(3, 3), left=["Einsum"])


def test_a_resize_to_the_same_size_copies(node):
    node('Resize<mode = "linear">', normal(1, 2, 5, 4), None, [np.array([1, 1, 1.1, 1.1], "f4")])


def test_a_nan_is_the_extreme(ours):
    body = "p = MaxPool<kernel_shape = [2]>(x) most = ArgMax<axis = 2, keepdims = 0>(x)"
    x = np.array([[[1, np.nan, 3, 2]]], "f4")
    pooled, most = ours(model("float[1, 1, 4] x", "p most", body)).run({"x": x})
    np.testing.assert_array_equal(pooled, [[[np.nan, np.nan, 3]]])
    assert most == 1


def test_a_stored_product_past_the_limit_is_refused(ours):
    session = ours(model("float[m, 1] a, float[1, m] b", "y", "p = MatMul(a, b) y = Tanh(p)"))
    with pytest.raises(Exception, match=r"65536.* is past the limit"):
        session.run({"a": normal(65536, 1), "b": normal(1, 65536)})
