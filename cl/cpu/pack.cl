/* Copies operands into the scratch as words: B as panels that are VECTORS wide with k as the
 * slow axis, and A, where it cannot be read in place, as rows of `pitch` vectors. */

/* Each round moves one bit of an element's column into its row. Unrolled, the rounds are merged
 * by LLVM into twice as many shuffles. */
INLINE void transpose(accumulators square[VECTOR_WIDTH])
{
#pragma nounroll
    for (int round = 1; round < VECTOR_WIDTH; round *= 2) {
        accumulators before[VECTOR_WIDTH];
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH; i++)
            before[i] = square[i];
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH / 2; i++) {
            square[i] = (accumulators)(before[2 * i].even, before[2 * i + 1].even);
            square[i + VECTOR_WIDTH / 2] = (accumulators)(before[2 * i].odd, before[2 * i + 1].odd);
        }
    }
}

/* Turns VECTOR_WIDTH rows of the patch, from `first` on, into a column of vectors that are `pitch`
 * apart. It writes whole squares, with zeros for what the patch lacks. */
INLINE void transpose_rows(__global accumulators *to, int pitch, const struct call *call,
                           enum side side, const struct patch *patch, int first)
{
    for (int at = 0; at < word_length(side, patch); at += VECTOR_WIDTH) {
        accumulators square[VECTOR_WIDTH];
        if (!SIDED(side, STRIDED) &&
            has_words(side, patch, first, VECTOR_WIDTH, at, VECTOR_WIDTH)) {
#pragma unroll
            for (int i = 0; i < VECTOR_WIDTH; i++) {
                square[i] = patch_words(call, side, patch, first + i, at, true);
                if (side == SIDE_B)
                    prefetch_element(patch, side, first + VECTOR_WIDTH + i, at * TERMS);
            }
        } else {
            accumulators edge[VECTOR_WIDTH];
#pragma nounroll
            for (int i = 0; i < VECTOR_WIDTH; i++)
                edge[i] = patch_words(call, side, patch, first + i, at, false);
#pragma unroll
            for (int i = 0; i < VECTOR_WIDTH; i++)
                square[i] = edge[i];
        }
        transpose(square);
#pragma unroll
        for (int i = 0; i < VECTOR_WIDTH; i++)
            to[(at + i) * pitch] = square[i];
    }
}

/* The columns of a vector, `count` of them, are taps and channels, and `k` is a pixel. */
INLINE accumulators window_part(const struct call *call, const struct line *first, int count,
                                bool in_one_tap, int k)
{
    const struct depth depth = depth_at(call, SIDE_B, k);
    if (in_one_tap)
        return is_stored(call, SIDE_B, first, &depth)
                   ? load_part(call, SIDE_B, first, first->start + depth.offset, k, count)
                   : 0;
    accumulator values[VECTOR_WIDTH] = {0};
    for (int i = 0; i < count; i++) {
        const struct line line = line_at(call, SIDE_B, first->batch, first->index + i);
        if (is_stored(call, SIDE_B, &line, &depth))
            values[i] = element(call, SIDE_B, &line, line.start + depth.offset, k);
    }
    return VLOAD(VECTOR_WIDTH, values);
}

INLINE void pack_window(__global accumulators *to, const struct call *call,
                        const struct block *block, int column)
{
    const struct line first = line_at(call, SIDE_B, block->batch, block->column + column);
    int count = min(block->columns - column, VECTOR_WIDTH), tap = first.index;
    bool in_one_tap = divide(&tap, &window_of(call->sizes)->tap_pitch) + count <=
                      window_of(call->sizes)->channels;
    for (int k = 0; k < block->depth; k += TERMS) {
        accumulators words = 0;
        for (int t = 0; t < TERMS && k + t < block->depth && count > 0; t++)
            words =
                add_term(words, window_part(call, &first, count, in_one_tap, block->k + k + t), t);
        to[k / TERMS * VECTORS] = words;
    }
}

/* The columns of a register tile in prepared weights. Vectors of one panel share a line. */
#define VECTORS_IN_A_LINE (COLUMNS % B_PANEL_LINES ? 1 : B_PANEL_LINES / VECTOR_WIDTH)
struct prepared_tile {
    struct line lines[VECTORS];
};

