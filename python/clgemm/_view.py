"""The shape, strides and type of an array, apart from its values."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._errors import InvalidError

Array = Any  # of NumPy or of PyOpenCL, which need not be installed
Dtype = np.dtype[Any]
Shape = tuple[int, ...]
Keys = dict[str, object]


def argument_name(name: str) -> str:
    """For messages: the library's C is the caller's residual."""
    return "residual" if name == "c" else name


class View(NamedTuple):
    """All that a plan depends on. Strides count elements."""

    shape: Shape
    strides: Shape
    dtype: Dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def byte_strides(self) -> Shape:
        return tuple(stride * self.dtype.itemsize for stride in self.strides)

    @property
    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, packed(self.shape, self.dtype).strides, strict=True)
        return not self.size or all(size == 1 or ours == usual for size, ours, usual in axes)

    def broadcast(self, shape: Shape, name: str) -> "View":
        return View(shape, broadcast_strides(self.shape, self.strides, shape, name), self.dtype)


def broadcast_strides(own: Shape, strides: Shape, shape: Shape, name: str) -> Shape:
    """As NumPy's assignment, which also drops leading axes of size 1."""
    missing = len(shape) - len(own)
    axes = list(zip((1,) * missing + own, (0,) * missing + strides, strict=True))
    wanted = (1,) * -missing + shape
    if any(size not in (1, target) for (size, _), target in zip(axes, wanted, strict=True)):
        raise InvalidError(f"{name} has the shape {own}, which does not fit {shape}")
    return tuple(stride * (size > 1) for size, stride in axes[len(axes) - len(shape) :])


def packed(shape: Shape, dtype: Dtype) -> View:
    return View(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))), dtype)


def packed_like(shape: Shape, strides: Shape, dtype: Dtype) -> View:
    """Without gaps, but with the axes in the order of `strides`, so a transpose stays one."""
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis] or math.inf))
    ordered = packed(tuple(shape[axis] for axis in order), dtype).strides
    return View(shape, tuple(ordered[order.index(axis)] for axis in range(len(shape))), dtype)


def view_in_place(shape: Shape, byte_strides: Shape, dtype: Dtype) -> View | None:
    """None unless the strides are whole elements, from 0, as the library needs."""
    axes = zip(shape, byte_strides, strict=True)
    if any(size > 1 and (stride < 0 or stride % dtype.itemsize) for size, stride in axes):
        return None
    return View(shape, tuple(max(stride, 0) // dtype.itemsize for stride in byte_strides), dtype)


def reach_of(array: Array) -> tuple[int, int]:
    """The lowest byte of an array that has elements, and the end of its highest, from its first."""
    steps = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    below = sum(step for step in steps if step < 0)
    return below, sum(steps) - below + array.dtype.itemsize
