/* Products with few rows on tensor cores, with nothing staged in local memory. The weights take the
 * wide side of the instruction, 16 columns to A's 8 rows. Each warp has the whole tile over every
 * WARPS-th step of k, and at the end the warps add up their sums. */

#define LINES (COLUMNS / 8) /* of B, that a lane reads */
#define ROW_SETS (ROWS / 8)

/* For each two of a lane's lines and each set of rows: two rows of one line, then of the other. */
typedef float tile_sums[LINES / 2][ROW_SETS][4];
typedef uint step_activations[ROW_SETS][PARTS][4];

INLINE void add_scaled(float sums[ROW_SETS][4], float unscaled[ROW_SETS][4],
                       const struct weights *weights, int part)
{
    const float scales[2] = {of_part(weights[0].scale, part), of_part(weights[1].scale, part)};
#pragma unroll
    for (int set = 0; set < ROW_SETS; set++)
#pragma unroll
        for (int i = 0; i < 4; i++) {
            sums[set][i] = fma(unscaled[set][i], scales[i / 2], sums[set][i]);
            unscaled[set][i] = 0;
        }
}

/* One step of two of the lane's lines. */
INLINE void add_lines(float sums[ROW_SETS][4], const struct call *call, const struct line *lines,
                      struct weights *weights, step_activations a, int step)
{
    float unscaled[ROW_SETS][4] = {{0}};
    if (HAS_NIBBLES && !KEEPS_OWN_PART) {
        transpose_in_row(weights[0].words);
        transpose_in_row(weights[1].words);
    }
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        uint upper[4], lower[4];
        decode_part(upper, call, &lines[0], &weights[0], step, part);
        decode_part(lower, call, &lines[1], &weights[1], step, part);
#pragma unroll
        for (int i = 0; i < 4; i += 2)
#pragma unroll
            for (int set = 0; set < ROW_SETS; set++) {
                const fragment b = {upper[i], lower[i], upper[i + 1], lower[i + 1]};
                add_product(HAS_SCALES ? unscaled[set] : sums[set], b, a[set][part] + i);
            }
        if (HAS_SCALES && (CODED_BY_PART || part == PARTS - 1))
            add_scaled(sums, unscaled, weights, part);
    }
}

/* What a lane has loaded of a step. */
struct step {
    struct weights weights[LINES];
    step_activations a;
};

INLINE void load_step(struct step *loaded, const struct call *call, const struct line *a_lines,
                      const struct line *b_lines, int step)
{
#pragma unroll
    for (int j = 0; j < LINES; j++)
        loaded->weights[j] = load_weights(call, &b_lines[j], step);
#pragma unroll
    for (int i = 0; i < ROW_SETS * PARTS; i++)
        load_activations(loaded->a[i / PARTS][i % PARTS],
                         (__global const ushort *)a_lines[i / PARTS].start + step * STEP,
                         i % PARTS);
}

/* The loads end the loop's body. At its start, the compiler would put off those of the scales. */
INLINE void multiply(tile_sums sums, const struct call *call, const struct line *a_lines,
                     const struct line *b_lines, int step, int end)
{
    struct step loaded;
    if (step < end)
        load_step(&loaded, call, a_lines, b_lines, step);
#pragma unroll 1
    while (step < end) {
#pragma unroll
        for (int j = 0; j < LINES; j += 2)
            add_lines(sums[j / 2], call, b_lines + j, loaded.weights + j, loaded.a, step);
        step += WARPS;
        if (step < end)
            load_step(&loaded, call, a_lines, b_lines, step);
    }
}

INLINE struct place place_of(const struct call *call, const struct tile *tile, int row, int column)
{
    return (struct place){tile->out_batch, tile->m * ROWS + row, tile->n * COLUMNS + column};
}

INLINE void write_totals(const struct call *call, const struct tile *tile,
                         __local const float *shares)
{
    for (uint at = get_local_id(0); at < ROWS * COLUMNS; at += GROUP_SIZE) {
        float total = 0;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            total += shares[warp * ROWS * COLUMNS + at];
        uint sum = at / 32, lines = sum / 4 / ROW_SETS, set = sum / 4 % ROW_SETS;
        const int row = 8 * set + own_column() + sum % 2,
                  column = 16 * lines + sum / 2 % 2 * 8 + own_row();
        deliver_vector(call, tile, total, row, column);
    }
}

KERNEL
{
    __local float shares[WARPS * ROWS * COLUMNS];
    struct call call = THIS_CALL;
    struct arguments own;
    const struct tile tile = enter_tile(&call, &own, get_group_id(0), ROWS);
    const uint warp = warp_id();
    struct line a_lines[ROW_SETS], b_lines[LINES];
#pragma unroll
    for (int i = 0; i < ROW_SETS; i++)
        a_lines[i] = line_at(&call, SIDE_A, tile.batch,
                             min(tile.m * ROWS + 8 * i + own_row(), call.sizes->m - 1));
#pragma unroll
    for (int j = 0; j < LINES; j++)
        b_lines[j] = line_at(&call, SIDE_B, tile.batch,
                             min(tile.n * COLUMNS + 8 * j + own_row(), arguments.n - 1));

    tile_sums sums = {{{0}}};
    multiply(sums, &call, a_lines, b_lines, tile.first_step + warp, tile.end_step);

#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS / 32; i++)
        shares[warp * ROWS * COLUMNS + 32 * i + lane_id()] =
            sums[i / 4 / ROW_SETS][i / 4 % ROW_SETS][i % 4];
    barrier(CLK_LOCAL_MEM_FENCE);
    write_totals(&call, &tile, shares);
    join_slices(&call, &tile, (__local int *)shares);
}
