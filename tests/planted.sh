#!/bin/sh
# The survey of tests/kernels.c catches each of these bugs, planted in the kernels' sources.
set -eu
export CLGEMM_KERNEL='direct rows=2 columns=2 group=1' CLGEMM_TEST_CASES=1 CLGEMM_TEST_SHAPES=30
tests/kernels

while read -r bug; do
    if CLGEMM_TEST_PLANT=$bug LD_PRELOAD=${CLGEMM_TEST_LAYER:?} tests/kernels |
        grep -A3 -E '^(FAILED|CRASHED)'; then
        continue
    fi
    echo "The survey missed $bug"
    exit 1
done <<'END'
k < tile.end_step; k++=>k < tile.end_step - (k > 16); k++
if (row < call->sizes->m && column=>if (row < call->sizes->m - (row > 2) && column
return SCALAR(call->sizes->scalars.beta[0]) != 0 ||=>return true ||
int count = call->sizes->n - column;=>int count = call->sizes->n - column - 1;
END
