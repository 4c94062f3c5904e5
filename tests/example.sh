#!/bin/sh
# The README's first C block is examples/matmul.c, and that prints the right product.
set -eu
program=${1:-examples/matmul}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CLGEMM_DEVICE="${CLGEMM_DEVICE:-cpu}" CLGEMM_DB="$scratch" CLGEMM_CACHE="$scratch"

awk 'inside && /^```/ { exit } inside; /^```c$/ { inside = 1 }' "${srcdir:?}/README.md" |
    diff -u - "$srcdir/examples/matmul.c"
"$program" >"$scratch/output" 2>&1
printf '58 64\n139 154\n' | diff -u - "$scratch/output"
