"""numpy.matmul's shapes and strides as problem text."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ._formula import (
    Array,
    Description,
    Keys,
    NeedsCopy,
    Options,
    Shape,
    View,
    formula_keys,
    output_view,
    problem_text,
)
from ._launch import run
from ._library import InvalidError

if TYPE_CHECKING:
    from typing_extensions import Unpack

MOST_BATCH_AXES = 4

# So many weights take so many bytes.
PACKINGS = {"i8": (1, 1), "u8": (1, 1), "i4": (2, 1), "u4": (2, 1), "e2m1": (2, 1)}
PACKINGS |= {"i2": (4, 1), "u2": (4, 1), "q4_0": (32, 18), "q8_0": (32, 34)}


@dataclasses.dataclass(frozen=True)
class Weights:
    """A quantised k x n matrix, for matmul's `b`.

    `data` has n rows of bytes, each with k weights, as docs/features.md packs them. `scale` and
    `zero` have one value, or n, or with a `block`, n rows with one for each block of k.
    """

    data: Array
    type: str
    scale: Array = None
    zero: Array = None
    block: int | None = None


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
        raise NeedsCopy("b", b.shape)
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


def batch_keys(views: dict[str, View], sizes: Shape) -> Keys:
    """Joins each axis that continues the next one in every operand."""
    axes: list[list[int]] = []
    for axis, size in enumerate(sizes):
        strides = [view.strides[axis] for view in views.values()]
        if axes and axes[-1][1:] == [stride * size for stride in strides]:
            axes[-1] = [axes[-1][0] * size, *strides]
        elif size != 1:
            axes.append([size, *strides])
    if len(axes) > MOST_BATCH_AXES:
        raise InvalidError(f"the batch {sizes} has over {MOST_BATCH_AXES} axes that do not join")
    names = ["batch", *(f"stride_{name}" for name in views)]
    return dict(zip(names, zip(*axes, strict=True), strict=False))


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


def describe(views: dict[str, View], _: None, words: Keys, out_dtype: Any) -> Description:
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
    result = views["out"] = output_view(views, shape, out_dtype)
    for name in {"out", "c", "bias", "t0", "t1", "t2"} & set(views):
        for place in lacked:
            views[name] = insert_axis(views[name], place)
    out = views["out"]
    try:
        keys = {"m": m, "n": n, "k": k} | formula_keys(views, out, words)
    except NeedsCopy as need:
        raise NeedsCopy(need.name, shape) if need.shape == out.shape else need from None
    keys |= matrix_keys("a", a) | matrix_keys("b", b, is_packed) | matrix_keys("c", out)
    operands = {"a": a.broadcast((*batch, m, k), "a"), "c": out}
    if "counts" in views:
        keys |= {"groups": b.shape[0], "stride_b": b.strides[0]}
    else:
        operands["b"] = b.broadcast((*batch, k, n), "b")
    per_element = "element" in (keys.get(name) for name in ("t0", "t1", "t2"))
    if per_element and not out.is_contiguous:
        raise InvalidError("a tensor with a value for each element needs a contiguous out")
    if "c" in views:
        c = operands["c_in"] = views["c"].broadcast(out.shape, "residual")
        if (n > 1 and c.strides[-1] != 1) or (per_element and not c.is_contiguous):
            raise NeedsCopy("c", shape)
        keys["ldc_in"] = c.strides[-2]
    keys |= batch_keys(operands, batch) if m and n and math.prod(batch) else {"m": 0}
    return Description(problem_text("matmul", keys), shape, result.dtype)


def matmul(
    a: Array, b: Array | Weights, *, counts: Array = None, **options: "Unpack[Options]"
) -> Array:
    """activation(alpha * a @ b + beta * residual + bias), with numpy.matmul's shapes.

    `options` are those of clgemm.Options: bias, activation, out, out_dtype and so on. With
    `counts`, `b` is (groups, k, n), and each of its matrices takes that many rows of `a` in turn.
    """
    tensors = {"a": a, "b": b}
    words: Keys = {}
    if isinstance(b, Weights):
        words = {"b_type": b.type.lower(), "block": b.block}
        if words["b_type"] not in PACKINGS:
            raise InvalidError(f"the type {b.type!r} is not one of {', '.join(PACKINGS)}")
        tensors["b"] = b.data
        for name, values in (("scale_b", b.scale), ("zero_b", b.zero)):
            if values is not None:
                tensors[name] = values
                is_single = math.prod(np.shape(values)) == 1
                words[name] = "tensor" if is_single else "block" if b.block else "column"
    if counts is not None:
        tensors["counts"] = counts
    return run(describe, None, tensors, options, words)


def gather(array: Array, shape: Shape) -> Array:
    """A contiguous copy of a view on the device, which PyOpenCL cannot make: its product with 1."""
    strides = View(array.shape, array.strides, array.dtype).broadcast(shape, "a tensor").strides
    place = {"data": array.base_data, "offset": array.offset, "events": array.events}
    columns = type(array)(
        array.queue, (*shape, 1), array.dtype, strides=(*strides, array.dtype.itemsize), **place
    )
    return matmul(columns, np.ones(1, array.dtype), out_dtype=array.dtype)
