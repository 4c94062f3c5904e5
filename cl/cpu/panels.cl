/* The main loop: outer products of broadcast elements of A and vectors of packed B.
 *
 * A block of B is packed once and stays in the second-level cache. Each strip of A passes all its
 * panels while it is in the first. Between blocks of k, sums wait in the scratch, so the output is
 * written once, and the blocking has no effect on the result's bits. Unless it PACKS_B, the panels
 * are those of prepared weights, read in place. */

/* Functions take the tile's `height` as a constant: ROWS, or SHORT_ROWS for a block's last rows. */

/* Those that are quicker than one full strip. Fewer than eight sums wait for each other. */
#define MOST_SHORT_STRIPS LARGER((ROWS * VECTORS - 1) / LARGER(SHORT_ROWS * VECTORS, 8), ROWS > 1)

/* The steps of k in one pass of the loop. With narrower vectors a step has too few multiplications
 * to hide the loop's own instructions. Words of several terms need the registers. */
#define PASS_STEPS (VECTOR_BYTES == CACHE_LINE ? 1 : 4 / TERMS)

/* A register tile's panel, in one of two places. */
struct panel {
    __global const accumulators *packed;
    struct prepared_tile prepared;
};

/* `a` starts `first` words into the block's k. */
INLINE void add_products(accumulators sums[ROWS][VECTORS], int height, const struct call *call,
                         __global const accumulator *const a[ROWS], const struct panel *b,
                         long first, int length, struct lookahead *ahead)
{
#define B_VECTOR(j)                                                                                \
    (PACKS_B ? b->packed[(first + k) * VECTORS + j]                                                \
             : prepared_vector(call, &b->prepared, first + k, j))
#define ADD_STEP                                                                                   \
    EACH_SUM(i, j) sums[i][j] = add_words((accumulators)a[i][k], B_VECTOR(j), sums[i][j])
    long k = 0;
    for (const int whole = length & -PASS_STEPS; k < whole;) {
        struct stream stream = next_stream(ahead, (uint)(whole - k) / PASS_STEPS, a[0]);
#pragma nounroll
        for (long end = k + stream.passes * PASS_STEPS; k < end; stream.address += stream.pace) {
            prefetch_line(stream.address);
            if (!PACKS_B)
                prefetch_line(stream.address + (stream.pace >> 1));
#pragma unroll
            for (int step = 0; step < PASS_STEPS; step++, k++)
                ADD_STEP;
        }
    }
#pragma nounroll
    for (; PASS_STEPS > 1 && k < length; k++)
        ADD_STEP;
}

#define SHORT_EPILOGUE (SHORT_ACTIVATION && !EXPRESSION && !OUT_STRIDED && OUT_BYTES > 1)

/* The general epilogue is too long to unroll, so it goes through memory. */
OUTLINE void write_waiting(const struct call *call, const struct block *block,
                           __global const accumulators *waiting, int height, int row, int column)
{
#pragma nounroll
    for (int at = 0; at < min(height, block->rows - row) * VECTORS; at++)
        write_vector(call, waiting[at], block->out_batch, block->row + row + at / VECTORS,
                     block->column + column + at % VECTORS * VECTOR_WIDTH, reads_c(call));
}

