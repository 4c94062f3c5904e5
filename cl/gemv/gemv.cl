/* Products with so few rows that reading B is all their cost. Each work-item has ROWS x COLUMNS
 * sums over its share of k, and the LANES that share k add theirs up in local memory. Neighbours
 * read adjacent vectors of B, whichever way it lies. */

#define SETS (GROUP_SIZE / LANES) /* of COLUMNS columns in a tile */
#if !STAGED
#define STEP (LANES * ITEM_DEPTH)
#endif
#define PITCH (LANES + 1)

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * ROWS + row, tile->n * SETS * COLUMNS + column};
}

KERNEL
{
    __local accumulator shares[ROWS * SETS * COLUMNS * PITCH];
    struct call call = THIS_CALL;
    struct arguments own;
    const struct tile tile = enter_tile(&call, &own, get_group_id(0), ROWS);
    const int id = get_local_id(0), row = tile.m * ROWS, column = tile.n * SETS * COLUMNS;
    const int lane = B_K_MAJOR ? id % LANES : id / SETS, set = B_K_MAJOR ? id / LANES : id % SETS;

    struct line a_lines[ROWS], b_lines[COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        a_lines[i] = line_at(&call, SIDE_A, tile.batch, min(row + i, call.sizes->m - 1));
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        b_lines[j] =
            line_at(&call, SIDE_B, tile.batch,
                    min(column + set * COLUMNS + j, arguments.n - (B_K_MAJOR ? 1 : COLUMNS)));

    accumulator sums[ROWS][COLUMNS] = {{0}};
    int end = min(tile.end_step * STEP, call.sizes->k);
#if STAGED
    __local struct stage stage;
    add_steps(sums, &call, &tile, b_lines, end, &stage);
#else
#pragma unroll STEPS_AT_ONCE
    for (int k = tile.first_step * STEP + lane * (STEP / LANES); k < end; k += STEP)
        add_step(sums, &call, a_lines, b_lines, k);
#endif

#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
        shares[((i / COLUMNS * SETS + set) * COLUMNS + i % COLUMNS) * PITCH + lane] =
            sums[i / COLUMNS][i % COLUMNS];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = id * VECTOR_WIDTH; at < ROWS * SETS * COLUMNS; at += GROUP_SIZE * VECTOR_WIDTH) {
        accumulator totals[VECTOR_WIDTH] = {0};
        for (int share = 0; share < LANES; share++)
#pragma unroll
            for (int i = 0; i < VECTOR_WIDTH; i++)
                totals[i] += shares[(at + i) * PITCH + share];
        deliver_vector(&call, &tile, VLOAD(VECTOR_WIDTH, totals), at / (SETS * COLUMNS),
                       at % (SETS * COLUMNS));
    }
    join_slices(&call, &tile, (__local int *)shares);
}
