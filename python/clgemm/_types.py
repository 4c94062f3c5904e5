"""The dtype that each tensor has in the kernel. It is the same on the host and on the device."""

import importlib

import numpy as np

from ._errors import InvalidError, UnsupportedError
from ._view import Dtype, Keys, argument_name

# The last three are the dtypes of the ml_dtypes package.
TYPES = {"float32": "f32", "float64": "f64", "float16": "f16", "int8": "i8", "uint8": "u8"}
TYPES |= {"int32": "i32", "int64": "i64", "complex64": "c32", "complex128": "c64"}
TYPES |= {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}

# Sums that wrap have the same bits with a sign and without.
UNSIGNED_TYPES = {"uint32": "i32", "uint64": "i64"}

F32, F64, I32, I64 = map(np.dtype, ("f4", "f8", "i4", "i8"))


def type_name(dtype: Dtype) -> str:
    return TYPES.get(dtype.name) or UNSIGNED_TYPES[dtype.name]


def numpy_dtype(name: str) -> Dtype:
    """ml_dtypes is imported only for its own types, since that takes time."""
    if hasattr(np, name):
        return np.dtype(name)
    try:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), name))
    except ImportError:
        raise UnsupportedError(f"NumPy lacks {name}; pip install ml_dtypes") from None


def dtype_named(name: object) -> Dtype:
    numpy_names = {ours: theirs for theirs, ours in TYPES.items()}
    if not isinstance(name, str) or name.lower() not in numpy_names:
        raise InvalidError(
            f"out_type is {name!r}; use one of {', '.join(numpy_names)}, or NumPy's in out_dtype"
        )
    return numpy_dtype(numpy_names[name.lower()])


def native(dtype: Dtype) -> Dtype:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def is_integer(dtype: Dtype) -> bool:
    return dtype.kind in "biu"


def is_wide_integer(dtype: Dtype) -> bool:
    """As outputs, these wrap; bytes saturate."""
    return is_integer(dtype) and dtype.itemsize > 1


def have_same_bits(one: Dtype, other: Dtype) -> bool:
    """Whether a conversion would change no byte."""
    both_wrap = all(is_wide_integer(each) and each.isnative for each in (one, other))
    return one == other or (both_wrap and one.itemsize == other.itemsize)


def integer_dtypes(a: Dtype, b: Dtype, out: Dtype | None, terms: int) -> tuple[Dtype, Dtype]:
    common = np.result_type(a, b)
    if common.itemsize < 4:
        # Where unsigned sums could turn an int32 negative, they get an int64.
        largest = [1 if each.kind == "b" else int(np.iinfo(each).max) for each in (a, b)]
        overflows = common == np.uint16 or largest[0] * largest[1] * terms >= 2**31
        common = I64 if common.kind == "u" and overflows else I32
    if out is not None and is_wide_integer(out):
        kind = "u" if common.kind == out.kind == "u" else "i"
        common = np.dtype(f"{kind}{max(common.itemsize, out.itemsize)}")
    are_bytes = all(each.kind != "b" and each.itemsize == 1 for each in (a, b))
    return (a, b) if are_bytes and common == I32 else (common, common)


def input_dtypes(a: Dtype, b: Dtype, out: Dtype | None, terms: int) -> tuple[Dtype, Dtype]:
    """NumPy's promotion, except where the library takes the pair as it is."""
    is_float = a.name in TYPES and a.kind not in "iuc"
    if is_float and b.name in TYPES and b.itemsize <= min(a.itemsize, 2) and a.itemsize <= 4:
        return a, b

    def stand_in(own: Dtype, other: Dtype) -> Dtype:
        """NumPy does not promote the dtypes of ml_dtypes with all others, nor without loss."""
        holds_other = own.name == "bfloat16" and is_integer(other) and other.itemsize == 1
        return F32 if own.name.startswith(("float8", "bfloat")) and not holds_other else own

    common = np.result_type(stand_in(a, b), stand_in(b, a))
    return integer_dtypes(a, b, out, terms) if is_integer(common) else (common, common)


def sum_dtype(a: Dtype) -> Dtype:
    return a if a.itemsize >= 4 else I32 if is_integer(a) else F32


