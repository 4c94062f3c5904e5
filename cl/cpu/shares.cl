/* Which worker takes which piece. Each has an equal share, which it takes from the front. Pieces
 * differ in size, and cores start late and run at different speeds, so a worker that is done takes
 * from the back of the others' shares. None waits, and a piece is the same whoever computes it. */

/* Where part `index` starts if `size` is cut into `parts` of whole units, as equal as can be. */
INLINE int cut(int size, int unit, int parts, int index)
{
    long units = ((long)size + unit - 1) / unit;
    return min(units * index / parts * unit, (long)size);
}

/* Each share has a cache line of counters, and the first has those of the whole launch too. A
 * launch finds them zero and leaves them so. */
enum { TAKEN, TAKEN_BY_OTHERS, WORKERS_DONE, JOBS_TAKEN, JOBS_DONE };
enum { COUNTERS_APART = CACHE_LINE / sizeof(int) };

struct run {
    int first, count; /* of pieces */
};

struct worker {
    __global int *counters;
    int number, workers;
    int visit;       /* how many shares on from its own it takes from */
    int own, end;    /* what it has not taken of its own share */
    struct run held; /* what it has taken and not begun */
};

/* Takes one in `parts` of what a share has left, so runs get shorter towards the end. They are no
 * longer than a tile of `in_a_tile` pieces. It leaves the last `spared` of another's share alone.
 */
INLINE struct run claim_run(struct worker *worker, int pieces, int spared, int in_a_tile, int parts)
{
    for (; worker->visit < worker->workers; worker->visit++) {
        const int owner = (worker->number + worker->visit) % worker->workers;
        const int end = cut(pieces, 1, worker->workers, owner + 1);
        const int size = end - cut(pieces, 1, worker->workers, owner);
        __global int *counters = worker->counters + owner * COUNTERS_APART;
        const int left = size - *(volatile __global int *)(counters + TAKEN); /* or fewer by now */
        if (left <= (worker->visit ? spared : 0))
            continue;
        const int wanted = worker->visit
                               ? clamp(left / max(parts, worker->workers), 1, in_a_tile)
                               : min((left - 1) / parts + 1, in_a_tile - worker->own % in_a_tile);
        const int count = min(wanted, size - atomic_add(counters + TAKEN, wanted));
        if (count <= 0)
            continue;
        if (worker->visit)
            return (struct run){end - count - atomic_add(counters + TAKEN_BY_OTHERS, count), count};
        worker->own += count;
        return (struct run){worker->own - count, count};
    }
    return (struct run){-1, 0};
}

/* Adjacent pieces of one tile, or none when none is left. */
INLINE struct run take_run(struct worker *worker, int pieces, int spared, int in_a_tile, int parts)
{
    if (!worker->held.count)
        worker->held = claim_run(worker, pieces, spared, in_a_tile, parts);
    const struct run held = worker->held;
    const int count = min(held.count, in_a_tile - held.first % in_a_tile);
    worker->held = (struct run){held.first + count, held.count - count};
    return (struct run){held.first, count};
}

/* Returns -1 when none is left. */
INLINE int take_piece(struct worker *worker, int pieces, int spared)
{
    return claim_run(worker, pieces, spared, 1, 1).first;
}

INLINE void finish_work(const struct worker *worker)
{
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(worker->counters + WORKERS_DONE) < worker->workers - 1)
        return;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    for (int i = 0; i < worker->workers * COUNTERS_APART; i++)
        worker->counters[i] = 0;
}
