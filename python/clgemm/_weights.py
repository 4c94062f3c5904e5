"""Quantised weights, and the tensors and keys that they stand for."""

import dataclasses
import math

from ._errors import InvalidError
from ._foreign import as_numpy
from ._view import Array, Keys

# So many weights take so many bytes.
PACKINGS = {"i8": (1, 1), "u8": (1, 1), "i4": (2, 1), "u4": (2, 1), "e2m1": (2, 1)}
PACKINGS |= {"i2": (4, 1), "u2": (4, 1)}
# GGUF's blocks.
PACKINGS |= {"q4_0": (32, 18), "q4_1": (32, 20), "q5_0": (32, 22), "q5_1": (32, 24)}
PACKINGS |= {"q8_0": (32, 34), "iq4_nl": (32, 18), "mxfp4": (32, 17), "iq4_xs": (256, 136)}
PACKINGS |= {"q2_k": (256, 84), "q3_k": (256, 110), "q4_k": (256, 144), "q5_k": (256, 176)}
PACKINGS |= {"q6_k": (256, 210)}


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


def tensors_and_words(b: Array | Weights) -> tuple[dict[str, Array], Keys]:
    tensors = {"b": b}
    words: Keys = {}
    if isinstance(b, Weights):
        words = {"b_type": b.type.lower(), "block": b.block}
        if words["b_type"] not in PACKINGS:
            raise InvalidError(f"the type {b.type!r} is not one of {', '.join(PACKINGS)}")
        tensors["b"] = b.data
        for name, values in (("scale_b", b.scale), ("zero_b", b.zero)):
            if values is not None:
                tensors[name] = values
                shape = values.shape if hasattr(values, "shape") else as_numpy(values).shape
                is_single = math.prod(shape) == 1
                words[name] = "tensor" if is_single else "block" if b.block else "column"
    return tensors, words