def output_dtype(a: Dtype, wanted: Dtype | None) -> Dtype:
    """What the kernel stores. Another byte order or a narrower integer takes a copy after it."""
    if wanted is None:
        return a if a.itemsize > 1 else sum_dtype(a)
    if is_integer(a) and is_wide_integer(wanted):
        return sum_dtype(a)
    if wanted.name not in TYPES:
        raise TypeError(f"a product of {a} cannot be stored as {wanted}")
    return native(wanted)


def zero_dtype(operand: Dtype, packed_type: object) -> Dtype:
    kind = str(packed_type)[0] if packed_type else operand.kind
    return np.dtype(np.int8 if kind == "i" else np.uint8)


def addend_dtype(name: str, own: Dtype, a: Dtype, out: Dtype) -> Dtype:
    """Python's own numbers are 64-bit, which is more than most epilogues compute in."""
    sums = sum_dtype(a)
    if is_wide_integer(out) and not is_integer(own):
        raise UnsupportedError(f"{argument_name(name)} is {own}, and the result is an integer")
    if is_integer(a) and is_integer(own):
        return own if own.name in TYPES and np.can_cast(own, sums) else sums
    if a.kind != "c" and own.name in TYPES and own.itemsize <= 4:
        return own
    return F32 if is_integer(sums) else sums


def check_dtype(name: str, dtype: Dtype) -> None:
    if not is_integer(dtype) and dtype.name not in TYPES:
        raise TypeError(
            f"{argument_name(name)} is {dtype}; use integers or one of {', '.join(TYPES)}"
        )


def attention_dtypes(own: dict[str, Dtype], wanted: Dtype | None) -> dict[str, Dtype]:
    """Q, K and V are a, b and c, and the mask is the bias. Converting a cache at each call would
    take longer than attending to it, so they must agree."""
    dtype, mask = own["a"], own.get("bias", own["a"])
    if TYPES.get(dtype.name) not in ("f32", "f16", "bf16") or {own["b"], own["c"]} != {dtype}:
        raise TypeError(
            f"q, k and v are {dtype}, {own['b']} and {own['c']};"
            " all must be float32, or float16, or bfloat16"
        )
    if wanted is not None and native(wanted) != dtype:
        raise TypeError(f"out is {wanted}, and the result is {dtype}")
    if mask.kind != "b" and (mask.kind in "iuc" or mask.name not in TYPES):
        raise TypeError(f"mask is {mask}; use bool, or floats to add")
    if "counts" in own and own["counts"].kind not in "iu":
        raise TypeError(f"lengths is {own['counts']}; use integers")
    mask = mask if mask.kind == "b" or mask == dtype else F32
    return {name: {"bias": mask, "counts": I32}.get(name, dtype) for name in (*own, "out")}


def kernel_dtypes(
    given: dict[str, Dtype], words: Keys, wanted: Dtype | None, terms: int
) -> dict[str, Dtype]:
    """For each of the given tensors and for out. Each output sums so many `terms`."""
    own = {name: native(dtype) for name, dtype in given.items() if name != "out"}
    if "attention" in words:
        return attention_dtypes(own, wanted)
    for name, dtype in own.items():
        check_dtype(name, dtype)
    a, b = own["a"], own.get("b", own["a"])
    if "b_type" in words and a.name not in TYPES:
        raise TypeError(f"a is {a}; quantised weights need a float of up to 32 bits, or bytes")
    if "b_type" not in words:
        # With zero points the sums have a sign; with an output type the caller has chosen.
        is_plain = wanted is None and not {"zero_a", "zero_b"} & set(own)
        a, b = input_dtypes(a, b, wanted, terms if is_plain else 1)
    for name in set(own) - {"a", "b"}:
        if own[name].kind == "c" and a.kind != "c":
            raise TypeError(f"{argument_name(name)} is {own[name]}, and the product is real")
    out = output_dtype(a, wanted)
    scales = {own[name] for name in own if name.startswith("scale")}
    scale = F64 if a == F64 else F32
    if len(scales) == 1 and all(each.name in ("float16", "bfloat16") for each in scales):
        scale = scales.pop()
    fixed = {"a": a, "b": b, "counts": I32, "scale_a": scale, "scale_b": scale}
    fixed |= {"zero_a": zero_dtype(a, None), "zero_b": zero_dtype(b, words.get("b_type"))}
    return {
        name: fixed[name] if name in fixed else addend_dtype(name, dtype, a, out)
        for name, dtype in own.items()
    } | {"out": out}
