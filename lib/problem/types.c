#include "problem/types.h"

#define GGUF(name, elements, bytes)                                                                \
    {                                                                                              \
#name, FLOATING, elements, bytes, CLGEMM_F32, .format = gguf_##name                        \
    }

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
    [CLGEMM_Q4_0] = GGUF(q4_0, 32, 18),
    [CLGEMM_Q8_0] = GGUF(q8_0, 32, 34),
    [CLGEMM_Q4_1] = GGUF(q4_1, 32, 20),
    [CLGEMM_Q5_0] = GGUF(q5_0, 32, 22),
    [CLGEMM_Q5_1] = GGUF(q5_1, 32, 24),
    [CLGEMM_Q2_K] = GGUF(q2_k, 256, 84),
    [CLGEMM_Q3_K] = GGUF(q3_k, 256, 110),
    [CLGEMM_Q4_K] = GGUF(q4_k, 256, 144),
    [CLGEMM_Q5_K] = GGUF(q5_k, 256, 176),
    [CLGEMM_Q6_K] = GGUF(q6_k, 256, 210),
    [CLGEMM_IQ4_NL] = GGUF(iq4_nl, 32, 18),
    [CLGEMM_IQ4_XS] = GGUF(iq4_xs, 256, 136),
    [CLGEMM_MXFP4] = GGUF(mxfp4, 32, 17),
};
