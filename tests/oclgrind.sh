#!/bin/sh
# The families for GPUs under Oclgrind, which finds data races and stray accesses that a real device
# forgives. It exits with 0 whatever it finds, so its log decides.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
command -v oclgrind >/dev/null || skip "oclgrind is not installed."
log=$scratch/log

simulate() {
    CLGEMM_DEVICE=oclgrind \
        oclgrind --data-races --uniform-writes --check-api --max-errors 5 --log "$log" "$@"
    if [ -s "$log" ]; then
        cat "$log"
        exit 1
    fi
}

# These two have asynchronous and plain copies. tools/test-units names them all.
export CLGEMM_TEST_UNITS="${CLGEMM_TEST_UNITS:-sm_80 dg2}"
simulate tests/units

# Each of its cases takes a minute here, so even a full run has only the first few.
if [ "${CLGEMM_TEST_FULL:-}" ]; then
    unset CLGEMM_TEST_FULL
    simulate tests/gemv
fi

export CLGEMM_TEST_LARGE=0 CLGEMM_TEST_LONGEST=15 CLGEMM_TEST_CASES="${CLGEMM_TEST_CASES:-3}" \
    CLGEMM_TEST_SHAPES=3
for family in tiled gemv stencil strip_gradient depthwise substitution direct; do
    export CLGEMM_KERNEL=$family
    simulate tests/kernels
done
