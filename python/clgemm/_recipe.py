"""From the shapes, strides and dtypes of a call to a plan, and the copies that it needs first."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ._errors import InvalidError, UnsupportedError
from ._formula import BiasPerElement, Description, NeedsCopy
from ._library import Context, Plan
from ._types import (
    F32,
    I32,
    have_same_bits,
    is_integer,
    is_wide_integer,
    kernel_dtypes,
    sum_dtype,
    type_name,
)
from ._view import Array, Dtype, Keys, Shape, View, packed, packed_like, view_in_place

Describe = Callable[[dict[str, View], Any, Keys, Dtype], Description]

# Each tensor's name, shape, strides in bytes, and dtype.
Signature = tuple[tuple[str, Shape, Shape, Dtype], ...]


# The tensors that prepared weights stand for.
CONSTANTS = ("b", "scale_b", "zero_b")


def signature_of(tensors: dict[str, Array]) -> Signature:
    return tuple([(name, t.shape, t.strides, t.dtype) for name, t in tensors.items()])


class Conversions(NamedTuple):
    copies: dict[str, View]  # inputs that the kernel cannot read as they are
    must_fit: dict[str, Dtype]  # those among them whose values must be checked first


class Constants(NamedTuple):
    """What a plan with constant_b needs of prepared weights."""

    conversions: Conversions
    forms: dict[str, tuple[str, Shape]]  # each tensor's type and shape in the kernel


class Recipe(NamedTuple):
    plan: Plan
    result: View  # a new one, as the caller gets it
    temporary: View | None  # the kernel's output, if it cannot write the result itself
    conversions: Conversions  # at each call
    constants: Constants
    bias_is_c: bool
    bias_takes_alpha: bool  # as an i32 bias does in the library
    needs_exact_numbers: bool


def must_fit(name: str, given: Dtype, used: Dtype) -> bool:
    """Whether some of a tensor's possible values are not the kernel's."""
    return name not in ("a", "b", "out") and is_integer(used) and not np.can_cast(given, used)


class Layout:
    """The tensors as the kernel will see them."""

    def __init__(
        self, signature: Signature, dtypes: dict[str, Dtype], needs_temporary: bool
    ) -> None:
        self.dtypes = dtypes
        self.views: dict[str, View] = {}
        self.copies: dict[str, View] = {}
        self.bias_is_c = False
        for name, shape, strides, dtype in signature:
            view = view_in_place(shape, strides, dtypes[name])
            is_usable = have_same_bits(dtype, dtypes[name]) and not must_fit(
                name, dtype, dtypes[name]
            )
            if view is None or not is_usable:
                self.copy(name, packed_like(shape, strides, dtypes[name]))
            else:
                self.views[name] = view
        if needs_temporary or "out" in self.copies:
            self.copy("out", packed(self.views["out"].shape, dtypes["out"]))

    def copy(self, name: str, view: View) -> None:
        self.views[name] = self.copies[name] = view

    def move_bias_to_c(self, shape: Shape) -> None:
        """A residual and the bias are added first, in the type that the epilogue computes in."""
        if "c" in self.views:
            self.views["c"].broadcast(shape, "residual")
            sums = sum_dtype(self.dtypes["a"])
            dtype = F32 if is_integer(sums) and not is_wide_integer(self.dtypes["out"]) else sums
            for name in ("bias", "c"):
                self.copy(name, packed(shape, dtype))
        self.views["c"] = self.views.pop("bias")
        self.bias_is_c = True

    def settle(self, describe: Describe, geometry: Any, words: Keys) -> Description:
        while True:
            try:
                return describe(dict(self.views), geometry, words, self.dtypes["out"])
            except NeedsCopy as need:
                view = self.views[need.name]
                view = packed(view.shape if need.shape is None else need.shape, view.dtype)
                self.views[need.name] = view
                self.copies["bias" if self.bias_is_c and need.name == "c" else need.name] = view
            except BiasPerElement as need:
                self.move_bias_to_c(need.shape)


def result_dtype(given: dict[str, Dtype], named: Any) -> Dtype | None:
    wanted = given.get("out") if named is None else np.dtype(named)
    if "out" in given and given["out"] != wanted:
        raise InvalidError(f"out is {given['out']}, and out_dtype is {wanted}")
    return wanted


def check_sizes(plan: Plan, views: dict[str, View]) -> None:
    for name, view in views.items():
        wanted = plan.bytes[name] // view.dtype.itemsize
        if name not in ("a", "b", "c", "out") and wanted and wanted != view.size:
            raise InvalidError(f"{name} has {view.size} values, and the problem needs {wanted}")


def conversions_of(names: set[str], layout: Layout, given: dict[str, Dtype]) -> Conversions:
    used = {name: layout.dtypes[name] for name in given if name in names}
    return Conversions(
        {name: view for name, view in layout.copies.items() if name in names},
        {name: dtype for name, dtype in used.items() if must_fit(name, given[name], dtype)},
    )


def constants_of(names: set[str], layout: Layout, given: dict[str, Dtype]) -> Constants:
    """Leading axes of size 1 come from the other operand's batch, and move no element."""
    forms = {
        name: (type_name(view.dtype), tuple(itertools.dropwhile(lambda n: n == 1, view.shape)))
        for name, view in layout.views.items()
        if name in names
    }
    return Constants(conversions_of(names, layout, given), forms)


@functools.lru_cache(maxsize=64)
def plan_for(context: Context, text: str) -> Plan:
    """The lengths of a growing cache each have a recipe, and share a few plans."""
    return Plan(context, text)


@functools.lru_cache(maxsize=1024)
def recipe_for(
    context: Context,
    describe: Describe,
    geometry: Any,
    words: tuple[tuple[str, Any], ...],
    signature: Signature,
    needs_temporary: bool,
) -> Recipe:
    keys, given = dict(words), {name: dtype for name, _, _, dtype in signature}
    wanted = result_dtype(given, keys.pop("out_dtype", None))
    layout = Layout(signature, kernel_dtypes(given, keys, wanted, terms=1), needs_temporary)
    description = layout.settle(describe, geometry, keys)
    # Only now are the sums known, and long ones may need a wider type.
    dtypes = kernel_dtypes(given, keys, wanted, description.terms)
    if dtypes != layout.dtypes:
        layout = Layout(signature, dtypes, needs_temporary)
        description = layout.settle(describe, geometry, keys)

    stored = dtypes["out"]
    result = packed(description.shape, stored if wanted is None else wanted)
    is_direct = layout.copies.pop("out", None) is None and have_same_bits(stored, result.dtype)
    bias_takes_alpha = (
        layout.bias_is_c
        and dtypes["bias"] == I32
        and is_integer(dtypes["a"])
        and not is_wide_integer(stored)
    )
    if bias_takes_alpha and {"scale_a", "scale_b"} & set(given):
        raise UnsupportedError(
            "an integer bias is added before the scales, so it must be per tensor, row or column"
        )
    plan = (plan_for if "attention" in keys else Plan)(context, description.text)
    if "attention" not in keys:  # whose mask broadcasts
        check_sizes(plan, layout.views)
    constant = set(CONSTANTS if "constant_b" in keys else ())
    return Recipe(
        plan,
        result,
        None if is_direct else packed(description.shape, stored),
        conversions_of(set(given) - constant, layout, given),
        constants_of(constant, layout, given),
        layout.bias_is_c,
        bias_takes_alpha,
        needs_exact_numbers=is_integer(stored) and stored.itemsize == 8,
    )
