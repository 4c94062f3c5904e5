#!/bin/sh
# Attention's families for GPUs without one: on stand-ins for each matrix unit in CLGEMM_TEST_UNITS,
# and under Oclgrind, which finds races and stray accesses.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
export CLGEMM_TEST_CASES="${CLGEMM_TEST_CASES:-1}" CLGEMM_TEST_SHAPES="${CLGEMM_TEST_SHAPES:-4}"

for unit in ${CLGEMM_TEST_UNITS:-gfx942}; do
    CLGEMM_STAND_INS=1 CLGEMM_MATRIX_UNIT=$unit CLGEMM_KERNEL=attention_mma \
        CLGEMM_TEST_BYTES=200000 tests/attention
done

command -v oclgrind >/dev/null || skip "oclgrind is not installed."
CLGEMM_DEVICE=oclgrind CLGEMM_KERNEL=attention_tiled CLGEMM_TEST_BYTES=30000 \
    oclgrind --data-races --uniform-writes --check-api --max-errors 5 --log "$scratch/log" \
    tests/attention
cat "$scratch/log"
[ ! -s "$scratch/log" ]
