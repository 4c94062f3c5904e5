/* The tiled family's main loop for GPUs whose local memory is no faster than their cache: each
 * work-item reads its own lines from global memory. */

#define LOCAL_VECTORS 1

INLINE void load_step(accumulator values[TILE_K][MOST_ITEM_LINES], const struct call *call,
                      enum side side, const struct line *lines, int step)
{
#pragma unroll
    for (int i = 0; i < MOST_ITEM_LINES; i++)
#pragma unroll
        for (int k = 0; k < TILE_K; k++) {
            if (i >= ITEM_LINES(side) || (K_MAJOR(side) ? k : i) % LOAD_WIDTH(side))
                continue;
            accumulator vector[4];
            fetch(vector, call, side, &lines[i], step * TILE_K + k, LOAD_WIDTH(side));
#pragma unroll
            for (int j = 0; j < 4; j++)
                if (j < LOAD_WIDTH(side))
                    values[K_MAJOR(side) ? k + j : k][K_MAJOR(side) ? i : i + j] = vector[j];
        }
}

INLINE void multiply(accumulator sums[ITEM_M][ITEM_N], const struct call *call,
                     const struct tile *tile, __local accumulator *staging)
{
    struct line a_lines[MOST_ITEM_LINES], b_lines[MOST_ITEM_LINES];
#pragma unroll
    for (int i = 0; i < MOST_ITEM_LINES; i++) {
        a_lines[i] = tile_line(call, SIDE_A, tile, own_line(SIDE_A, i));
        b_lines[i] = tile_line(call, SIDE_B, tile, own_line(SIDE_B, i));
    }
    for (int step = tile->first_step; step < tile->end_step; step++) {
        accumulator a[TILE_K][MOST_ITEM_LINES], b[TILE_K][MOST_ITEM_LINES];
        load_step(a, call, SIDE_A, a_lines, step);
        load_step(b, call, SIDE_B, b_lines, step);
#pragma unroll
        for (int k = 0; k < TILE_K; k++)
            add_outer_product(sums, a[k], b[k]);
    }
}
