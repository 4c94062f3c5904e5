/* Decodes the formats of gguf.h where they lie in global memory. A kernel has at most one. */

#if B_PACKED == GGUF_BLOCKS
#define FORMAT_AT JOIN(gguf_, B_TYPE)
#else
#define FORMAT_AT JOIN(gguf_, A_TYPE)
#endif
#define FORMAT FORMAT_AT(0) /* for what all its weights share */

INLINE int bits_of(uchar byte, struct bit_field field)
{
    return byte >> field.shift & ((1 << field.bits) - 1);
}

INLINE int integer_of(struct gguf_integer integer, int low, int high)
{
    if (!integer.low.bits)
        return 1;
    return integer.is_signed ? as_char((uchar)low)
                             : (low | high << integer.low.bits) - integer.centre;
}

/* The block may be in any address space. */
#define INTEGER_IN(block, integer)                                                                 \
    integer_of(integer, bits_of((block)[(integer).low.byte], (integer).low),                       \
               bits_of((block)[(integer).high.byte], (integer).high))

INLINE float power_of_exponent(uint byte)
{
    return as_float(byte < 2 ? 0x200000U << byte : (byte - 1) << 23);
}

INLINE __global const uchar *block_of(__global const uchar *line, uint k)
{
    return line + (size_t)(k / FORMAT.block_weights) * FORMAT.block_bytes;
}

INLINE float half_at(__global const uchar *from)
{
    return LOAD(f16, 1, (__global const ushort *)from);
}

/* A run's weights are x times its codes, plus y. Both are exact. */
INLINE float2 coefficients_from(__global const uchar *block, int scale, int min)
{
    const float d =
        FORMAT.d_is_exponent ? power_of_exponent(block[FORMAT.d]) : half_at(block + FORMAT.d);
    return (float2)(d * scale,
                    FORMAT.min_sign ? FORMAT.min_sign * half_at(block + FORMAT.dmin) * min : 0);
}

/* Of the run of weight k of a block. */
INLINE float2 coefficients_of(__global const uchar *block, uint k)
{
    const struct gguf_weight at = FORMAT_AT(k);
    return coefficients_from(block, INTEGER_IN(block, at.scale), INTEGER_IN(block, at.min));
}

#define BYTES_AT(width, from) CONVERT(int, width, VLOAD(width, from))
#define TABLE_WORD(width, i) (VECTOR(uint, width)) GGUF_TABLE_WORD(FORMAT.table, i)

/* The low four bits of each word become the lowest bits of its bytes. */
#define SPREAD_NIBBLES(words) (((words)&15U) * 0x204081U)

/* For the four codes of each word at once. */
INLINE uint4 look_up_words(uint4 codes)
{
    uint4 entries[16];
#pragma unroll
    for (int i = 0; i < 16; i++)
        entries[i] = (TABLE_WORD(1, i / 4) >> i % 4 * 8 & 0xFF) * 0x1010101U;
#pragma unroll
    for (int bit = 0; bit < 4; bit++)
#pragma unroll
        for (int i = 0; i < 8 >> bit; i++)
            entries[i] =
                bitselect(entries[2 * i], entries[2 * i + 1], (codes >> bit & 0x1010101U) * 0xFFU);
    return entries[0];
}

#define DEFINE_UNPACKING(width)                                                                    \
    INLINE VECTOR(int, width) codes_##width(__global const uchar *block, uint k)                   \
    {                                                                                              \
        const struct gguf_integer code = FORMAT_AT(k).code;                                        \
        if (code.is_signed)                                                                        \
            return BYTES_AT(width, (__global const char *)block + code.low.byte);                  \
        VECTOR(int, width) high = 0, low = BYTES_AT(width, block + code.low.byte);                 \
        if (FORMAT.has_bit_string)                                                                 \
            high = (VECTOR(int, width))read_bits(block + code.high.byte, code.high.shift, 1,       \
                                                 width, false) >>                                  \
                   AS(int, width, LANE_NUMBERS(width));                                            \
        else if (code.high.bits)                                                                   \
            high = BYTES_AT(width, block + code.high.byte) >> (int)code.high.shift;                \
        return (low >> (int)code.low.shift & ((1 << code.low.bits) - 1)) |                         \
               (high & ((1 << code.high.bits) - 1)) << (int)code.low.bits;                         \
    }                                                                                              \
                                                                                                   \
    INLINE VECTOR(float, width) weights_##width(VECTOR(int, width) codes, float2 coefficients)     \
    {                                                                                              \
        if (FORMAT.table) {                                                                        \
            const VECTOR(uint, width) words =                                                      \
                codes < 8 ? (codes < 4 ? TABLE_WORD(width, 0) : TABLE_WORD(width, 1))              \
                          : (codes < 12 ? TABLE_WORD(width, 2) : TABLE_WORD(width, 3));            \
            codes = AS(int, width, words << AS(uint, width, (~codes & 3) << 3)) >> 24;             \
        }                                                                                          \
        const VECTOR(float, width) scaled =                                                        \
            CONVERT(float, width, codes - FORMAT.code.centre) * coefficients.x;                    \
        return FORMAT.min_sign ? scaled + coefficients.y : scaled;                                 \
    }                                                                                              \
                                                                                                   \
    INLINE VECTOR(float, width) unpack_gguf_##width(__global const uchar *line, uint k)            \
    {                                                                                              \
        __global const uchar *block = block_of(line, k);                                           \
        k %= FORMAT.block_weights;                                                                 \
        return DECODED_##width(codes_##width(block, k), coefficients_of(block, k));                \
    }

#define DECODED_1 weights_1
#define DECODED_2 weights_2
#define DECODED_4 weights_4
#define DECODED_8 weights_8
#ifdef LOOK_UP_16 /* a run of nibbles has only 16 different weights */
#define DECODED_16(codes, coefficients)                                                            \
    (FORMAT.code.low.bits + FORMAT.code.high.bits <= 4                                             \
         ? LOOK_UP_16(weights_16(as_int16(LANE_NUMBERS_16), coefficients), codes)                  \
         : weights_16(codes, coefficients))
#else
#define DECODED_16 weights_16
#endif

DEFINE_UNPACKING(1)
DEFINE_UNPACKING(2)
DEFINE_UNPACKING(4)
DEFINE_UNPACKING(8)
DEFINE_UNPACKING(16)
