#!/bin/sh
# Compiles what an untuned AMD GPU would get from `tiled`, without one. No kernel may spill.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
clang=${CLANG:-clang-15}
libclc=/usr/lib/clc/tahiti-amdgcn-mesa-mesa3d.bc
{ command -v "$clang" >/dev/null && [ -f $libclc ]; } || skip "$clang or libclc is not installed."

while read -r chip problem; do
    tests/ptx/variant 0 "$problem" tiled >"$scratch/kernel.cl"
    # shellcheck disable=SC2046 # the options are words
    "$clang" -x cl -cl-std=CL1.2 -target amdgcn-mesa-mesa3d -mcpu="$chip" -nogpulib -O3 -S -w \
        -Xclang -mlink-builtin-bitcode -Xclang $libclc $(sed -n '1s|//||p' "$scratch/kernel.cl") \
        "$scratch/kernel.cl" -o "$scratch/kernel.s"
    echo "$chip: $problem"
    grep -E '^; (NumVgprs|ScratchSize):' "$scratch/kernel.s"
    ! grep -q '^; ScratchSize: [1-9]' "$scratch/kernel.s" || exit 1
done <<'END'
gfx906 matmul m=4096 n=4096 k=4096
gfx1030 matmul m=4096 n=4096 k=4096 trans_b=1 type=bf16 bias=1 activation=relu
gfx90a matmul m=1001 n=1001 k=1001 trans_a=1 type=f64
gfx906 matmul m=3001 n=3001 k=3001
gfx1030 conv batch=32 input=28x28 in_channels=128 out_channels=128 filter=3x3 padding=1x1
END
