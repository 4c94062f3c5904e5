/* The main loop for few rows where B lies along n. It reads VECTORS rows of B in place, from end to
 * end, and adds their multiples to sums that wait in the cache. */

INLINE void add_multiples(__global run *sums, int pitch, const struct call *call,
                          const struct patch *b, accumulator a[ROWS][VECTORS], int k, int column,
                          bool whole)
{
    run parts[VECTORS];
#pragma unroll
    for (int j = 0; j < VECTORS; j++)
        parts[j] = patch_part(call, SIDE_B, b, k + j, column, whole);
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        run sum = sums[i * pitch];
#pragma unroll
        for (int j = 0; j < VECTORS; j++)
            sum = ADD_PRODUCT((run)a[i][j], parts[j], sum);
        sums[i * pitch] = sum;
    }
}

INLINE void add_block(__global run *sums, int pitch, const struct call *call,
                      const struct block *block, __global const input *zeros)
{
    const struct patch b = b_patch(call, block);
    for (int k = 0; k < block->depth; k += VECTORS)
        for (int row = 0; row < block->rows; row += ROWS) {
            accumulator a[ROWS][VECTORS], fetched[4];
#pragma unroll
            for (int i = 0; i < ROWS; i++) {
                const struct line line =
                    line_at(call, SIDE_A, block->batch, block->row + min(row + i, block->rows - 1));
#pragma unroll
                for (int j = 0; j < VECTORS; j++) {
                    fetch(fetched, call, SIDE_A, &line, block->k + k + j, 1);
                    a[i][j] = k + j < block->depth ? fetched[0] : 0;
                }
            }
            int at = 0, whole_runs = k + VECTORS <= block->depth ? block->columns / RUN : 0;
            for (; at < whole_runs; at++) {
#pragma unroll
                for (int j = 0; j < VECTORS; j++)
                    prefetch_element(&b, SIDE_B, k + VECTORS + j, at * RUN);
                add_multiples(sums + row * pitch + at, pitch, call, &b, a, k, at * RUN, true);
            }
#pragma nounroll
            for (; at * RUN < block->columns; at++)
                add_multiples(sums + row * pitch + at, pitch, call, &b, a, k, at * RUN, false);
        }
}
