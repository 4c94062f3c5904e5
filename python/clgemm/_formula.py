"""What matmul and convolution share in problem text: types, and the epilogue's tensors."""

import math
from typing import NamedTuple

from ._errors import InvalidError, UnsupportedError
from ._types import UNSIGNED_TYPES, type_name
from ._view import Dtype, Keys, Shape, View, packed

EXTRAS = ("t0", "t1", "t2")


class Description(NamedTuple):
    text: str
    shape: Shape
    terms: int  # in the sum of one output


class NeedsCopy(Exception):
    """The library cannot use this tensor where it lies, but could use a contiguous copy, which is
    broadcast to `shape` if there is one."""

    def __init__(self, name: str, shape: Shape | None = None) -> None:
        self.name, self.shape = name, shape


class BiasPerElement(Exception):
    """The library has no such bias, but C can stand for it."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape


def output_view(views: dict[str, View], shape: Shape, dtype: Dtype) -> View:
    given = views.get("out", packed(shape, dtype))
    if given.shape != shape:
        raise InvalidError(f"out has the shape {given.shape}, and the result has {shape}")
    return given


def spread_of(name: str, shape: Shape, out: Shape, has_rows: bool) -> str:
    """Broadcasts against the output, as NumPy would."""
    if math.prod(shape) == 1:
        return "tensor"
    if math.prod(shape[:-1]) == 1 and shape[-1] == out[-1] and not name.endswith("_a"):
        return "column"
    if has_rows and math.prod(shape[:-2]) == 1 and shape[-2:] == (out[-2], 1):
        return "row"
    if name == "bias" or name in EXTRAS:
        return "element"
    raise InvalidError(f"{name} has the shape {shape}, which does not fit an output of {out}")


def tensor_keys(name: str, view: View, spread: object) -> Keys:
    if not view.is_contiguous:
        raise NeedsCopy(name)
    if name == "counts":
        return {}
    if name.startswith("zero"):
        return {name: spread}
    return {
        name: spread,
        f"{name.removesuffix('_a').removesuffix('_b')}_type": type_name(view.dtype),
    }


def unsigned_keys(out: Dtype, words: Keys) -> Keys:
    """Kernels take these results for signed ones, so they must not compare or divide them."""
    activation = str(words.get("activation", "none")).strip().lower()
    if activation == "clamp" or words.get("expression"):
        raise UnsupportedError(
            f"{out} with clamp or an expression is not supported; ask for out_dtype='int64'"
        )
    return {"activation": None} if activation == "relu" else {}


def formula_keys(
    views: dict[str, View], out: View, shape: Shape, words: Keys, has_rows: bool
) -> Keys:
    """`words` are keys that are settled already. `shape` is the result's, as the caller sees it."""
    keys: Keys = {"type": type_name(views["a"].dtype), "out_type": type_name(out.dtype)}
    for name, view in views.items():
        if name in ("b", "c") and f"{name}_type" not in words:
            keys[f"{name}_type"] = type_name(view.dtype)
        if name in ("a", "b", "c", "out"):
            continue
        is_settled = name in words or name == "counts"
        spread = words.get(name) if is_settled else spread_of(name, view.shape, out.shape, has_rows)
        if spread == "element":
            view.broadcast(out.shape, name)
            if name == "bias":
                raise BiasPerElement(shape)
            if view.shape != out.shape:
                raise NeedsCopy(name, shape)
        keys |= tensor_keys(name, view, spread)
    return (
        keys | words | (unsigned_keys(out.dtype, words) if out.dtype.name in UNSIGNED_TYPES else {})
    )


def has_extra_per_element(keys: Keys) -> bool:
    """Such a tensor is laid out as C, so C and the output must be as contiguous as it is."""
    return "element" in (keys.get(name) for name in EXTRAS)


def problem_text(operation: str, keys: Keys) -> str:
    def spell(name: str, value: object) -> str:
        if isinstance(value, tuple | list):
            return "x".join(map(str, value))
        if isinstance(value, str) and ('"' in value or "\0" in value):
            raise InvalidError(f"{name} must hold no quote and no NUL: {value!r}")
        is_word = isinstance(value, str) and "expression" not in name
        return f'"{str(value).strip().lower() if is_word else value}"'

    pairs = (f"{name}={spell(name, value)}" for name, value in keys.items() if value is not None)
    return " ".join((operation, *pairs))
