/* A main loop multiplies the zeros in the tiles on a triangular input's diagonal, as tensor cores
 * must. An infinity or a NaN in the other input then makes NaNs of outputs that do not depend on
 * it. This kernel follows the product and computes those again, from the triangle alone.
 *
 * A work-item has one line of the other input, and the outputs that it gives. They are counted in
 * steps from the one with the fewest terms. A vector is one real or complex number. */

#define OTHER_SIDE (A_STRUCTURED ? SIDE_B : SIDE_A)
#define PARTS VECTOR_WIDTH

INLINE int index_at(const struct call *call, int step)
{
    return call->sizes->triangles.of.stored == LOWER ? step : call->sizes->k / PARTS - 1 - step;
}

INLINE struct place place_at(const struct call *call, int own, int step)
{
    const int index = index_at(call, step);
    return (struct place){0, A_STRUCTURED ? index : own, PARTS * (A_STRUCTURED ? own : index)};
}

/* A NaN in either part makes it one, and an infinity makes it not finite. */
INLINE accumulator output_size(const struct call *call, struct place at)
{
    __global const output *from = call->out + output_index(call, 0, at.row, at.column);
    return fabs(from[0]) + (COMPLEX ? fabs(from[1]) : 0);
}

INLINE accumulator input_at(const struct call *call, enum side side, int index, int k)
{
    const struct line line = line_at(call, side, 0, index);
    return element(call, side, &line, line.start + depth_at(call, side, k).offset, k);
}

INLINE void compute_again(const struct call *call, struct place at, int steps)
{
    accumulator sums[2] = {0};
    for (int step = 0; step < steps && !(isnan(sums[0]) && isnan(sums[PARTS - 1])); step++)
        for (int part = 0, k = PARTS * index_at(call, step); part < PARTS; part++, k++)
#pragma unroll
            for (int j = 0; j < PARTS; j++)
                sums[j] = ADD_PRODUCT(input_at(call, SIDE_A, at.row, k),
                                      input_at(call, SIDE_B, at.column + j, k), sums[j]);
    write_vector(call, VLOAD(PARTS, sums), 0, at.row, at.column, false);
}

KERNEL
{
    const struct call call = THIS_CALL;
    const int own = get_global_id(0), order = arguments.k / PARTS;
    /* The last output depends on the whole line. */
    if (get_global_id(0) >= (size_t)arguments.tiling.tiles || !order ||
        isfinite(output_size(&call, place_at(&call, own, order - 1))))
        return;
    for (int step = 0; step < order; step++) {
        const int line = A_STRUCTURED ? PARTS * own : own;
        if (isnan(input_at(&call, OTHER_SIDE, line, PARTS * index_at(&call, step))))
            return; /* from here on, the outputs do depend on a NaN */
        const struct place at = place_at(&call, own, step);
        if (isnan(output_size(&call, at)))
            compute_again(&call, at, step + 1);
    }
}
