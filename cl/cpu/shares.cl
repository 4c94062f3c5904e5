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

struct worker {
    __global int *counters;
    int number, workers;
    int visit;    /* how many shares on from its own it takes from */
    int own, end; /* what it has not taken of its own share */
};

/* Returns -1 when none is left. It leaves the last `spared` pieces of another's share alone. */
INLINE int take_piece(struct worker *worker, int pieces, int spared)
{
    for (; worker->visit < worker->workers; worker->visit++) {
        int owner = (worker->number + worker->visit) % worker->workers;
        int end = cut(pieces, 1, worker->workers, owner + 1);
        int count = end - cut(pieces, 1, worker->workers, owner);
        __global int *counters = worker->counters + owner * COUNTERS_APART;
        if (worker->visit && atomic_or(counters + TAKEN, 0) >= count - spared)
            continue;
        if (atomic_inc(counters + TAKEN) < count)
            return worker->visit ? end - 1 - atomic_inc(counters + TAKEN_BY_OTHERS) : worker->own++;
    }
    return -1;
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
