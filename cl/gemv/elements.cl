/* A work-item's step of gemv.cl, where B's elements are decoded as any family does it. */

#define ITEM_DEPTH (B_K_MAJOR ? VECTOR_LANES : 1)
#define STEPS_AT_ONCE UNROLL

INLINE lanes vector_at(const struct call *call, enum side side, const struct line *line, int k)
{
    return elements(call, side, line, line->start + depth_at(call, side, k).offset, k, true);
}

INLINE void add_step(accumulator sums[ROWS][COLUMNS], const struct call *call,
                     const struct line *a_lines, const struct line *b_lines, int k)
{
    accumulator b[B_K_MAJOR ? COLUMNS : 1][VECTOR_LANES];
#pragma unroll
    for (int j = 0; j < (B_K_MAJOR ? COLUMNS : 1); j++)
        VSTORE(VECTOR_LANES, vector_at(call, SIDE_B, &b_lines[j], k), b[j]);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        accumulator a[VECTOR_LANES];
        if (B_K_MAJOR)
            VSTORE(VECTOR_LANES, vector_at(call, SIDE_A, &a_lines[i], k), a);
        else
            a[0] = element(call, SIDE_A, &a_lines[i],
                           a_lines[i].start + depth_at(call, SIDE_A, k).offset, k);
#pragma unroll
        for (int term = 0; term < (B_K_MAJOR ? VECTOR_LANES : 1); term++)
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                sums[i][j] = ADD_PRODUCT(a[term], B_K_MAJOR ? b[j][term] : b[0][j], sums[i][j]);
    }
}
