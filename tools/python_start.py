"""The time from having imported NumPy to a first product, in new processes with a warm cache."""

import statistics
import subprocess
import sys

PROGRAM = """
import time, numpy
start = time.perf_counter()
import clgemm
a = numpy.ones((256, 256), "f4")
clgemm.matmul(a, a)
print(time.perf_counter() - start)
"""


def main() -> None:
    runs = [float(subprocess.check_output([sys.executable, "-c", PROGRAM])) for _ in range(12)]
    warm = runs[1:]
    print(f"median {statistics.median(warm) * 1e3:.0f} ms, longest {max(warm) * 1e3:.0f} ms")


if __name__ == "__main__":
    main()
