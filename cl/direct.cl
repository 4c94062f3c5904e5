/* Each work-item computes ROWS x COLUMNS outputs from global memory. It has no barrier and no local
 * memory, so it runs anywhere. */

KERNEL
{
    const struct call call = THIS_CALL;
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles)
        return;
    const struct tile tile = tile_at(&arguments.tiling, get_global_id(0));
    int row = tile.m * ROWS, column = tile.n * COLUMNS;

    struct line a_lines[ROWS], b_lines[COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        a_lines[i] = line_at(&call, SIDE_A, tile.batch, min(row + i, arguments.m - 1));
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        b_lines[j] = line_at(&call, SIDE_B, tile.batch, min(column + j, arguments.n - 1));

    run sums[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        sums[i] = 0;
    for (int k = tile.first_step; k < tile.end_step; k++) {
        const struct depth a_depth = depth_at(&call, SIDE_A, k);
        const struct depth b_depth = depth_at(&call, SIDE_B, k);
        accumulator b[COLUMNS];
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            b[j] = LOAD(INPUT, 1, b_lines[j].start + b_depth.offset);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            accumulator a = 0;
            if (RANK == 0 || is_stored(&call, SIDE_A, &a_lines[i], &a_depth))
                a = LOAD(INPUT, 1, a_lines[i].start + a_depth.offset);
            sums[i] = fma((run)a, VLOAD(COLUMNS, b), sums[i]);
        }
    }

#pragma unroll
    for (int i = 0; i < ROWS; i++)
        write_run(&call, sums[i], tile.out_batch, row + i, column, reads_c(&call));
}
