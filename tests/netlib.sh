#!/bin/sh
# Netlib's level-3 testers, with every call sent to the device by libclgemm_blas.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
testers=${CLGEMM_TEST_NETLIB:-/usr/lib/$(${CC:-cc} -print-multiarch)/blas}
[ -x "$testers/xblat3s" ] || skip "Netlib's testers (Debian: libblas-test) are not installed."
library=${CLGEMM_TEST_BLAS:?}
cd "$scratch"

# TESTER INPUT VERDICTS EDITS, with so many verdicts for each routine. The edits shorten the input's lists. The full ones make
# thousands of plans, which CLGEMM_TEST_FULL=1 has time for.
run_tester() {
    edits=$4
    [ -z "${CLGEMM_TEST_FULL:-}" ] || edits=
    sed -e "$edits" "$testers/$2" |
        LD_LIBRARY_PATH=$testers:${library%/*}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
            LD_PRELOAD=$library CLGEMM_BLAS_MIN_FLOP=0 CLGEMM_LOG=1 \
            "$testers/$1" >"$1.out" 2>log
    cat ./*.out >verdicts
    rm ./*.out
    routines=$(grep -c 'T PUT F FOR NO TEST' "$testers/$2")
    served=$(sed -n 's/^clgemm_blas: \([a-z2]*\) 9 x 9 x 9 in .*/\1/p' log | sort -u | wc -l)
    if [ "$(grep -c PASSED verdicts)" != $(($3 * routines)) ] || grep '\*\*\*' verdicts ||
        grep 'the host' log || [ "$served" != "$routines" ]; then
        echo "$1 failed with CLGEMM_KERNEL=${CLGEMM_KERNEL:-}"
        cat verdicts
        exit 1
    fi
    echo "$1: $routines routines passed, with $(grep -c 'clgemm_blas: .* x .* in ' log) calls on the device"
}

# COUNT SIZES LETTERS
run_testers() {
    sizes="s/^6\( *NUMBER OF VALUES OF N\)/$1\1/; s/^[01] [12] [23] [35] [57] 9/$2/"
    for letter in $3; do
        run_tester "xblat3$letter" "${letter}blat3.in" 2 "$sizes"
        run_tester "x${letter}cblat3" "${letter}in3" 3 "$sizes"
    done
}

# What users run. Each further size or type brings kernels that take seconds to compile.
run_testers 1 9 "s${CLGEMM_TEST_FULL:+ d c z}"
use_a_quick_kernel
run_testers 3 '0 1 9' 's d c z'
