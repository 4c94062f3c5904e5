/* Makes words by way of accumulators, so from any type and through any decoding. */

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

OUTLINE void convert_prepared(__global accumulators *to, const struct call *call,
                              const struct block *block)
{
    for (int column = 0; column < block->columns; column += COLUMNS) {
        const struct prepared_tile tile = prepared_tile_at(call, block, column);
        for (long k = 0; k < block->depth; k++)
#pragma unroll
            for (int j = 0; j < VECTORS; j++)
                to[k * VECTORS + j] =
                    prepared_vector(call, &tile, prepared_address(&tile, k, j), j);
        to += call->sizes->blocking.pitch * VECTORS;
    }
}

/* The last vector overlaps the one before, which is cheaper than a scalar tail. A span shorter than
 * a vector spills over into room that the next one overwrites. */
INLINE void convert_span(__global TERM *to, long pitch, const struct call *call,
                         const struct strip *strip, const struct span *span)
{
#define CONVERT_PART(at, count)                                                                    \
    PUT(TERM, VECTOR_WIDTH,                                                                        \
        CONVERT(TERM, VECTOR_WIDTH, SHIFT_PART(span_part(call, strip, span, i, at, count))),       \
        to + i * pitch + (at))
#define SHIFT_PART(part) (TERMS == 4 ? (part) + offset_of_a(call, &strip->lines[i]) : (part))
    if (span->length < VECTOR_WIDTH) {
#pragma nounroll
        for (int i = 0; i < ROWS; i++)
            CONVERT_PART(0, span->length);
        return;
    }
    for (int k = 0; k < span->length; k += VECTOR_WIDTH)
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            CONVERT_PART(min(k, span->length - VECTOR_WIDTH), VECTOR_WIDTH);
}

/* Stages GROUP_ROWS rows of an A that lies along k. */
INLINE void stage_rows(const struct scratch *scratch, const struct call *call,
                       const struct block *block, int row)
{
    if (GATHERS_A) {
        gather_window((__global uchar *)scratch->staged,
                      call->sizes->blocking.pitch * sizeof(accumulator), call, block->batch,
                      block->row + row, min(GROUP_ROWS, block->rows - row), block->k, block->depth,
                      0);
        return;
    }
    struct strip strip;
    start_strip(&strip, call, block, row);
    struct depth depth = strip.first_depth;
    for (int k = 0; k < block->depth;) {
        const struct span span = take_span(call, block, &strip, k, &depth, scratch->zeros);
        convert_span((__global TERM *)scratch->staged + k, call->sizes->blocking.pitch * TERMS,
                     call, &strip, &span);
        k += span.length;
    }
}
