#!/bin/sh
# Compiles what an untuned GPU of each target would get, without one. The matrix instruction must be
# there, nothing may spill, and registers and local memory must fit.
#
# With CLGEMM_TEST_FULL, every target, or those in CLGEMM_TEST_TARGETS, gets every type and kind of
# problem.
set -eu
# shellcheck source=tests/support/scratch.sh
. "${srcdir:?}/tests/support/scratch.sh"
failed=0

square='matmul m=4096 n=4096 k=4096'
image='conv batch=32 input=28x28 in_channels=128 out_channels=128 filter=3x3 padding=1x1'
weights='matmul m=2048 n=4096 k=4096 trans_b=1 b_type=q4_0'
row='matmul m=1 n=14336 k=4096 trans_b=1 type=f16'
attention='attention heads=16 queries=2048 keys=2048 depth=128 causal=1'
masked='attention batch=8 heads=12 queries=197 keys=197 mask=bool'

# The instruction for TARGET and TYPE, as an extended expression. It fails if there is none.
instruction() {
    case $1:$2 in
    sm_75:f16) echo 'mma.sync.aligned.m16n8k8.row.col.f32.f16' ;;
    sm_75:i8) echo 'mma.sync.aligned.m8n8k16.row.col.s32.s8' ;;
    sm_8?:f16 | sm_8?:bf16) echo "mma.sync.aligned.m16n8k16.row.col.f32.$2" ;;
    sm_8?:i8) echo 'mma.sync.aligned.m16n8k32.row.col.s32.s8' ;;
    sm_89:e4m3) echo 'mma.sync.aligned.m16n8k32.row.col.f32.e4m3' ;;
    gfx90a:f16) echo 'v_mfma_f32_16x16x(4f32|16f16)' ;;
    gfx9*:f16 | gfx9*:bf16) echo "v_mfma_f32_16x16x16_?$2" ;;
    gfx9*:i8) echo 'v_mfma_i32_16x16x(16|32_)i8' ;;
    gfx1*:f16 | gfx1*:bf16) echo "v_wmma_f32_16x16x16_$2" ;;
    gfx1*:i8) echo 'v_wmma_i32_16x16x16_iu8' ;;
    dg2:f16 | pvc:f16) echo 'dpas\.8x8 .*:hf' ;;
    dg2:bf16 | pvc:bf16) echo 'dpas\.8x8 .*:bf' ;;
    dg2:i8 | pvc:i8) echo 'dpas\.8x8 .*:b ' ;;
    *) return 1 ;;
    esac
}

# TARGET INSTRUCTION PROBLEM [KERNEL]
check() {
    target=$1 wanted=$2
    shift 2
    echo "$target: $1"
    "$srcdir/tools/offline" "$target" "$@" >"$scratch/kernel.s"
    head -n 2 "$scratch/kernel.s"
    read -r _ registers _ spilled _ _ local_bytes _ <<END
$(sed -n 2p "$scratch/kernel.s")
END
    case $target in
    sm_*) most_local=49152 most_registers=255 ;;
    gfx90a | gfx942) most_local=65536 most_registers=512 ;;
    pvc) most_local=131072 most_registers=256 ;;
    *) most_local=65536 most_registers=256 ;;
    esac
    if ! grep -Eq "$wanted" "$scratch/kernel.s"; then
        echo "FAILED: it lacks $wanted" && failed=1
    elif [ "$spilled" != 0 ]; then
        echo "FAILED: it spills" && failed=1
    elif [ "$registers" = 0 ] || [ "$registers" -gt $most_registers ] ||
        [ "$local_bytes" = 0 ] || [ "$local_bytes" -gt $most_local ]; then
        echo "FAILED: it does not fit" && failed=1
    fi
}

# TARGET TYPE PROBLEM, if the target has an instruction for the type.
check_unit() {
    if found=$(instruction "$1" "$2"); then
        check "$1" "$found" "$3 type=$2"
    fi
}

if [ "${CLGEMM_TEST_FULL:-}" ]; then
    for each in ${CLGEMM_TEST_TARGETS:-sm_75 sm_80 sm_89 gfx90a gfx942 gfx1100 gfx1201 dg2 pvc}; do
        for type in f16 bf16; do
            check_unit "$each" $type "$square"
        done
        for type in i8 e4m3; do
            check_unit "$each" $type "$square trans_b=1"
        done
        for problem in "$square trans_a=1 trans_b=1 bias=1 activation=gelu" \
            "matmul m=1001 n=1003 k=1005" "matmul m=128 n=3072 k=768 trans_b=1" "$image bias=1" \
            "$image pass=data_gradient" "$image pass=filter_gradient" "$weights math=rounded" \
            "$attention"; do
            check_unit "$each" f16 "$problem"
        done
        check_unit "$each" bf16 "$masked depth=128"
        check_unit "$each" f16 "$masked depth=80"
    done
else
    check_unit sm_75 f16 "$square"
    check_unit sm_80 bf16 "$image"
    check_unit sm_89 e4m3 "$square trans_b=1"
    check_unit gfx90a bf16 "$square"
    check_unit gfx942 i8 "$square trans_b=1"
    check_unit gfx1100 f16 "$image bias=1"
    check_unit gfx1201 f16 "$weights math=rounded"
    check_unit gfx1201 f16 "attention heads=32 kv_heads=8 queries=1 keys=4096 depth=256"
    check_unit dg2 f16 "$square"
    check_unit pvc bf16 "$square trans_b=1 bias=1 activation=gelu"
    check_unit pvc bf16 "$masked depth=64"
fi

# The portable kernel.
check dg2 mad "$square" tiled
check gfx906 v_fma "$square" tiled
check gfx1030 v_fma "$square trans_b=1 type=bf16 bias=1 activation=relu" tiled
check gfx90a v_fma "matmul m=1001 n=1001 k=1001 trans_a=1 type=f64" tiled
check gfx906 v_fma "matmul m=3001 n=3001 k=3001" tiled
check gfx1030 v_fma "$image" tiled
check gfx942 fma "$row b_type=q4_k" gemv
check dg2 mad "$row b_type=q8_0" gemv
exit $failed
