"""The keyword arguments that every operation takes."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ._errors import InvalidError
from ._types import dtype_named
from ._view import Array, Keys


class Options(TypedDict, total=False):
    """The keyword arguments that every operation takes; see docs/python.md."""

    bias: Array
    activation: str | None
    out: Array
    out_dtype: Any  # as NumPy names it
    out_type: str | None  # as the library names it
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
    t0: Array
    t1: Array
    t2: Array
    tensors: Sequence[Array]  # t0 to t2 as a list
    s0: float
    s1: float
    s2: float
    s3: float
    scalars: Sequence[float]  # s0 to s3 as a list


TENSORS = {name: name for name in ("bias", "out", "t0", "t1", "t2")} | {"residual": "c"}
TENSORS |= {name: name for name in ("scale_a", "scale_b", "zero_a", "zero_b")}
WORDS = {"activation", "math", "expression", "a_expression", "b_expression", "out_dtype"}
LISTS = {"tensors": ("t0", "t1", "t2"), "scalars": ("s0", "s1", "s2", "s3")}


def sort_options(
    options: Mapping[str, Any], tensors: dict[str, Array], words: Keys, numbers: dict[str, Any]
) -> None:
    """Words decide the plan; numbers may change at each launch."""
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"there is no argument {name!r}")
        if value is None:
            continue
        if name in TENSORS:
            if TENSORS[name] in tensors:
                raise InvalidError(f"{name} is given twice: the weights have their own")
            tensors[TENSORS[name]] = value
        elif name in WORDS:
            words[name] = value
        elif name == "out_type":
            refuse_both(options, name, "out_dtype")
            words["out_dtype"] = dtype_named(value)
        elif name in LISTS:
            if len(value) > (most := len(LISTS[name])):
                raise InvalidError(f"there are {len(value)} {name}; the most is {most}")
            for key, each in zip(LISTS[name], value, strict=False):
                refuse_both(options, name, key)
                (tensors if name == "tensors" else numbers)[key] = each
        elif name in ("alpha", "beta"):
            numbers[name], numbers[f"{name}_imag"] = value.real, value.imag
        else:
            numbers[name] = value
    if "c" in tensors:
        numbers.setdefault("beta", 1)
    elif numbers.get("beta") or numbers.get("beta_imag"):
        raise InvalidError("beta multiplies the residual, and there is none")


def refuse_both(options: Mapping[str, Any], given: str, other: str) -> None:
    if options.get(other) is not None:
        raise InvalidError(f"{given} and {other} name the same thing; give one of them")


def check_exact(numbers: dict[str, Any]) -> None:
    """For 64-bit integer results, since the library takes its numbers as doubles."""
    for name, number in numbers.items():
        if abs(float(number)) < 2**63 and int(number) != int(float(number)):
            raise InvalidError(f"{name} is {number}, which a double cannot hold exactly")
