/* Few rows. The lanes of a vector are values of k, and a block of a line is decoded for ROWS rows.
 * All is in integers, and exact, until the block's and the row's scales apply. */

OUTLINE void round_rows(__global uchar *scratch, const struct call *call, int batch, int first,
                        int rows)
{
    __global struct rounded_block *to = (__global struct rounded_block *)scratch;
    for (int row = first; row < first + rows; row++) {
        const struct line line = line_at(call, SIDE_A, batch, row);
        for (int k = 0; k < call->sizes->k; k += BLOCK)
            round_block(to++, call, &line, k);
    }
}

typedef __global const struct rounded_block *rounded_rows[ROWS];

/* `offsets` gets what is the same for all of a block's weights. */
INLINE void add_block(float8 *sums, float *offsets, __global const uchar *block, rounded_rows rows,
                      int number)
{
    const float2 factors = coefficients_from(block, 1, 1);
    const short16 scales = BLOCK > 32 ? integers_of(block, false) : (short16)1;
    int8 products[ROWS] = {0};
#pragma unroll
    for (int k = 0; k < BLOCK; k += 32) {
        const uint8 codes = codes_at(block, k);
        const short16 own = repeat_two(k < 128 ? scales.lo : scales.hi, k / 16 % 8, k / 16 % 8 + 1);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            const uint8 a = *(__global const uint8 *)(rows[i][number].codes + k);
            products[i] = add_scaled_dots(products[i], codes, a, own, IS_SIGNED);
        }
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        __global const struct rounded_block *a = rows[i] + number;
        const short16 a_sums = *(__global const short16 *)a->sums;
        if (BLOCK > 32 && FORMAT.code.centre)
            products[i] -= add_pairs(a_sums, scales) * FORMAT.code.centre;
        sums[i] += convert_float8(products[i]) * (factors.x * a->scale);
        if (BLOCK > 32 && FORMAT.min_sign)
            sums[i] += convert_float8(add_pairs(a_sums, integers_of(block, true))) *
                       (factors.y * a->scale);
        if (BLOCK == 32 && (FORMAT.min_sign || FORMAT.code.centre))
            offsets[i] +=
                a->total * (FORMAT.min_sign ? factors.y : -FORMAT.code.centre * factors.x);
    }
}

OUTLINE void multiply_line(float *totals, __global const uchar *line,
                           __global const struct rounded_block *first, int row_count, int blocks)
{
    rounded_rows rows;
    float8 sums[ROWS] = {0};
    float offsets[ROWS] = {0};
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        rows[i] = first + (long)min(i, row_count - 1) * blocks;
    for (int number = 0; number < blocks; number++, line += FORMAT.block_bytes) {
        prefetch_ahead(line);
        add_block(sums, offsets, line, rows, number);
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        totals[i] = ACROSS_8(PLUS, sums[i]) + offsets[i];
}

INLINE void multiply_tile(const struct call *call, const struct tile *tile, __global uchar *scratch,
                          int rows, int first, int end)
{
    const struct int8_arguments *own = &call->sizes->shares;
    __global const struct rounded_block *rounded = (__global const struct rounded_block *)scratch;
    const int blocks = call->sizes->k / BLOCK;
    for (int column = first; column < end; column++) {
        const struct line line = line_at(call, SIDE_B, tile->batch, column);
        for (int row = 0; row < rows; row += ROWS) {
            float totals[ROWS];
            multiply_line(totals, line.start, rounded + (long)row * blocks, rows - row, blocks);
#pragma nounroll
            for (int i = 0; i < min(rows - row, ROWS); i++)
                write_vector(call, totals[i], tile->out_batch, tile->m * own->tile_rows + row + i,
                             column, reads_c(call));
        }
    }
}
