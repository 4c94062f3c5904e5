/* Makes words of the stored bits, for instructions that take A and B as they are. A vector that
 * reaches past the last line may hold anything there, since those sums are never stored. Past the
 * last k it holds zeros. */

/* A's zero point stays in its words, to be taken off the sums. */
INLINE accumulator offset_of_a(const struct call *call, const struct line *line)
{
    return zero_point(call, SIDE_A, line, 0);
}

INLINE __global const uchar *end_of(const struct patch *patch)
{
    return (__global const uchar *)(patch->start + (patch->count - 1) * patch->pitch +
                                    patch->length);
}

OUTLINE void copy_last_bytes(uint16 *to, __global const uchar *from, __global const uchar *end)
{
    *to = 0;
#pragma nounroll
    for (int at = 0; at < min(end - from, (long)sizeof *to); at++)
        ((uchar *)to)[at] = from[at];
}

/* Reads nothing from `end` on. */
INLINE uint16 words_before(__global const input *from, __global const uchar *end)
{
    if (end - (__global const uchar *)from >= (long)sizeof(uint16))
        return GET(uint, 16, from);
    uint16 last;
    copy_last_bytes(&last, (__global const uchar *)from, end);
    return last;
}

/* Keeps so many terms. */
INLINE uint16 first_terms(uint16 words, int count)
{
    const int16 lanes = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    int16 kept = count - lanes * TERMS;
    uint16 some = words & ((uint16)1 << as_uint16(kept) * (32 / TERMS)) - 1;
    return kept >= TERMS ? words : kept > 0 ? some : (uint16)0;
}

#define LOW_TERMS(words) JOIN(LOW_TERMS_, TERMS)(words)
#define LOW_TERMS_2(words) as_ushort16((words).lo)
#define LOW_TERMS_4(words) as_uchar16((words).lo.lo)

INLINE accumulators patch_words(const struct call *call, enum side side, const struct patch *patch,
                                int row, int at, bool whole)
{
    uint16 words = 0;
    if (K_MAJOR(side) && !(side == SIDE_B && B_IN_PANELS)) {
        __global const input *from = patch->start + row * patch->pitch + at * TERMS;
        if (whole)
            words = GET(uint, 16, from);
        else if (row < patch->count)
            words = first_terms(words_before(from, end_of(patch)), patch->length - at * TERMS);
        return AS(ACCUMULATOR, 16, words);
    }
#pragma unroll
    for (int t = 0; t < TERMS; t++) {
        __global const input *from = patch->start + (row * TERMS + t) * patch->pitch + at;
        if (whole)
            words |= convert_uint16(GET(TERM, 16, from)) << 32 / TERMS * t;
        else if (row * TERMS + t < patch->count)
            words |= convert_uint16(LOW_TERMS(words_before(from, end_of(patch)))) << 32 / TERMS * t;
    }
    return AS(ACCUMULATOR, 16, words);
}

/* A panel's rows only have to be interleaved. */
OUTLINE void convert_prepared(__global accumulators *to, const struct call *call,
                              const struct block *block)
{
    const int depth = block->depth, pitch = call->sizes->blocking.pitch;
    for (int column = 0; column < block->columns; column += COLUMNS, to += pitch * VECTORS) {
        const struct prepared_tile tile = prepared_tile_at(call, block, column);
        struct patch patches[VECTORS];
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            patches[j] = (struct patch){tile.lines[j].start, B_PANEL_LINES, depth, B_PANEL_LINES};
        for (int k = 0; k < depth / TERMS; k++)
#pragma unroll
            for (int j = 0; j < VECTORS; j++) {
                to[k * VECTORS + j] = patch_words(call, SIDE_B, &patches[j], k, 0, true);
                prefetch_element(&patches[j], SIDE_B, (k + 32) * TERMS, 0);
            }
#pragma nounroll
        for (int j = 0; depth % TERMS && j < VECTORS; j++)
            to[depth / TERMS * VECTORS + j] =
                patch_words(call, SIDE_B, &patches[j], depth / TERMS, 0, false);
    }
}

/* Stages ROWS rows of an A that lies along k. */
INLINE void stage_rows(const struct scratch *scratch, const struct call *call,
                       const struct block *block, int row)
{
    __global uchar *to = (__global uchar *)scratch->staged;
    const int count = min(ROWS, block->rows - row), bytes = block->depth * sizeof(input);
    const int pitch = call->sizes->blocking.pitch * sizeof(accumulator);
    if (A_RANK > 0) {
        const struct line any = {.batch = block->batch}; /* its zero point is one for all */
        gather_window(to, pitch, call, block->batch, block->row + row, count, block->k,
                      block->depth, A_ZERO ? (uchar)offset_of_a(call, &any) * 0x01010101U : 0);
    } else {
        const struct patch patch =
            patch_at(call, SIDE_A, block->batch, block->row + row, count, block->k, block->depth);
#pragma nounroll
        for (int i = 0; i < count; i++) {
            __global const input *from = patch.start + i * patch.pitch;
            int at = 0;
#pragma nounroll
            for (; at + CACHE_LINE <= bytes; at += CACHE_LINE)
                SET(uint, 16, GET(uint, 16, from + at / sizeof(input)), to + i * pitch + at);
            if (at < bytes)
                SET(uint, 16, words_before(from + at / sizeof(input), end_of(&patch)),
                    to + i * pitch + at);
        }
    }
#pragma nounroll
    for (int i = 0; bytes % CACHE_LINE && i < count; i++)
        SET(uint, 16, 0, to + i * pitch + bytes);
}
