/* The blocks of GGUF files. In every format,
 *
 *     weight = d * scale * code - dmin * min
 *
 * where d and dmin belong to the block, and the integers scale and min to a run of 16 or 32
 * weights. A format is a function that says where those lie for weight k of a block. It reads
 * nothing, so the host and each kernel can load in their own way. The codes of 16 weights, from a
 * multiple of 16 on, are the same field of 16 adjacent bytes. */
#ifndef CLG_GGUF_H
#define CLG_GGUF_H

#ifdef __OPENCL_C_VERSION__
#define GGUF_FORMAT(name) INLINE struct gguf_weight gguf_##name(unsigned k)
#else
#include <stdbool.h>
#define GGUF_FORMAT(name) static inline struct gguf_weight gguf_##name(unsigned k)
#endif

struct bit_field {
    unsigned byte, shift, bits;
};

/* The bits of `high` above those of `low`, less `centre`. One without bits counts as 1. */
struct gguf_integer {
    struct bit_field low, high;
    int centre;
    bool is_signed; /* a whole byte in two's complement */
};

/* What a code stands for, if not for itself: one of 16 signed bytes. */
enum gguf_table { NO_TABLE, IQ4_TABLE, DOUBLED_E2M1_TABLE };
#define GGUF_TABLE_WORD(table, i)                                                                  \
    ((table) == IQ4_TABLE ? ((i) == 0   ? 0xBFAD9881U                                              \
                             : (i) == 1 ? 0xF6EADDCFU                                              \
                             : (i) == 2 ? 0x26190D01U                                              \
                                        : 0x71594535U)                                             \
                          : ((i) == 0   ? 0x03020100U                                              \
                             : (i) == 1 ? 0x0C080604U                                              \
                             : (i) == 2 ? 0xFDFEFF00U                                              \
                                        : 0xF4F8FAFCU))

struct gguf_weight {
    unsigned block_weights, block_bytes, run;
    struct gguf_integer code, scale, min;
    unsigned d, dmin; /* the first bytes of these f16s */
    int min_sign;     /* of dmin * min in the weight; 0 if there is none */
    enum gguf_table table;
    bool d_is_exponent;  /* d is one byte, and means 2^(byte - 128) */
    bool has_bit_string; /* the codes' high bits are adjacent bits, not those of adjacent bytes */
};

/* From byte `first` on, each `span` bytes hold one field of as many numbers, then the next field.
 */
#define GGUF_PLANES(first, span, bits, index)                                                      \
    {                                                                                              \
        (first) + (index) / (8 / (bits) * (span)) * (span) + (index) % (span),                     \
            (index) / (span) % (8 / (bits)) * (bits), bits                                         \
    }

GGUF_FORMAT(q4_0)
{
    return (struct gguf_weight){32, 18, 32, .code = {GGUF_PLANES(2, 16, 4, k), .centre = 8}};
}

GGUF_FORMAT(q4_1)
{
    return (struct gguf_weight){
        32, 20, 32, .code = {.low = GGUF_PLANES(4, 16, 4, k)}, .dmin = 2, .min_sign = 1};
}

GGUF_FORMAT(q5_0)
{
    return (struct gguf_weight){
        32, 22, 32, .code = {GGUF_PLANES(6, 16, 4, k), GGUF_PLANES(2, 1, 1, k), .centre = 16},
        .has_bit_string = true};
}

GGUF_FORMAT(q5_1)
{
    return (struct gguf_weight){32,
                                24,
                                32,
                                .code = {GGUF_PLANES(8, 16, 4, k), .high = GGUF_PLANES(4, 1, 1, k)},
                                .dmin = 2,
                                .min_sign = 1,
                                .has_bit_string = true};
}

GGUF_FORMAT(q8_0)
{
    return (struct gguf_weight){32, 34, 32, .code = {{2 + k, 0, 8}, .is_signed = true}};
}

GGUF_FORMAT(q2_k)
{
    return (struct gguf_weight){256,
                                84,
                                16,
                                .code = {.low = GGUF_PLANES(16, 32, 2, k)},
                                .scale = {.low = {k / 16, 0, 4}},
                                .min = {.low = {k / 16, 4, 4}},
                                .d = 80,
                                .dmin = 82,
                                .min_sign = -1};
}

GGUF_FORMAT(q3_k)
{
    return (struct gguf_weight){
        256,
        110,
        16,
        .code = {GGUF_PLANES(32, 32, 2, k), GGUF_PLANES(0, 32, 1, k), .centre = 4},
        .scale = {GGUF_PLANES(96, 8, 4, k / 16), GGUF_PLANES(104, 4, 2, k / 16), .centre = 32},
        .d = 108};
}

/* The first four runs have their six bits in one byte. The others have four bits further on, and
 * the two that those bytes leave. */
#define GGUF_SIX_BITS(first, run, shift)                                                           \
    {                                                                                              \
        {(run) < 4 ? (first) + (run) : 8 + (run), (run) < 4 ? 0 : (shift), 4},                     \
            .high = {(first) + (run) % 4, (run) < 4 ? 4 : 6, 2},                                   \
    }

GGUF_FORMAT(q4_k)
{
    return (struct gguf_weight){256,
                                144,
                                32,
                                .code = {.low = GGUF_PLANES(16, 32, 4, k)},
                                .scale = GGUF_SIX_BITS(4, k / 32, 0),
                                .min = GGUF_SIX_BITS(8, k / 32, 4),
                                .dmin = 2,
                                .min_sign = -1};
}

GGUF_FORMAT(q5_k)
{
    struct gguf_weight weight = gguf_q4_k(k);
    weight.block_bytes = 176;
    weight.code.low.byte += 32;
    weight.code.high = (struct bit_field)GGUF_PLANES(16, 32, 1, k);
    return weight;
}

GGUF_FORMAT(q6_k)
{
    return (struct gguf_weight){
        256,
        210,
        16,
        .code = {GGUF_PLANES(0, 64, 4, k), GGUF_PLANES(128, 32, 2, k), .centre = 32},
        .scale = {{192 + k / 16, 0, 8}, .is_signed = true},
        .d = 208};
}

GGUF_FORMAT(iq4_nl)
{
    return (struct gguf_weight){32, 18, 32, .code = {.low = GGUF_PLANES(2, 16, 4, k)},
                                .table = IQ4_TABLE};
}

GGUF_FORMAT(iq4_xs)
{
    return (struct gguf_weight){
        256,
        136,
        32,
        .code = {.low = GGUF_PLANES(8, 16, 4, k)},
        .scale = {GGUF_PLANES(4, 1, 4, k / 32), GGUF_PLANES(2, 1, 2, k / 32), .centre = 32},
        .table = IQ4_TABLE};
}

GGUF_FORMAT(mxfp4)
{
    return (struct gguf_weight){32,
                                17,
                                32,
                                .code = {.low = GGUF_PLANES(1, 16, 4, k)},
                                .table = DOUBLED_E2M1_TABLE,
                                .d_is_exponent = true};
}

#endif
