#!/bin/sh
# Netlib's level-3 testers for GEMM, with every call sent to the device by libclgemm_blas.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
testers=/usr/lib/$(${CC:-cc} -print-multiarch)/blas
[ -x "$testers/xblat3s" ] || skip "Netlib's testers (Debian: libblas-test) are not installed."
use_a_quick_kernel
library=$PWD/.libs
cd "$scratch"

# The full lists of sizes make thousands of plans, which CLGEMM_TEST_FULL=1 has time for.
fewer='s/^6\( *NUMBER OF VALUES OF N\)/3\1/; s/^[01] [12] [23] [35] [57] 9/0 1 9/'
[ -z "${CLGEMM_TEST_FULL:-}" ] || fewer=

# TESTER INPUT VERDICTS
run_tester() {
    sed -e '/PUT F FOR NO TEST/{/GEMM\|gemm/!s/ T PUT/ F PUT/;}' -e "$fewer" "$testers/$2" |
        LD_LIBRARY_PATH=$testers:$library LD_PRELOAD=$library/libclgemm_blas.so \
            CLGEMM_BLAS_MIN_FLOP=0 CLGEMM_LOG=1 "$testers/$1" >"$1.out" 2>log
    cat ./*.out >verdicts
    rm ./*.out
    if [ "$(grep -c PASSED verdicts)" != "$3" ] || grep '\*\*\*' verdicts || grep 'the host' log ||
        ! grep -q 'gemm 9 x 9 x 9 in' log; then
        cat verdicts
        exit 1
    fi
}

for letter in s d c z; do
    run_tester xblat3$letter ${letter}blat3.in 2
    run_tester x${letter}cblat3 ${letter}in3 3
done
