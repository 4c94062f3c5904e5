/* Each work-group is one worker, with an equal share of the tiles, and takes each tile's k a block
 * at a time. multiply_block() comes from cpu_panels.cl or cpu_dots.cl. */

/* Where part `index` starts if `size` is cut into `parts` of whole units, as equal as can be. */
INLINE int cut(int size, int unit, int parts, int index)
{
    long units = ((long)size + unit - 1) / unit;
    return min(units * index / parts * unit, (long)size);
}

/* The block that starts `done` values into the k of tile `index`. */
INLINE struct block block_at(const struct call *call, int index, int done)
{
    const struct arguments *sizes = call->sizes;
    const struct tile tile = tile_at(&sizes->tiling, index);
    struct block block = {tile.batch, tile.out_batch};
    block.row = cut(sizes->m, ROWS, call->sizes->blocking.parts_m, tile.m);
    block.rows = cut(sizes->m, ROWS, call->sizes->blocking.parts_m, tile.m + 1) - block.row;
    block.column = cut(sizes->n, COLUMNS, call->sizes->blocking.parts_n, tile.n);
    block.columns =
        cut(sizes->n, COLUMNS, call->sizes->blocking.parts_n, tile.n + 1) - block.column;
    block.k = tile.first_step * RUN + done;
    int rest = min(tile.end_step * RUN, sizes->k) - block.k;
    block.depth = min(rest, call->sizes->blocking.depth);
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
    for (int k = 0; RANK > 0 && k < call->sizes->blocking.depth; k++)
        scratch.zeros[k] = 0;

    int index = cut(call->sizes->tiling.tiles, 1, workers, worker);
    int end = cut(call->sizes->tiling.tiles, 1, workers, worker + 1);
    struct block block = block_at(call, index, 0);
    for (int done = 0; index < end;) {
        index += block.last;
        done = block.last ? 0 : done + block.depth;
        struct block next = block_at(call, min(index, end - 1), done);
        if (index == end)
            next.depth = 0;
        multiply_block(call, &block, &next, &scratch);
        block = next;
    }
}

KERNEL
{
    const struct call call = THIS_CALL;
    work(&call, get_group_id(0), get_num_groups(0));
}
