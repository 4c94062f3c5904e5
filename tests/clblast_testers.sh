#!/bin/sh
# CLBlast's own testers and PyCLBlast, unmodified, with libclgemm_clblast preloaded. The testers' bad
# arguments make CLBlast compile its kernels too, so this takes long; tools/test-blas runs it.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
command -v clblast_test_xgemm >/dev/null || skip "CLBlast's testers (Debian: clblast-tests) are not installed."
preload=$PWD/.libs/libclgemm_clblast.so
export LD_LIBRARY_PATH="$PWD/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
cd "$scratch"

[ $# -gt 0 ] ||
    set -- gemm gemv symm hemm syrk herk syr2k her2k trmm trsm gemmbatched gemmstridedbatched convgemm
for routine; do
    LD_PRELOAD=$preload CLGEMM_LOG=1 "clblast_test_x$routine" >output 2>log || { cat output && exit 1; }
    passed=$(awk '/test\(s\) passed/ { sum += $1 } END { print sum }' output)
    served=$(grep -c 'clgemm_clblast: .* served' log)
    echo "$routine: $passed tests passed, and $served calls were served"
    [ "$passed" -gt 0 ] && [ "$served" -ge "$passed" ] || exit 1
done

python=${PYTHON:-python3}
"$python" -c 'import pyclblast' 2>/dev/null || { echo "Skipped: PyCLBlast is not installed." && exit; }
LD_PRELOAD=$preload CLGEMM_LOG=1 "$python" - 2>log <<'END' || { tail log && exit 1; }
import numpy
import pyclblast
import pyopencl
from pyopencl.array import to_device

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
n = 200
a, b = numpy.random.default_rng(1).standard_normal((2, n, n))
triangle = numpy.tril(a) + n * numpy.eye(n)
da, db, dc, dt = (to_device(queue, x) for x in (a, b, b, triangle))
pyclblast.gemm(queue, n, n, n, da, db, dc, a_ld=n, b_ld=n, c_ld=n).wait()
assert numpy.allclose(dc.get(), a @ b)
pyclblast.syrk(queue, n, n, da, dc, a_ld=n, c_ld=n, lower_triangle=True)
assert numpy.allclose(dc.get(), numpy.tril(a @ a.T) + numpy.triu(a @ b, 1))
pyclblast.trsm(queue, n, n, dt, db, a_ld=n, b_ld=n, lower_triangle=True)
assert numpy.allclose(triangle @ db.get(), b)
x, y = (to_device(queue, row) for row in b[:2])
pyclblast.axpy(queue, n, x, y)
assert numpy.allclose(y.get(), b[0] + b[1])
END
[ "$(grep -c 'clgemm_clblast: .* served' log)" = 3 ]
echo "PyCLBlast: gemm, syrk and trsm were served, and axpy was CLBlast's"