INLINE void multiply_tile(const struct call *call, const struct block *block,
                          const struct scratch *scratch, const struct strip *strip, int height,
                          int row, int panel, int panels, struct lookahead *ahead)
{
    int column = panel * COLUMNS;
    __global accumulators *waiting = scratch->sums + panel * height * VECTORS +
                                     (block->first && block->last ? 0 : row * panels * VECTORS);
    struct panel b = {scratch->panels + panel * call->sizes->blocking.pitch * VECTORS};
    if (!PACKS_B)
        b.prepared = prepared_tile_at(call, block, column);
    accumulators sums[ROWS][VECTORS];
    EACH_SUM(i, j) sums[i][j] = 0;
    if (!block->first)
        EACH_SUM(i, j) sums[i][j] = waiting[i * VECTORS + j];
    if (TERMS == 4)
        EACH_SUM(i, j)
    sums[i][j] -= offset_of_a(call, &strip->lines[i]) *
                  b.packed[(call->sizes->blocking.pitch - 1) * VECTORS + j];

    struct depth depth = strip->first_depth;
    for (int k = 0; k < block->depth;) {
        const struct span span = take_span(call, block, strip, k, &depth, scratch->zeros);
        __global const accumulator *a[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            a[i] = STAGES_A ? (__global accumulator *)scratch->staged +
                                  (row % GROUP_ROWS + i) * call->sizes->blocking.pitch
                            : (__global const accumulator *)span.rows[i];
        int length = STAGES_A ? block->depth : span.length;
        if (STAGES_A || !span.is_padding)
            add_products(sums, height, call, a, &b, k, WORDS(length), ahead);
        k += length;
    }

    if (SHORT_EPILOGUE && height == ROWS && block->last && !reads_c(call) &&
        row + height <= block->rows && column + COLUMNS <= block->columns &&
        avoids_diagonal(call->sizes, block->row + row + (int2)(0, ROWS),
                        block->column + column + (int2)(0, COLUMNS))) {
        EACH_SUM(i, j)
        {
            results x = finish_vector(call, sums[i][j], block->out_batch, block->row + row + i,
                                      block->column + column + j * VECTOR_WIDTH, false);
            __global output *to =
                call->out +
                output_index(call, block->out_batch, block->row + row + i, block->column + column) +
                j * VECTOR_WIDTH;
            STORE(OUTPUT, VECTOR_WIDTH, x, to);
        }
        return;
    }
    EACH_SUM(i, j) waiting[i * VECTORS + j] = sums[i][j];
    if (block->last)
        write_waiting(call, block, waiting, height, row, column);
}

/* The rows of A that follow the group at `row`. Of a convolution's, only the last taps are new. */
INLINE struct patch next_rows(const struct call *call, const struct block *block,
                              const struct block *next, int row)
{
    const struct window_arguments *window = window_of(call->sizes);
    row += GROUP_ROWS;
    const struct block *owner = row < block->rows ? block : next;
    row = row < block->rows ? row : 0;
    if (IS_POINTWISE(call))
        return (struct patch){call->a + batch_offset(call, &call->sizes->a, owner->batch) +
                                  (owner->row + row) * call->sizes->a.ld + (long)owner->k * A_UNIT,
                              call->sizes->a.ld, min(GROUP_ROWS, owner->rows - row), owner->depth};
    int depth =
        A_RANK == 0 ? owner->depth : min(owner->depth, window->channels * window->stride[0]);
    struct patch patch =
        patch_at(call, SIDE_A, owner->batch, owner->row + row, min(GROUP_ROWS, owner->rows - row),
                 owner->k + owner->depth - depth, depth);
    if (A_RANK > 0)
        patch.pitch = window->stride[0] * window->input_pitch[0];
    return patch;
}

OUTLINE void aim_ahead(struct lookahead *ahead, const struct call *call, const struct block *block,
                       const struct block *next, const struct scratch *scratch, int row, int panels)
{
    int vectors = panels * VECTORS;
    ahead->current = 0;
    ahead->regions[NEXT_SUMS] =
        region_at(scratch->sums + (row + ROWS) * vectors, sizeof(accumulators), vectors,
                  block->first && block->last ? 0 : ROWS, vectors);
    if (row % GROUP_ROWS == 0)
        ahead->regions[NEXT_A] = region_of(SIDE_A, next_rows(call, block, next, row));
    if (ahead->hurries)
        ahead->regions[NEXT_A].count = 0;
    ahead->regions[NEXT_OUT] = region_at(
        call->out + output_index(call, block->out_batch, block->row + row + ROWS, block->column),
        sizeof(output), call->sizes->out.ld, block->last ? ROWS : 0, block->columns);
}

INLINE void multiply_strip(const struct call *call, const struct block *block,
                           const struct scratch *scratch, const struct strip *strip, int height,
                           int row, struct lookahead *ahead)
{
    for (int panel = 0, panels = panel_count(block); panel < panels; panel++)
        multiply_tile(call, block, scratch, strip, height, row, panel, panels, ahead);
}

#define STRIP_OF_HEIGHT(name, height)                                                              \
    OUTLINE void name(const struct call *restrict call, const struct block *restrict block,        \
                      const struct scratch *restrict scratch, const struct strip *restrict strip,  \
                      int row, struct lookahead *restrict ahead)                                   \
    {                                                                                              \
        multiply_strip(call, block, scratch, strip, height, row, ahead);                           \
    }
STRIP_OF_HEIGHT(multiply_full_strip, ROWS)
STRIP_OF_HEIGHT(multiply_short_strip, SHORT_ROWS)

INLINE void multiply_block(const struct call *call, const struct block *block,
                           const struct block *next, const struct scratch *scratch)
{
    int panels = panel_count(block);
    if (PACKS_B && !block->is_packed && B_IN_PANELS)
        convert_prepared(scratch->panels, call, block);
    else if (PACKS_B && !block->is_packed)
        pack_b(scratch->panels, call, block);
    if (TERMS == 4 && !block->is_packed)
        sum_columns(scratch->panels, call, block);
    struct lookahead ahead;
    ahead.hurries = !PACKS_B && call->sizes->blocking.streams_b;
    ahead.regions[NEXT_B] = region_of(SIDE_B, b_patch(call, next));
    if (next->is_packed)
        ahead.regions[NEXT_B].count = 0;
    for (int row = 0, height; row < block->rows; row += height) {
        if (STAGES_A && row % GROUP_ROWS == 0)
            stage_a(scratch, call, block, row);
        aim_ahead(&ahead, call, block, next, scratch, row, panels);
        struct strip strip;
        start_strip(&strip, call, block, row);
        height = block->rows - row > MOST_SHORT_STRIPS * SHORT_ROWS ? ROWS : SHORT_ROWS;
        if (height == ROWS)
            multiply_full_strip(call, block, scratch, &strip, row, &ahead);
        else
            multiply_short_strip(call, block, scratch, &strip, row, &ahead);
    }
}
