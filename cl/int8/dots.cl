/* Sums of four adjacent products of codes and rounded values of A. Unsigned codes are below 128,
 * and no value of A is -128. PoCL does not know which instructions the CPU has, so they are inline
 * assembly; the host has asked.
 *
 * add_scaled_dots() is for 32 values of k, whose halves have one scale each. add_dots() is for four
 * codes and LANES rows. It may keep narrow sums, of which widened() makes words after at most
 * dots_in_a_sum() calls. With FLIPS_SIGNS, it wants signed codes plus 128. */

typedef VECTOR(int, LANES) lane_words;

#if defined(__AVX2__) && HAS_AVX_VNNI
#define VNNI_8(sums, a, b) __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b))
#elif defined(__AVX512VL__) && HAS_VNNI
#define VNNI_8(sums, a, b) __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b))
#endif

#ifdef __AVX2__
/* x86 multiplies unsigned by signed bytes. */
INLINE void move_signs(uint8 *codes, uint8 *a)
{
    *a = AS_WORDS(__builtin_ia32_psignb256(AS_BYTES(*a), AS_BYTES(*codes)));
    *codes = AS_WORDS(__builtin_ia32_psignb256(AS_BYTES(*codes), AS_BYTES(*codes)));
}

#define dots_of_two(codes, a) __builtin_ia32_pmaddubsw256(AS_BYTES(codes), AS_BYTES(a))

INLINE int8 add_scaled_dots(int8 sums, uint8 codes, uint8 a, short16 scales, bool is_signed)
{
    if (is_signed)
        move_signs(&codes, &a);
#if defined(VNNI_8) && BLOCK == 32 /* with scales, it would save no multiplication */
    VNNI_8(sums, codes, a);
#else
    sums += add_pairs(dots_of_two(codes, a), scales);
#endif
    return sums;
}

#else
INLINE int4 add_four_dots(int4 sums, uint4 codes, uint4 a)
{
#if defined(__aarch64__) && HAS_NEON_DOTS
    /* sdot by its encoding: no directive enables it in LLVM 15, and PoCL would silently drop it. */
    __asm__(".irp i, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,"
            "29,30,31\n .set .Lv\\i, \\i\n .endr\n"
            ".inst 0x4E809400 + .L%0 + .L%1 * 0x20 + .L%2 * 0x10000"
            : "+w"(sums)
            : "w"(codes), "w"(a));
    return sums;
#else
    const short16 products = convert_short16(as_char16(codes)) * convert_short16(as_char16(a));
    const int8 pairs = convert_int8(products.even + products.odd);
    return sums + pairs.even + pairs.odd;
#endif
}

INLINE int8 add_scaled_dots(int8 sums, uint8 codes, uint8 a, short16 scales, bool is_signed)
{
    return (int8)(sums.lo + add_four_dots(0, codes.lo, a.lo) * scales.s0,
                  sums.hi + add_four_dots(0, codes.hi, a.hi) * scales.s8);
}
#endif

#if defined(__AVX2__) && !defined(VNNI_8) && LANES == 8
#define FLIPS_SIGNS false
#define dots_in_a_sum(bits, is_signed) ((is_signed) ? 1 : 128 >> (bits))
#define widened(sums) add_pairs(as_short16(sums), (short16)1)

INLINE int8 add_dots(int8 sums, uint word, int8 rows, bool is_signed)
{
    uint8 codes = word, a = as_uint8(rows);
    if (is_signed)
        move_signs(&codes, &a);
    short16 total = as_short16(sums) + dots_of_two(codes, a);
    __asm__(""
            : "+x"(total)); /* or the compiler adds in another order, and runs out of registers */
    return as_int8(total);
}

#else
#if LANES == 16 && defined(__AVX512F__) && HAS_VNNI
#define VNNI(sums, a, b) __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b))
#elif LANES == 8 && defined(VNNI_8)
#define VNNI(sums, a, b) VNNI_8(sums, a, b)
#endif

#ifdef VNNI
#define FLIPS_SIGNS IS_SIGNED
#else
#define FLIPS_SIGNS false
#endif
#define dots_in_a_sum(bits, is_signed) RUN
#define widened(sums) (sums)

INLINE lane_words add_dots(lane_words sums, uint word, lane_words rows, bool is_signed)
{
#ifdef VNNI
    VNNI(sums, (lane_words)word, rows);
#elif LANES == 4 && !defined(__AVX2__)
    sums = add_four_dots(sums, word, as_uint4(rows));
#else
#pragma unroll
    for (int shift = 0; shift < 32; shift += 8)
        sums += (rows << shift >> 24) * (as_int(word << shift) >> 24);
#endif
    return sums;
}
#endif
