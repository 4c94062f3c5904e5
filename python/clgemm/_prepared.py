"""Weights that are copied once, and then lie on the device as its kernels read them."""

import contextlib
import threading
from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import _copy, _device, _host
from ._contexts import current_context
from ._convert import convert
from ._errors import InvalidError
from ._foreign import as_numpy
from ._library import Context, DeviceWeights, Operands
from ._options import sort_options
from ._recipe import Constants, Recipe, signature_of
from ._types import check_dtype
from ._view import Array, Dtype, Keys, Shape, packed, packed_like
from ._weights import Weights, tensors_and_words


class Binding(NamedTuple):
    weights: DeviceWeights
    constants: Constants


def snapshot_of(name: str, values: Array, queue: Any) -> Array:
    is_on_device = isinstance(values, _device.array_class())
    array = values if is_on_device else as_numpy(values)
    check_dtype(name, array.dtype)
    # A transposed matrix is quicker to copy as it lies. All else is needed in its usual order.
    if name == "b" and array.ndim == 2:
        view = packed_like(array.shape, array.strides, array.dtype)
    else:
        view = packed(array.shape, array.dtype)
    if not is_on_device:
        return _host.copy_as(array, view)
    copy = _copy.copy_as(queue, name, array, view)
    copy.finish()  # the caller may change the source from another queue, or from the host
    return copy


def bind(context: Context, recipe: Recipe, tensors: dict[str, Array], queue: Any) -> Binding:
    convert(recipe.constants.conversions, tensors, queue)
    operands = Operands.from_buffer_copy(recipe.plan.defaults)
    with contextlib.ExitStack() as stack:
        for name, array in tensors.items():
            if isinstance(array, np.ndarray):
                _host.lend(stack, context, operands, {name: array})
            elif array.size:
                array.finish()
                setattr(operands, name, array.base_data.int_ptr)
        return Binding(DeviceWeights(context, recipe.plan, operands), recipe.constants)


def refuse_other_form(held: Constants, needed: Constants) -> None:
    for name, (type_name, shape) in held.forms.items():
        needed_type, needed_shape = needed.forms[name]
        if type_name != needed_type:
            raise InvalidError(
                f"the prepared weights hold {name} as {type_name} since their first use, and this"
                f" call's dtypes need it as {needed_type}; prepare another copy for them"
            )
        if shape != needed_shape:
            raise InvalidError(
                f"the prepared weights hold {name} in the shape {shape} since their first use, and"
                f" this call needs it in {needed_shape}; prepare another copy for it"
            )


class PreparedWeights:
    """What clgemm.prepare() returns. `shape` and `dtype` are its array's, or its Weights' data's.

    The library needs a plan to lay weights out, so these are a snapshot until their first use.
    """

    def __init__(self, tensors: dict[str, Array], words: Keys) -> None:
        self._queue = _device.find_queue(tensors)[0]
        self._snapshot = {
            name: snapshot_of(name, each, self._queue) for name, each in tensors.items()
        }
        self._snapshot_bytes: int = sum(each.nbytes for each in self._snapshot.values())
        self._signature = signature_of(self._snapshot)
        self._words = words | {"constant_b": 1}
        self._binding: Binding | None = None
        self._first_use = threading.Lock()

    @property
    def shape(self) -> Shape:
        return self._signature[0][1]

    @property
    def dtype(self) -> Dtype:
        return self._signature[0][3]

    @property
    def nbytes(self) -> int:
        """The device's memory that they hold, or until their first use, the snapshot's."""
        return self._binding.weights.bytes if self._binding else self._snapshot_bytes

    def __repr__(self) -> str:
        return f"PreparedWeights(shape={self.shape}, dtype={self.dtype}, nbytes={self.nbytes})"

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "prepared weights are not an array; they serve only as b of matmul, or as w of conv,"
            " conv_transpose and conv_data_gradient"
        )

    def _context_for(self, queue: Any) -> Context:
        """Bound weights keep their library context, though tuning replaces the current one."""
        if self._binding is None:
            if self._queue is not None and self._queue.context != queue.context:
                raise InvalidError("the weights were prepared in another OpenCL context")
            return current_context(queue)
        own = self._binding.weights.context
        current = own if queue is None else current_context(queue)
        if (current.cl, current.device) != (own.cl, own.device):
            other = "OpenCL context" if current.cl != own.cl else "device"
            raise InvalidError(
                f"the prepared weights belong to another {other}, that of their first use;"
                " prepare another copy for this one"
            )
        return own

    def _handle_for(self, context: Context, recipe: Recipe, queue: Any) -> int | None:
        """The caller holds `_first_use` unless they are bound. The library checks the rest."""
        if not recipe.plan.bytes["out"]:
            return None
        if self._binding is None:
            self._binding = bind(context, recipe, dict(self._snapshot), queue)
            self._snapshot = {}
        if recipe.constants.forms != self._binding.constants.forms:
            refuse_other_form(self._binding.constants, recipe.constants)
        return self._binding.weights.handle.value


def prepare(w: Array | Weights, *, scale_b: Array = None, zero_b: Array = None) -> PreparedWeights:
    """Copies weights for many calls, as `b` of matmul or `w` of a convolution.

    `scale_b` and `zero_b` are the options of those calls, which are kept with the weights. The
    first use decides their device and role; see docs/python.md.
    """
    tensors, words = tensors_and_words(w)
    sort_options({"scale_b": scale_b, "zero_b": zero_b}, tensors, words, {})
    return PreparedWeights(tensors, words)
