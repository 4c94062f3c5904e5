/* Each work-group is one worker, which takes tiles as those of cl/cpu do. attend() comes from
 * cpu_panels.cl or cpu_dots.cl. */

/* PoCL compiles three copies of whatever a kernel inlines. */
TARGET __attribute__((noinline)) void serve(const struct call *restrict call, int number,
                                            int workers)
{
    const int pieces = call->sizes->tiling.tiles;
    __global int *counters = (__global int *)call->persistent;
    __global float *scratch =
        (__global float *)(call->scratch + -(size_t)call->scratch % CACHE_LINE) +
        (long)number * call->sizes->worker_floats;
    struct worker worker = {counters, number, workers, .own = cut(pieces, 1, workers, number),
                            .end = cut(pieces, 1, workers, number + 1)};
    for (int piece; (piece = take_piece(&worker, pieces, 0)) >= 0;) {
        const struct work work = work_at(call, piece, BLOCK_KEYS);
        attend((__global struct scratch *)scratch, call, &work);
        if (is_sliced(call) && arrives_last(call, counters + workers * COUNTERS_APART + work.tile))
            combine_tile(call, &work, 0, 1);
    }
    finish_work(&worker);
}

KERNEL
{
    const struct call call = THIS_CALL;
    if (arguments.tiling.tiles) /* the tuner compiles by launching with no sizes and no buffers */
        serve(&call, get_group_id(0), get_num_groups(0));
}
