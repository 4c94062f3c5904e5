/* Packed and staged operands consist of words, each with TERMS adjacent values of k. For floats and
 * wide integers a word is one accumulator. 8-bit integers are pairs of i16, with their zero points
 * taken off, or quads: A as u8 and B as i8, which leaves A's offset to be taken off the sums. */

#define WORDS(count) (((count) + TERMS - 1) / TERMS)
#define TERM JOIN(TERM_, TERMS)
#define TERM_1 ACCUMULATOR
#define TERM_2 ushort
#define TERM_4 uchar

#if TERMS == 1
#define add_words ADD_PRODUCT
#elif TERMS == 4 && VECTOR_WIDTH == 16 && defined(__AVX512F__)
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

/* What makes a line of A unsigned. */
INLINE accumulator offset_of_a(const struct call *call, const struct line *line)
{
    return TERMS < 4 ? 0
                     : zero_point(call, SIDE_A, line, 0) + ((STORAGE(A_TYPE)) - 1 < 0 ? 128 : 0);
}

/* Puts one value of k in its place in words that lie across the lines. */
INLINE accumulators add_term(accumulators words, accumulators values, int t)
{
#if TERMS == 1
    return values;
#else
    return words | (values & (TERM)-1) << 32 / TERMS * t;
#endif
}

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

INLINE accumulators patch_words(const struct call *call, enum side side, const struct patch *patch,
                                int row, int at, bool whole)
{
    if (TERMS == 1)
        return patch_part(call, side, patch, row, at, whole);
    const struct line line = line_at(call, side, patch->batch, patch->line);
    union {
        VECTOR(TERM, VECTOR_WIDTH) parts[TERMS];
        accumulators words;
    } joined = {.words = 0};
#pragma unroll
    for (int t = 0; t < TERMS; t++)
        if (K_MAJOR(side))
            joined.parts[t] =
                CONVERT(TERM, VECTOR_WIDTH,
                        patch_part(call, side, patch, row, at * TERMS + t * VECTOR_WIDTH, whole));
        else
            joined.words = add_term(joined.words,
                                    patch_part(call, side, patch, row * TERMS + t, at, whole) +
                                        (side == SIDE_A ? offset_of_a(call, &line) : 0),
                                    t);
    return joined.words;
}
