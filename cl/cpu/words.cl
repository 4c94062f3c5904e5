/* Packed and staged operands consist of words, each with TERMS adjacent values of k. For floats and
 * wide integers a word is one accumulator. Otherwise it is what one lane of the INSTRUCTION takes:
 *
 *     pmaddwd     a pair of i16, with their zero points taken off
 *     vpdpbusd    a quad: A as u8 and B as i8, which leaves A's offset to be taken off the sums
 *     the others  a pair of bf16 or a quad of bytes, as they are stored */

#define WORDS(count) (((count) + TERMS - 1) / TERMS)
#define TERM JOIN(TERM_, TERMS)
#define TERM_1 ACCUMULATOR
#define TERM_2 ushort
#define TERM_4 uchar

#if TERMS == 1
#define add_words ADD_PRODUCT
#elif BF16_WORDS && IS_AMX
#define add_words(a, b, sums) (sums) /* only bytes have sums of columns */
#elif BF16_WORDS
#define add_words add_bf16_pairs
#elif TERMS == 4 && VECTOR_WIDTH == 16 && defined(__AVX512F__) && !STAND_INS
/* PoCL does not know that the CPU has VNNI, so there is no builtin. The host has asked CPUID. */
INLINE accumulators add_words(accumulators a, accumulators b, accumulators sums)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}
#elif TERMS == 2 && VECTOR_WIDTH >= 8 && defined(__AVX2__)
INLINE uint8 add_pairs(uint8 a, uint8 b)
{
    return as_uint8(__builtin_ia32_pmaddwd256(as_short16(a), as_short16(b)));
}

INLINE accumulators add_words(accumulators a, accumulators b, accumulators sums)
{
#if VECTOR_WIDTH == 8
    return sums + add_pairs(a, b);
#elif defined(__AVX512BW__)
    accumulators products;
    __asm__("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(a), "v"(b));
    return sums + products;
#else
    return sums + (accumulators)(add_pairs(a.lo, b.lo), add_pairs(a.hi, b.hi));
#endif
}
#else
INLINE accumulators add_words(accumulators a, accumulators b, accumulators sums)
{
    const int bits = 32 / TERMS, rest = 32 - bits;
#pragma unroll
    for (int t = 0; t < TERMS; t++) {
        accumulators high_a = a << (rest - t * bits), high_b = b << (rest - t * bits);
        accumulators term = TERMS == 4
                                ? high_a >> rest
                                : AS(uint, VECTOR_WIDTH, AS(int, VECTOR_WIDTH, high_a) >> rest);
        sums += term * AS(uint, VECTOR_WIDTH, AS(int, VECTOR_WIDTH, high_b) >> rest);
    }
    return sums;
}
#endif

/* A patch's rows and their length, if k is counted in words. */
INLINE int word_rows(enum side side, const struct patch *patch)
{
    return K_MAJOR(side) ? patch->count : WORDS(patch->count);
}

INLINE int word_length(enum side side, const struct patch *patch)
{
    return K_MAJOR(side) ? WORDS(patch->length) : patch->length;
}

/* Whether `rows` rows of `length` words are all inside the patch. */
INLINE bool has_words(enum side side, const struct patch *patch, int row, int rows, int at,
                      int length)
{
    return (row + rows) * (K_MAJOR(side) ? 1 : TERMS) <= patch->count &&
           (at + length) * (K_MAJOR(side) ? TERMS : 1) <= patch->length;
}
