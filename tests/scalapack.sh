#!/bin/sh
# ScaLAPACK's own testers of LU and Cholesky, unmodified, on two ranks with a PoCL device each,
# and the kernels that users get.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
testers=/usr/lib/$(${CC:-cc} -print-multiarch)/scalapack/openmpi-tests
[ -x "$testers/xdlu" ] || skip "ScaLAPACK's testers (Debian: scalapack-mpi-test) are not installed."
library=${CLGEMM_TEST_BLAS:?}
command -v mpirun.openmpi >/dev/null || skip "Open MPI (Debian: openmpi-bin) is not installed."
cd "$scratch"

# One matrix of 200 x 200 in blocks of 32, with 3 right-hand sides, on a grid of 1 x 2. There is
# no iterative refinement, in which ScaLAPACK 2.2 often deadlocks without libclgemm too.
printf '%s\n' "'LU'" "'MPI'" "'LU.out'" 6 1 200 200 1 32 1 3 1 3 1 1 2 1.0 F >LU.dat
printf '%s\n' "'LLT'" "'MPI'" "'LLT.out'" 6 "'L'" 1 200 1 32 1 3 1 3 1 1 2 3.0 F >LLT.dat

# TESTER ROUTINE..., which must reach the device.
run_tester() {
    CLGEMM_DEVICE=cpu POCL_DEVICES='pthread pthread' CLGEMM_LOG=1 CLGEMM_BLAS_MIN_FLOP=0 \
        timeout 900 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 2 \
        -x LD_LIBRARY_PATH="${library%/*}" -x LD_PRELOAD="$library" "$testers/$1" >output 2>log
    shift
    cat output
    grep -q '1 tests completed and passed' output
    grep 'local rank 0 takes device 0 of 2' log
    grep 'local rank 1 takes device 1 of 2' log
    for routine; do grep -q "$routine .* in place" log; done
    ! grep -e 'the host' -e 'clgemm: compiling' log
}

run_tester xdlu dgemm dtrsm
run_tester xdllt dgemm dtrsm dsyrk
