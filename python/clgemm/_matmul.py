"""numpy.matmul's shapes and strides as problem text."""

from typing import TYPE_CHECKING

import numpy as np

from ._errors import InvalidError
from ._formula import (
    EXTRAS,
    Description,
    NeedsCopy,
    formula_keys,
    has_extra_per_element,
    output_view,
    problem_text,
)
from ._launch import run, run_prepared
from ._options import Options
from ._prepared import PreparedWeights
from ._view import Array, Dtype, Keys, Shape, View
from ._weights import PACKINGS, Weights, tensors_and_words

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOST_BATCH_AXES = 4


def insert_axis(view: View, place: int) -> View:
    """`place` counts from the end."""
    at = max(len(view.shape) - place, 0)
    shape, strides = view.shape, view.strides
    return View((*shape[:at], 1, *shape[at:]), (*strides[:at], 0, *strides[at:]), view.dtype)


def unpacked(b: View, type_name: str, k: int) -> View:
    count, size = PACKINGS[type_name]
    row = -(-k // count) * size
    if len(b.shape) < 2 or b.dtype.itemsize != 1 or b.shape[-1] != row:
        raise InvalidError(
            f"the weights are {b.dtype} of the shape {b.shape}; {k} of {type_name} take {row} bytes"
        )
    if not b.is_contiguous:
        raise NeedsCopy("b")
    *batch, ld, _ = (stride // size * count for stride in b.strides)
    return View((*b.shape[:-2], k, b.shape[-2]), (*batch, 1, ld), b.dtype)


def matrix_keys(letter: str, view: View, is_packed: bool = False) -> Keys:
    """Views that BLAS has a name for get that name, and so share their tuning."""
    (rows, columns), (down, across) = view.shape[-2:], view.strides[-2:]
    if is_packed or (letter != "c" and down == 1 and across >= rows > 1 and columns > 1):
        return {f"trans_{letter}": 1, f"ld{letter}": across if columns > 1 else None}
    if not rows or not columns:
        return {}
    return {f"ld{letter}": down, f"inc_{letter}": across if columns > 1 else 1}


def joined_axes(views: dict[str, View], sizes: Shape) -> list[list[int]]:
    """Sizes with their strides. Joins each axis that continues the next one in every operand."""
    axes: list[list[int]] = []
    for axis, size in enumerate(sizes):
        strides = [view.strides[axis] for view in views.values()]
        if axes and axes[-1][1:] == [stride * size for stride in strides]:
            axes[-1] = [axes[-1][0] * size, *strides]
        elif size != 1:
            axes.append([size, *strides])
    return axes


def check_shapes(a: View, b: View, given: str, is_grouped: bool) -> Shape:
    """Returns the batch's."""
    if a.shape[-1] != b.shape[-2]:
        raise InvalidError(f"the shapes {given} do not match: {a.shape[-1]} is not {b.shape[-2]}")
    if is_grouped and (len(a.shape), len(b.shape)) != (2, 3):
        raise InvalidError(f"counts need the shapes (m, k) and (groups, k, n), not {given}")
    try:
        return () if is_grouped else np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise InvalidError(f"the batches of {given} do not broadcast") from None


def stored_batch(view: View, batch: Shape) -> Shape:
    """The batch without the axes along which an operand is broadcast."""
    strides = view.broadcast((*batch, *view.shape[-2:]), "an operand").strides
    return tuple(
        size if stride or not size else 1 for size, stride in zip(batch, strides, strict=False)
    )


def spreads_per_matrix(views: dict[str, View], a: View, b: View, batch: Shape, words: Keys) -> Keys:
    """Each stored matrix has its own scales and zero points, and each group has its own of all that
    is per column. What the caller shares between them is repeated."""
    is_grouped = "counts" in views
    per_row = (*stored_batch(a, batch), a.shape[-2], 1)
    per_column = (*(b.shape[:1] if is_grouped else stored_batch(b, batch)), 1, b.shape[-1])
    spreads: Keys = {}
    for name, view in views.items():
        if name in words or not (name.endswith(("_a", "_b")) or name in ("bias", *EXTRAS)):
            continue
        if name.endswith("_b"):
            is_repeated = is_grouped or view.size != 1
        elif name.endswith("_a"):
            is_repeated = view.size != 1
        else:
            is_repeated = is_grouped and view.size != 1 and (1, *view.shape)[-2] == 1
        if is_repeated:
            spreads[name], shape = (
                ("row", per_row) if name.endswith("_a") else ("column", per_column)
            )
            if view.broadcast(shape, name).size != view.size:
                raise NeedsCopy(name, shape)
    return spreads


def check_blocks(views: dict[str, View], n: int, k: int, words: Keys) -> None:
    """Their transpose has as many values, so nothing else would notice it."""
    for name in ("scale_b", "zero_b"):
        if words.get(name) == "block":
            blocks = -(-k // int(str(words["block"])))
            if n != blocks and min(n, blocks) > 1 and views[name].shape[-2:] == (blocks, n):
                raise InvalidError(
                    f"{name} has the shape {views[name].shape}; it needs {n} rows of {blocks}"
                )


def describe(views: dict[str, View], _: None, words: Keys, out_dtype: Dtype) -> Description:
    a, b = views["a"], views["b"]
    given = f"{a.shape} and {b.shape}"
    if not a.shape or not b.shape:
        raise InvalidError(f"matmul needs an axis in each operand, not {given}")
    if is_packed := "b_type" in words:
        b = unpacked(b, str(words["b_type"]), a.shape[-1])
    # A vector is a matrix whose extra axis the result lacks. These count from the end.
    lacked = [place for place, view in enumerate((b, a)) if len(view.shape) == 1]
    a, b = insert_axis(a, 1) if 1 in lacked else a, insert_axis(b, 0) if 0 in lacked else b
    batch = check_shapes(a, b, given, "counts" in views)
    (m, k), n = a.shape[-2:], b.shape[-1]
    shape = batch + (m,) * (1 not in lacked) + (n,) * (0 not in lacked)
    views["out"] = output_view(views, shape, out_dtype)
    for name in {"out", "c", "bias", *EXTRAS} & set(views):
        for place in lacked:
            views[name] = insert_axis(views[name], place)
    out = views["out"]
    check_blocks(views, n, k, words)
    words = words | spreads_per_matrix(views, a, b, batch, words)
    keys = {"m": m, "n": n, "k": k} | formula_keys(views, out, shape, words, has_rows=True)
    keys |= matrix_keys("a", a) | matrix_keys("b", b, is_packed) | matrix_keys("c", out)
    operands = {"a": a.broadcast((*batch, m, k), "a"), "c": out}
    if "counts" in views:
        keys |= {"groups": b.shape[0], "stride_b": b.strides[0]}
    else:
        operands["b"] = b.broadcast((*batch, k, n), "b")
    per_element = has_extra_per_element(keys)
    if per_element and not out.is_contiguous:
        raise NeedsCopy("out")
    if "c" in views:
        c = operands["c_in"] = views["c"].broadcast(out.shape, "residual")
        if (n > 1 and c.strides[-1] != 1) or (per_element and not c.is_contiguous):
            raise NeedsCopy("c", shape)
        keys["ldc_in"] = c.strides[-2]
    if not out.size:
        return Description(problem_text("matmul", keys | {"m": 0}), shape, k)
    axes = joined_axes(operands, batch)
    if len(axes) > MOST_BATCH_AXES:
        # Contiguous tensors join on every axis. A vector is shared by all, so it joins too.
        for name, key in (("out", "c"), ("c", "c_in"), ("a", "a"), ("b", "b")):
            if name in views and len(joined_axes({key: operands[key]}, batch)) > 1:
                whole = (*batch, *views[name].shape[-2:]) if name in ("a", "b") else shape
                raise NeedsCopy(name, whole)
    names = ["batch", *(f"stride_{name}" for name in operands)]
    keys |= dict(zip(names, zip(*axes, strict=True), strict=False))
    return Description(problem_text("matmul", keys), shape, k)


def matmul(
    a: Array,
    b: Array | Weights | PreparedWeights,
    *,
    counts: Array = None,
    **options: "Unpack[Options]",
) -> Array:
    """activation(alpha * a @ b + beta * residual + bias), with numpy.matmul's shapes.

    `options` are those of clgemm.Options: bias, activation, out, out_dtype and so on. With
    `counts`, `b` is (groups, k, n), and each of its matrices takes that many rows of `a` in turn.
    """
    groups = {} if counts is None else {"counts": counts}
    if isinstance(b, PreparedWeights):
        return run_prepared(describe, None, {"a": a, **groups}, options, b)
    weights, words = tensors_and_words(b)
    return run(describe, None, {"a": a, **weights, **groups}, options, words)
