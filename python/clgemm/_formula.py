"""What matmul and convolution share: types, and the tensors and numbers of the epilogue."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np

from ._library import InvalidError

Array = Any  # of NumPy or of PyOpenCL, which need not be installed
Shape = tuple[int, ...]
Keys = dict[str, object]

# The last three are the dtypes of the ml_dtypes package.
TYPES = {"float32": "f32", "float64": "f64", "float16": "f16", "int8": "i8", "uint8": "u8"}
TYPES |= {"int32": "i32", "int64": "i64", "complex64": "c32", "complex128": "c64"}
TYPES |= {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}


class Options(TypedDict, total=False):
    """The keyword arguments that every operation takes; see docs/features.md."""

    bias: Array
    activation: str | None
    out: Array
    out_dtype: Any
    alpha: complex
    residual: Array
    beta: complex  # times the residual; default 1
    slope: float  # for leaky_relu
    low: float  # for clamp
    high: float
    math: str | None
    scale_a: Array
    scale_b: Array
    zero_a: Array
    zero_b: Array
    out_scale: float
    out_zero: int
    expression: str | None
    a_expression: str | None
    b_expression: str | None
    tensors: Sequence[Array]  # t0 to t2 of the expression
    scalars: Sequence[float]  # s0 to s3


class View(NamedTuple):
    """All that a plan depends on. Strides count elements."""

    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, packed_strides(self.shape), strict=True)
        return not self.size or all(size == 1 or ours == packed for size, ours, packed in axes)

    def broadcast(self, shape: Shape, name: str) -> "View":
        missing = len(shape) - len(self.shape)
        axes = list(zip(self.shape, self.strides, shape[max(missing, 0) :], strict=False))
        if missing < 0 or any(size not in (1, wanted) for size, _, wanted in axes):
            raise InvalidError(f"{name} has the shape {self.shape}, which does not fit {shape}")
        strides = (0,) * missing + tuple(stride * (size > 1) for size, stride, _ in axes)
        return View(shape, strides, self.dtype)


class Description(NamedTuple):
    text: str
    shape: Shape
    dtype: np.dtype[Any]


class NeedsCopy(Exception):
    """The library cannot read this tensor where it lies, but could read a contiguous copy."""

    def __init__(self, name: str, shape: Shape) -> None:
        self.name, self.shape = name, shape


def packed_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def type_name(dtype: np.dtype[Any]) -> str:
    if dtype.name not in TYPES:
        raise TypeError(f"{dtype} is not supported; use one of {', '.join(TYPES)}")
    return TYPES[dtype.name]


def output_view(views: dict[str, View], shape: Shape, dtype: Any) -> View:
    given, a = views.get("out"), views["a"].dtype
    if given is None:
        usual = a if a.itemsize > 1 else np.int32 if a.kind in "iu" else np.float32
        return View(shape, packed_strides(shape), np.dtype(usual if dtype is None else dtype))
    if given.shape != shape:
        raise InvalidError(f"out has the shape {given.shape}, and the result has {shape}")
    if dtype is not None and given.dtype != dtype:
        raise InvalidError(f"out is {given.dtype}, and out_dtype is {np.dtype(dtype)}")
    return given


def spread_of(name: str, shape: Shape, out: Shape) -> str:
    """Broadcasts against the output, as NumPy would. Scales may have the axes of a batch too."""
    leading = 1 if name.startswith(("scale", "zero")) else math.prod(shape[:-2])
    rows, columns = (1, 1, *shape)[-2:]
    if math.prod(shape) == 1:
        return "tensor"
    if (leading, rows, columns) == (1, 1, out[-1]) and not name.endswith("_a"):
        return "column"
    if (leading, rows, columns) == (1, (1, *out)[-2], 1) and not name.endswith("_b"):
        return "row"
    if name in ("t0", "t1", "t2"):
        return "element"
    raise InvalidError(f"{name} has the shape {shape}, which does not fit an output of {out}")


def formula_keys(views: dict[str, View], out: View, words: Keys) -> Keys:
    """`words` are keys that are settled already."""
    keys: Keys = {"type": type_name(views["a"].dtype), "out_type": type_name(out.dtype)}
    for name, view in views.items():
        if name in ("b", "c"):
            keys[f"{name}_type"] = type_name(view.dtype)
        if name in ("a", "b", "c", "out"):
            continue
        if not view.is_contiguous:
            raise NeedsCopy(name, view.shape)
        if name != "counts" and name not in words:
            keys[name] = spread_of(name, view.shape, out.shape)
        if keys.get(name) == "element" and view.shape != out.shape:
            raise NeedsCopy(name, view.broadcast(out.shape, name).shape)
        if name.startswith("scale"):
            if keys.setdefault("scale_type", type_name(view.dtype)) != type_name(view.dtype):
                raise TypeError("scale_a and scale_b must have the same dtype")
        elif name.startswith("zero") or name == "counts":
            wanted = np.dtype(np.int32) if name == "counts" else zero_dtype(views, name, words)
            if view.dtype != wanted:
                raise TypeError(f"{name} is {view.dtype}; it must be {wanted}")
        else:
            keys[f"{name}_type"] = type_name(view.dtype)
    return keys | words


def zero_dtype(operands: dict[str, Any], name: str, words: Keys) -> np.dtype[Any]:
    packed = name == "zero_b" and words.get("b_type")
    kind = str(packed)[0] if packed else operands[name[-1]].dtype.kind
    return np.dtype(np.int8 if kind == "i" else np.uint8)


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
