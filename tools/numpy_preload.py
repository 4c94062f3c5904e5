#!/usr/bin/env python3
"""Times NumPy's 2048³ product with and without libclgemm_blas. Run it from a build folder, with a
Python whose NumPy links the system's BLAS."""

import os
import statistics
import subprocess
import sys

PRODUCT = """
import numpy as np, timeit
a = np.random.default_rng(0).random((2048, 2048)).astype("{dtype}")
b = a.T.copy()
print(sorted(timeit.repeat(lambda: a @ b, number=1, repeat=7))[3])
"""
PRELOAD = {
    "LD_PRELOAD": ".libs/libclgemm_blas.so",
    "LD_LIBRARY_PATH": ".libs",
    "CLGEMM_BLAS_MIN_FLOP": "0",  # so that the first call waits for its kernel
}


def seconds(dtype: str, settings: dict[str, str]) -> float:
    command = [sys.executable, "-c", PRODUCT.format(dtype=dtype)]
    return float(subprocess.check_output(command, env=os.environ | settings))


if __name__ == "__main__":
    for dtype in ("float32", "float64"):
        ratios = [seconds(dtype, {}) / seconds(dtype, PRELOAD) for _ in range(7)]
        print(f"{dtype}: {statistics.median(ratios):.2f} times the speed of NumPy's own BLAS")
