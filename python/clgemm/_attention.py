"""Attention's shapes and strides as problem text."""

import math

from ._errors import InvalidError
from ._formula import Description, NeedsCopy, output_view, problem_text
from ._launch import run
from ._types import type_name
from ._view import Array, Dtype, Keys, View

# The library's operands, as the caller knows them.
NAMES = {"a": "q", "b": "k", "c": "v", "bias": "mask", "out": "out"}


def with_four_axes(view: View) -> View:
    missing = 4 - len(view.shape)
    return View((1,) * missing + view.shape, (0,) * missing + view.strides, view.dtype)


def check_shapes(q: View, k: View, v: View) -> None:
    given = f"q, k and v have the shapes {q.shape}, {k.shape} and {v.shape}"
    if not 2 <= len(q.shape) == len(k.shape) <= 4:
        raise InvalidError(f"{given}; each must be batch x heads x rows x depth")
    if k.shape != v.shape:
        raise InvalidError(f"{given}; those of k and v must be the same")
    if q.shape[-1] != k.shape[-1]:
        raise InvalidError(f"{given}, whose depths differ")
    if len(q.shape) == 4 and k.shape[0] not in (1, q.shape[0]):
        raise InvalidError(f"{given}, whose batches differ")


def planned_keys(k: View, queries: int) -> int:
    """The start of a cache grows at each call. One plan serves it until its length has doubled."""
    batch, heads, keys, _ = k.shape
    may_grow = queries < keys and (not k.is_contiguous or batch * heads == 1)
    return 1 << (keys - 1).bit_length() if may_grow else keys


def describe(views: dict[str, View], causal: bool, _: Keys, out_dtype: Dtype) -> Description:
    check_shapes(views["a"], views["b"], views["c"])
    shape = views["a"].shape
    views["out"] = output_view(views, shape, out_dtype)
    batch, heads, queries, depth = with_four_axes(views["a"]).shape
    k = with_four_axes(views["b"])
    _batch, kv_heads, keys, _depth = k.shape
    if "counts" in views:
        if views["counts"].size != batch:
            raise InvalidError(f"lengths has {views['counts'].size} values, and the batch {batch}")
        if not views["counts"].is_contiguous:
            raise NeedsCopy("counts")
    text: Keys = {"batch": batch, "heads": heads, "kv_heads": kv_heads, "queries": queries}
    text |= {"keys": planned_keys(k, queries), "depth": depth, "type": type_name(out_dtype)}
    text |= {"causal": int(causal), "ragged": int("counts" in views)}
    if not kv_heads:
        raise InvalidError(f"k has the shape {views['b'].shape}, with no heads")
    shapes = dict.fromkeys(("a", "out"), (batch, heads, queries, depth))
    shapes |= dict.fromkeys("bc", (batch, kv_heads, keys, depth))
    shapes["bias"] = batch, heads, queries, keys
    for name in NAMES.keys() & views.keys():
        view = views[name].broadcast(shapes[name], NAMES[name])
        if view.shape[3] > 1 and view.strides[3] != 1 and view.size:
            raise NeedsCopy(name, (*views[name].shape[:-1], view.shape[3]))
        if view.size:
            text[f"stride_{NAMES[name]}"] = view.strides[:3]
    if "bias" in views:
        dtype = views["bias"].dtype
        text["mask"] = "bool" if dtype.kind == "b" else type_name(dtype)
    return Description(problem_text("attention", text), shape, keys)


def attention(
    q: Array,
    k: Array,
    v: Array,
    scale: float | None = None,
    causal: bool = False,
    mask: Array = None,
    *,
    lengths: Array = None,
    out: Array = None,
) -> Array:
    """softmax(scale * q @ k.mT + mask) @ v, for arrays of batch x heads x rows x depth.

    `scale` defaults to 1 / sqrt(depth). Each head of `k` and `v` may serve several adjacent heads
    of `q`. With `causal`, the last query sees every key. A boolean `mask` hides the keys where it
    is False; one of floats is added. `lengths` has the number of keys of each sequence.
    A query that sees no key gets zeros.
    """
    if scale is not None and not math.isfinite(scale):
        raise InvalidError(f"scale is {scale}; it must be finite")
    given = {"a": q, "b": k, "c": v, "bias": mask, "counts": lengths, "out": out}
    tensors = {name: each for name, each in given.items() if each is not None or name in "abc"}

    def numbers(arrays: dict[str, Array]) -> Keys:
        """The library's alpha multiplies the default scale."""
        alpha = 1 if scale is None else scale * math.sqrt(arrays["a"].shape[-1])
        return {"alpha": alpha, "keys": arrays["b"].shape[-2]}

    return run(describe, bool(causal), tensors, {}, {"attention": True}, numbers_of=numbers)
