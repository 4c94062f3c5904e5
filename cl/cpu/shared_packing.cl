/* Packs an operand once for all workers, where each would otherwise pack the same parts again. They
 * begin by taking these jobs from a counter. A worker that finds the last ones unfinished waits
 * only briefly, and then packs for itself until they are, so nothing depends on workers running
 * together. The words are the same either way.
 *
 * Each block of k of each matrix has all its panels of B, and then all its staged rows of A. */

INLINE int shared_blocks(const struct arguments *sizes)
{
    return max(sizes->k - 1, 0) / sizes->blocking.depth + 1;
}

/* For one block. */
INLINE int shared_jobs(const struct arguments *sizes, enum side side)
{
    const int lines = side == SIDE_A ? sizes->blocking.job_rows : sizes->blocking.job_columns;
    return lines ? ((side == SIDE_A ? sizes->m : sizes->n) - 1) / lines + 1 : 0;
}

INLINE __global accumulators *shared_line(const struct call *call, const struct block *block,
                                          enum side side)
{
    const struct arguments *sizes = call->sizes;
    const struct blocking *blocking = &sizes->blocking;
    const long columns = (long)shared_jobs(sizes, SIDE_B) * blocking->job_columns;
    const long lines = columns + (long)shared_jobs(sizes, SIDE_A) * blocking->job_rows;
    const long number = (long)block->batch * shared_blocks(sizes) + block->k / blocking->depth;
    const long line = number * lines + (side == SIDE_A ? columns + block->row : block->column);
    return (__global accumulators *)(aligned_scratch(call) + blocking->common_at +
                                     line * blocking->pitch * sizeof(accumulator));
}

/* These two are what to prefetch. Past the block's last strip comes the next one's first. */
INLINE struct region shared_strip(const struct call *call, const struct block *block,
                                  const struct block *next, const struct scratch *scratch, int row)
{
    const int pitch = call->sizes->blocking.pitch;
    return region_at(row < block->rows ? scratch->staged + (long)row * (pitch / VECTOR_WIDTH)
                                       : shared_line(call, next, SIDE_A),
                     sizeof(accumulator), pitch, ROWS, pitch);
}

INLINE struct region shared_block(const struct call *call, const struct block *block,
                                  const struct block *next)
{
    const bool is_new =
        next->depth && shared_line(call, next, SIDE_B) != shared_line(call, block, SIDE_B);
    const int pitch = call->sizes->blocking.pitch * VECTORS;
    return region_at(shared_line(call, next, SIDE_B), sizeof(accumulators), pitch,
                     is_new ? panel_count(next) : 0, pitch);
}

INLINE int shared_job_count(const struct call *call)
{
    const struct arguments *sizes = call->sizes;
    return (shared_jobs(sizes, SIDE_A) + shared_jobs(sizes, SIDE_B)) * shared_blocks(sizes) *
           sizes->batch;
}

INLINE void do_shared_job(const struct call *call, struct scratch scratch, int job)
{
    const struct arguments *sizes = call->sizes;
    const struct blocking *blocking = &sizes->blocking;
    const int a_jobs = shared_jobs(sizes, SIDE_A), blocks = shared_blocks(sizes);
    const int jobs = a_jobs + shared_jobs(sizes, SIDE_B), own = job % jobs, number = job / jobs;
    const bool is_a = own < a_jobs;
    struct block block = {number / blocks};
    block.row = is_a ? own * blocking->job_rows : 0;
    block.column = is_a ? 0 : (own - a_jobs) * blocking->job_columns;
    block.rows = min(is_a ? blocking->job_rows : INT_MAX, sizes->m - block.row);
    block.columns = min(is_a ? INT_MAX : blocking->job_columns, sizes->n - block.column);
    block.k = number % blocks * blocking->depth;
    block.depth = clamp(sizes->k - block.k, 0, blocking->depth);
    const int2 needed =
        needed_depth(sizes, block.row + (int2)(0, block.rows),
                     block.column + (int2)(0, block.columns), block.k + (int2)(0, block.depth));
    if (TRIANGULAR && needed.x == needed.y)
        return;
    scratch.panels = shared_line(call, &block, SIDE_B);
    if (SHARES_B && !is_a)
        pack_panels(&scratch, call, &block);
    for (int row = 0; SHARES_A && is_a && row < block.rows; row += GROUP_ROWS) {
        scratch.staged = shared_line(call, &block, SIDE_A) + row * blocking->pitch / VECTOR_WIDTH;
        stage_a(&scratch, call, &block, row);
    }
}

/* The wait is about as long as a job. */
enum { LOOKS_FOR_A_VECTOR = 32 };

OUTLINE void pack_for_all(const struct call *call, const struct scratch *scratch,
                          __global int *counters)
{
    const int jobs = shared_job_count(call);
    for (int job; (job = atomic_inc(counters + JOBS_TAKEN)) < jobs;) {
        do_shared_job(call, *scratch, job);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(counters + JOBS_DONE);
    }
    volatile __global const int *done = counters + JOBS_DONE;
    const struct blocking *blocking = &call->sizes->blocking;
    const int vectors =
        max(blocking->job_rows, blocking->job_columns) * (blocking->pitch / VECTOR_WIDTH);
    for (int look = 0; look < LOOKS_FOR_A_VECTOR * vectors && *done < jobs; look++)
        continue;
}

/* Has the block read what is shared, if that is complete. `*is_complete` remembers. */
INLINE void use_shared(struct scratch *scratch, struct block *block, const struct call *call,
                       __global int *counters, bool *is_complete)
{
    if (!*is_complete) {
        *is_complete = atomic_or(counters + JOBS_DONE, 0) == shared_job_count(call);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
    }
    if (*is_complete && call->sizes->blocking.job_rows) {
        scratch->staged = shared_line(call, block, SIDE_A);
        block->is_staged = true;
    }
    if (*is_complete && call->sizes->blocking.job_columns) {
        scratch->panels = shared_line(call, block, SIDE_B);
        block->is_packed = true;
    }
}
