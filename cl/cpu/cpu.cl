/* Each work-group is one worker. It takes a run of a tile's rows, and that run's k a block at a
 * time. multiply_block() comes from panels.cl or thin.cl. */

/* The block that starts `done` values into the k of `run`. `call` becomes its tile's. */
OUTLINE struct block block_at(struct call *call, struct arguments *own, struct run run, int done)
{
    const struct blocking *blocking = &call->sizes->blocking;
    int index = run.first / blocking->pieces, part = run.first % blocking->pieces;
    if (A_RANK > 0 && blocking->interleaved > 1)
        index = index % blocking->interleaved * call->sizes->tiling.tiles_per_matrix.value +
                index / blocking->interleaved;
    const struct tile tile = enter_tile(call, own, index, blocking->part_rows);
    const struct arguments *sizes = call->sizes;
    struct block block = {tile.batch};
    int row =
        GROUPED ? tile.m * blocking->part_rows : cut(sizes->m, ROWS, blocking->parts_m, tile.m);
    int rows = GROUPED ? min(blocking->part_rows, sizes->m - row)
                       : cut(sizes->m, ROWS, blocking->parts_m, tile.m + 1) - row;
    const int n = balanced_column(sizes, tile.n, blocking->parts_n);
    block.column = cut(sizes->n, COLUMNS, blocking->parts_n, n);
    block.columns = cut(sizes->n, COLUMNS, blocking->parts_n, n + 1) - block.column;
    const int2 columns = block.column + (int2)(0, block.columns);
    const int2 needed = needed_rows(sizes, (int2)(row, row + rows), columns);
    const int2 depth =
        needed_depth(sizes, needed, columns,
                     (int2)(tile.first_step * K_STEP, min(tile.end_step * K_STEP, sizes->k)));
    row = needed.x, rows = needed.y - needed.x;
    block.row = row + cut(rows, GROUP_ROWS, blocking->pieces, part);
    block.rows = row + cut(rows, GROUP_ROWS, blocking->pieces, part + run.count) - block.row;
    block.k = depth.x + done;
    if (TRIANGULAR && blocking->job_rows + blocking->job_columns && depth.x < depth.y)
        block.k -= depth.x % blocking->depth; /* to where a shared block starts */
    int rest = depth.y - block.k;
    block.depth = min(rest, blocking->depth);
    block.first = done == 0;
    block.tile = index;
    block.part_of_b =
        GROUPED || TRIANGULAR
            ? index
            : divide_whole(index, &sizes->tiling.tiles_per_matrix) * blocking->parts_n + n;
    block.last = block.depth == rest;
    return block;
}

INLINE struct scratch own_scratch(const struct call *call, int worker)
{
    __global uchar *start =
        aligned_scratch(call) + (long)worker * call->sizes->blocking.worker_bytes;
    return (struct scratch){
        (__global input *)start,
        (__global accumulators *)(start + call->sizes->blocking.pitch * sizeof(accumulator)),
        (__global accumulators *)(start + call->sizes->blocking.staged_at),
        (__global accumulators *)(start + call->sizes->blocking.sums_at),
        (__global struct listed_span *)(start + call->sizes->blocking.spans_at),
        (__global accumulators *)(start + call->sizes->blocking.staged_at)};
}

/* PoCL compiles three copies of whatever a kernel inlines, and its version 5 crashes on inline
 * assembly there. */
TARGET __attribute__((noinline)) void work(const struct call *restrict call, __global int *counters,
                                           int number, int workers)
{
    const struct blocking *blocking = &call->sizes->blocking;
    const bool splits = call->sizes->tiling.slices.value > 1;
    struct scratch scratch = own_scratch(call, number);
    for (int k = 0; A_RANK > 0 && !RAW_WORDS && k < blocking->depth * A_UNIT; k++)
        scratch.zeros[k] = 0;

    const int pieces = call->sizes->tiling.tiles * blocking->pieces, spared = blocking->spared;
    struct worker worker = {counters, number, workers, .own = cut(pieces, 1, workers, number),
                            .end = cut(pieces, 1, workers, number + 1)};
#if SHARES_A || SHARES_B
    const bool shares = blocking->job_rows + blocking->job_columns;
    bool has_shared = false;
    if (shares)
        pack_for_all(call, &scratch, counters);
#endif
#if IS_AMX
    configure_tiles();
#endif
    /* With several blocks, each run goes through all of the tile's B again, so runs are long. Else
     * they are short among many workers, of which some are always slow. */
    const int parts = call->sizes->k > blocking->depth ? 2 : 2 * workers;
    struct run run;
    for (int done = 0, packed = -1;
         done || (run = take_run(&worker, pieces, spared, blocking->pieces, parts)).count;) {
        struct call seen = *call, seen_next = *call;
        struct arguments own, own_next;
        struct block block = block_at(&seen, &own, run, done);
        done = block.last ? 0 : done + block.depth;
        bool goes_on = done || (!worker.visit && worker.own < worker.end);
        const struct run later = goes_on && !done ? (struct run){worker.own, 1} : run;
        struct block next = block_at(&seen_next, &own_next, later, done);
        next.depth = goes_on ? next.depth : 0;
        block.is_packed = block.first && block.last && block.part_of_b == packed;
        next.is_packed = next.first && next.last && next.part_of_b == block.part_of_b;
        if (block.rows <= 0)
            continue;
        packed = splits ? -1 : block.part_of_b;
        block.last &= !splits;
#if SHARES_A || SHARES_B
        if (shares)
            use_shared(&scratch, &block, call, counters, &has_shared);
#endif
        /* A total has its turn too, as a last block with nothing to add. */
        for (int owner = block.tile; owner >= 0;) {
            scratch.sums = splits ? slice_sums(call, owner) : scratch.sums;
            multiply_block(GROUPED || PHASED ? &seen : call, &block, &next, &scratch);
            owner = done || block.last
                        ? -1
                        : add_slices(call, counters + workers * COUNTERS_APART, &block);
            block.first = block.is_packed = block.depth = 0;
            block.last = true;
        }
    }
#if IS_AMX
    release_tiles();
#endif
    finish_work(&worker);
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (!arguments.tiling.tiles) /* the tuner compiles by launching with no sizes and no buffers */
        return;
    work(&call, (__global int *)call.persistent, get_group_id(0), get_num_groups(0));
}
