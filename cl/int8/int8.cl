/* Each work-group is one worker. It rounds a tile's rows of A for itself, which saves a launch, and
 * keeps them for the tiles that follow along the rows. */

enum { PREFETCHED_BYTES = 2048 }; /* the core's own prefetcher stops at each page */

OUTLINE void multiply_line(float *totals, __global const uchar *line,
                           __global const struct rounded_block *first, int row_count, int blocks)
{
    rounded_rows rows;
    float8 sums[ROWS] = {0};
    float offsets[ROWS] = {0};
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        rows[i] = first + (long)min(i, row_count - 1) * blocks;
    for (int number = 0; number < blocks; number++, line += FORMAT.block_bytes) {
#pragma unroll
        for (int at = 0; at < FORMAT.block_bytes; at += CACHE_LINE)
            prefetch_line(line + PREFETCHED_BYTES + at);
        add_block(sums, offsets, line, rows, number);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        totals[i] = ACROSS_8(PLUS, sums[i]) + offsets[i];
}

INLINE void multiply_tile(const struct call *call, const struct tile *tile,
                          __global const struct rounded_block *rounded, int rows)
{
    const struct int8_arguments *own = &call->sizes->shares;
    const int first = tile->n * own->tile_columns, blocks = call->sizes->k / BLOCK;
    const int end = first + min(own->tile_columns, call->sizes->n - first);
    for (int column = first; column < end; column++) {
        const struct line line = line_at(call, SIDE_B, tile->batch, column);
        for (int row = 0; row < rows; row += ROWS) {
            float totals[ROWS];
            multiply_line(totals, line.start, rounded + (long)row * blocks, rows - row, blocks);
#pragma nounroll
            for (int i = 0; i < min(rows - row, ROWS); i++)
                write_vector(call, totals[i], tile->out_batch, tile->m * own->tile_rows + row + i,
                             column, reads_c(call));
        }
    }
}

/* PoCL compiles three copies of whatever a kernel inlines. */
OUTLINE void work(const struct call *call, int number, int workers)
{
    const struct int8_arguments *sizes = &call->sizes->shares;
    const int tiles = call->sizes->tiling.tiles;
    __global struct rounded_block *rounded =
        SHIFTED(struct rounded_block, call->scratch,
                (-(size_t)call->scratch & (CACHE_LINE - 1)) + number * sizes->worker_bytes);
    struct worker worker = {(__global int *)call->persistent, number, workers,
                            .own = cut(tiles, 1, workers, number),
                            .end = cut(tiles, 1, workers, number + 1)};
    for (int index, batch = -1, first_row = -1; (index = take_piece(&worker, tiles, 0)) >= 0;) {
        struct call seen = *call;
        struct arguments own;
        const struct tile tile = enter_tile(&seen, &own, index, sizes->tile_rows);
        const int row = tile.m * sizes->tile_rows,
                  rows = min(seen.sizes->m - row, sizes->tile_rows);
        if (rows <= 0)
            continue;
        if (tile.batch != batch || whole_row(&seen, row) != first_row)
            round_rows(rounded, &seen, tile.batch, row, rows);
        batch = tile.batch, first_row = whole_row(&seen, row);
        multiply_tile(&seen, &tile, rounded, rows);
    }
    finish_work(&worker);
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (arguments.tiling.tiles) /* the tuner compiles by launching with no sizes and no buffers */
        work(&call, get_group_id(0), get_num_groups(0));
}
