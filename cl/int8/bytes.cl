/* Arithmetic on 32 bytes, which OpenCL C has no type for: they are the bytes of a uint8. */

#define CACHE_LINE 64
#define OUTLINE static TARGET __attribute__((noinline))

/* A load from any address. */
#define WORDS_AT(width, from)                                                                      \
    (((__global const struct __attribute__((packed, may_alias)) { uint##width whole; } *)(from))   \
         ->whole)

#define WORD_AT(from) WORDS_AT(, from)

/* add_pairs() gives the sums of each two adjacent products. */
#ifdef __AVX2__
typedef char char32 __attribute__((ext_vector_type(32)));
#define AS_BYTES(words) __builtin_astype(words, char32)
#define AS_WORDS(bytes) __builtin_astype(bytes, uint8)

#define add_pairs(a, b) as_int8(__builtin_ia32_pmaddwd256(a, b))

/* From the plain form, the compiler would work out each scale on its own. */
INLINE short16 repeat_two(short8 scales, int first, int second)
{
    const short16 bytes = (short16)((short8)first, (short8)second) * (short)0x202 + (short)0x100;
    return as_short16(
        __builtin_ia32_pshufb256(AS_BYTES((short16)(scales, scales)), AS_BYTES(bytes)));
}

INLINE uint8 look_up_bytes(uint8 codes)
{
    const uint4 table = {TABLE_WORD(1, 0), TABLE_WORD(1, 1), TABLE_WORD(1, 2), TABLE_WORD(1, 3)};
    return AS_WORDS(__builtin_ia32_pshufb256(AS_BYTES((uint8)(table, table)), AS_BYTES(codes)));
}
#else
INLINE int8 add_pairs(short16 a, short16 b)
{
    const int16 products = convert_int16(a) * convert_int16(b);
    return products.even + products.odd;
}

INLINE short16 repeat_two(short8 scales, int first, int second)
{
    const short low = scales[first], high = scales[second];
    return (short16)((short8)low, (short8)high);
}

INLINE uint8 look_up_bytes(uint8 codes)
{
    return (uint8)(look_up_words(codes.lo), look_up_words(codes.hi));
}
#endif
