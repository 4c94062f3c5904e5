#!/bin/sh
# SciPy's Cholesky and LU over the reference LAPACK, whose level 3 calls libclgemm_blas takes.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
system=/usr/lib/$(${CC:-cc} -print-multiarch) library=${CLGEMM_TEST_BLAS:?}
[ -f "$system/lapack/liblapack.so.3" ] || skip "the reference LAPACK (Debian: liblapack3) is not installed."
/usr/bin/python3 -c 'import scipy' 2>/dev/null || skip "SciPy (Debian: python3-scipy) is not installed."
cd "$scratch"

LD_LIBRARY_PATH=$system/lapack:$system/blas:${library%/*} LD_PRELOAD=$library \
    CLGEMM_BLAS_MIN_FLOP=2e5 CLGEMM_LOG=1 /usr/bin/python3 - 2>log <<'END' || { tail log && exit 1; }
import numpy
from scipy import linalg

order = 300
a = numpy.random.default_rng(1).standard_normal((order, order))
positive = numpy.einsum("ik,jk", a, a) + numpy.eye(order)
lower = linalg.cholesky(positive, lower=True)
p, l, u = linalg.lu(a)
for matrix, left, right in (positive, lower, lower.T), (a, numpy.einsum("ik,kj", p, l), u):
    residual = abs(numpy.einsum("ik,kj", left, right) - matrix).max() / abs(matrix).max()
    print("residual", residual)
    assert residual < order * numpy.finfo(float).eps
END
for routine in dsyrk dtrsm dgemm; do
    echo "$routine: $(grep -c "clgemm_blas: $routine .* in " log) calls"
    grep -q "clgemm_blas: $routine .* in " log
done
! grep 'the host' log
