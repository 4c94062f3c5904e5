/* The main loop: outer products of broadcast elements of A and vectors of packed B.
 *
 * A block of B is packed once and stays in the second-level cache. Each strip of A passes all its
 * panels while it is in the first. Between blocks of k, sums wait in the scratch, so the output is
 * written once, and the blocking has no effect on the result's bits. */

/* Functions take the tile's `height` as a constant: ROWS, or SHORT_ROWS for a block's last rows. */
#define EACH_SUM(i, j)                                                                             \
    _Pragma("unroll") for (int i = 0; i < ROWS; i++)                                               \
        _Pragma("unroll") for (int j = 0; j < VECTORS; j++) if (i < height)

INLINE void add_products(run sums[ROWS][VECTORS], int height,
                         __global const accumulator *const a[ROWS], __global const run *b,
                         int length)
{
#pragma unroll 2
    for (long k = 0; k < length; k++)
        EACH_SUM(i, j) sums[i][j] = fma((run)a[i][k], b[k * VECTORS + j], sums[i][j]);
}

/* The general epilogue is too long to unroll, so it goes through memory. */
INLINE void write_waiting(const struct call *call, const struct block *block,
                          __global const run *waiting, int height, int row, int column)
{
#pragma nounroll
    for (int at = 0; at < min(height, block->rows - row) * VECTORS; at++)
        write_run(call, waiting[at], block->out_batch, block->row + row + at / VECTORS,
                  block->column + column + at % VECTORS * RUN, reads_c(call));
}

INLINE void multiply_tile(const struct call *call, const struct block *block,
                          const struct scratch *scratch, const struct strip *strip, int height,
                          int row, int panel, int panels)
{
    int column = panel * COLUMNS;
    __global run *waiting = scratch->sums + panel * height * VECTORS +
                            (block->first && block->last ? 0 : row * panels * VECTORS);
    __global const run *b = scratch->panels + panel * call->sizes->blocking.pitch * VECTORS;
    __global output *out =
        call->out + output_index(call, block->out_batch, block->row + row, block->column + column);
    run sums[ROWS][VECTORS];
    EACH_SUM(i, j) sums[i][j] = 0;
    if (!block->first)
        EACH_SUM(i, j) sums[i][j] = waiting[i * VECTORS + j];
    if (block->last)
        EACH_SUM(i, j) prefetch_line(out + i * call->sizes->out.ld + j * RUN);
    if (!block->first || !block->last)
        EACH_SUM(i, j) prefetch_line(waiting + (height + i) * VECTORS + j);

    for (int k = 0; k < block->depth;) {
        const struct span span = span_at(call, block, strip, k, scratch->zeros);
        __global const accumulator *a[ROWS];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
            a[i] = STAGES_A ? (__global accumulator *)scratch->staged +
                                  (row % GROUP_ROWS + i) * call->sizes->blocking.pitch
                            : (__global const accumulator *)span.rows[i];
        int length = STAGES_A ? block->depth : span.length;
        add_products(sums, height, a, b + k * VECTORS, length);
        k += length;
    }

    if (block->last && !reads_c(call) && row + height <= block->rows &&
        column + COLUMNS <= block->columns) {
        EACH_SUM(i, j)
        {
            run result = finish_run(call, sums[i][j], block->out_batch, block->row + row + i,
                                    block->column + column + j * RUN, false);
            STORE(OUTPUT, RUN, result, out + i * call->sizes->out.ld + j * RUN);
        }
        return;
    }
    EACH_SUM(i, j) waiting[i * VECTORS + j] = sums[i][j];
    if (block->last)
        write_waiting(call, block, waiting, height, row, column);
}

/* The rows of A that follow the group at `row`. A convolution's mostly repeat the ones before. */
INLINE struct patch next_rows(const struct call *call, const struct block *block,
                              const struct block *next, int row)
{
    row += GROUP_ROWS;
    const struct block owner = row < block->rows ? *block : *next;
    row = row < block->rows ? row : 0;
    return patch_at(call, SIDE_A, owner.batch, owner.row + row, min(GROUP_ROWS, owner.rows - row),
                    owner.k, RANK == 0 ? owner.depth : 0);
}

INLINE void multiply_block(const struct call *call, const struct block *block,
                           const struct block *next, const struct scratch *scratch)
{
    int panels = (block->columns + COLUMNS - 1) / COLUMNS;
    pack_b(scratch->panels, call, block);
    struct lookahead next_a,
        next_b = lookahead_over(b_patch(call, next), (block->rows + ROWS - 1) / ROWS * panels);
    for (int row = 0, height; row < block->rows; row += height) {
        if (row % GROUP_ROWS == 0) {
            if (STAGES_A)
                stage_a(scratch, call, block, row);
            next_a = lookahead_over(next_rows(call, block, next, row), GROUP_ROWS / ROWS * panels);
        }
        struct strip strip;
        start_strip(&strip, call, block, row);
        height = block->rows - row > (ROWS - 1) / SHORT_ROWS * SHORT_ROWS ? ROWS : SHORT_ROWS;
        for (int panel = 0; panel < panels; panel++) {
            look_ahead(&next_a);
            look_ahead(&next_b);
            if (height == ROWS)
                multiply_tile(call, block, scratch, &strip, ROWS, row, panel, panels);
            else
                multiply_tile(call, block, scratch, &strip, SHORT_ROWS, row, panel, panels);
        }
    }
}
