"""Channels-last convolutions as problem text."""

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import InvalidError
from ._formula import (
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
from ._view import Array, Dtype, Keys, Shape, View, packed

if TYPE_CHECKING:
    from typing_extensions import Unpack

Sizes = int | Sequence[int]
Padding = int | Sequence[int | Sequence[int]]


class Geometry(NamedTuple):
    operation: str
    stride: Any
    padding: Any
    dilation: Any
    groups: int
    extra: Any = 0  # the output padding, or the spatial shape of a gradient's result


def frozen(sizes: Any) -> Any:
    if isinstance(sizes, int):
        return sizes
    return (
        tuple(map(frozen, sizes))
        if getattr(sizes, "ndim", hasattr(sizes, "__len__"))
        else operator.index(sizes)
    )


def per_axis(name: str, sizes: Any, count: int) -> tuple[Any, ...]:
    if isinstance(sizes, tuple) and len(sizes) != count:
        raise InvalidError(f"{name} is {sizes}; it needs one number, or {count}")
    return sizes if isinstance(sizes, tuple) else (sizes,) * count


def axis_keys(geometry: Geometry, rank: int) -> dict[str, Shape]:
    pads = [per_axis("padding", pad, 2) for pad in per_axis("padding", geometry.padding, rank)]
    keys = {
        "stride": per_axis("stride", geometry.stride, rank),
        "dilation": per_axis("dilation", geometry.dilation, rank),
        "padding": tuple(before for before, _ in pads),
        "padding_after": tuple(after for _, after in pads),
    }
    if geometry.operation == "transposed":
        keys["output_padding"] = per_axis("output_padding", geometry.extra, rank)
    return keys


def output_sizes(inputs: Shape, filters: Shape, keys: dict[str, Shape]) -> Shape:
    """As clgemm_conv_output(). The library refuses the geometry that makes no sense here."""
    sizes = []
    for axis, size in enumerate(inputs):
        stride = max(keys["stride"][axis], 1)
        reach = keys["dilation"][axis] * (filters[axis] - 1) + 1
        margin = keys["padding"][axis] + keys["padding_after"][axis] - reach
        if "output_padding" in keys:
            sizes.append((size - 1) * stride - margin + keys["output_padding"][axis])
        else:
            sizes.append((size + margin) // stride + 1)
    return tuple(max(size, 0) for size in sizes)


def pitch_of(name: str, view: View, may_be_slice: bool = True) -> int | None:
    """From one pixel to the next, if the view is a slice of a wider tensor's channels."""
    if view.is_contiguous:
        return None
    pixels = view.shape[:-1]
    pitch = next((view.strides[i] for i in reversed(range(len(pixels))) if pixels[i] > 1), 0)
    strides = (*(stride * pitch for stride in packed(pixels, view.dtype).strides), 1)
    axes = zip(view.shape, view.strides, strides, strict=True)
    if may_be_slice and pitch >= view.shape[-1] and all(n == 1 or a == b for n, a, b in axes):
        return pitch
    raise NeedsCopy(name, view.shape)


def shapes_of(a: Shape, b: Shape, geometry: Geometry) -> tuple[Shape, Shape]:
    """Those of x and w."""
    rank, groups = len(a) - 2, max(geometry.groups, 1)
    if geometry.operation == "data_gradient":
        return (a[0], *per_axis("input_size", geometry.extra, rank), b[-1] * groups), b
    if geometry.operation == "filter_gradient":
        return b, (a[-1], *per_axis("filter_size", geometry.extra, rank), b[-1] // groups)
    if geometry.operation == "bias_gradient":
        return (*a[:-1], 1), (a[-1], *(1,) * (rank + 1))
    if a[-1] != (b[0] if geometry.operation == "transposed" else b[-1] * groups):
        raise InvalidError(f"x is {a} and w is {b}, whose channels differ at groups={groups}")
    return a, b


def terms_of(geometry: Geometry, w: Shape, y: Shape) -> int:
    if geometry.operation == "forward":
        return math.prod(w[1:])
    if geometry.operation in ("transposed", "data_gradient"):
        return math.prod(w[:-1]) // max(geometry.groups, 1)
    return math.prod(y[:-1])


# The tensors that are x and y, among the call's a, b and out.
ROLES = {
    "forward": ("a", "out"),
    "transposed": ("a", "out"),
    "data_gradient": ("out", "a"),
    "filter_gradient": ("b", "a"),
    "bias_gradient": (None, "a"),
}


def describe(views: dict[str, View], geometry: Geometry, words: Keys, dtype: Dtype) -> Description:
    if "b_type" in words:
        raise TypeError("Weights are for matmul; prepare a filter as an array, with its scale_b")
    a, b = views["a"].shape, views.get("b", views["a"]).shape
    if not 3 <= len(a) <= 5 or len(b) != len(a):
        raise InvalidError(f"the shapes {a} and {b} must both have 1 to 3 spatial axes and 2 more")
    operation, axes = geometry.operation, axis_keys(geometry, len(a) - 2)
    x, w = shapes_of(a, b, geometry)
    channels = w[-1] * geometry.groups if operation == "transposed" else w[0]
    y = (x[0], *output_sizes(x[1:-1], w[1:-1], axes), channels)
    x_name, y_name = ROLES[operation]
    if y_name == "a" and a != y:
        raise InvalidError(f"dy is {a}, and x of {x} with w of {w} gives {y}")
    shape = {"data_gradient": x, "filter_gradient": w, "bias_gradient": y[-1:]}.get(operation, y)
    out = views["out"] = output_view(views, shape, dtype)
    keys: Keys = {"pass": operation, "batch": x[0], "input": x[1:-1], "filter": w[1:-1], **axes}
    keys |= {"in_channels": x[-1], "out_channels": channels, "groups": geometry.groups}
    keys |= formula_keys(views, out, shape, words, has_rows=False)
    per_element = has_extra_per_element(keys)
    for name in {"a", "b", "out"} & set(views):
        key = "in_pitch" if name == x_name else "out_pitch" if name == y_name else None
        pitch = pitch_of(name, views[name], key is not None and not (per_element and name == "out"))
        keys |= {key: pitch} if key else {}
    if "c" in views:
        c = views["c"].broadcast(shape, "residual")
        keys["c_pitch"] = pitch_of("c", c, not per_element) or (
            None if out.is_contiguous else shape[-1]
        )
    return Description(problem_text("conv", keys), shape, terms_of(geometry, w, y))


def convolve(operation: str, tensors: dict[str, Array], options: Options, *sizes: Any) -> Array:
    geometry, w = Geometry(operation, *map(frozen, sizes)), tensors.get("b")
    if isinstance(w, PreparedWeights) and operation != "filter_gradient":
        return run_prepared(describe, geometry, {"a": tensors["a"]}, options, w)
    return run(describe, geometry, tensors, options, {})


def conv(
    x: Array,
    w: Array,
    *,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    **options: "Unpack[Options]",
) -> Array:
    """x is batch x spatial x channels, and w is out_channels x spatial x (channels / groups).

    `padding` is a number, one for each spatial axis, or a (before, after) pair for each. `options`
    are those of clgemm.Options: bias, activation, residual, out and so on.
    """
    return convolve("forward", {"a": x, "b": w}, options, stride, padding, dilation, groups)


def conv_transpose(
    x: Array,
    w: Array,
    *,
    stride: Sizes = 1,
    padding: Padding = 0,
    output_padding: Sizes = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    **options: "Unpack[Options]",
) -> Array:
    """As conv(), but w is channels x spatial x (out_channels / groups)."""
    sizes = stride, padding, dilation, groups, output_padding
    return convolve("transposed", {"a": x, "b": w}, options, *sizes)


def conv_data_gradient(
    dy: Array,
    w: Array,
    input_size: Sizes,
    *,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    **options: "Unpack[Options]",
) -> Array:
    """The gradient of conv() for x, whose spatial shape is `input_size`."""
    sizes = stride, padding, dilation, groups, input_size
    return convolve("data_gradient", {"a": dy, "b": w}, options, *sizes)


def conv_filter_gradient(
    dy: Array,
    x: Array,
    filter_size: Sizes,
    *,
    stride: Sizes = 1,
    padding: Padding = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    **options: "Unpack[Options]",
) -> Array:
    """The gradient of conv() for w, whose spatial shape is `filter_size`."""
    sizes = stride, padding, dilation, groups, filter_size
    return convolve("filter_gradient", {"a": dy, "b": x}, options, *sizes)


def conv_bias_gradient(dy: Array, **options: "Unpack[Options]") -> Array:
    """The sum of dy over all but its channels."""
    return convolve("bias_gradient", {"a": dy}, options, 1, 0, 1, 1)