/* Panels are padded with zeros. Past the last one, the sums are never stored. */
INLINE struct prepared_tile prepared_tile_at(const struct call *call, const struct block *block,
                                             int column)
{
    const int width = VECTORS_IN_A_LINE * VECTOR_WIDTH, last = (call->sizes->n - 1) / width * width;
    struct prepared_tile tile;
#pragma unroll
    for (int j = 0; j < VECTORS; j += VECTORS_IN_A_LINE) {
        tile.lines[j] = line_at(call, SIDE_B, block->batch,
                                min(block->column + column + j * VECTOR_WIDTH, last));
        tile.lines[j].start += (long)block->k * B_PANEL_LINES * B_UNIT;
    }
    return tile;
}

INLINE accumulators prepared_vector(const struct call *call, const struct prepared_tile *tile,
                                    long k, int j)
{
    const struct line *line = &tile->lines[j - j % VECTORS_IN_A_LINE];
    return elements(call, SIDE_B, line,
                    line->start +
                        (k * B_PANEL_LINES + j % VECTORS_IN_A_LINE * VECTOR_WIDTH) * B_UNIT,
                    0, false);
}

OUTLINE void convert_prepared(__global accumulators *to, const struct call *call,
                              const struct block *block)
{
    for (int column = 0; column < block->columns; column += COLUMNS) {
        const struct prepared_tile tile = prepared_tile_at(call, block, column);
        for (long k = 0; k < block->depth; k++)
#pragma unroll
            for (int j = 0; j < VECTORS; j++)
                to[k * VECTORS + j] = prepared_vector(call, &tile, k, j);
        to += call->sizes->blocking.pitch * VECTORS;
    }
}

enum { ROWS_AHEAD = 8 };

OUTLINE void pack_b(__global accumulators *to, const struct call *call, const struct block *block)
{
    const struct patch patch = b_patch(call, block);
    int panels = panel_count(block), panel_size = call->sizes->blocking.pitch * VECTORS;
    if (B_K_MAJOR || IS_WINDOW(SIDE_B)) {
        for (int j = 0; j < panels * VECTORS; j++)
            if (B_K_MAJOR)
                transpose_rows(to + j / VECTORS * panel_size + j % VECTORS, VECTORS, call, SIDE_B,
                               &patch, j * VECTOR_WIDTH);
            else
                pack_window(to + j / VECTORS * panel_size + j % VECTORS, call, block,
                            j * VECTOR_WIDTH);
        return;
    }
    for (int k = 0; k < word_rows(SIDE_B, &patch); k++)
        for (int panel = 0; panel < panels; panel++) {
            __global accumulators *row = to + panel * panel_size + k * VECTORS;
            if (has_words(SIDE_B, &patch, k, 1, panel * COLUMNS, COLUMNS)) {
#pragma unroll
                for (int j = 0; j < VECTORS; j++) {
                    int at = panel * COLUMNS + j * VECTOR_WIDTH;
                    row[j] = patch_words(call, SIDE_B, &patch, k, at, true);
                    prefetch_element(&patch, SIDE_B, k + ROWS_AHEAD, at);
                }
            } else {
#pragma nounroll
                for (int j = 0; j < VECTORS; j++)
                    row[j] = patch_words(call, SIDE_B, &patch, k,
                                         panel * COLUMNS + j * VECTOR_WIDTH, false);
            }
        }
}

/* For quads: the last row of each panel gets the sums of its columns. */
INLINE void sum_columns(__global accumulators *panel, const struct call *call,
                        const struct block *block)
{
    int pitch = call->sizes->blocking.pitch;
    for (int column = 0; column < block->columns; column += COLUMNS, panel += pitch * VECTORS)
        for (int j = 0; j < VECTORS; j++) {
            accumulators sums = 0;
            for (int k = 0; k < WORDS(block->depth); k++)
                sums = add_words((accumulators)0x01010101, panel[k * VECTORS + j], sums);
            panel[(pitch - 1) * VECTORS + j] = sums;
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

/* Stages GROUP_ROWS rows of A, from the block's `row` on. */
OUTLINE void stage_a(const struct scratch *scratch, const struct call *call,
                     const struct block *block, int row)
{
    if (!A_K_MAJOR) {
        const struct patch patch =
            patch_at(call, SIDE_A, block->batch, block->row + row,
                     min(GROUP_ROWS, block->rows - row), block->k, block->depth);
        for (int k = 0; k < WORDS(block->depth); k += VECTOR_WIDTH)
            transpose_rows(scratch->staged + k / VECTOR_WIDTH,
                           call->sizes->blocking.pitch / VECTOR_WIDTH, call, SIDE_A, &patch, k);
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
