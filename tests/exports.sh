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

# Some drivers' event times are zero or far off, so no choice may depend on them.
nm -D $library clgemm-tune | grep clGetEventProfilingInfo && exit 1

if [ -f .libs/libclgemm_onnxruntime.so ]; then
    nm -D --defined-only .libs/libclgemm_onnxruntime.so | awk '{ print $3 }' >"$scratch/plugin"
    printf '%s\n' CreateEpFactories ReleaseEpFactory | diff -u - "$scratch/plugin"
fi

[ -f .libs/libclgemm_blas.so ] || skip "the preloads are not built."

# Whatever the drop-in BLAS exports stands in front of the whole program.
for routine in gemm symm syrk syr2k trmm trsm hemm herk her2k; do
    case $routine in he*) letters='c z' ;; *) letters='s d c z' ;; esac
    for letter in $letters; do printf 'cblas_%s\n%s_\n' "$letter$routine" "$letter$routine"; done
done | sort >"$scratch/level3"
nm -D --defined-only .libs/libclgemm_blas.so | awk '{ print $3 }' | sort |
    diff -u "$scratch/level3" -

# CLBlast has each function that the other preload exports, mangled names included.
clblast=$(${CC:-cc} -print-file-name=libclblast.so)
if [ -f "$clblast" ] && [ "$(getconf LONG_BIT)" = 64 ]; then
    nm -D --defined-only "$clblast" | awk '{ print $3 }' | sort >"$scratch/clblast"
    nm -D --defined-only .libs/libclgemm_clblast.so | awk '{ print $3 }' | sort |
        comm -23 - "$scratch/clblast" >"$scratch/others"
    printf '%s\n' clReleaseContext clRetainContext | diff -u - "$scratch/others"
fi
