#!/bin/sh
# The shared library exports just the functions of clgemm.h, and brings no BLAS, CUDA or C++ along.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
library=.libs/libclgemm.so
[ -f $library ] || skip "there is no $library."

sed -n 's/^[a-z].*[ *]\(clgemm_[a-z0-9_]*\)(.*/\1/p' "$srcdir/include/clgemm.h" |
    sort >"$scratch/declared"
nm -D --defined-only $library | awk '{ print $3 }' | sort | diff -u "$scratch/declared" -

objdump -p $library | awk '$1 == "NEEDED" { print $2 }' >"$scratch/needed"
grep -q OpenCL "$scratch/needed"
grep -iE 'blas|dnn|cuda|c\+\+' "$scratch/needed" && exit 1

# Whatever the drop-in BLAS exports stands in front of the whole program.
for letter in c d s z; do printf 'cblas_%sgemm\n%sgemm_\n' $letter $letter; done |
    sort >"$scratch/gemms"
nm -D --defined-only .libs/libclgemm_blas.so | awk '{ print $3 }' | sort |
    diff -u "$scratch/gemms" -

# Some drivers' event times are zero or far off, so no choice may depend on them.
! nm -D $library clgemm-tune | grep clGetEventProfilingInfo
