/* Each work-group is one worker. It rounds a tile's rows of A for itself, which saves a launch, and
 * keeps them for the tiles that follow along the rows. */

/* PoCL compiles three copies of whatever a kernel inlines. */
OUTLINE void work(const struct call *call, int number, int workers)
{
    const struct int8_arguments *sizes = &call->sizes->shares;
    const int tiles = call->sizes->tiling.tiles;
    __global uchar *scratch =
        call->scratch + (-(size_t)call->scratch & (CACHE_LINE - 1)) + number * sizes->worker_bytes;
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
            round_rows(scratch, &seen, tile.batch, row, rows);
        batch = tile.batch, first_row = whole_row(&seen, row);
        const int column = tile.n * sizes->tile_columns;
        multiply_tile(&seen, &tile, scratch, rows, column,
                      column + min(sizes->tile_columns, seen.sizes->n - column));
    }
    finish_work(&worker);
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (arguments.tiling.tiles) /* the tuner compiles by launching with no sizes and no buffers */
        work(&call, get_group_id(0), get_num_groups(0));
}
