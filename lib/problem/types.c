#include "problem/types.h"

const struct type_facts clg_types[] = {
    [CLGEMM_DEFAULT_TYPE] = {"default", FLOATING, 1, 1, .accumulator = CLGEMM_F32},
    [CLGEMM_F32] = {"f32", FLOATING, 1, 4, .accumulator = CLGEMM_F32, .arithmetic = "float"},
    [CLGEMM_F64] = {"f64", FLOATING, 1, 8, .accumulator = CLGEMM_F64, .arithmetic = "double"},
    [CLGEMM_F16] = {"f16", FLOATING, 1, 2, .accumulator = CLGEMM_F32},
    [CLGEMM_BF16] = {"bf16", FLOATING, 1, 2, .accumulator = CLGEMM_F32},
    [CLGEMM_E4M3] = {"e4m3", FLOATING, 1, 1, .accumulator = CLGEMM_F32},
    [CLGEMM_E5M2] = {"e5m2", FLOATING, 1, 1, .accumulator = CLGEMM_F32},
    [CLGEMM_I8] = {"i8", SIGNED, 1, 1, .accumulator = CLGEMM_I32},
    [CLGEMM_U8] = {"u8", UNSIGNED, 1, 1, .accumulator = CLGEMM_I32},
    [CLGEMM_I32] = {"i32", SIGNED, 1, 4, .accumulator = CLGEMM_I32, .arithmetic = "uint"},
    [CLGEMM_I64] = {"i64", SIGNED, 1, 8, .accumulator = CLGEMM_I64, .arithmetic = "ulong"},
    [CLGEMM_C32] = {"c32", COMPLEX, 1, 8, .accumulator = CLGEMM_F32},
    [CLGEMM_C64] = {"c64", COMPLEX, 1, 16, .accumulator = CLGEMM_F64},
    [CLGEMM_I4] = {"i4", SIGNED, 2, 1, .accumulator = CLGEMM_I32},
    [CLGEMM_U4] = {"u4", UNSIGNED, 2, 1, .accumulator = CLGEMM_I32},
    [CLGEMM_I2] = {"i2", SIGNED, 4, 1, .accumulator = CLGEMM_I32},
    [CLGEMM_U2] = {"u2", UNSIGNED, 4, 1, .accumulator = CLGEMM_I32},
    [CLGEMM_E2M1] = {"e2m1", FLOATING, 2, 1, .accumulator = CLGEMM_F32},
    [CLGEMM_Q4_0] = {"q4_0", FLOATING, 32, 18, .accumulator = CLGEMM_F32, .has_own_scales = true},
    [CLGEMM_Q8_0] = {"q8_0", FLOATING, 32, 34, .accumulator = CLGEMM_F32, .has_own_scales = true},
};
