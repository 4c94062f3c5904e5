#!/bin/sh
# The examples print what they say, the README shows the first, and the manual's C compiles.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"

c_blocks() {
    awk '/^```/ { inside = 0 } inside; /^```c$/ { inside = 1 }' "$1"
}

c_blocks "$srcdir/README.md" | diff -u - "$srcdir/examples/matmul.c"
examples/matmul >"$scratch/output" 2>&1
printf '58 64\n139 154\n' | diff -u - "$scratch/output"

use_a_quick_kernel
for example in plan fused quantised; do
    examples/$example >"$scratch/output" 2>&1
    sed -n 's|.*/\* Prints: \(.*\) \*/|\1|p' "$srcdir/examples/$example.c" |
        diff -u - "$scratch/output"
done

for page in "$srcdir"/docs/*.md; do
    # That page needs ONNX Runtime's headers, and the provider's own tests run its C.
    [ "${page##*/}" != onnxruntime.md ] || continue
    c_blocks "$page" >"$scratch/page.c"
    # shellcheck disable=SC2046 # the flags are words
    ${CC:-cc} -std=c11 -Wall -Werror -fsyntax-only -I"$srcdir/include" -include clgemm.h \
        $(pkg-config --cflags OpenCL) "$scratch/page.c"
done
