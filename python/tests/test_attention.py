import numpy as np
import pytest

import clgemm


def reference(q, k, v, scale=None, causal=False, mask=None, lengths=None):
    q, k, v = (np.asarray(each, "f8") for each in (q, k, v))
    k, v = (np.repeat(each, q.shape[1] // each.shape[1], 1) for each in (k, v))
    queries, keys = q.shape[2], k.shape[2]
    ends = np.reshape(keys if lengths is None else lengths, (-1, 1, 1, 1))
    v = np.where(np.arange(keys)[:, None] < ends, v, 0)
    logits = q @ k.swapaxes(2, 3) * (q.shape[3] ** -0.5 if scale is None else scale)
    if mask is not None:
        logits = np.where(mask, logits, -np.inf) if mask.dtype == bool else logits + mask
    ends = ends - causal * np.arange(queries)[::-1, None]
    logits = np.where(np.arange(keys) < ends, logits, -np.inf)
    weights = np.exp(logits - np.nan_to_num(logits.max(3, keepdims=True), neginf=0))
    return weights @ v / np.maximum(weights.sum(3, keepdims=True), 1e-300)


@pytest.fixture
def normal():
    random = np.random.default_rng(1)
    return lambda *shape, dtype="f4": random.standard_normal(shape).astype(dtype)


def assert_close(found, wanted, dtype="f4"):
    assert found.dtype == dtype and found.shape == wanted.shape
    np.testing.assert_allclose(found, wanted, atol=2e-5 if dtype == "f4" else 3e-3, equal_nan=False)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
@pytest.mark.parametrize("options", [{}, {"causal": True}, {"scale": 0.3}, {"scale": 0}])
def test_it_matches_the_definition(normal, place, fetch, dtype, options):
    q, k, v = (
        normal(2, heads, rows, 32, dtype=dtype) for heads, rows in [(6, 45), (2, 70), (2, 70)]
    )
    found = clgemm.attention(place(q), place(k), place(v), **options)
    assert_close(fetch(found), reference(q, k, v, **options), dtype)


@pytest.mark.parametrize("shape", [(70,), (45, 70), (2, 1, 1, 70), (2, 6, 45, 70), (45, 1)])
@pytest.mark.parametrize("dtype", [bool, "f4", "f8"])
def test_a_mask_broadcasts(normal, place, fetch, shape, dtype):
    q, k, v = normal(2, 6, 45, 32), normal(2, 2, 70, 32), normal(2, 2, 70, 32)
    mask = normal(*shape) > 0
    mask = mask if dtype is bool else np.where(mask, normal(*shape), -np.inf).astype(dtype)
    found = clgemm.attention(place(q), place(k), place(v), mask=place(mask))
    assert_close(fetch(found), reference(q, k, v, mask=mask))


def test_a_query_without_keys_gets_zeros(normal):
    q, k = normal(1, 1, 45, 32), normal(1, 1, 20, 32)
    assert not clgemm.attention(q, k, k, causal=True)[0, 0, :25].any()
    assert not clgemm.attention(q, k, k, mask=np.array(False)).any()
    assert not clgemm.attention(q, k[:, :, :0], k[:, :, :0]).any()
    assert clgemm.attention(q[:, :, :0], k, k).shape == (1, 1, 0, 32)


def test_a_packed_projection_is_read_and_written_in_place(normal, place, fetch):
    qkv = normal(2, 45, 3, 6, 32)
    there, out = place(qkv), place(np.zeros((2, 45, 6, 32), "f4"))
    clgemm.attention(
        *(there[:, :, i].transpose((0, 2, 1, 3)) for i in range(3)),
        out=(view := out.transpose((0, 2, 1, 3))),
    )
    getattr(view, "finish", lambda: None)()
    assert_close(fetch(out).swapaxes(1, 2), reference(*qkv.transpose(2, 0, 3, 1, 4)))


@pytest.mark.parametrize("kv_heads", [1, 2])
def test_a_cache_grows_in_place_with_few_plans(normal, place, fetch, kv_heads):
    q, cache = normal(1, 4, 1, 32), np.full((2, 1, kv_heads, 200, 32), np.nan, "f4")
    known = len(clgemm.problems())
    for keys in range(33, 100, 3):
        cache[:, :, :, :keys] = normal(2, 1, kv_heads, keys, 32)
        found = clgemm.attention(place(q), *(place(each)[:, :, :keys] for each in cache))
        assert_close(fetch(found), reference(q, *cache[:, :, :, :keys]))
    assert len(clgemm.problems()) - known <= 2


def test_it_takes_bf16(normal):
    bf16 = pytest.importorskip("ml_dtypes").bfloat16
    q, k = normal(1, 2, 45, 32, dtype=bf16), normal(1, 2, 70, 32, dtype=bf16)
    found = clgemm.attention(q, k, k)
    assert found.dtype == bf16
    np.testing.assert_allclose(found.astype("f4"), reference(q, k, k), atol=2e-2)


def test_it_agrees_with_pytorch(normal):
    torch = pytest.importorskip("torch")
    q, k, v = (torch.from_numpy(normal(2, heads, 45, 32)) for heads in (6, 2, 2))
    mask = torch.from_numpy(normal(45, 45) > 0)
    mask[3] = False
    theirs = torch.nn.functional.scaled_dot_product_attention
    assert_close(
        clgemm.attention(q, k, v, mask=mask), theirs(q, k, v, mask, enable_gqa=True).numpy()
    )
    wanted = theirs(q, k, v, is_causal=True, enable_gqa=True)
    assert_close(clgemm.attention(q, k, v, causal=True), wanted.numpy())


def test_each_sequence_has_its_length(normal, place, fetch):
    q, k, v = normal(3, 6, 45, 32), normal(3, 2, 70, 32), normal(3, 2, 70, 32)
    lengths = [70, 0, 51]
    for batch, length in enumerate(lengths):
        k[batch, :, length:] = v[batch, :, length:] = np.nan
    found = clgemm.attention(place(q), place(k), place(v), causal=True, lengths=lengths)
    assert_close(fetch(found), reference(q, k, v, causal=True, lengths=lengths))


def test_any_strides_and_fewer_axes_serve(normal):
    q, k, v = normal(45, 64)[::-1, ::2], normal(32, 70).T, normal(70, 32).astype(">f4")
    wanted = reference(*(each[None, None] for each in (q, k, v)))
    assert_close(clgemm.attention(q, k, v), wanted[0, 0])


def test_a_nan_reaches_only_its_query(normal):
    q, k = normal(1, 1, 45, 32), normal(1, 1, 70, 32)
    q[0, 0, 7, 3] = np.nan
    is_nan = np.isnan(clgemm.attention(q, k, k)[0, 0])
    assert is_nan[7].all() and is_nan.sum() == 32


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"v": np.ones((1, 2, 6, 8), "f4")}, clgemm.InvalidError, "k and v must be the same"),
        ({"q": np.ones((1, 4, 3, 9), "f4")}, clgemm.InvalidError, "depths differ"),
        ({"q": np.ones((1, 3, 3, 8), "f4")}, clgemm.InvalidError, "no multiple of kv_heads"),
        ({"q": np.ones(8, "f4")}, clgemm.InvalidError, "batch x heads x rows x depth"),
        ({"q": np.ones((1, 4, 3, 8))}, TypeError, "float64"),
        ({"k": None}, TypeError, "object"),
        ({"mask": np.ones((4, 5), bool)}, clgemm.InvalidError, "mask has the shape"),
        ({"mask": np.ones(5, int)}, TypeError, "use bool"),
        ({"lengths": [1, 2]}, clgemm.InvalidError, "lengths has 2 values"),
        ({"lengths": [1.5]}, TypeError, "lengths is float64"),
        ({"scale": np.inf}, clgemm.InvalidError, "scale is inf"),
        ({"out": np.ones((1, 4, 3, 8), "f2")}, TypeError, "out is float16"),
    ],
)
def test_bad_input_names_its_cause(change, error, cause):
    q, k = np.ones((1, 4, 3, 8), "f4"), np.ones((1, 2, 5, 8), "f4")
    with pytest.raises(error, match=cause):
        clgemm.attention(**({"q": q, "k": k, "v": k} | change))
