#!/bin/sh
# The survey and every parameter's values for AMX and AVX512_BF16, with plain C for the instructions.
set -eu
export CLGEMM_STAND_INS=1
for family in amx avx512_bf16; do
    CLGEMM_KERNEL=$family CLGEMM_TEST_CASES=${CLGEMM_TEST_CASES:-2} tests/kernels
    CLGEMM_KERNEL=$family tests/parameters
done
