#!/bin/sh
# Assembles the kernels for NVIDIA GPUs without one. Each must be valid PTX for its architecture,
# spill no registers, and draw no warning that the assembler has slowed it down.
#
# With the arguments CAPABILITY PROBLEM KERNEL, it assembles just that, and leaves the PTX and the
# machine code in tests/ptx/out. Run it from the build folder.
set -eu
out=tests/ptx/out
mkdir -p $out

assemble() {
    echo "sm_$1: $2: $3"
    KEEP=$out "$(dirname "$0")/../../tools/offline" "sm_$1" "$2" "$3" >$out/kernel.ptx
    sed -n 2p $out/kernel.ptx
    grep -q ' 0 bytes spilled' $out/kernel.ptx && ! grep 'Performance Loss' $out/kernel.ptx || exit 1
}

if [ $# = 3 ]; then
    assemble "$@"
    exit
fi

square='matmul m=4096 n=4096 k=4096'
image='conv batch=32 input=28x28 in_channels=128 out_channels=128 filter=3x3 padding=1x1'
few_rows='matmul m=8 n=4096 k=4096 trans_b=1'
small='tile_m=64 tile_n=64 step_bytes=128 warp_m=32 warp_n=32 stages=3'
for capability in 80 86 90; do
    assemble $capability "$square type=bf16 trans_b=1" 'mma tile_m=128 tile_n=128 step_bytes=64 stages=3'
    assemble $capability "$square type=f64 trans_b=1" "mma $small"
done
assemble 80 "$square type=f16 trans_a=1 bias=row" "mma $small"
assemble 89 "$image math=tf32 bias=1" "mma $small"
assemble 90 "$square type=bf16 trans_b=1" 'hopper tile_m=128 tile_n=256 ping_pong=0'
assemble 90 "$square type=f16 trans_a=1 bias=column" 'hopper tile_m=128 tile_n=112 stages=4 ping_pong=1'
assemble 90 "$square math=tf32" 'hopper tile_m=256 tile_n=128'
assemble 90 "$square math=split" 'hopper tile_m=128 tile_n=128'
assemble 90 "$image type=bf16 out_type=f32" 'hopper tile_m=64 tile_n=128'
assemble 90 "$square type=bf16 groups=8 bias=1" 'hopper tile_m=128 tile_n=256 ping_pong=0'
assemble 90 "$square type=bf16 groups=8 trans_b=1" 'hopper tile_m=256 tile_n=192'
assemble 90 "$square type=bf16 batch=2x3 stride_b=0x16777216" 'hopper tile_m=128 tile_n=128'
assemble 90 "$square type=bf16 bias=1 activation=gelu" 'hopper tile_m=128 tile_n=128 ping_pong=1'
assemble 90 "$image type=bf16 stride=2 pass=data_gradient" 'hopper tile_m=128 tile_n=128'
assemble 80 "$image type=bf16 stride=2 pass=data_gradient" "mma $small"
assemble 80 "$image type=bf16 pass=filter_gradient" "mma $small"
assemble 80 "$square type=c64" "mma $small"
assemble 90 "$image groups=128 type=bf16" 'depthwise width=4 pixels=4 group=128'
assemble 90 "matmul m=1 n=4096 k=4096 trans_b=1 type=bf16 b_type=i4 scale_b=block block=128" 'gemv fused=0'
assemble 90 "$square type=u8 b_type=i8 out_type=u8" 'hopper tile_m=128 tile_n=256 ping_pong=0'
assemble 90 "$square type=e4m3 b_type=e5m2" 'hopper tile_m=256 tile_n=128'
assemble 90 "$image type=bf16 pass=filter_gradient" 'hopper tile_m=128 tile_n=128'
assemble 90 "${image%% in_*} in_channels=96 out_channels=128 filter=3 type=f16 pass=filter_gradient" \
    'hopper tile_m=128 tile_n=256 fused=1'
assemble 80 "$image type=u8 b_type=i8 zero_a=tensor" "mma $small"
assemble 80 "$square type=i8" "mma $small"
assemble 80 "$image type=f16 groups=16" 'patch tile_x=14 tile_y=7 columns=32 warps=4 buffers=2'
assemble 80 "$image type=f16 groups=16 pass=filter_gradient" 'patch_gradient tile_x=16 tile_y=4 rows=16'
assemble 80 "$few_rows type=bf16 b_type=q4_0" 'skinny rows=8 columns=16 warps=8'
assemble 80 "$few_rows type=f16 b_type=q6_k" 'mixed tile_m=8 tile_n=32 teams=2 stages=2 loaders=0'
assemble 90 "matmul m=1 n=4096 k=4096 trans_b=1 type=bf16 b_type=q4_k" 'mixed tile_m=1 loaders=0'
assemble 90 "$square trans_b=1 type=bf16 b_type=q4_0" 'mixed tile_m=128 tile_n=128 warpgroups=1 tma=1'
assemble 90 "$square trans_b=1 type=f16 b_type=q4_k" 'mixed tile_m=64 tile_n=64 warpgroups=1 tma=1'
assemble 90 "$square trans_b=1 type=bf16 b_type=q4_k math=rounded" 'mixed tile_m=256 tile_n=128 tma=1'
assemble 86 "$few_rows type=f16 b_type=u4 scale_b=block zero_b=block block=128" 'skinny warps=4'
assemble 90 "matmul m=400 n=3000 k=8192 type=bf16" 'hopper tile_m=128 tile_n=256 split_k=3 fused=1'
assemble 90 "$image type=bf16 pass=data_gradient" 'hopper tile_m=128 tile_n=128 split_k=1 fused=1'
assemble 80 "$image type=f16 groups=16 pass=data_gradient" 'patch fused=1'
assemble 90 "matmul m=90 n=91 k=9000 trans_a=1 type=f64" "mma $small pack_a=0 pack_b=0 fused=1"
assemble 80 "${image%% in_*} in_channels=3 out_channels=32 filter=3 type=f16 pass=filter_gradient" \
    'mma tile_m=32 tile_n=32 stages=2'
for pass in forward data_gradient; do
    assemble 86 "$image groups=128 stride=2 type=bf16 pass=$pass" 'stencil width=4'
done
assemble 86 "$image groups=128 type=bf16 pass=filter_gradient" 'strip_gradient width=4 rows=3 group=256'
assemble 90 "attention heads=32 queries=4096 keys=4096 depth=128 causal=1 type=bf16" attention_hopper
assemble 90 "$square" 'tiled tile_m=128 tile_n=128 tile_k=8'
