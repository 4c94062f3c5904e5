"""Gives inputs the types and strides that the kernel reads."""

import numpy as np

from . import _copy, _host
from ._recipe import Conversions
from ._view import Array, argument_name


def convert(conversions: Conversions, tensors: dict[str, Array], queue: object) -> None:
    """Each array is converted where it is, so the device needs no type that the kernel does not."""
    for name, dtype in conversions.must_fit.items():
        if not isinstance(tensors[name], np.ndarray):
            tensors[name] = _copy.fetch(queue, argument_name(name), tensors[name])
        _host.check_fit(name, tensors[name], dtype)
    for name, view in conversions.copies.items():
        array = tensors[name]
        if isinstance(array, np.ndarray):
            tensors[name] = _host.copy_as(array, view)
        else:
            tensors[name] = _copy.copy_as(queue, argument_name(name), array, view)
