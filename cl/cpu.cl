/* Each work-group is one worker, with an equal share of the tiles, and takes each tile's k a block
 * at a time. multiply_block() comes from cpu_panels.cl or cpu_thin.cl. */

/* Where part `index` starts if `size` is cut into `parts` of whole units, as equal as can be. */
INLINE int cut(int size, int unit, int parts, int index)
{
    long units = ((long)size + unit - 1) / unit;
    return min(units * index / parts * unit, (long)size);
}

/* The block that starts `done` values into the k of tile `index`. `call` becomes that tile's. */
INLINE struct block block_at(struct call *call, struct arguments *own, int index, int done)
{
    const struct blocking *blocking = &call->sizes->blocking;
    const struct tile tile = enter_tile(call, own, index, blocking->part_rows);
    const struct arguments *sizes = call->sizes;
    struct block block = {tile.batch, tile.out_batch};
    block.row =
        GROUPED ? tile.m * blocking->part_rows : cut(sizes->m, ROWS, blocking->parts_m, tile.m);
    block.rows = GROUPED ? min(blocking->part_rows, sizes->m - block.row)
                         : cut(sizes->m, ROWS, blocking->parts_m, tile.m + 1) - block.row;
    block.column = cut(sizes->n, COLUMNS, blocking->parts_n, tile.n);
    block.columns = cut(sizes->n, COLUMNS, blocking->parts_n, tile.n + 1) - block.column;
    block.k = tile.first_step * K_STEP + done;
    int rest = min(tile.end_step * K_STEP, sizes->k) - block.k;
    block.depth = min(rest, blocking->depth);
    block.first = done == 0;
    block.last = block.depth == rest;
    return block;
}

INLINE struct scratch own_scratch(const struct call *call, int worker)
{
    __global uchar *start = call->scratch + (-(size_t)call->scratch & (CACHE_LINE - 1)) +
                            (long)worker * call->sizes->blocking.worker_bytes;
    return (struct scratch){(__global input *)start,
                            (__global run *)(start + call->sizes->blocking.panels_at),
                            (__global run *)(start + call->sizes->blocking.staged_at),
                            (__global run *)(start + call->sizes->blocking.sums_at)};
}

/* PoCL compiles three copies of whatever a kernel inlines. */
__attribute__((noinline)) void work(const struct call *restrict call, int worker, int workers)
{
    const struct scratch scratch = own_scratch(call, worker);
    for (int k = 0; A_RANK > 0 && k < call->sizes->blocking.depth * A_UNIT; k++)
        scratch.zeros[k] = 0;

    /* Tiles of different sizes are dealt out in turn. */
    const bool deals = GROUPED || PHASED;
    int tiles = call->sizes->tiling.tiles, pace = deals ? workers : 1;
    int index = deals ? worker : cut(tiles, 1, workers, worker);
    int end = deals ? tiles : cut(tiles, 1, workers, worker + 1);
    for (int done = 0; index < end;) {
        struct call seen = *call, seen_next = *call;
        struct arguments own, own_next;
        const struct block block = block_at(&seen, &own, index, done);
        index += block.last ? pace : 0;
        done = block.last ? 0 : done + block.depth;
        struct block next = block_at(&seen_next, &own_next, min(index, end - 1), done);
        if (index >= end)
            next.depth = 0;
        if (!deals || block.rows > 0)
            multiply_block(deals ? &seen : call, &block, &next, &scratch);
    }
}

KERNEL
{
    const struct call call = THIS_CALL;
    work(&call, get_group_id(0), get_num_groups(0));
}
