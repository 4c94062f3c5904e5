#!/usr/bin/env python3
"""Times libclgemm_blas's sgemm on host pointers, copies included, beside the BLAS of NumPy. Run it
from a build folder; the argument is the size of the square matrices."""

import ctypes
import os
import statistics
import sys
import timeit

import numpy as np

ROW_MAJOR, NO_TRANS = 101, 111
ROUNDS = 5


def main() -> None:
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 8192
    os.environ["CLGEMM_BLAS_MIN_FLOP"] = "0"  # so that the first call waits for its kernel
    sgemm = ctypes.CDLL(".libs/libclgemm_blas.so").cblas_sgemm
    a, b, ours, theirs = np.random.default_rng(0).random((4, size, size), np.float32)

    def multiply() -> None:
        inputs = a.ctypes, size, b.ctypes, size
        one, zero = ctypes.c_float(1), ctypes.c_float(0)
        sgemm(
            ROW_MAJOR, NO_TRANS, NO_TRANS, size, size, size, one, *inputs, zero, ours.ctypes, size
        )

    multiply()
    our_time, their_time = (
        statistics.median(timeit.repeat(function, number=1, repeat=ROUNDS))
        for function in (multiply, lambda: np.matmul(a, b, out=theirs))
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)
    ratio = their_time / our_time
    print(f"{our_time * 1e3:.1f} ms, and NumPy {their_time * 1e3:.1f}: {ratio:.2f} times")


if __name__ == "__main__":
    main()
