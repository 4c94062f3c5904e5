/* Each work-item computes ROWS x COLUMNS outputs from global memory. It has no barrier and no local
 * memory, so it runs anywhere. */

INLINE accumulator element_or_zero(const struct call *call, enum side side, const struct line *line,
                                   const struct depth *depth, int k)
{
    if (IS_WINDOW(side) && !is_stored(call, side, line, depth))
        return 0;
    return element(call, side, line, line->start + depth->offset, k);
}

KERNEL
{
    struct call call = THIS_CALL;
    struct arguments own;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = enter_tile(&call, &own, get_global_id(0), ROWS);
    int row = tile.m * ROWS, column = tile.n * COLUMNS;

    struct line a_lines[ROWS], b_lines[COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        a_lines[i] = line_at(&call, SIDE_A, tile.batch, min(row + i, call.sizes->m - 1));
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        b_lines[j] = line_at(&call, SIDE_B, tile.batch, min(column + j, arguments.n - 1));

    accumulators sums[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        sums[i] = 0;
    for (int k = tile.first_step; k < tile.end_step; k++) {
        const struct depth a_depth = depth_at(&call, SIDE_A, k);
        const struct depth b_depth = depth_at(&call, SIDE_B, k);
        accumulator b[COLUMNS];
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            b[j] = element_or_zero(&call, SIDE_B, &b_lines[j], &b_depth, k);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            accumulator a = element_or_zero(&call, SIDE_A, &a_lines[i], &a_depth, k);
            sums[i] = ADD_PRODUCT((accumulators)a, VLOAD(COLUMNS, b), sums[i]);
        }
    }

#pragma unroll
    for (int i = 0; i < ROWS; i++)
        write_vector(&call, sums[i], tile.out_batch, row + i, column, reads_c(&call));
}
