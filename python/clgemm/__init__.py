"""Tuned matrix multiplication and convolution for OpenCL.

NumPy arrays give NumPy arrays. PyOpenCL arrays stay on their device and queue.
"""

from ._conv import (
    conv,
    conv_bias_gradient,
    conv_data_gradient,
    conv_filter_gradient,
    conv_transpose,
)
from ._library import BuildError, Error, InvalidError, UnsupportedError
from ._matmul import matmul
from ._options import Options
from ._prepared import PreparedWeights, prepare
from ._tuning import problems, tune
from ._weights import Weights

__all__ = [
    "BuildError",
    "Error",
    "InvalidError",
    "Options",
    "PreparedWeights",
    "UnsupportedError",
    "Weights",
    "conv",
    "conv_bias_gradient",
    "conv_data_gradient",
    "conv_filter_gradient",
    "conv_transpose",
    "matmul",
    "prepare",
    "problems",
    "tune",
]
