/* Where there are few queries, the keys are cut into slices. Each leaves a partial result for its
 * rows, and the last to arrive at the tile's counter combines them, in the order of the slices. So
 * none waits for another. A device that has no fence between work-groups runs combine.cl instead.
 */

enum { STATISTICS_AT = PARTIAL_FLOATS(DEPTH) - 4, FOURS_IN_A_ROW = STATISTICS_AT / 4 };

INLINE bool is_sliced(const struct call *call)
{
    return call->sizes->tiling.slices.value > 1;
}

INLINE __global float *partial_of(const struct call *call, const struct work *work, int row,
                                  int slice)
{
    const long number = (long)work->matrix * call->sizes->rows + row;
    return call->partials +
           (number * call->sizes->tiling.slices.value + slice) * PARTIAL_FLOATS(DEPTH);
}

/* Where the sums of a row go next: to the output, divided by its total, or to its slice's partial.
 */
struct target {
    __global input *out;
    __global float *partial;
    float inverse, largest, total;
};

INLINE struct target target_of(const struct call *call, const struct work *work, int row,
                               float largest, float total)
{
    return (struct target){call->out + row_offset(call, &call->sizes->out, work, row),
                           is_sliced(call) ? partial_of(call, work, row, work->slice) : 0,
                           INVERSE_OF(total), largest, total};
}

INLINE void finish_four(const struct target *target, int column, float4 sums)
{
    if (!target->partial) {
        store_four(sums * target->inverse, target->out, column);
        return;
    }
    AT(float, 4, target->partial + column) = sums;
    if (column == 0)
        AT(float, 2, target->partial + STATISTICS_AT) = (float2)(target->largest, target->total);
}

INLINE void finish_two(const struct target *target, int column, float2 sums)
{
    if (target->partial && column < STATISTICS_AT)
        AT(float, 2, target->partial + column) = sums;
    if (target->partial && column == 0)
        AT(float, 2, target->partial + STATISTICS_AT) = (float2)(target->largest, target->total);
    if (target->partial || column >= DEPTH)
        return;
    sums *= target->inverse;
    if (ALIGNED)
        STORE_ALIGNED(INPUT, 2, sums, target->out + column);
    else
        STORE(INPUT, 1, sums.x, target->out + column);
    if (!ALIGNED && column + 1 < DEPTH)
        STORE(INPUT, 1, sums.y, target->out + column + 1);
}

/* The work is waiting for loads, so those of SLICES_AT_ONCE go together. */
INLINE void combine_four(const struct call *call, const struct work *work, int row, int column)
{
    const int slices = call->sizes->tiling.slices.value;
    const float to_log2 = call->sizes->to_log2;
    __global const float *first = partial_of(call, work, row, 0);
    float4 sums = 0;
    float largest = -INFINITY, total = 0;
#pragma unroll 1
    for (int done = 0; done < slices; done += SLICES_AT_ONCE) {
        float4 parts[SLICES_AT_ONCE];
        float2 statistics[SLICES_AT_ONCE];
        const float before = largest;
#pragma unroll
        for (int i = 0; i < SLICES_AT_ONCE; i++) {
            __global const float *partial =
                first + min(done + i, slices - 1) * PARTIAL_FLOATS(DEPTH);
            parts[i] = AT(float, 4, partial + column);
            statistics[i] = AT(float, 2, partial + STATISTICS_AT);
            largest = fmax(largest, statistics[i].x);
        }
        const float base = BASE_OF(largest), shrink = exp2((before - base) * to_log2);
        sums *= shrink;
        total *= shrink;
#pragma unroll
        for (int i = 0; i < SLICES_AT_ONCE; i++) {
            const float weight = done + i < slices ? exp2((statistics[i].x - base) * to_log2) : 0;
            sums += done + i < slices ? weight * parts[i] : 0;
            total += weight * statistics[i].y;
        }
    }
    store_four(sums * INVERSE_OF(total), call->out + row_offset(call, &call->sizes->out, work, row),
               column);
}

#if JOINS_ATTENTION
/* A launch finds the counter zero and leaves it so. */
INLINE bool arrives_last(const struct call *call, volatile __global int *counter)
{
    const bool is_last = arrive_at(counter) == call->sizes->tiling.slices.value;
    if (is_last)
        *counter = 0;
    return is_last;
}

INLINE void combine_tile(const struct call *call, const struct work *work, int item, int items)
{
#pragma unroll 1
    for (int i = item; i < work->rows * FOURS_IN_A_ROW; i += items)
        combine_four(call, work, work->first_row + i / FOURS_IN_A_ROW, i % FOURS_IN_A_ROW * 4);
}

/* For a whole work-group, after it has stored its slice. `flag` is local memory that it has no more
 * use for. */
INLINE void join_keys(const struct call *call, const struct work *work, __local int *flag)
{
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        *flag = is_sliced(call) &&
                arrives_last(call, SHIFTED(int, call->persistent, work->tile *JOIN_COUNTER_BYTES));
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (*flag)
        combine_tile(call, work, get_local_id(0), GROUP_SIZE);
}
#else
#define join_keys(call, work, flag)
#endif
