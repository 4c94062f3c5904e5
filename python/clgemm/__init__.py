"""Tuned matrix multiplication and convolution for OpenCL.

Arrays on the host give NumPy arrays. PyOpenCL arrays stay on their device and queue.
"""

import importlib
from types import ModuleType

from ._attention import attention
from ._contexts import Device, devices, set_device
from ._conv import (
    conv,
    conv_bias_gradient,
    conv_data_gradient,
    conv_filter_gradient,
    conv_transpose,
)
from ._errors import BuildError, Error, InvalidError, UnsupportedError
from ._matmul import matmul
from ._notices import PerformanceWarning
from ._options import Options
from ._prepared import PreparedWeights, prepare
from ._tuning import problems, tune
from ._weights import Weights

__version__ = "0.1.0"

__all__ = [
    "BuildError",
    "Device",
    "Error",
    "InvalidError",
    "Options",
    "PerformanceWarning",
    "PreparedWeights",
    "UnsupportedError",
    "Weights",
    "attention",
    "conv",
    "conv_bias_gradient",
    "conv_data_gradient",
    "conv_filter_gradient",
    "conv_transpose",
    "devices",
    "matmul",
    "prepare",
    "problems",
    "set_device",
    "tune",
]


def __getattr__(name: str) -> ModuleType:
    """clgemm.onnxruntime needs ONNX Runtime, so it is imported when it is first used."""
    if name != "onnxruntime":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
