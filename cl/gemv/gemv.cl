/* Products with so few rows that reading B is all their cost. Each work-item has ROWS x COLUMNS
 * sums over its share of k, and the LANES that share k add theirs up in local memory. Neighbours
 * read adjacent vectors of B, whichever way it lies. */

#define SETS (GROUP_SIZE / LANES) /* of COLUMNS columns in a tile */
#define STEP (LANES * (B_K_MAJOR ? VECTOR_LANES : 1))
#define PITCH (LANES + 1)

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
#pragma unroll UNROLL
    for (int k = tile.first_step * STEP + lane * (STEP / LANES); k < end; k += STEP)
        add_step(sums, &call, a_lines, b_lines, k);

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
        write_vector(&call, VLOAD(VECTOR_WIDTH, totals), tile.out_batch,
                     row + at / (SETS * COLUMNS), column + at % (SETS * COLUMNS), reads_c(&call));
    }
}
