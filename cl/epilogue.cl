/* Turns sums into output, a run of RUN adjacent columns at a time. WHOLE_RUNS promises that runs
 * are aligned in memory and that the output's edge cuts none. A run starts inside the output. */

enum { NO_BIAS, BIAS_PER_COLUMN, BIAS_PER_ROW };

typedef VECTOR(ACCUMULATOR, RUN) run;

INLINE run read_run(__global const output *from, int count)
{
    if (WHOLE_RUNS)
        return LOAD_ALIGNED(OUTPUT, RUN, from);
    if (count >= RUN)
        return LOAD(OUTPUT, RUN, from);
    accumulator values[RUN];
#pragma unroll
    for (int i = 0; i < RUN; i++)
        values[i] = i < count ? LOAD(OUTPUT, 1, from + i) : 0;
    return VLOAD(RUN, values);
}

INLINE long output_index(const struct call *call, int batch, int row, int column)
{
    return batch * call->sizes->out.batch_stride + row * call->sizes->out.ld + column;
}

INLINE bool reads_c(const struct call *call)
{
    return SCALAR(call->sizes->beta) != 0;
}

/* `with_c` is reads_c(), which callers test once for a tile so that the common case is short. */
INLINE run finish_run(const struct call *call, run sums, int batch, int row, int column,
                      bool with_c)
{
    const struct arguments *sizes = call->sizes;
    __global const output *bias = call->bias + batch * sizes->bias_batch_stride;
    int count = sizes->n - column;
    run result = sums * SCALAR(sizes->alpha);
    if (with_c)
        result = fma(read_run(call->c + output_index(call, batch, row, column), count),
                     (run)SCALAR(sizes->beta), result);
    if (BIAS == BIAS_PER_COLUMN)
        result += read_run(bias + column, count);
    if (BIAS == BIAS_PER_ROW)
        result += LOAD(OUTPUT, 1, bias + row);
    return result;
}

INLINE void store_run(const struct call *call, run result, int batch, int row, int column)
{
    __global output *to = call->out + output_index(call, batch, row, column);
    int count = call->sizes->n - column;
    if (WHOLE_RUNS) {
        STORE_ALIGNED(OUTPUT, RUN, result, to);
    } else if (count >= RUN) {
        STORE(OUTPUT, RUN, result, to);
    } else {
        accumulator values[RUN];
        VSTORE(RUN, result, values);
#pragma unroll
        for (int i = 0; i < RUN - 1; i++)
            if (i < count)
                STORE(OUTPUT, 1, values[i], to + i);
    }
}

/* Both of the above, for a run that may lie outside the output. */
INLINE void write_run(const struct call *call, run sums, int batch, int row, int column,
                      bool with_c)
{
    if (row < call->sizes->m && column < call->sizes->n)
        store_run(call, finish_run(call, sums, batch, row, column, with_c), batch, row, column);
}
